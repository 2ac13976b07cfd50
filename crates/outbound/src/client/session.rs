//! What ties one context's requests together at a remote, or at a load balancer in front of it.

use std::{collections::BTreeMap, convert::Infallible, mem};

use cookie_store::{Cookie, CookieStore};
use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{COOKIE, SET_COOKIE},
};
use parking_lot::Mutex;
use postern_domain::CustomHeader;
use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

/// As much as common servers take in a request's headers. It is stored again with each change of its task.
const MAX_SESSION_BYTES: usize = 8 * 1024;

/// What a remote has given to be sent back with later requests.
pub(crate) struct RemoteSession {
    key: HeaderValue,
    /// Absent until the remote has given something.
    given: Mutex<Option<Box<SessionValues>>>,
}

/// What a remote has asked to get back.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SessionValues {
    origin: String,
    cookies: Vec<Cookie<'static>>,
    headers: BTreeMap<String, String>,
    #[serde(skip)]
    is_unsaved: bool,
}

impl RemoteSession {
    pub(crate) fn new(key: Uuid) -> Self {
        Self { key: key.to_string().try_into().expect("a UUID is valid in a header"), given: Mutex::new(None) }
    }

    pub(crate) fn key(&self) -> &HeaderValue {
        &self.key
    }

    /// Restores the session from what [`Self::unsaved`] gave.
    pub(crate) fn restore(&self, saved: &[u8]) {
        *self.given.lock() = serde_json::from_slice(saved).ok();
    }

    /// The session, if it has changed since this was last asked.
    pub(crate) fn unsaved(&self) -> Option<Vec<u8>> {
        let mut given = self.given.lock();
        let given = given.as_mut()?;
        mem::take(&mut given.is_unsaved).then(|| serde_json::to_vec(given).ok())?
    }

    /// Adds the session to a request for `url`. `named` is the remote's `session_header`.
    pub(super) fn write(&self, named: Option<&CustomHeader>, url: &Url, headers: &mut HeaderMap) {
        if let Some(named) = named {
            headers.insert(named.name(), self.key.clone());
        }
        let given = self.given.lock();
        let Some(given) = given.as_ref().filter(|given| given.is_from(url)) else { return };
        let store = given.cookie_store();
        let cookies = Vec::from_iter(store.get_request_values(url).map(|(name, value)| format!("{name}={value}")));
        let cookies = (!cookies.is_empty()).then(|| (COOKIE.to_string(), cookies.join("; ")));
        for (name, value) in given.headers.clone().into_iter().chain(cookies) {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                headers.insert(name, value);
            }
        }
    }

    /// Takes in the headers of a reply from `url`. Those that would make the session too large are passed over.
    pub(super) fn read(&self, named: Option<&CustomHeader>, url: &Url, headers: &HeaderMap) {
        let names_session = |name: &HeaderName| {
            name.as_str().ends_with("session-id") || named.is_some_and(|named| named.name() == name)
        };
        for (name, value) in headers.iter().filter(|(name, _)| *name == SET_COOKIE || names_session(name)) {
            let Ok(value) = value.to_str() else { continue };
            let mut given = self.given.lock();
            let mut next = given.clone().filter(|given| given.is_from(url)).unwrap_or_default();
            if name == SET_COOKIE {
                let mut store = next.cookie_store();
                _ = store.parse(value, url);
                next.cookies = store.iter_unexpired().cloned().collect();
            } else {
                next.headers.insert(name.to_string(), value.into());
            }
            (next.origin, next.is_unsaved) = (url.origin().ascii_serialization(), true);
            if serde_json::to_vec(&next).is_ok_and(|saved| saved.len() <= MAX_SESSION_BYTES) {
                *given = Some(next);
            }
        }
    }
}

impl SessionValues {
    /// Cookies alone would go to any port of their host.
    fn is_from(&self, url: &Url) -> bool {
        self.origin == url.origin().ascii_serialization()
    }

    fn cookie_store(&self) -> CookieStore {
        let Ok(store) = CookieStore::from_cookies(self.cookies.iter().cloned().map(Ok::<_, Infallible>), false);
        store
    }
}

#[cfg(test)]
mod tests {
    use http::HeaderMap;
    use uuid::Uuid;

    use super::RemoteSession;

    /// What goes to `url` after these replies from `https://a.test/rpc`, and a restart.
    fn sent_after(replies: &[(&'static str, &str)], url: &str) -> Vec<String> {
        let (session, restored) = (RemoteSession::new(Uuid::nil()), RemoteSession::new(Uuid::nil()));
        for (name, value) in replies {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            session.read(None, &"https://a.test/rpc".parse().unwrap(), &headers);
        }
        restored.restore(&session.unsaved().unwrap_or_default());
        let mut headers = HeaderMap::new();
        restored.write(None, &url.parse().unwrap(), &mut headers);
        headers.iter().map(|(name, value)| format!("{name}: {}", value.to_str().unwrap())).collect()
    }

    #[test]
    fn cookies_and_session_ids_go_back_as_a_browser_would_send_them() {
        let large = format!("big={}", "x".repeat(9000));
        let rows: [(&[_], &[&str]); 8] = [
            (&[("set-cookie", "node=1; HttpOnly; Secure")], &["cookie: node=1"]),
            (&[("set-cookie", "node=1"), ("set-cookie", "node=a%2F+=; Max-Age=60")], &["cookie: node=a%2F+="]),
            (&[("set-cookie", "node=1"), ("set-cookie", "node=; Max-Age=0")], &[]),
            (&[("set-cookie", "node=1; Path=/other")], &[]),
            (&[("set-cookie", "node=1; Domain=b.test")], &[]),
            (&[("set-cookie", "node=1"), ("set-cookie", &large)], &["cookie: node=1"]),
            (&[("x-runtime-session-id", "s1"), ("x-request-id", "r1")], &["x-runtime-session-id: s1"]),
            (&[("server", "nginx")], &[]),
        ];
        for (replies, sent) in rows {
            assert_eq!(sent_after(replies, "https://a.test/rpc"), sent, "{replies:?}");
            assert_eq!(sent_after(replies, "https://a.test:8443/rpc"), [""; 0], "{replies:?}");
        }
    }
}
