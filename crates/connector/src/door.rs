//! Who may connect, and the upgrade of their request to a WebSocket.

use std::sync::Arc;

use axum::{
    Router,
    extract::{OriginalUri, Request, State},
    http::{
        HeaderValue, StatusCode,
        header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE},
        request::Parts,
    },
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::FutureExt;
use hyper::upgrade::OnUpgrade;
use postern_domain::{Agent, AgentId, AgentKind, AgentName, KeyId, Principal, TenantId};
use postern_inbound::{Authenticated, Problem, Refusal, client_address};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use crate::{
    ConnectorServices,
    key_watch::KeyWatch,
    places::ConnectionSlots,
    session::ConnectorSession,
    wire::{Hello, PATH, PROTOCOL},
};

/// As many as a remote may have backends.
const CONNECTORS_PER_AGENT: usize = 20;

/// The state of the route that connectors dial.
struct ConnectorDoor {
    services: Arc<ConnectorServices>,
    keys: Arc<KeyWatch>,
    of_agents: ConnectionSlots<AgentId>,
    of_tenants: ConnectionSlots<TenantId>,
}

#[derive(Debug, thiserror::Error)]
enum ConnectorRefusal {
    #[error(transparent)]
    ByGate(Refusal),
    #[error(
        "this needs the key of a `connected` agent, and got one that is unknown, revoked, expired or a manage token"
    )]
    NoKey,
    #[error(
        "this needs a `connected` agent's own key, not a person's or an access token; `postern key create --agent NAME` makes one"
    )]
    NotAnAgentsKey,
    #[error(
        "this is the key of @{0}, which is not of type `connected`; `postern agent add NAME --type connected` makes such an agent"
    )]
    NotConnectable(AgentName),
    #[error(
        "this route is for `postern connect`, whose request must arrive as a WebSocket upgrade; does a proxy drop the Upgrade header?"
    )]
    NoUpgrade,
    #[error("this server's connectors speak {PROTOCOL}; use the same release of `postern connect`")]
    OtherProtocol,
    #[error("{0}")]
    BadHello(String),
    #[error("the agent has {CONNECTORS_PER_AGENT} connectors at this server already")]
    AgentFull,
    #[error("the tenant has {0} connectors at this server already (limits.connectors_per_tenant)")]
    TenantFull(usize),
    #[error("the server is stopping")]
    Stopping,
}

pub fn router(services: ConnectorServices, connectors_per_tenant: usize) -> Router {
    let (of_agents, of_tenants) =
        (ConnectionSlots::new(CONNECTORS_PER_AGENT), ConnectionSlots::new(connectors_per_tenant));
    let door = ConnectorDoor { services: services.into(), keys: KeyWatch::new().into(), of_agents, of_tenants };
    Router::new().route(PATH, get(connect)).with_state(Arc::new(door))
}

async fn connect(State(door): State<Arc<ConnectorDoor>>, request: Request) -> Result<Response, ConnectorRefusal> {
    let (head, gate) = (request.into_parts().0, &door.services.gate);
    let tenant = gate.tenant(&head).await?;
    door.services.modules.a2a(&tenant).map_err(Refusal::Off)?;
    let who = gate.authenticate_key(&head).await?;
    gate.throttle(&who)?;
    door.open(&who, head).await.inspect_err(|refused| gate.record_refused_call(&who, None, &refused.to_string()))
}

impl ConnectorDoor {
    async fn open(&self, who: &Authenticated, mut head: Parts) -> Result<Response, ConnectorRefusal> {
        let (agent, key) = self.agent_of(who).await?;
        let (upgrade, response) = accept_websocket(&mut head)?;
        let hello = Hello::from_headers(&head.headers).map_err(ConnectorRefusal::BadHello)?;
        if self.services.ledger.draining().now_or_never().is_some() {
            return Err(ConnectorRefusal::Stopping);
        }
        let places = (
            self.of_agents.take(agent.id).ok_or(ConnectorRefusal::AgentFull)?,
            self.of_tenants.take(who.tenant().id).ok_or(ConnectorRefusal::TenantFull(self.of_tenants.limit))?,
        );
        let session = ConnectorSession {
            services: self.services.clone(),
            who: who.clone(),
            key,
            agent,
            hello,
            address: client_address(&head),
        };
        // It would keep the buffer that the request was read into.
        head.extensions.remove::<OriginalUri>();
        // These hold the request's share of the server's connections.
        let (extensions, keys) = (head.extensions, self.keys.clone());
        tokio::spawn(async move {
            session.run(upgrade, &keys).await;
            drop((places, extensions));
        });
        Ok(response)
    }

    /// An OAuth client that acts as the agent may send in its name, but not take its callers' messages.
    async fn agent_of(&self, who: &Authenticated) -> Result<(Arc<Agent>, KeyId), ConnectorRefusal> {
        let (Principal::Agent { id, name }, Some(key)) = (&who.caller().principal, who.key()) else {
            return Err(ConnectorRefusal::NotAnAgentsKey);
        };
        let agent = self.services.directory.agent_by_id(who.tenant().id, *id).await.map_err(Refusal::from)?;
        let agent = agent.filter(|agent| agent.kind == AgentKind::Connected);
        Ok((agent.ok_or_else(|| ConnectorRefusal::NotConnectable(name.clone()))?, key))
    }
}

/// The server's half of the opening handshake of RFC 6455.
fn accept_websocket(head: &mut Parts) -> Result<(OnUpgrade, Response), ConnectorRefusal> {
    let is_asked_for = head.headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let key = head.headers.get(SEC_WEBSOCKET_KEY).filter(|_| is_asked_for);
    let (key, upgrade) = key.zip(head.extensions.remove::<OnUpgrade>()).ok_or(ConnectorRefusal::NoUpgrade)?;
    let offered = head.headers.get(SEC_WEBSOCKET_PROTOCOL).map(HeaderValue::to_str).and_then(Result::ok);
    if !offered.unwrap_or_default().split(',').any(|protocol| protocol.trim() == PROTOCOL) {
        return Err(ConnectorRefusal::OtherProtocol);
    }
    let proof = derive_accept_key(key.as_bytes());
    let headers = [
        (CONNECTION, "upgrade"),
        (UPGRADE, "websocket"),
        (SEC_WEBSOCKET_PROTOCOL, PROTOCOL),
        (SEC_WEBSOCKET_ACCEPT, proof.as_str()),
    ];
    Ok((upgrade, (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()))
}

impl From<Refusal> for ConnectorRefusal {
    fn from(refusal: Refusal) -> Self {
        if matches!(refusal, Refusal::Unauthenticated) { Self::NoKey } else { Self::ByGate(refusal) }
    }
}

impl IntoResponse for ConnectorRefusal {
    fn into_response(self) -> Response {
        let problem = match &self {
            Self::ByGate(refusal) => Problem::from(refusal.clone()),
            Self::NoKey => Problem::from(Refusal::Unauthenticated).with_detail(&self),
            Self::NotAnAgentsKey | Self::NotConnectable(_) => Problem::new(StatusCode::FORBIDDEN, &self),
            Self::NoUpgrade | Self::OtherProtocol | Self::BadHello(_) => Problem::new(StatusCode::BAD_REQUEST, &self),
            Self::AgentFull | Self::TenantFull(_) => Problem::new(StatusCode::TOO_MANY_REQUESTS, &self),
            Self::Stopping => Problem::new(StatusCode::SERVICE_UNAVAILABLE, &self),
        };
        problem.into_response()
    }
}
