//! People who call with a token from the tenant's identity provider.

use std::time::Duration;

use aws_lc_rs::{
    rand::SystemRandom,
    rsa::{KeySize, PublicKeyComponents},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{neighbour_of, record_of};
use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{message, state},
    merged, mock,
};

const ISSUER: &str = "https://id.test/realm/";

struct Scene {
    world: World,
    provider: Mock,
    elliptic: EcdsaKeyPair,
    rsa: RsaKeyPair,
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

impl Scene {
    async fn start() -> Self {
        let provider = Mock::start(mock::completes).await;
        let elliptic = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let rsa = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
        let (x, y) = elliptic.public_key().as_ref()[1..].split_at(32);
        let PublicKeyComponents::<Vec<u8>> { n, e } = rsa.public_key().into();
        let keys = json!([
            {"kid": "ES256", "kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y)},
            {"kid": "RS256", "kty": "RSA", "n": encode(n), "e": encode(e), "use": "sig"},
            {"kid": "short", "kty": "EC", "crv": "P-256", "x": "AA", "y": ""},
            {"kid": "shared", "kty": "oct", "k": "c2VjcmV0"},
        ]);
        let metadata = json!({"issuer": ISSUER, "jwks_uri": "https://id.test/keys"});
        provider.serve("/realm/.well-known/openid-configuration", Reply::json(metadata));
        provider.serve("/keys", Reply::json(json!({"keys": keys})));

        let world = World::with(&neighbour_of("id.test", &provider.url, "https://acme.test")).await;
        world.admin.settings(json!({"identity_provider": {"issuer": ISSUER, "audience": "postern"}})).await;
        Self { world, provider, elliptic, rsa }
    }

    /// Ada, with an ES256 token, unless `header` or `claims` say otherwise.
    fn user(&self, header: Value, claims: Value) -> Caller {
        let header = merged(json!({"alg": "ES256", "kid": "ES256"}), header);
        let usual = json!({
            "iss": ISSUER,
            "aud": ["portal", "postern"],
            "exp": self.world.clock.now().timestamp() + 300,
            "email": "Ada@acme.test",
            "email_verified": true,
        });
        let signed = format!("{}.{}", encode(header.to_string()), encode(merged(usual, claims).to_string()));
        let signature = if header["alg"] == "RS256" {
            let mut signature = [0; 256];
            self.rsa.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
            encode(signature)
        } else {
            encode(self.elliptic.sign(&SystemRandom::new(), signed.as_bytes()).unwrap())
        };
        self.world.admin.holding(&format!("{signed}.{signature}"))
    }

    fn claiming(&self, claims: Value) -> Caller {
        self.user(json!({}), claims)
    }
}

#[tokio::test]
async fn the_agent_sees_the_real_user_until_the_token_expires() {
    let scene = Scene::start().await;
    let agent = scene.world.admin.mailbox_with(json!({"allow_list": ["*@acme.test"]})).await;
    for algorithm in ["ES256", "RS256"] {
        let ada = scene.user(json!({"alg": algorithm, "kid": algorithm}), json!({}));
        ada.submit(&agent.name, "hi").await;
        assert_eq!(agent.read_one().await["from"], "ada@acme.test");
    }
    assert_eq!(scene.provider.requests().len(), 2);

    let ada = scene.claiming(json!({}));
    scene.world.clock.advance(Duration::from_secs(300));
    assert_eq!(ada.status(&agent.name).await, 401);
}

#[tokio::test]
async fn each_faulty_token_is_refused_with_its_cause() {
    let scene = Scene::start().await;
    let agent = scene.world.admin.agent(json!({"allow_list": ["*@acme.test"]})).await;
    let cases = [
        (scene.claiming(json!({"iss": "https://id.test/realm"})), "`iss`"),
        (scene.claiming(json!({"aud": "portal"})), "`aud`"),
        (scene.claiming(json!({"aud": null})), "`aud`"),
        (scene.claiming(json!({"exp": 1})), "expired"),
        (scene.claiming(json!({"exp": null})), "`exp`"),
        (scene.claiming(json!({"nbf": 99_999_999_999_u64})), "not valid before"),
        (scene.claiming(json!({"email_verified": "false"})), "`email_verified`"),
        (scene.claiming(json!({"email": "aauth:scout@acme.test"})), "`email`"),
        (scene.claiming(json!({"email": "ada@acme.test\r\n"})), "`email`"),
        (scene.user(json!({"alg": "HS256", "kid": "RS256"}), json!({})), "`alg`"),
        (scene.user(json!({"alg": "HS256", "kid": "shared"}), json!({})), "`kid`"),
        (scene.user(json!({"alg": "none"}), json!({})), "well-formed"),
        (scene.user(json!({"kid": "short"}), json!({})), "signature"),
        (scene.world.admin.holding("a.b.c"), "well-formed"),
    ];
    for (user, cause) in cases {
        let refused = user.rpc(&agent, "GetTask", json!({})).await;
        assert!(
            refused.status == 401 && refused.header("www-authenticate").unwrap().contains("error=\"invalid_token\"")
        );
        assert!(refused.text.contains(cause), "{cause} is not in {refused:?}");
        assert!(record_of(&scene.world.admin, &refused).await.contains(cause));
    }
}

#[tokio::test]
async fn an_end_user_is_never_the_account_of_the_same_email() {
    let scene = Scene::start().await;
    let admin = &scene.world.admin;
    let member = admin.member().await;
    let user = scene.claiming(json!({"email": member.name}));
    assert_eq!(user.status(&admin.agent(json!({"owner": member.name})).await).await, 403);

    let shared = admin.agent(json!({"allow_list": [member.name]})).await;
    let task = member.send(&shared, "private").await;
    assert_eq!(user.error(&shared, "GetTask", json!({"id": task["id"]})).await["code"], -32001);
    assert_eq!(user.get("/api/v1/agents").await.status, 401);
    assert_eq!(user.tool_error("message_status", json!({"message_id": task["id"]})).await["code"], "message_not_found");
}

#[tokio::test]
async fn another_claim_may_name_the_user() {
    let scene = Scene::start().await;
    let admin = &scene.world.admin;
    admin.settings(json!({"identity_provider": {"issuer": ISSUER, "audience": "postern", "claim": "upn"}})).await;
    let agent = admin.agent(json!({"allow_list": ["bob@acme.test"]})).await;
    assert_eq!(scene.claiming(json!({"upn": "bob@acme.test", "email_verified": null})).status(&agent).await, 200);
    assert_eq!(scene.claiming(json!({"email": "bob@acme.test"})).status(&agent).await, 401);
}

#[tokio::test]
async fn a_token_that_expires_during_a_call_leaves_its_user_with_the_task() {
    let scene = Scene::start().await;
    let agent = scene.world.admin.mailbox_with(json!({"allow_list": ["*@acme.test"]})).await;
    let ada = scene.claiming(json!({}));
    let expire = async {
        agent.read_one().await;
        let events = ada.stream(&agent.name, "SendStreamingMessage", json!({"message": message("hi")})).await;
        scene.world.clock.advance(Duration::from_secs(300));
        // Any change makes open requests look at the clock.
        scene.world.admin.echo().await;
        events.rest().await
    };

    let (task, events) = tokio::join!(ada.send(&agent.name, "hi"), expire);

    assert!(events.len() == 1 && events[0].get("task").is_some(), "{events:?}");
    assert_eq!(state(&scene.claiming(json!({})).get_task(&agent.name, &task).await), "working");
}
