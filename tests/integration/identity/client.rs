//! An OAuth client, by hand.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{provider::challenge, text};
use crate::{
    console::{Browser, between, unescaped},
    support::{Admin, Caller, Response, fetch},
};

pub const REDIRECT: &str = "https://client.test/back";
const VERIFIER: &str = "a-verifier-that-is-at-least-forty-three-characters-long";

/// Parameters in the place of the usual ones. An empty value leaves one out.
type Changes<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Client {
    pub at: Caller,
    pub id: String,
    pub secret: String,
}

/// What a grant has given a client.
pub struct Connection {
    /// Holds the access token.
    pub caller: Caller,
    pub refresh_token: String,
}

impl Client {
    pub fn public(at: &Caller, id: &str) -> Self {
        Self { at: at.anyone(), id: id.into(), secret: String::new() }
    }

    /// A public client that has registered itself.
    pub async fn dynamic(at: &Caller) -> Self {
        let metadata =
            json!({"client_name": "Desk", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"});
        Self::of(at, &at.anyone().http("POST", "/oauth/register", metadata).await.json())
    }

    pub async fn registered(admin: &Admin, fields: Value) -> Self {
        Self::of(admin, &admin.api("POST", "/oauth-clients", fields).await)
    }

    pub fn of(at: &Caller, registered: &Value) -> Self {
        let secret = registered["client_secret"].as_str().unwrap_or_default().into();
        Self { secret, ..Self::public(at, text(&registered["client_id"])) }
    }

    /// The path of its authorization request, below `/console`.
    pub fn request(&self, changes: Changes<'_>) -> String {
        let challenge = challenge(VERIFIER);
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("state", "a b&c"),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
        ];
        format!("/authorize?{}", encoded(&usual, changes))
    }

    pub async fn code(&self, browser: &Browser, changes: Changes<'_>) -> String {
        answer(&browser.post(&self.request(changes), &[("decision", "allow")]).await)["code"].clone()
    }

    pub async fn redeem(&self, code: &str, changes: Changes<'_>) -> Response {
        let usual = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", REDIRECT),
            ("code_verifier", VERIFIER),
        ];
        self.post("/oauth/token", &[&usual, changes].concat()).await
    }

    pub async fn connect(&self, browser: &Browser) -> Connection {
        self.connect_as(browser, "").await
    }

    pub async fn connect_as(&self, browser: &Browser, agent: &str) -> Connection {
        let page = browser.post(&self.request(&[]), &[("decision", "allow"), ("agent", agent)]).await;
        self.keep(&self.redeem(&answer(&page)["code"], &[]).await)
    }

    pub async fn refresh(&self, token: &str) -> Response {
        self.post("/oauth/token", &[("grant_type", "refresh_token"), ("refresh_token", token)]).await
    }

    pub async fn ask_for_itself(&self) -> Response {
        self.post("/oauth/token", &[("grant_type", "client_credentials")]).await
    }

    /// With its credentials in the form.
    pub async fn post(&self, path: &str, form: Changes<'_>) -> Response {
        let body = encoded(&[("client_id", &self.id), ("client_secret", &self.secret)], form);
        fetch(self.at.request("POST", path).header("content-type", "application/x-www-form-urlencoded").body(body))
            .await
    }

    #[track_caller]
    pub fn keep(&self, issued: &Response) -> Connection {
        assert_eq!((issued.status, issued.header("cache-control")), (200, Some("no-store")), "{}", issued.text);
        let tokens = issued.json();
        let refresh_token = tokens["refresh_token"].as_str().unwrap_or_default().into();
        Connection { caller: self.at.holding(text(&tokens["access_token"])), refresh_token }
    }
}

/// Where a page leads on to.
#[track_caller]
pub fn onward(page: &Response) -> String {
    unescaped(between(&page.text, r#"<a class="button" href=""#, "\""))
}

/// What a page's link tells the client.
#[track_caller]
pub fn answer(page: &Response) -> BTreeMap<String, String> {
    Url::parse(&onward(page)).unwrap_or_else(|_| panic!("{page:?}")).query_pairs().into_owned().collect()
}

fn encoded(usual: Changes<'_>, changes: Changes<'_>) -> String {
    let mut all: BTreeMap<_, _> = usual.iter().chain(changes).copied().collect();
    all.retain(|_, value| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(all).finish()
}
