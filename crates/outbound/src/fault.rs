//! What went wrong with a request to a remote, and what that proves about the request.

use std::{net::IpAddr, time::Duration};

use http::StatusCode;
use postern_egress::EgressError;
use postern_protocol::{ErrorKind, client::RemoteError};
use postern_tasks::{FollowUpRefusal, Released};
use url::Url;

use crate::Blocked;

/// With HTTP 409, each says that the session is busy with another request.
const BUSY_CODE: i64 = -32054;
const BUSY_REASON: &str = "Session operation in progress";

/// Why a request to a remote failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct RemoteFault {
    pub(crate) kind: FaultKind,
    /// Fit for a caller and a log: it holds no address and no secret.
    pub(crate) reason: String,
    pub(crate) status: Option<StatusCode>,
    pub(crate) error: Option<ErrorKind>,
    /// The error's own, which A2A may not define.
    pub(crate) code: Option<i64>,
    pub(crate) retry_after: Option<Duration>,
    /// Where within its origin the remote wants the request.
    pub(crate) redirect: Option<Box<Url>>,
    /// The remote has refused a token, and the next request will carry a new one.
    pub(crate) has_renewed_credential: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    /// Nothing was done, and a later attempt may succeed.
    Unavailable,
    /// Nothing was done, and a later attempt would fare no better.
    Refused,
    /// The agent took the request, and says that it failed.
    Failed,
    /// The remote may have acted on the request.
    Lost,
    /// The remote answered, but not in A2A.
    Garbled,
}

impl RemoteFault {
    pub(crate) fn new(kind: FaultKind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
            status: None,
            error: None,
            code: None,
            retry_after: None,
            redirect: None,
            has_renewed_credential: false,
        }
    }

    /// An answer with a failing status, an A2A error, or both.
    pub(crate) fn answered(status: StatusCode, retry_after: Option<Duration>, error: Option<RemoteError>) -> Self {
        let (error_kind, code) = (error.as_ref().and_then(|error| error.kind), error.as_ref().map(|error| error.code));
        let is_failure = matches!(error_kind, Some(ErrorKind::Internal | ErrorKind::InvalidAgentResponse));
        let kind = match status.as_u16() {
            429 => FaultKind::Unavailable,
            503 if retry_after.is_some() => FaultKind::Unavailable,
            // A host's word that the agent behind it broke down, perhaps in mid-work.
            424 => FaultKind::Lost,
            300..500 => FaultKind::Refused,
            _ if error_kind.is_some() && !is_failure => FaultKind::Refused,
            200..300 => FaultKind::Failed,
            // A negative code is JSON-RPC's, and so the agent's own.
            500 if is_failure || code.is_some_and(i64::is_negative) => FaultKind::Failed,
            _ => FaultKind::Lost,
        };
        let reason = match error {
            Some(error) if status.is_success() => format!("the remote answered with an error: {error}"),
            Some(error) => format!("the remote answered HTTP {status}: {error}"),
            None if status.is_redirection() => {
                format!("the remote answered HTTP {status}; only a 307 or 308 within its origin is followed")
            }
            None => format!("the remote answered HTTP {status}"),
        };
        Self { status: Some(status), error: error_kind, code, retry_after, ..Self::new(kind, reason) }
    }

    /// A 409 proves that nothing was done. It is worth waiting out if the remote is only busy.
    pub(crate) fn heeding_conflict(mut self) -> Self {
        let is_busy =
            || self.code == Some(BUSY_CODE) || self.retry_after.is_some() || self.reason.contains(BUSY_REASON);
        if self.status == Some(StatusCode::CONFLICT) && is_busy() {
            self.kind = FaultKind::Unavailable;
        }
        self
    }

    /// Whether a request that is safe to repeat should be.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self.kind, FaultKind::Unavailable | FaultKind::Lost | FaultKind::Failed)
    }

    /// Whether the remote may have acted on the request, and has not said how.
    pub(crate) fn leaves_doubt(&self) -> bool {
        matches!(self.kind, FaultKind::Lost | FaultKind::Garbled)
    }

    /// The error for a caller whose message has met this fault: the remote's own, if it is about the message.
    pub(crate) fn error_for_caller(&self) -> ErrorKind {
        match (self.error, self.status.map(u16::from)) {
            (
                Some(
                    error @ (ErrorKind::InvalidParams
                    | ErrorKind::InvalidRequest
                    | ErrorKind::UnsupportedOperation
                    | ErrorKind::ContentTypeNotSupported
                    | ErrorKind::ExtensionSupportRequired),
                ),
                _,
            ) => error,
            (None, Some(400 | 413 | 415 | 422)) => ErrorKind::InvalidParams,
            _ => ErrorKind::Internal,
        }
    }

    /// What to tell the caller whose message has met this fault.
    pub(crate) fn explain_send(&self, is_in_doubt: bool) -> String {
        let summary = match self.kind {
            _ if is_in_doubt || self.leaves_doubt() => "The message may have reached the agent",
            FaultKind::Failed => "The agent failed",
            _ if self.error_for_caller() != ErrorKind::Internal => "The agent refused the message",
            _ => "The message was not delivered",
        };
        format!("{summary}: {self}.")
    }

    /// The same for a message to a task that goes on.
    pub(crate) fn refusal(&self, is_in_doubt: bool) -> FollowUpRefusal {
        let (error, reason) = (self.error_for_caller(), self.explain_send(is_in_doubt));
        FollowUpRefusal { error, reason, may_have_arrived: is_in_doubt || self.leaves_doubt() }
    }

    /// The agent itself answered with an error, as opposed to something on the way to it.
    pub(crate) fn is_from_the_agent(&self) -> bool {
        self.kind == FaultKind::Failed || self.status.is_some_and(|status| status.is_success())
    }

    pub(crate) fn is_unknown_task(&self) -> bool {
        self.error == Some(ErrorKind::TaskNotFound)
    }

    /// The request has not reached anything that could understand it.
    pub(crate) fn is_misdirected(&self) -> bool {
        self.kind == FaultKind::Refused && (self.is_wrong_path() || self.is_wrong_dialect())
    }

    /// Whether nothing that speaks A2A is at this path.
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

impl From<EgressError> for RemoteFault {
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

/// Ends a call whose run has been released. Nobody is shown it.
impl From<Released> for RemoteFault {
    fn from(_: Released) -> Self {
        Self::new(FaultKind::Refused, "the task is no longer this server's to send")
    }
}

impl From<Blocked> for RemoteFault {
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
    let is_gap = |character: char| character.is_whitespace() || character.is_control();
    let mut redacted = String::with_capacity(text.len());
    for piece in text.trim().split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap);
        redacted.push_str(if is_private(word) { "[hidden]" } else { word });
        redacted.extend(piece[word.len()..].chars().map(|gap| if gap == '\n' { gap } else { ' ' }));
    }
    redacted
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
