//! A peer that signs its calls, well or badly.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, HeaderValue, Method};
use postern_aauth::{AGENT_METADATA_PATH, Issuer, JWKS_PATH, Keyring, RESOURCE_METADATA_PATH, Signer};
use postern_domain::{Clock, SigningKey};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{neighbour_of, record_of};
use crate::support::{
    Events, Mock, Reply, Response, World,
    a2a::{assemble, ending, message},
    fetch, mock,
};

const SCOUT: &str = "aauth:scout@peer.test";

/// A server with an echo agent that admits [`SCOUT`], and the peer that vouches for it.
struct Scene {
    world: World,
    peer: Mock,
    agent: String,
    public_url: &'static str,
    keys: Vec<Arc<SigningKey>>,
}

/// What is signed; by default, all that a good call would have.
struct Call {
    identity: &'static str,
    url: String,
    keys: Vec<Arc<SigningKey>>,
    clock: Clock,
    body: Value,
}

impl Scene {
    async fn start() -> Self {
        Self::at("https://acme.test").await
    }

    async fn at(public_url: &'static str) -> Self {
        let peer = Mock::start(mock::completes).await;
        let world = World::with(&neighbour_of("peer.test", &peer.url, public_url)).await;
        let keys = vec![Arc::new(SigningKey::generate(world.clock.now()))];
        peer.serve(AGENT_METADATA_PATH, Reply::json("https://peer.test".parse::<Issuer>().unwrap().agent_metadata()));
        peer.serve(JWKS_PATH, Reply::json(Keyring::new(&keys, world.clock.now()).jwks()));
        world.admin.settings(json!({"signed_identity_enabled": true})).await;
        let agent = world.admin.agent(json!({"allow_list": [SCOUT]})).await;
        Self { world, peer, agent, public_url, keys }
    }

    fn call(&self, method: &str, params: Value) -> Call {
        Call {
            identity: SCOUT,
            url: format!("{}/a2a/{}", self.public_url, self.agent),
            keys: self.keys.clone(),
            clock: self.world.clock.clone(),
            body: json!({"jsonrpc": "2.0", "id": Uuid::new_v4(), "method": method, "params": params}),
        }
    }

    fn send(&self) -> Call {
        self.call("SendMessage", json!({"message": message("hi")}))
    }

    /// Goes to the agent, whatever URL was signed.
    fn sign(&self, call: Call) -> RequestBuilder {
        let (mut headers, body) = (HeaderMap::new(), call.body.to_string());
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        headers.insert("a2a-version", HeaderValue::from_static("1.0"));
        let (identity, url) = (call.identity.parse().unwrap(), call.url.parse().unwrap());
        Signer::new(call.clock)
            .sign(&identity, &call.keys, &Method::POST, &url, &mut headers, body.as_bytes())
            .unwrap();
        self.world.admin.anyone().request("POST", &format!("/a2a/{}", self.agent)).headers(headers).body(body)
    }

    async fn deliver(&self, call: Call) -> Response {
        fetch(self.sign(call)).await
    }

    async fn tasks(&self) -> usize {
        self.world.admin.read("/tasks").await["items"].as_array().unwrap().len()
    }
}

#[tokio::test]
async fn each_fault_is_named_to_both_sides_and_creates_no_task() {
    let scene = Scene::start().await;
    let behind = Clock::system();
    scene.world.clock.advance(Duration::from_secs(300));
    let ahead = Clock::system();
    ahead.advance(Duration::from_secs(600));
    let unpublished = || SigningKey::generate(behind.now());
    let impostor = SigningKey { id: scene.keys[0].id, ..unpublished() };
    let elsewhere = format!("https://elsewhere.test/a2a/{}", scene.agent);
    let headers =
        |name: &'static str, value| HeaderMap::from_iter([(name.parse().unwrap(), HeaderValue::from_static(value))]);

    let good = || scene.sign(scene.send());
    let cases = [
        (scene.sign(Call { clock: behind.clone(), ..scene.send() }), "invalid_signature", "s old"),
        (scene.sign(Call { clock: ahead, ..scene.send() }), "clock_skew", "ahead"),
        (scene.sign(Call { keys: vec![unpublished().into()], ..scene.send() }), "unknown_key", "kid"),
        (scene.sign(Call { keys: vec![impostor.into()], ..scene.send() }), "invalid_jwt", "not signed by"),
        (scene.sign(Call { url: "https://acme.test/a2a/x".into(), ..scene.send() }), "invalid_signature", "other than"),
        (
            scene.sign(Call { url: elsewhere, ..scene.send() }).headers(headers("host", "elsewhere.test")),
            "invalid_signature",
            "other than POST acme.test",
        ),
        (good().body(scene.send().body.to_string()), "invalid_signature", "Content-Digest"),
        (good().headers(headers("signature-input", "sig=(\"@method\")")), "invalid_input", "must cover"),
        (good().headers(headers("signature-key", "sig=hwk")), "unsupported_scheme", "scheme"),
        (good().headers(headers("signature-key", "sig=jwt;jwt=\"a.b.c\"")), "invalid_jwt", "base64url"),
    ];
    for (request, code, cause) in cases {
        let refused = fetch(request).await;
        assert_eq!(refused.status, 401, "{cause}");
        assert!(refused.header("signature-error").unwrap().starts_with(&format!("error={code}")), "{refused:?}");
        assert_eq!(refused.json()["type"], format!("urn:ietf:params:sig-error:{code}"));
        assert!(refused.text.contains(cause), "{refused:?}");
        assert!(record_of(&scene.world.admin, &refused).await.contains(cause));
    }
    assert_eq!(scene.tasks().await, 0);
}

