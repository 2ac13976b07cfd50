//! An issuer on loopback that signs requests, and a verifier that fetches its keys.

mod es256;
mod faults;
mod keys;
mod malformed;

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{Json, Router, extract::State};
use http::{HeaderMap, Method, StatusCode, Uri, header::CONTENT_TYPE};
use parking_lot::Mutex;
use postern_domain::{AgentIdentity, Clock, SigningKey};
use postern_egress::Egress;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

use crate::{AGENT_METADATA_PATH, Fault, Issuer, JWKS_PATH, Keyring, Message, Signer, Verified, Verifier};

struct Peer {
    clock: Clock,
    keys: Vec<Arc<SigningKey>>,
    site: Arc<Mutex<Site>>,
    signer: Signer,
    verifier: Verifier,
}

#[derive(Default)]
struct Site {
    documents: HashMap<&'static str, Value>,
    requests: usize,
}

#[derive(Clone)]
struct Call {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

fn scout() -> AgentIdentity {
    "aauth:scout@peer.test".parse().unwrap()
}

impl Peer {
    async fn start() -> Self {
        let site = Arc::<Mutex<Site>>::default();
        let serve = |State(site): State<Arc<Mutex<Site>>>, uri: Uri| async move {
            let mut site = site.lock();
            site.requests += 1;
            site.documents.get(uri.path()).cloned().map(Json).ok_or(StatusCode::NOT_FOUND)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = json!({"connect_to": {"peer.test": format!("http://{}", listener.local_addr().unwrap())}});
        tokio::spawn(axum::serve(listener, Router::new().fallback(serve).with_state(site.clone())).into_future());

        let clock = Clock::system();
        let client = Egress::new(serde_json::from_value(config).unwrap()).unwrap().strangers();
        let (signer, verifier) = (Signer::new(clock.clone()), Verifier::new(client, clock.clone()));
        let mut peer = Self { clock, keys: Vec::new(), site, signer, verifier };
        peer.publish(AGENT_METADATA_PATH, "https://peer.test".parse::<Issuer>().unwrap().agent_metadata());
        peer.add_key();
        peer
    }

    fn publish(&self, path: &'static str, document: Value) {
        self.site.lock().documents.insert(path, document);
    }

    fn add_key(&mut self) {
        self.keys.push(SigningKey::generate(self.clock.now()).into());
        self.publish(JWKS_PATH, Keyring::new(&self.keys, self.clock.now()).jwks());
    }

    fn requests(&self) -> usize {
        self.site.lock().requests
    }

    fn wait(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }

    fn sign(&self, method: Method, url: &str, body: &str) -> Call {
        let (url, mut headers) = (url.parse().unwrap(), HeaderMap::new());
        headers.insert(CONTENT_TYPE, "application/json".parse().unwrap());
        self.signer.sign(&scout(), &self.keys, &method, &url, &mut headers, body.as_bytes()).unwrap();
        Call { method, url, headers, body: body.into() }
    }

    fn call(&self) -> Call {
        self.sign(Method::POST, "https://us.test/a2a/x", "{}")
    }

    async fn verify(&self, call: &Call) -> Result<Verified, Fault> {
        self.verifier.verify(self.verifier.read(call.message())?).await
    }

    async fn refusal(&self, call: &Call) -> Option<&'static str> {
        self.verify(call).await.err().map(|fault| fault.code.as_str())
    }
}

impl Call {
    fn message(&self) -> Message<'_> {
        let Self { method, url, headers, body } = self;
        Message { method, origin: url, path: url.path(), query: url.query(), headers, body }
    }

    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.parse().unwrap());
        self
    }

    fn replacing(self, name: &'static str, old: &str, new: &str) -> Self {
        assert!(self.header(name).contains(old), "{name} has no {old}");
        let value = self.header(name).replace(old, new);
        self.with(name, &value)
    }

    /// Sets one member of the token's `header` or `claims`, by JSON pointer. The token keeps its old signature.
    fn with_token(self, pointer: &str, value: Value) -> Self {
        let compact = self.header("signature-key").split('"').nth(1).unwrap();
        let jws = crate::jose::Jws::split(compact).unwrap();
        let read = |part| crate::jose::read_part::<Value>("part", part).unwrap();
        let mut token = json!({"header": read(jws.header), "claims": read(jws.payload)});
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        token.pointer_mut(parent).unwrap()[name] = value;
        let [header, claims] = ["header", "claims"].map(|part| crate::jose::encode(token[part].to_string()));
        let field = format!("sig=jwt;jwt=\"{header}.{claims}.{}\"", jws.signature);
        self.with("signature-key", &field)
    }
}
