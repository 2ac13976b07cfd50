//! Looks at a remote for an admin, without giving it any work.

use std::sync::Arc;

use futures_util::future::join_all;
use postern_budget::{MemoryStage, ShareGroup};
use postern_domain::{AgentIdentity, AgentName, Groups, Remote, RemoteAuth, SendMode, Target, Tenant};
use postern_protocol::{Binding, ErrorKind, Version};
use url::{Position, Url};
use uuid::Uuid;

use crate::{
    Blocked, CannotSign, ForbiddenUrl, FoundCard, Outbound,
    backends::alone,
    client::{A2aClient, RemoteSession, RemoteTask},
    dialect::{Dialect, SendStyle},
    fault::{FaultKind, RemoteFault},
    known_remote::KnownRemote,
    link::Link,
};

/// Whom a test's caller token names. No real caller is spelled so.
const TESTER: &str = "postern:test";

/// How a remote would be called.
#[derive(Clone, Debug)]
pub struct Probe {
    pub found: Option<FoundCard>,
    /// Where messages go.
    pub url: Url,
    pub version: Version,
    pub binding: Binding,
    pub streaming: bool,
    /// Never `Auto`.
    pub send: SendMode,
    /// How calls have shown the remote to differ from its card, each with the field that would say so for good.
    pub learnt: Vec<String>,
    pub warnings: Vec<String>,
}

/// What a test of a remote has found.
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
    /// Checks a remote's URLs and looks for its card, for a registration. A remote that is down gets a warning.
    pub async fn probe(&self, tenant: &Tenant, remote: &Remote) -> Result<Probe, ForbiddenUrl> {
        self.check_urls(tenant, remote).await?;
        let link = Link::new(self, tenant, Arc::new(KnownRemote::new(remote.clone())));
        let search = match self.0.modules.a2a(tenant) {
            Ok(()) => link.find_card().await,
            Err(off) => Err(Blocked::Off(off).into()),
        };
        let known = search.as_ref().map_or_else(|_| link.known.clone(), |found| link.known.with_card(found));
        let cannot_sign = matches!(remote.auth, RemoteAuth::Aauth | RemoteAuth::AauthAs { .. })
            .then(|| self.issuer(tenant).err())
            .flatten();
        let warnings = [
            search.as_ref().err().map(|fault| format!("{fault}; the card will be looked for again")),
            known.route_warning.map(str::to_owned),
            cannot_sign.map(|cause| Blocked::Signing(cause).to_string()),
        ];
        Ok(Probe::of(&known, search.ok(), warnings.into_iter().flatten().collect()))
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
            (Err(Blocked::Gone), Some(agent)) => {
                vec![format!("@{agent} is not among the agents that may use this endpoint")]
            }
            (Err(cause), _) => vec![cause.to_string()],
        };
        problems.extend(
            registration.is_open_to_nobody().then(|| "its list of agents is empty, so none can call it".into()),
        );
        let Probe { found, mut warnings, .. } = match self.probe(tenant, &registration.known.remote).await {
            Ok(probe) => probe,
            Err(forbidden) => {
                problems.push(forbidden.to_string());
                return Ok(Diagnosis { problems, ..Diagnosis::default() });
            }
        };
        if let Some(found) = &found {
            registration.known = self.adopt(tenant.id, target, &registration.known, found).await;
        }
        warnings.extend(self.probe_other_backends(tenant, &registration.known.remote).await);
        let mut identity = None;
        match self.link(&registration, agent).await {
            Err(Blocked::Signing(CannotSign::NotTheAgentsKey)) => {
                problems.push("the remote takes signed calls, so name an agent to test it as".into());
            }
            Err(blocked) => problems.push(blocked.to_string()),
            Ok(_) if self.0.modules.a2a(tenant).is_err() => {}
            Ok(mut link) => {
                link.caller = self.caller_statement(&registration, target, TESTER, Groups::default()).await?;
                let mut fault = self.ask_for_made_up_task(tenant, target, &link).await;
                // It has a card, and speaks JSON-RPC, so it is probably an agent that answers each message at once.
                let has_tried_all = found.is_some() && link.known.alternatives.may_change_version;
                if fault.take_if(|fault| has_tried_all && fault.error == Some(ErrorKind::MethodNotFound)).is_some() {
                    warnings
                        .push("the remote cannot be asked about a task, so a broken stream loses its answer".into());
                }
                self.0.directory.record_contact(
                    tenant.id,
                    target.id,
                    fault.as_ref().map_or(Ok(()), |fault| Err(fault.to_string())),
                );
                problems.extend(fault.map(|fault| fault.reason));
                identity = link.signing.map(|signing| signing.identity);
            }
        }
        Ok(Diagnosis { probe: Some(Probe::of(&registration.known, found, warnings)), identity, problems })
    }

    /// The fault that would stop a call, if asking shows one.
    pub(crate) async fn ask_for_made_up_task(
        &self,
        tenant: &Tenant,
        target: &Target,
        link: &Link,
    ) -> Option<RemoteFault> {
        let memory = self.0.test_replies.allowance(ShareGroup::Managers(tenant.id).into(), MemoryStage::Reply);
        let client =
            A2aClient { link: link.clone().into(), session: Arc::new(RemoteSession::new(target.id.into())), memory };
        let made_up = RemoteTask { id: Uuid::new_v4().to_string(), context_id: String::new() };
        client.get(&made_up).await.err().filter(|fault| would_stop_a_call(fault, &link.known))
    }

    /// A warning for each that shows no card.
    async fn probe_other_backends(&self, tenant: &Tenant, remote: &Remote) -> Vec<String> {
        let others = remote.options.backends.iter().filter(|backend| backend.url != remote.url);
        let searches = others.filter(|_| self.0.modules.a2a(tenant).is_ok()).map(|backend| async move {
            let link = Link::new(self, tenant, Arc::new(KnownRemote::new(alone(remote, backend))));
            let fault = link.find_card().await.err()?;
            Some(format!("the backend {}: {fault}", &backend.url[..Position::AfterPath]))
        });
        join_all(searches).await.into_iter().flatten().collect()
    }
}

