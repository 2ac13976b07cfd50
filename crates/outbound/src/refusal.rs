//! Passing a remote's complaints on, without an address or a secret in them.

use std::fmt::Display;

use http::header::CONTENT_TYPE;
use postern_aauth::SIGNATURE_ERROR;
use postern_domain::RemoteAuth;
use postern_egress::Response;
use postern_protocol::{
    client::{RemoteError, Route},
    surrogates::mended,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::{
    fault::{FaultKind, RemoteFault, redact},
    link::Link,
};

const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_QUOTED_HEADER_BYTES: usize = 200;
const MAX_QUOTED_REASON_BYTES: usize = 1_000;
const REQUEST_ID_HEADERS: [&str; 4] = ["request-id", "x-request-id", "x-amzn-requestid", "apim-request-id"];
/// Where web frameworks and gateways put an error's reason.
const REASON_MEMBERS: [&str; 8] =
    ["/detail", "/detail/0/msg", "/message", "/Message", "/error_description", "/error", "/error/message", "/title"];
/// A header's value may begin with one of these, which is no secret.
const SCHEMES: [&str; 4] = ["apikey", "basic", "bearer", "token"];
/// A shorter secret, such as a fixed header's `1`, is found in too many words, and is hidden only where it stands alone.
const DISTINCTIVE_BYTES: usize = 3;

impl Link {
    /// Explains a failing status well enough for the admins on both sides to find the cause.
    pub(crate) async fn refusal(
        &self,
        route: &Route,
        response: Response,
        secret: Option<&SecretString>,
    ) -> RemoteFault {
        let (status, retry_after) = (response.status(), response.retry_after(self.outbound.0.clock.now()));
        let quoted = |name: &str| response.header(name).filter(|value| value.len() <= MAX_QUOTED_HEADER_BYTES);
        let clues = [
            quoted(SIGNATURE_ERROR.as_str()).map(|error| format!("Signature-Error: {}", self.redact(error, secret))),
            REQUEST_ID_HEADERS.into_iter().find_map(quoted).map(|id| format!("request id {}", self.redact(id, secret))),
            matches!(status.as_u16(), 401 | 403).then(|| self.credential_used()),
        ];
        let is_text = response.header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/plain"));
        let body = response.read_at_most(MAX_ERROR_BYTES).await.unwrap_or_default();
        let body = mended(&body);
        let error = route.read_refusal(status, &body).map(|error| self.redact_error(error, secret));
        let reason = if error.is_none() { reason_in(&body, is_text) } else { None };
        let reason = reason.map(|reason| shortened(self.redact(&reason, secret)));
        let mut fault = RemoteFault::answered(status, retry_after, error);
        fault.reason.extend(clues.into_iter().chain([reason]).flatten().map(|clue| format!("; {clue}")));
        fault
    }

    pub(crate) fn garbled(&self, what: &str, problem: &impl Display) -> RemoteFault {
        let problem = self.redact(&problem.to_string(), None);
        RemoteFault::new(FaultKind::Garbled, format!("the remote's {what} is not valid A2A: {problem}"))
    }

    pub(crate) fn redact_error(&self, error: RemoteError, secret: Option<&SecretString>) -> RemoteError {
        RemoteError { message: self.redact(&error.message, secret), ..error }
    }

    /// Takes secrets out of a remote's text. `secret` is the one that the request carried. Those that are stored are
    /// always left out.
    pub(crate) fn redact(&self, text: &str, secret: Option<&SecretString>) -> String {
        let remote = &self.known.remote;
        let secrets = remote.secrets().chain(secret).map(SecretString::expose_secret);
        without_secrets(text, remote.url.host_str().unwrap_or_default(), secrets)
    }

    fn credential_used(&self) -> String {
        match (&self.signing, &self.known.remote.auth) {
            (Some(signing), _) => format!("signed as {}", signing.identity),
            (None, RemoteAuth::None | RemoteAuth::Aauth | RemoteAuth::AauthAs { .. }) => {
                "no credential was sent".into()
            }
            (None, _) => "the registered credential was sent".into(),
        }
    }
}

/// What a body that is no A2A error gives as its reason. A web page gives none.
fn reason_in(body: &[u8], is_text: bool) -> Option<String> {
    let reason = match serde_json::from_slice::<Value>(body) {
        Ok(Value::String(reason)) => reason,
        Ok(json) => REASON_MEMBERS.into_iter().find_map(|member| json.pointer(member)?.as_str())?.into(),
        Err(_) if is_text && body.len() <= MAX_QUOTED_REASON_BYTES => String::from_utf8_lossy(body).into(),
        Err(_) => return None,
    };
    Some(reason).filter(|reason| !reason.trim().is_empty() && !reason.trim_start().starts_with('<'))
}

/// Like [`redact`], for each word of any number of secrets.
pub(crate) fn without_secrets<'a>(text: &str, host: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let words = secrets.flat_map(|secret| {
        let scheme = secret.split_once(' ').filter(|(first, _)| SCHEMES.contains(&&*first.to_ascii_lowercase()));
        scheme.map_or(secret, |(_, rest)| rest).split_whitespace()
    });
    words.fold(redact(text, host, None), |text, secret| {
        if secret.len() >= DISTINCTIVE_BYTES {
            return redact(&text, host, Some(secret));
        }
        let hide = |piece: &str| {
            let is_secret =
                piece.trim_matches(|edge: char| edge.is_whitespace() || edge.is_ascii_punctuation()) == secret;
            if is_secret { piece.replace(secret, "[hidden]") } else { piece.into() }
        };
        text.split_inclusive(char::is_whitespace).map(hide).collect()
    })
}

pub(crate) fn shortened(mut reason: String) -> String {
    reason.truncate(reason.floor_char_boundary(MAX_QUOTED_REASON_BYTES));
    reason
}
