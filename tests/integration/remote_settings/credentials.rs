//! OAuth's parameters and errors, and the credentials of the clouds.

use std::{collections::HashMap, sync::LazyLock};

use aws_lc_rs::{
    encoding::AsDer,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{assert_done, assert_failed, greet, refusal, register};
use crate::support::{
    Mock, Reply, World, merged,
    mock::{Request, completes},
};

static RSA_KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

fn oauth(tokens: &Mock) -> Value {
    json!({"type": "oauth2", "token_url": tokens.url, "client_id": "id", "client_secret": "hunter2"})
}

fn google(key_file: Value) -> Value {
    let der = STANDARD.encode(RSA_KEY.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{der}\n-----END PRIVATE KEY-----\n");
    let usual =
        json!({"type": "service_account", "client_email": "bot@p.test", "private_key": pem, "private_key_id": "k1"});
    json!({"type": "google", "service_account": format!("{:#}", merged(usual, key_file))})
}

fn form(request: &Request) -> HashMap<String, String> {
    form_urlencoded::parse(&request.bytes).into_owned().collect()
}

fn issues(_: &Request) -> Reply {
    Reply::json(json!({"access_token": crate::support::unique("token"), "expires_in": 3599}))
}

#[tokio::test]
async fn a_token_is_asked_for_its_audience_and_resource() {
    let (world, tokens, remote) = (World::start().await, Mock::start(issues).await, Mock::start(completes).await);
    let auth = merged(oauth(&tokens), json!({"audience": "tides", "resource": "https://api.test/"}));

    let agent = register(&world, json!({"url": remote.url, "auth": auth})).await;

    assert_done(&greet(&world, &agent).await);
    let asked = form(&tokens.posts()[0]);
    assert_eq!((&*asked["audience"], &*asked["resource"]), ("tides", "https://api.test/"));
    assert_eq!(agent["remote"]["auth"]["audience"], "tides");
}

#[tokio::test]
async fn the_token_servers_error_reaches_the_caller_without_the_secret() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    let denied = json!({"error": "access_denied", "error_description": "No audience was provided with hunter2"});
    let auth0 = Mock::start(move |_| Reply::status(403, denied.clone())).await;
    let takes_only_basic = Mock::start(|request| match request.header("authorization") {
        Some(_) => Reply::status(400, json!({"error": "invalid_scope"})),
        None => Reply::status(401, json!({"error": "invalid_client"})),
    })
    .await;

    for (tokens, reason) in
        [(auth0, "access_denied: No audience was provided with [hidden]"), (takes_only_basic, "invalid_scope")]
    {
        let agent = register(&world, json!({"url": remote.url, "auth": oauth(&tokens)})).await;
        assert_failed(&greet(&world, &agent).await, reason);
    }
    assert!(remote.posts().is_empty());
}

#[tokio::test]
async fn a_service_account_signs_for_a_token_and_replaces_one_that_is_refused() {
    let (world, tokens) = (World::start().await, Mock::start(issues).await);
    let first = std::sync::OnceLock::new();
    let remote = Mock::start(move |request| {
        let token = request.header("authorization").unwrap();
        if first.get_or_init(|| token.to_owned()) == token { Reply::status(401, json!({})) } else { completes(request) }
    })
    .await;
    let token_uri = format!("{}/token", tokens.url);

    let agent = register(&world, json!({"url": remote.url, "auth": google(json!({"token_uri": token_uri}))})).await;

    assert_eq!(
        agent["remote"]["auth"],
        json!({"type": "google", "client_email": "bot@p.test", "token_url": token_uri})
    );
    assert_done(&greet(&world, &agent).await);
    assert_done(&greet(&world, &agent).await);
    assert_eq!(tokens.posts().len(), 2);
    let asked = form(&tokens.posts()[0]);
    let (signed, signature) = asked["assertion"].rsplit_once('.').unwrap();
    let public_key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, RSA_KEY.public_key().as_ref());
    public_key.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    let claims: Value =
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap()).unwrap();
    assert_eq!((&claims["iss"], &claims["aud"]), (&json!("bot@p.test"), &json!(token_uri)));
}

#[tokio::test]
async fn an_unusable_cloud_credential_is_refused_without_being_quoted() {
    let world = World::start().await;
    let aws = json!({"type": "aws", "region": "us-east-1", "access_key_id": "AKIA1", "secret_access_key": "hunter2"});
    let here = json!({"token_uri": world.url()});

    for (auth, reason) in [
        (json!({"type": "aws", "region": "us-east-1"}), "`aws` takes"),
        (merged(aws.clone(), json!({"token": "hunter2"})), "`aws` takes"),
        (merged(aws, json!({"region": "US East (Ohio)"})), "auth.region"),
        (json!({"type": "google"}), "`google` takes"),
        (json!({"type": "google", "service_account": "hunter2.json"}), "JSON key file"),
        (google(merged(here.clone(), json!({"type": "external_account"}))), "must be `service_account`"),
        (google(merged(here, json!({"private_key": "hunter2"}))), "not an RSA key"),
        (
            google(json!({"token_uri": world.url().replace("://", "://us:hunter2@")})),
            "`auth.service_account` is not allowed",
        ),
    ] {
        let detail = refusal(&world, json!({"url": world.url(), "auth": auth})).await;
        assert!(detail.contains(reason) && !detail.contains("hunter2"), "{detail}");
    }
}
