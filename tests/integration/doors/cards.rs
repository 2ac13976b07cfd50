//! Cards and the other documents that need no key.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, VerifyingKey};
use postern_protocol::AgentCard;
use serde_json::{Value, json};

use super::{card_path, echoing};
use crate::support::{Mock, Reply, World, fetch, merged, mock};

#[tokio::test]
async fn a_card_is_found_wherever_clients_look() {
    let (_world, caller, agent) = echoing().await;
    let card = caller.anyone().get(&card_path(&agent)).await.json();
    for path in [
        "",
        "/",
        "/.well-known/agent.json",
        "/.well-known/agent-card.json/.well-known/agent-card.json",
        "/.well-known/agent.json/.well-known/agent-card.json",
        "/.well-known/.well-known/agent-card.json",
    ] {
        assert_eq!(caller.anyone().get(&format!("/a2a/{}{path}", agent.to_uppercase())).await.json(), card, "{path}");
    }
}

#[tokio::test]
async fn a_card_shows_the_template_and_suits_both_generations() {
    let world = World::with(r#"public_url = "https://gw.test/x""#).await;
    let template = "display_name: Scout\nversion: 1.10\nskills: [{name: digest}]\ncredentials: {KEY: hidden}";
    let agent = world.admin.agent(json!({"template": template})).await;
    world.admin.settings(json!({"provider": {"organization": "Acme", "url": "https://acme.test"}})).await;

    let mut stranger = world.admin.anyone();
    stranger.host = Some("other.test".into());
    let response = fetch(stranger.request("GET", &card_path(&agent)).header("x-forwarded-host", "third.test")).await;
    let (card, url) = (response.json(), format!("https://gw.test/x/a2a/{agent}"));
    let interface = |binding, version| json!({"url": url, "protocolBinding": binding, "protocolVersion": version});
    let interfaces = [interface("JSONRPC", "1.0"), interface("HTTP+JSON", "1.0"), interface("JSONRPC", "0.3")];
    assert_eq!((&card["supportedInterfaces"], &card["url"]), (&json!(interfaces), &json!(url)));
    assert_eq!([&card["name"], &card["version"], &card["provider"]["organization"]], ["Scout", "1.10", "Acme"]);
    assert_eq!(card["skills"][0]["id"], "digest");
    assert!(!response.text.contains("hidden"));
}

#[tokio::test]
async fn a_remotes_card_is_republished_without_its_address_or_signature() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let theirs = json!({
        "skills": [{"id": "time", "tags": null}],
        "documentationUrl": remote.url,
        "signatures": [{"protected": "theirs", "signature": "theirs"}],
    });
    remote.serve(mock::CARD_PATH, Reply::json(merged(mock::card(&remote.url, false), theirs)));
    let response = world.admin.anyone().get(&card_path(&world.admin.front(&remote.url).await)).await;
    assert!(!response.text.contains(&remote.url) && !response.text.contains("theirs"), "{}", response.text);
    assert_eq!(response.json()["skills"][0]["tags"], json!(["time"]));
}

#[tokio::test]
async fn a_card_is_revalidated_until_it_changes() {
    let (world, caller, agent) = echoing().await;
    let first = caller.get(&card_path(&agent)).await;
    assert!(first.header("cache-control").unwrap().contains("max-age"));
    let again = async |condition, validator| {
        fetch(caller.request("GET", &card_path(&agent)).header(condition, first.header(validator).unwrap())).await
    };
    assert_eq!(again("if-none-match", "etag").await.status, 304);
    assert!(first.header("last-modified").unwrap().ends_with("GMT"));

    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"description": "New"})).await;
    assert_eq!(again("if-none-match", "etag").await.json()["description"], "New");
}

#[tokio::test]
async fn a_card_verifies_against_the_published_key() {
    let (_world, caller, agent) = echoing().await;
    let decode = |text: &Value| BASE64_URL_SAFE_NO_PAD.decode(text.as_str().unwrap()).unwrap();
    let key = caller.anyone().get("/.well-known/jwks.json").await.json()["keys"][0].take();
    for path in [card_path(&agent), "/.well-known/agent-card.json".into()] {
        let card = caller.get(&path).await;
        let jws = card.json()["signatures"][0].take();
        let header: Value = serde_json::from_slice(&decode(&jws["protected"])).unwrap();
        assert_eq!((&header["alg"], &header["kid"]), (&json!("EdDSA"), &key["kid"]));

        let payload = BASE64_URL_SAFE_NO_PAD.encode(AgentCard::read(card.text.as_bytes()).unwrap().signing_payload());
        let signed = format!("{}.{payload}", jws["protected"].as_str().unwrap());
        let key = VerifyingKey::try_from(decode(&key["x"]).as_slice()).unwrap();
        key.verify_strict(signed.as_bytes(), &Signature::from_slice(&decode(&jws["signature"])).unwrap()).unwrap();
    }
}

#[tokio::test]
async fn a_card_promises_deduplication_only_while_it_is_on() {
    let (world, caller, agent) = echoing().await;
    let extensions = async || caller.get(&card_path(&agent)).await.json()["capabilities"]["extensions"].clone();
    let promise = extensions().await[0].take();
    assert_eq!(
        (&promise["uri"], &promise["params"]),
        (&json!("urn:postern:dedup:1"), &json!({"window_seconds": 3600}))
    );
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"deduplicate": false})).await;
    assert_eq!(extensions().await, Value::Null);
}

#[tokio::test]
async fn identity_documents_exist_only_while_signed_identity_is_on() {
    let world = World::start().await;
    let admin = world.admin.tenant().await;
    let paths = ["/.well-known/aauth-agent.json", "/.well-known/aauth-resource.json"];
    for path in paths {
        assert_eq!(admin.anyone().get(path).await.status, 404);
    }
    admin.settings(json!({"signed_identity_enabled": true})).await;
    for path in paths {
        assert_eq!(
            admin.anyone().get(path).await.json()["issuer"],
            format!("https://{}", admin.host.as_ref().unwrap())
        );
    }
}
