//! Why the gate said no: what the caller is told, and the exact cause that admins find under `/refusals`.

use std::time::Duration;

use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use postern_aauth::{AGENT_TOKEN_REQUIRED, Fault};
use postern_budget::Overloaded;
use postern_modules::Off;
use postern_store::StoreError;

use crate::TokenFault;

/// The cause on record for a caller whom an allow-list entry would admit.
pub const NOT_ON_ALLOW_LIST: &str = "the caller is not on the agent's allow-list";
/// In the cause of a signed call that was refused before its signature was checked.
pub const HOST_ON_NO_ALLOW_LIST: &str = "no allow-list here names the host";

/// Why the gate refused a request. Its text is safe to show to the caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Off(#[from] Off),
    #[error("nothing is served at this host any more")]
    NoTenant,
    #[error("this needs a valid credential of the right kind, sent as `Authorization: Bearer <key>`")]
    Unauthenticated,
    #[error("this needs a valid call key, sent as `Authorization: Bearer <key>`, or an AAuth signature")]
    KeyOrSignatureNeeded,
    #[error(transparent)]
    Signature(#[from] Fault),
    #[error(transparent)]
    Token(#[from] TokenFault),
    #[error("the access token has expired or been revoked; get a new one")]
    AccessEnded,
    #[error("the access token is for another `resource`; get one for this URL")]
    OtherResource,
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
    #[error(transparent)]
    Overloaded(#[from] Overloaded),
    #[error("the server cannot use its database just now; try again")]
    Store(#[source] StoreError),
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Off(_) | Self::NoTenant | Self::AgentNotFound | Self::EndpointNotFound => StatusCode::NOT_FOUND,
            Self::Unauthenticated
            | Self::KeyOrSignatureNeeded
            | Self::Signature(_)
            | Self::Token(_)
            | Self::AccessEnded
            | Self::OtherResource => StatusCode::UNAUTHORIZED,
            Self::WrongScope | Self::NotAllowed | Self::NoActingAgent => StatusCode::FORBIDDEN,
            Self::RateLimited { .. } | Self::Overloaded(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// What a response with that status must carry.
    pub fn headers(&self) -> HeaderMap {
        let challenge = |value| (WWW_AUTHENTICATE, HeaderValue::from_static(value));
        match self {
            Self::Unauthenticated => HeaderMap::from_iter([challenge("Bearer")]),
            Self::KeyOrSignatureNeeded => HeaderMap::from_iter([challenge("Bearer"), AGENT_TOKEN_REQUIRED]),
            Self::Signature(fault) => fault.headers(),
            Self::Token(_) | Self::AccessEnded | Self::OtherResource => {
                HeaderMap::from_iter([challenge("Bearer error=\"invalid_token\"")])
            }
            Self::RateLimited { retry_after } => {
                HeaderMap::from_iter([(RETRY_AFTER, whole_seconds(*retry_after).into())])
            }
            Self::Overloaded(_) | Self::Store(_) => HeaderMap::from_iter([(RETRY_AFTER, 1.into())]),
            _ => HeaderMap::new(),
        }
    }

    /// The `type` of the reply's problem document, where a protocol gives it one.
    pub fn problem_type(&self) -> Option<String> {
        match self {
            Self::Signature(fault) => Some(fault.problem_type()),
            _ => None,
        }
    }
}

/// The caller is never told the cause, so it is logged here.
impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "cannot serve a request");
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
