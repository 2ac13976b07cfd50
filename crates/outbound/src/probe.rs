//! Looks at a remote for an admin, without giving it any work.

use std::sync::Arc;

use postern_domain::{AgentIdentity, AgentName, Remote, RemoteAuth, Target, Tenant};
use postern_egress::Forbidden;
use postern_protocol::{Binding, Version};
use uuid::Uuid;

use crate::{
    Blocked, CannotSign, FoundCard, Outbound,
    fault::{Fault, FaultKind},
    link::Link,
    peer::Peer,
};

/// How a remote would be called.
#[derive(Clone, Debug)]
pub struct Probe {
    pub found: Option<FoundCard>,
    pub version: Version,
    pub binding: Binding,
    pub streaming: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("`{field}` is not allowed: {cause}")]
pub struct ForbiddenUrl {
    pub field: &'static str,
    pub cause: Forbidden,
}

#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// Absent if the guard refuses one of the remote's URLs.
    pub probe: Option<Probe>,
    /// Who the call would be signed as.
    pub identity: Option<AgentIdentity>,
    /// Why a call would fail now. Empty if it would go through.
    pub problems: Vec<String>,
}

impl Outbound {
    /// For a registration: checks the remote's URLs and looks for its card. A remote that is down gets a warning.
    pub async fn probe(&self, tenant: &Tenant, remote: &Remote) -> Result<Probe, ForbiddenUrl> {
        let link = Link::new(self, tenant, Arc::new(Peer::new(remote.clone())));
        for (field, url) in remote.urls() {
            link.http.check_resolved(url).await.map_err(|cause| ForbiddenUrl { field, cause })?;
        }

        let search = match self.0.modules.a2a(tenant) {
            Ok(()) => link.find_card().await,
            Err(off) => Err(Blocked::Off(off).into()),
        };
        let peer = search.as_ref().map_or(link.peer, |found| Peer::with_card(remote, found));
        let cannot_sign = matches!(remote.auth, RemoteAuth::Aauth).then(|| self.issuer(tenant).err()).flatten();
        let warnings = [
            search.as_ref().err().map(|fault| format!("{fault}; the card will be looked for again")),
            peer.route_warning.map(str::to_owned),
            cannot_sign.map(|cause| Blocked::Signing(cause).to_string()),
        ];
        Ok(Probe {
            found: search.ok(),
            version: peer.route.version,
            binding: peer.route.binding,
            streaming: peer.dialect().streams,
            warnings: warnings.into_iter().flatten().collect(),
        })
    }

    /// Says why a call to `target` with `agent`'s key would fail. It asks the remote for a task that does not exist,
    /// which tries the address, the credential and the dialect.
    pub async fn test(
        &self,
        tenant: &Tenant,
        target: &Target,
        agent: Option<&AgentName>,
    ) -> Result<Diagnosis, Blocked> {
        let mut registration = self.registration(tenant.id, target).await?;
        let mut problems = match (self.require_open(&registration, agent), agent) {
            (Ok(()), _) => Vec::new(),
            // A caller is told less, so that it cannot learn of endpoints that are closed to it.
            (Err(Blocked::Gone), Some(agent)) => vec![format!("@{agent} is not among this endpoint's `agents`")],
            (Err(cause), _) => vec![cause.to_string()],
        };
        let mut probe = match self.probe(tenant, &registration.peer.remote).await {
            Ok(probe) => probe,
            Err(forbidden) => {
                problems.push(forbidden.to_string());
                return Ok(Diagnosis { problems, ..Diagnosis::default() });
            }
        };
        if let Some(found) = &probe.found {
            registration.peer = self.adopt(tenant.id, target, &registration.peer, found).await;
        }
        let mut identity = None;
        match self.link(&registration, agent).await {
            Err(Blocked::Signing(CannotSign::NotTheAgentsKey)) => {
                problems.push("the remote takes signed calls, so test it as an agent (--as AGENT)".into());
            }
            Err(blocked) => problems.push(blocked.to_string()),
            Ok(_) if self.0.modules.a2a(tenant).is_err() => {}
            Ok(link) => {
                let fault = link.get(&Uuid::new_v4().to_string()).await.err().filter(would_stop_a_call);
                self.0.directory.record_contact(
                    tenant.id,
                    target.id,
                    fault.as_ref().map_or(Ok(()), |fault| Err(fault.to_string())),
                );
                problems.extend(fault.map(|fault| fault.reason));
                probe.version = link.peer.dialect().version;
                identity = link.signing.map(|signing| signing.identity);
            }
        }
        Ok(Diagnosis { probe: Some(probe), identity, problems })
    }
}

/// Any A2A error about the made-up task shows that the request got through.
fn would_stop_a_call(fault: &Fault) -> bool {
    let was_admitted = fault.error.is_some() && !matches!(fault.status.map(u16::from), Some(401 | 403));
    !was_admitted || fault.is_wrong_dialect() || fault.kind == FaultKind::Unavailable
}
