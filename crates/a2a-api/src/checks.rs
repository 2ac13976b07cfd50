//! The checks at every door, in order: size, credential, agent, allow-list, rate. The module's switch comes before them.

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{StatusCode, request::Parts},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use postern_inbound::{Authenticated, Door, Gate, Permit, Problem, Refusal};

use crate::{
    Doors,
    address::{Address, Entrance},
    is_public,
};

/// What a caller who has passed the checks holds.
pub enum CallerAccess {
    Target(Permit),
    /// The agent is named inside the request, and admits the caller once that has been read.
    Grid(Authenticated),
}

impl Doors {
    /// Records a call that is refused before its credential is checked. A look at a public card is no call.
    pub async fn record_refusal(&self, request: &Parts, cause: &str) {
        let path = request.uri.path();
        let Some(address) = Address::parse(path).filter(|_| !is_public(&request.method, path)) else { return };
        let addressee = match &address {
            Address::Card(entrance) | Address::Root(entrance) | Address::Resource(entrance, _) => entrance.name(),
            Address::Search(_) => None,
        };
        Box::pin(self.services.gate.record_refused_request(request, addressee, cause)).await;
    }

    pub async fn read_body(&self, request: &Parts, body: Body) -> Result<Bytes, Problem> {
        let read = self.read_within_limit(body).await;
        if let Err(problem) = &read {
            self.record_refusal(request, problem.detail()).await;
        }
        read
    }

    async fn read_within_limit(&self, body: Body) -> Result<Bytes, Problem> {
        let too_large = || {
            let detail = format!("a request may be at most {} bytes (limits.request_bytes)", self.request_bytes);
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
        };
        if body.size_hint().lower() > self.request_bytes as u64 {
            return Err(too_large());
        }
        match Limited::new(body, self.request_bytes).collect().await {
            Ok(collected) => Ok(collected.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
            Err(_) => Err(Problem::new(StatusCode::BAD_REQUEST, "the request's body broke off")),
        }
    }
}

pub async fn enter(gate: &Gate, entrance: &Entrance, request: &Parts, body: &[u8]) -> Result<CallerAccess, Refusal> {
    gate.authenticate_and(request, body, entrance.name(), |who| admit(gate, entrance, who)).await
}

async fn admit(gate: &Gate, entrance: &Entrance, who: Authenticated) -> Result<CallerAccess, Refusal> {
    let permit = match entrance {
        Entrance::Agent(_, Some(agent)) => Some(gate.admit(&who, agent, Door::Agent).await?),
        Entrance::Agent(_, None) => return Err(Refusal::AgentNotFound),
        Entrance::Endpoint(Some(endpoint)) => Some(gate.admit_endpoint(&who, endpoint).await?),
        Entrance::Endpoint(None) => return Err(Refusal::EndpointNotFound),
        Entrance::Grid => None,
    };
    gate.throttle(&who)?;
    Ok(permit.map_or(CallerAccess::Grid(who), CallerAccess::Target))
}

impl CallerAccess {
    pub fn who(&self) -> &Authenticated {
        match self {
            Self::Target(permit) => permit.authenticated(),
            Self::Grid(who) => who,
        }
    }
}