impl Probe {
    fn of(known: &KnownRemote, found: Option<FoundCard>, warnings: Vec<String>) -> Self {
        let (Dialect { route, send, .. }, claimed) = (known.dialect(), &known.route);
        let (version, binding, mode) = (route.version.as_str(), route.binding.as_str(), SendMode::from(send));
        let learnt = [
            (route.url != claimed.url).then(|| format!("it answers at {}, not at its card's path", route.url.path())),
            (route.version != claimed.version).then(|| format!("it speaks A2A {version} (protocol: {version})")),
            (route.binding != claimed.binding).then(|| format!("it speaks {binding} (binding: {binding})")),
            (send != known.claimed_send).then(|| match send {
                SendStyle::Blocking => "it shows no task when asked (send: blocking)".into(),
                _ => format!("it does not stream (send: {})", mode.as_str()),
            }),
            known.learnt().contexts.needs_our_id().then(|| "it makes no context of its own, and is given one".into()),
        ];
        Self {
            found,
            url: route.url,
            version: route.version,
            binding: route.binding,
            streaming: send == SendStyle::Stream,
            send: mode,
            learnt: learnt.into_iter().flatten().collect(),
            warnings,
        }
    }
}

/// Any A2A error about the made-up task shows that the request got through. So does a complaint about the request
/// from a URL that serves only this method.
fn would_stop_a_call(fault: &RemoteFault, known: &KnownRemote) -> bool {
    let was_admitted = match fault.status.map(u16::from) {
        Some(401 | 403) => false,
        Some(400 | 422) if known.dialect().has_url_per_method => true,
        _ => fault.error.is_some(),
    };
    !was_admitted || fault.is_wrong_dialect() || fault.kind == FaultKind::Unavailable
}
