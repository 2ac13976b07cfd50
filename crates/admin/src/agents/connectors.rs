//! A `connected` agent: who is connected, and the part of a remote that it has.

use std::{collections::HashMap, net::IpAddr};

use postern_domain::{Agent, AgentKind, Remote, RemoteOptions, TargetId, TenantId, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Admin, AuthInput, Error, RemoteInput};

/// A `postern connect` that is connected now.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ConnectorView {
    /// Its own word: its `--name`, or its machine's.
    pub name: String,
    /// Where it connects from.
    #[schema(value_type = Option<String>)]
    pub address: Option<IpAddr>,
    #[schema(value_type = String, format = DateTime)]
    pub connected_at: Timestamp,
    /// The tasks that its server has been given, and that have not ended.
    pub open_tasks: u64,
}

impl Admin {
    /// Lists the agents' connectors. Has a list for each of `agents` that is of type `connected`, and reads nothing if
    /// none is.
    pub(super) async fn connectors_of(
        &self,
        tenant: TenantId,
        agents: impl IntoIterator<Item = &Agent>,
    ) -> Result<HashMap<TargetId, Vec<ConnectorView>>, Error> {
        let connected = agents.into_iter().filter(|agent| agent.kind == AgentKind::Connected);
        let targets = Vec::from_iter(connected.map(|agent| TargetId::from(agent.id)));
        let mut views: HashMap<_, _> = targets.iter().map(|target| (*target, Vec::new())).collect();
        if targets.is_empty() {
            return Ok(views);
        }
        let open = self.ledger.open_tasks_by_backend(tenant, &targets).await?;
        for connector in self.ledger.connectors(tenant, &targets).await? {
            views.entry(connector.agent).or_default().push(ConnectorView {
                open_tasks: open.get(&(connector.agent, connector.backend)).copied().unwrap_or_default(),
                name: connector.name,
                address: connector.address,
                connected_at: connector.connected_at,
            });
        }
        Ok(views)
    }
}

impl RemoteInput {
    /// A `connected` agent's remote, with this input's changes to the options `kept`.
    pub(crate) fn behind_connectors(&self, kept: RemoteOptions) -> Result<Remote, Error> {
        let addresses = [
            ("url", self.url.is_some()),
            ("card_url", matches!(self.card_url, Some(Some(_)))),
            ("backends", self.backends.iter().flatten().flatten().next().is_some()),
        ];
        if let Some((field, _)) = addresses.into_iter().find(|(_, is_given)| *is_given) {
            return Err(Error::invalid(field, "a `connected` agent has no URL; give that to `postern connect`"));
        }
        if !matches!(self.auth, None | Some(AuthInput::None {})) {
            let advice = "a `connected` agent has no credential here; give `postern connect` a POSTERN_AGENT_TOKEN";
            return Err(Error::invalid("auth", advice));
        }
        Ok(Remote::behind_connectors(self.checked_options_over(kept)?))
    }
}
