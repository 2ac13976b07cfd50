//! The way to one remote for one caller: the guarded client, the credential, and the reading of refusals.

use std::{fmt::Display, sync::Arc};

use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use postern_aauth::SIGNATURE_ERROR;
use postern_domain::{AgentIdentity, RemoteAuth, SigningKey, Tenant};
use postern_egress::{Client, Request, Response};
use postern_protocol::client::{RemoteError, ReplyError, read_reply};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::{
    Outbound,
    fault::{Fault, FaultKind, redact},
    oauth::Grant,
    peer::Peer,
};

const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_QUOTED_HEADER_BYTES: usize = 200;
const MAX_QUOTED_DETAIL_BYTES: usize = 300;

/// As in RFC 9457.
#[derive(serde::Deserialize)]
struct Problem {
    detail: String,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) outbound: Outbound,
    pub(crate) peer: Arc<Peer>,
    pub(crate) http: Client,
    /// Sent with every call.
    pub(crate) headers: HeaderMap,
    /// Those that the caller asked for, also sent with every call.
    pub(crate) extensions: Vec<String>,
    pub(crate) signing: Option<Signing>,
}

#[derive(Clone)]
pub(crate) struct Signing {
    pub(crate) identity: AgentIdentity,
    pub(crate) keys: Vec<Arc<SigningKey>>,
}

impl Link {
    /// A link on nobody's behalf.
    pub(crate) fn new(outbound: &Outbound, tenant: &Tenant, peer: Arc<Peer>) -> Self {
        let http = outbound.0.egress.registered(tenant.id, &tenant.allow_networks);
        Self {
            outbound: outbound.clone(),
            peer,
            http,
            headers: HeaderMap::new(),
            extensions: Vec::new(),
            signing: None,
        }
    }

    pub(crate) fn has_origin_of(&self, other: &Self) -> bool {
        self.peer.remote.url.origin() == other.peer.remote.url.origin()
    }

    pub(crate) fn has_credential_for(&self, url: &Url) -> bool {
        !matches!(self.peer.remote.auth, RemoteAuth::None) && url.origin() == self.peer.remote.url.origin()
    }

    /// Adds the credential, and returns the secret that the remote will see, if there is one.
    pub(crate) async fn authorize(&self, request: &mut Request) -> Result<Option<SecretString>, Fault> {
        if !self.has_credential_for(&request.url) {
            return Ok(None);
        }
        let bearer = AUTHORIZATION;
        let (name, prefix, secret) = match &self.peer.remote.auth {
            RemoteAuth::Bearer { token } => (bearer.as_str(), "Bearer ", token.clone()),
            RemoteAuth::Header { name, value } => (name.as_str(), "", value.clone()),
            RemoteAuth::OAuth2 { token_url, client_id, client_secret, scope } => {
                let grant = Grant { token_url, client_id, client_secret, scope: scope.as_deref() };
                (bearer.as_str(), "Bearer ", self.peer.token.get(grant, &self.http, &self.outbound.0.clock).await?)
            }
            RemoteAuth::Aauth | RemoteAuth::None => return self.sign(request).map(|()| None),
        };
        let value = HeaderValue::try_from(format!("{prefix}{}", secret.expose_secret()));
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), value) else {
            return Err(Fault::new(FaultKind::Refused, "the credential holds characters that a header cannot"));
        };
        value.set_sensitive(true);
        request.headers.insert(name, value);
        Ok(Some(secret))
    }

    fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        let Some(Signing { identity, keys }) = &self.signing else { return Ok(()) };
        let Request { method, url, headers, body, .. } = request;
        let signed = self.outbound.0.signer.sign(identity, keys, method, url, headers, body);
        signed.map_err(|cause| Fault::new(FaultKind::Refused, format!("the request cannot be signed: {cause}")))
    }

    /// Explains a failing status well enough for the admins on both sides to find the cause.
    pub(crate) async fn refusal(&self, response: Response, secret: Option<&SecretString>) -> Fault {
        let (status, retry_after) = (response.status(), response.retry_after(self.outbound.0.clock.now()));
        let quoted = |name: &str| response.header(name).filter(|value| value.len() <= MAX_QUOTED_HEADER_BYTES);
        let clues = [
            quoted(SIGNATURE_ERROR.as_str()).map(|error| format!("Signature-Error: {}", self.redact(error, secret))),
            quoted("request-id").or(quoted("x-request-id")).map(|id| format!("request id {}", self.redact(id, secret))),
            matches!(status.as_u16(), 401 | 403).then(|| self.credential_used()),
        ];
        let body = response.read_at_most(MAX_ERROR_BYTES).await.unwrap_or_default();
        let error = match read_reply(self.peer.route.binding, &body) {
            Err(ReplyError::Refused(error)) => Some(self.redact_error(error, secret)),
            _ => None,
        };
        let detail = serde_json::from_slice::<Problem>(&body).ok().filter(|_| error.is_none()).map(|problem| {
            self.redact(&problem.detail[..problem.detail.floor_char_boundary(MAX_QUOTED_DETAIL_BYTES)], secret)
        });
        let mut fault = Fault::answered(status, retry_after, error);
        fault.reason.extend(clues.into_iter().chain([detail]).flatten().map(|clue| format!("; {clue}")));
        fault
    }

    pub(crate) fn garbled(&self, what: &str, problem: &impl Display) -> Fault {
        let problem = self.redact(&problem.to_string(), None);
        Fault::new(FaultKind::Garbled, format!("the remote's {what} is not valid A2A: {problem}"))
    }

    pub(crate) fn redact_error(&self, error: RemoteError, secret: Option<&SecretString>) -> RemoteError {
        RemoteError { message: self.redact(&error.message, secret), ..error }
    }

    fn redact(&self, text: &str, secret: Option<&SecretString>) -> String {
        // A header's value may begin with a scheme, which is no secret.
        let secret = secret.and_then(|secret| secret.expose_secret().split_whitespace().next_back());
        redact(text, self.peer.remote.url.host_str().unwrap_or_default(), secret)
    }

    fn credential_used(&self) -> String {
        match (&self.signing, &self.peer.remote.auth) {
            (Some(signing), _) => format!("signed as {}", signing.identity),
            (None, RemoteAuth::None | RemoteAuth::Aauth) => "no credential was sent".into(),
            (None, _) => "the registered credential was sent".into(),
        }
    }
}
