//! Why the gate said no: what the caller is told, and the exact cause that admins find under `/refusals`.

use std::time::Duration;

use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use postern_modules::Off;
use postern_store::StoreError;

/// Its text is safe to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Off(#[from] Off),
    #[error("this needs a valid credential of the right kind, sent as `Authorization: Bearer <key>`")]
    Unauthenticated,
    #[error("a call key cannot manage anything; use a manage token")]
    WrongScope,
    /// Also for one that is hidden from this caller.
    #[error("no agent of that name can be reached here")]
    AgentNotFound,
    #[error("you are not on this agent's allow-list; ask its owner to add you")]
    NotAllowed,
    /// Also for one that this agent may not use.
    #[error("no endpoint of that name is registered for this agent")]
    EndpointNotFound,
    #[error("endpoints are called by agents: use the agent's own key, or over MCP name an agent that you own")]
    NoActingAgent,
    #[error("too many requests; try again in {} s", whole_seconds(*retry_after))]
    RateLimited { retry_after: Duration },
    #[error("the server cannot check this request just now; try again")]
    Store(#[source] StoreError),
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Off(_) | Self::AgentNotFound | Self::EndpointNotFound => StatusCode::NOT_FOUND,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::WrongScope | Self::NotAllowed | Self::NoActingAgent => StatusCode::FORBIDDEN,
            Self::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// What a response with that status must carry.
    pub fn headers(&self) -> HeaderMap {
        let header = match self {
            Self::Unauthenticated => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            Self::RateLimited { retry_after } => Some((RETRY_AFTER, whole_seconds(*retry_after).into())),
            Self::Store(_) => Some((RETRY_AFTER, 1.into())),
            _ => None,
        };
        header.into_iter().collect()
    }
}

/// The caller is never told the cause, so it is logged here.
impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "cannot check a request");
        Self::Store(error)
    }
}

fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs() + 1
}

/// A refusal whose exact cause may be more than the caller should know.
#[derive(Debug)]
pub(crate) struct Denial {
    pub refusal: Refusal,
    cause: Option<&'static str>,
}

impl Refusal {
    pub(crate) fn because(self, cause: &'static str) -> Denial {
        Denial { refusal: self, cause: Some(cause) }
    }
}

impl Denial {
    pub fn cause(&self) -> String {
        self.cause.map_or_else(|| self.refusal.to_string(), String::from)
    }
}

impl<T: Into<Refusal>> From<T> for Denial {
    fn from(refusal: T) -> Self {
        Self { refusal: refusal.into(), cause: None }
    }
}