#[tokio::test]
async fn keys_are_fetched_only_from_a_listed_host_and_only_a_listed_identity_gets_in() {
    let scene = Scene::start().await;
    let (admin, path) = (&scene.world.admin, format!("/agents/{}", scene.agent));
    admin.tenant().await.agent(json!({"allow_list": [SCOUT]})).await;
    admin.api("PATCH", &path, json!({"allow_list": []})).await;
    let refused = scene.deliver(scene.send()).await;
    assert_eq!((refused.status, refused.header("signature-error")), (401, Some("error=invalid_jwt")));
    let record = record_of(admin, &refused).await;
    assert!(record.contains("no allow-list") && record.contains(SCOUT) && record.contains(&scene.agent), "{record}");
    assert!(scene.peer.requests().is_empty());

    admin.agent(json!({"allow_list": [SCOUT]})).await;
    let refused = scene.deliver(scene.send()).await;
    assert_eq!((refused.status, refused.header("signature-error")), (403, None));

    admin.api("PATCH", &path, json!({"allow_list": [SCOUT]})).await;
    assert_eq!(scene.deliver(Call { identity: "aauth:Scout@peer.test", ..scene.send() }).await.status, 403);
    assert_eq!(scene.deliver(scene.send()).await.status, 200);
    assert_eq!((scene.peer.requests().len(), scene.tasks().await), (2, 1));
}

#[tokio::test]
async fn a_request_works_once_even_in_a_race_or_across_a_restart() {
    let mut scene = Scene::start().await;
    let request = scene.sign(scene.send());
    let copy = || fetch(request.try_clone().unwrap());
    let mut statuses: Vec<_> =
        futures_util::future::join_all([copy(), copy(), copy()]).await.iter().map(|r| r.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 401, 401]);

    scene.world.restart().await;
    assert!(copy().await.text.contains("replay"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_request_that_one_replica_took_is_a_replay_on_another() {
    let scene = Scene::start().await;
    let (second, request) = (scene.world.replica().await, scene.sign(scene.send()));
    let (client, copy) = request.try_clone().unwrap().build_split();
    let mut copy = copy.unwrap();
    copy.url_mut().set_port(Some(second.site.port.address.port())).unwrap();

    assert_eq!(fetch(request).await.status, 200);
    assert!(fetch(RequestBuilder::from_parts(client, copy)).await.text.contains("replay"));
}

#[tokio::test]
async fn a_signed_caller_streams_and_sees_only_its_own_tasks() {
    let scene = Scene::start().await;
    let other = "aauth:other@peer.test";
    scene.world.admin.api("PATCH", &format!("/agents/{}", scene.agent), json!({"allow_list": [SCOUT, other]})).await;
    let stream = scene.call("SendStreamingMessage", json!({"message": message("hi")}));
    let events = Events::open(scene.sign(stream)).await.rest().await;
    assert_eq!((ending(&events), assemble(&events)), ("completed".into(), "echo: hi".into()));

    let id = &events[0]["task"]["id"];
    let get = || scene.call("GetTask", json!({"id": id}));
    assert_eq!(&scene.deliver(get()).await.json()["result"]["id"], id);
    assert_eq!(scene.deliver(Call { identity: other, ..get() }).await.json()["error"]["code"], -32001);
}

#[tokio::test]
async fn a_receiver_may_live_under_a_port_and_a_path() {
    let scene = Scene::at("https://acme.test:8443/gateway").await;
    assert_eq!(scene.deliver(scene.send()).await.status, 200);
}

#[tokio::test]
async fn the_switch_governs_the_documents_the_challenge_and_the_calls() {
    let scene = Scene::start().await;
    let anyone = scene.world.admin.anyone();
    for on in [true, false] {
        scene.world.admin.settings(json!({"signed_identity_enabled": on})).await;
        for path in [AGENT_METADATA_PATH, RESOURCE_METADATA_PATH] {
            assert_eq!(anyone.get(path).await.status, if on { 200 } else { 404 });
        }
        let challenge = anyone.rpc(&scene.agent, "GetTask", json!({})).await;
        assert_eq!(challenge.header("aauth-requirement"), on.then_some("requirement=agent-token"));
        assert_eq!(scene.deliver(scene.send()).await.status, if on { 200 } else { 401 });
    }
}

#[tokio::test]
async fn only_a_call_that_is_let_in_uses_up_its_signature() {
    let scene = Scene::start().await;
    let allow = async |list| {
        scene.world.admin.api("PATCH", &format!("/agents/{}", scene.agent), json!({"allow_list": [list]})).await
    };
    let request = scene.sign(scene.send());
    let status = async || fetch(request.try_clone().unwrap()).await.status;

    allow("aauth:other@peer.test").await;
    assert_eq!([status().await, status().await], [403, 403]);
    allow(SCOUT).await;
    assert_eq!([status().await, status().await], [200, 401]);
    assert_eq!(scene.tasks().await, 1);
}
