//! An OpenID Connect provider that says whatever a test tells it to. tests/browser has a real one.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use aws_lc_rs::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    rsa::{KeySize, PublicKeyComponents},
    signature::{KeyPair, RSA_PKCS1_SHA256, RSA_PKCS1_SHA512, RSA_PSS_SHA256, RsaEncoding, RsaKeyPair},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::text;
use crate::{
    console::Browser,
    support::{Caller, Mock, Reply, Response, fetch, merged, mock::Request, unique},
};

pub const ISSUER: &str = "https://id.test";
pub const SECRET: &str = "provider-secret";
pub const METADATA_PATH: &str = "/.well-known/openid-configuration";
/// After every time that a test's clock reaches.
const FAR_OFF: u64 = 9_000_000_000;

static KEY: LazyLock<RsaKeyPair> = LazyLock::new(|| RsaKeyPair::generate(KeySize::Rsa2048).unwrap());

pub struct Provider {
    pub mock: Mock,
    records: Arc<Mutex<Records>>,
}

#[derive(Default)]
struct Records {
    /// Each with its PKCE challenge, and the claims of its ID token.
    codes: HashMap<String, (String, Value)>,
    /// Each works once.
    refresh_tokens: HashMap<String, Value>,
    withholds_refresh_tokens: bool,
    withholds_id_tokens: bool,
    is_down: bool,
}

/// A browser on its way back from the provider.
pub struct Return {
    pub cookie: String,
    pub query: HashMap<&'static str, String>,
}

impl Provider {
    pub async fn start() -> Self {
        let records = Arc::new(Mutex::new(Records::default()));
        let shared = records.clone();
        let mock = Mock::start(move |request| shared.lock().answer(request)).await;
        let PublicKeyComponents::<Vec<u8>> { n, e } = KEY.public_key().into();
        let key = json!({"kid": "one", "kty": "RSA", "n": URL_SAFE_NO_PAD.encode(n), "e": URL_SAFE_NO_PAD.encode(e)});
        mock.serve("/keys", Reply::json(json!({"keys": [key]})));
        mock.serve(METADATA_PATH, Reply::json(metadata()));
        Self { mock, records }
    }

    /// Its entry in `egress.connect_to`.
    pub fn host(&self) -> String {
        format!("'id.test' = '{}'", self.mock.url)
    }

    /// A tenant's `sign_in`.
    pub fn settings() -> Value {
        json!({"issuer": ISSUER, "client_id": "postern", "client_secret": SECRET})
    }

    /// Whoever holds an access token of the provider's with these claims.
    pub fn holder(at: &Caller, claims: Value) -> Caller {
        at.holding(&jwt("RS256", claims))
    }

    pub async fn sign_in(&self, at: &Caller, claims: Value) -> Browser {
        let mut browser = Browser::at(at);
        browser.keep_cookie(&self.try_sign_in(at, claims).await);
        browser
    }

    pub async fn try_sign_in(&self, at: &Caller, claims: Value) -> Response {
        self.visit(at, claims).await.arrive_at(at).await
    }

    pub async fn visit(&self, at: &Caller, claims: Value) -> Return {
        let sent = Browser::at(at).get("/sso").await;
        self.confirm(&sent, sent.header("location").unwrap_or_else(|| panic!("{sent:?}")), claims)
    }

    /// `sent` is the response that sent the browser to `url`.
    pub fn confirm(&self, sent: &Response, url: &str, claims: Value) -> Return {
        let asked: HashMap<_, _> = Url::parse(url).unwrap().query_pairs().into_owned().collect();
        let (code, claims) = (unique("code"), merged(json!({"nonce": asked["nonce"]}), claims));
        self.records.lock().codes.insert(code.clone(), (asked["code_challenge"].clone(), claims));
        Return {
            cookie: sent.header("set-cookie").unwrap().split(';').next().unwrap().into(),
            query: [("code", code), ("state", asked["state"].clone()), ("iss", ISSUER.into())].into(),
        }
    }

    /// What it says of that subject from now on.
    pub fn describe(&self, claims: &Value) {
        for known in self.records.lock().refresh_tokens.values_mut().filter(|known| known["sub"] == claims["sub"]) {
            known.clone_from(claims);
        }
    }

    pub fn remove(&self, subject: &str) {
        self.records.lock().refresh_tokens.retain(|_, claims| claims["sub"] != subject);
    }

    pub fn withhold_refresh_tokens(&self) {
        self.records.lock().withholds_refresh_tokens = true;
    }

    /// From now on it says who someone is only in `user_info`.
    pub fn answer_refreshes_with(&self, user_info: Reply) {
        self.records.lock().withholds_id_tokens = true;
        self.mock.serve(
            METADATA_PATH,
            Reply::json(merged(metadata(), json!({"userinfo_endpoint": format!("{ISSUER}/me")}))),
        );
        self.mock.serve("/me", user_info);
    }

    pub fn go_down(&self) {
        self.records.lock().is_down = true;
        self.mock.serve(METADATA_PATH, Reply::HangUp);
    }
}

impl Return {
    pub async fn arrive_at(&self, at: &Caller) -> Response {
        let request = Browser::at(at).request("GET", "/console/sso/callback").query(&self.query);
        fetch(request.header("cookie", &self.cookie)).await
    }
}

impl Records {
    fn answer(&mut self, request: &Request) -> Reply {
        if self.is_down {
            return Reply::HangUp;
        }
        if request.header("authorization") != Some(&format!("Basic {}", STANDARD.encode(format!("postern:{SECRET}")))) {
            return Reply::status(401, json!({"error": "invalid_client"}));
        }
        let form: HashMap<_, _> = form_urlencoded::parse(&request.bytes).into_owned().collect();
        let claims = match form.get("code") {
            Some(code) => {
                let coded = self.codes.remove(code);
                coded.filter(|(known, _)| *known == challenge(&form["code_verifier"])).map(|(_, claims)| claims)
            }
            None => self.refresh_tokens.remove(&form["refresh_token"]),
        };
        let Some(claims) = claims else { return Reply::status(400, json!({"error": "invalid_grant"})) };
        let id_token = (!self.withholds_id_tokens).then(|| jwt("RS256", claims.clone()));
        let mut issued = json!({"access_token": "opaque", "id_token": id_token});
        if !self.withholds_refresh_tokens {
            issued["refresh_token"] = unique("refresh").into();
            self.refresh_tokens.insert(text(&issued["refresh_token"]).into(), claims);
        }
        Reply::json(issued)
    }
}

fn metadata() -> Value {
    json!({
        "issuer": ISSUER,
        "jwks_uri": format!("{ISSUER}/keys"),
        "authorization_endpoint": format!("{ISSUER}/authorize"),
        "token_endpoint": format!("{ISSUER}/token"),
        "authorization_response_iss_parameter_supported": true,
    })
}

/// PKCE's S256.
pub fn challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))
}

pub fn jwt(algorithm: &str, claims: Value) -> String {
    let padding: &'static dyn RsaEncoding = match algorithm {
        "RS512" => &RSA_PKCS1_SHA512,
        "PS256" => &RSA_PSS_SHA256,
        _ => &RSA_PKCS1_SHA256,
    };
    let claims = merged(json!({"iss": ISSUER, "aud": "postern", "exp": FAR_OFF}), claims);
    let signed = [json!({"alg": algorithm, "kid": "one"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let (signed, mut signature) = (signed.join("."), [0; 256]);
    KEY.sign(padding, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}
