//! What went wrong with a request to a remote, and what that proves about the request.

use std::{net::IpAddr, time::Duration};

use http::StatusCode;
use postern_egress::EgressError;
use postern_protocol::{ErrorKind, client::RemoteError};

use crate::Blocked;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    /// Fit for a caller and a log: it holds no address and no secret.
    pub(crate) reason: String,
    pub(crate) status: Option<StatusCode>,
    pub(crate) error: Option<ErrorKind>,
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    /// Nothing was done, and a later attempt may succeed.
    Unavailable,
    /// Nothing was done, and a later attempt would fare no better.
    Refused,
    /// The remote may have acted on the request.
    Lost,
    /// The remote answered, but not in A2A.
    Garbled,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), status: None, error: None, retry_after: None }
    }

    /// An answer with a failing status, an A2A error, or both.
    pub(crate) fn answered(status: StatusCode, retry_after: Option<Duration>, error: Option<RemoteError>) -> Self {
        let error_kind = error.as_ref().and_then(|error| error.kind);
        let kind = match status {
            StatusCode::TOO_MANY_REQUESTS => FaultKind::Unavailable,
            StatusCode::SERVICE_UNAVAILABLE if retry_after.is_some() => FaultKind::Unavailable,
            _ if status.is_client_error() || status.is_redirection() => FaultKind::Refused,
            _ if matches!(error_kind, None | Some(ErrorKind::Internal | ErrorKind::InvalidAgentResponse)) => {
                FaultKind::Lost
            }
            _ => FaultKind::Refused,
        };
        let reason = match error {
            Some(error) if status.is_success() => format!("the remote answered with an error: {error}"),
            Some(error) => format!("the remote answered HTTP {status}: {error}"),
            None if status.is_redirection() => format!("the remote answered HTTP {status}; redirects are not followed"),
            None => format!("the remote answered HTTP {status}"),
        };
        Self { kind, reason, status: Some(status), error: error_kind, retry_after }
    }

    /// Whether a request that is safe to repeat should be.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self.kind, FaultKind::Unavailable | FaultKind::Lost)
    }

    /// The agent itself answered with an error, as opposed to something on the way to it.
    pub(crate) fn is_from_the_agent(&self) -> bool {
        self.status.is_some_and(|status| status.is_success())
    }

    pub(crate) fn is_unknown_task(&self) -> bool {
        self.error == Some(ErrorKind::TaskNotFound)
    }

    /// A2A lets a server refuse a context id that it did not make, and gives that refusal no code of its own.
    pub(crate) fn refuses_context(&self) -> bool {
        let reason = self.reason.to_lowercase();
        self.kind == FaultKind::Refused && ["context", "thread", "session"].iter().any(|word| reason.contains(word))
    }

    /// Nothing that speaks A2A is at this path.
    pub(crate) fn is_wrong_path(&self) -> bool {
        self.error.is_none() && matches!(self.status.map(u16::from), Some(404 | 405))
    }

    /// The remote does not know the request's method or version.
    pub(crate) fn is_wrong_dialect(&self) -> bool {
        matches!(self.error, Some(ErrorKind::MethodNotFound | ErrorKind::VersionNotSupported))
    }

    /// The remote does not offer this operation, though it may offer others.
    pub(crate) fn is_unsupported(&self) -> bool {
        self.is_wrong_dialect()
            || self.error == Some(ErrorKind::UnsupportedOperation)
            || (self.error.is_none() && matches!(self.status.map(u16::from), Some(404..=406)))
    }
}

impl From<EgressError> for Fault {
    fn from(error: EgressError) -> Self {
        let (kind, summary) = match error {
            EgressError::Forbidden(_) => (FaultKind::Refused, "the remote's URL is not allowed"),
            EgressError::Unreachable(_) => (FaultKind::Unavailable, "the remote cannot be reached"),
            EgressError::TimedOut | EgressError::Broken => (FaultKind::Lost, "contact with the remote was lost"),
            EgressError::TooLarge(_) | EgressError::Malformed => (FaultKind::Garbled, "the remote's reply is unusable"),
        };
        Self::new(kind, format!("{summary}: {error}"))
    }
}

impl From<Blocked> for Fault {
    fn from(blocked: Blocked) -> Self {
        let kind = if matches!(blocked, Blocked::Store(_)) { FaultKind::Unavailable } else { FaultKind::Refused };
        Self::new(kind, blocked.to_string())
    }
}

/// Makes a remote's own words fit to pass on, by leaving out those that give away an address or our credential.
pub(crate) fn redact(text: &str, host: &str, secret: Option<&str>) -> String {
    // The start is enough to know it by, and it survives when a long message is cut short.
    let secret = secret.map(|secret| &secret[..secret.floor_char_boundary(8)]).filter(|start| !start.is_empty());
    let is_private = |word: &str| {
        let mut names = word.split(|character: char| !character.is_alphanumeric() && !".-_@".contains(character));
        word.contains("://")
            || secret.is_some_and(|secret| word.contains(secret))
            || names.any(|name| name.trim_matches('.') == host || name.trim_matches('.').parse::<IpAddr>().is_ok())
            || word.split(['[', ']', '\'', '"', '(', ')', ',']).any(|piece| piece.parse::<IpAddr>().is_ok())
    };
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    let words = words.filter(|word| !word.is_empty()).map(|word| if is_private(word) { "[hidden]" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn addresses_and_the_credential_are_left_out_of_a_remotes_words() {
        let redacted = |text: &str| redact(text, "inner.test", Some("s3cret-token-value"));
        for private in ["http://db/x", "(10.0.0.5:5432)", "10.0.0.5.", "[fd00::1]:80", "inner.test:81", "'s3cret-tok…"]
        {
            assert_eq!(redacted(&format!("bad {private}\0here")), "bad [hidden] here");
        }
        assert_eq!(redacted("aauth:buyer@acme.test is not listed"), "aauth:buyer@acme.test is not listed");
    }
}
