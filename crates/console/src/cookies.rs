//! The cookies: the sign-in, one that is under way at the provider, and what the page after a redirect should say.

use axum::{
    http::{
        HeaderMap,
        header::{COOKIE, SET_COOKIE},
    },
    response::{AppendHeaders, IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use crate::site::Site;

/// Even in four-byte characters, these fit the 4 KB that browsers keep of a cookie.
const MAX_WARNINGS: usize = 2;
const MAX_WARNING_CHARACTERS: usize = 280;

/// One of the console's cookies: its name and its lifetime.
#[derive(Clone, Copy)]
pub struct Cookie {
    name: &'static str,
    seconds: u32,
}

/// The server ends a sign-in sooner if it is not used.
pub const SIGN_IN: Cookie = Cookie { name: "postern_sign_in", seconds: 30 * 24 * 60 * 60 };
pub const PENDING: Cookie = Cookie { name: "postern_pending", seconds: 15 * 60 };
pub const NOTICE: Cookie = Cookie { name: "postern_notice", seconds: 60 };

/// What a change did, and what about it may not work as meant.
#[derive(Deserialize, Serialize)]
pub struct Notice {
    pub done: String,
    pub warnings: Vec<String>,
}

impl Cookie {
    pub fn read<'a>(self, site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
        let start = self.name_at(site) + "=";
        let pairs = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        pairs.filter_map(|pair| str::from_utf8(pair).ok()).find_map(|pair| pair.trim().strip_prefix(&start))
    }

    pub fn set(self, site: &Site, value: &str, response: Response) -> Response {
        let (name, secure) = (self.name_at(site), if site.is_https() { "; Secure" } else { "" });
        let cookie = format!("{name}={value}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{secure}", self.seconds);
        (AppendHeaders([(SET_COOKIE, cookie)]), response).into_response()
    }

    pub fn clear(self, site: &Site, response: Response) -> Response {
        Self { seconds: 0, ..self }.set(site, "", response)
    }

    /// Browsers share cookies between a host's ports, and `__Host-` keeps a neighbouring tenant from setting ours.
    fn name_at(self, site: &Site) -> String {
        let prefix = if site.is_https() { "__Host-" } else { "" };
        let port = site.tenant.public_url.as_url().port().map(|port| format!("_{port}")).unwrap_or_default();
        format!("{prefix}{}{port}", self.name)
    }
}

impl Notice {
    pub fn new(done: &str, warnings: &[String]) -> Self {
        let mut shown: Vec<_> =
            warnings.iter().take(MAX_WARNINGS).map(|warning| format!("{warning:.MAX_WARNING_CHARACTERS$}")).collect();
        if warnings.len() > shown.len() {
            shown.push(format!("And {} more.", warnings.len() - shown.len()));
        }
        Self { done: done.into(), warnings: shown }
    }

    pub fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }

    pub fn decode(cookie: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?).ok()
    }
}
