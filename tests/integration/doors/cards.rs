//! Cards and the other documents that need no key.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, VerifyingKey};
use postern_protocol::{AgentCard, OAuthServer};
use serde_json::{Value, json};

use super::{FUSION, card_path, echoing};
use crate::support::{Mock, Reply, World, fetch, merged, mock};

const GO: &str = "Go-http-client/1.1";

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
async fn a_card_verifies_both_as_the_sdks_prune_it_and_as_it_is_served() {
    let (_world, caller, agent) = echoing().await;
    let decode = |text: &Value| BASE64_URL_SAFE_NO_PAD.decode(text.as_str().unwrap()).unwrap();
    let jwk = caller.anyone().get("/.well-known/jwks.json").await.json()["keys"][0].take();
    let key = VerifyingKey::try_from(decode(&jwk["x"]).as_slice()).unwrap();
    for (path, client) in [
        (card_path(&agent), "curl"),
        (card_path(&agent), GO),
        ("/.well-known/agent-card.json".into(), "curl"),
        (format!("{FUSION}/{agent}"), "curl"),
    ] {
        let response = fetch(caller.request("GET", &path).header("user-agent", client)).await;
        let mut card = response.json();
        let signatures = card.as_object_mut().unwrap().remove("signatures").unwrap();
        // With only ASCII names and whole numbers, sorted and compact JSON is canonical.
        card.sort_all_objects();
        let url = |path| format!("{}{path}", caller.origin);
        let oauth = Some(OAuthServer {
            authorization_url: url("/console/authorize"),
            token_url: url("/oauth/token"),
            metadata_url: url("/.well-known/oauth-authorization-server"),
            scope: "call".into(),
        });
        let pruned = AgentCard { oauth, ..AgentCard::read(response.text.as_bytes()).unwrap() }.signing_payload();
        for (jws, payload) in [(&signatures[0], pruned), (&signatures[1], card.to_string().into())] {
            let header: Value = serde_json::from_slice(&decode(&jws["protected"])).unwrap();
            assert_eq!((&header["alg"], &header["kid"]), (&json!("EdDSA"), &jwk["kid"]));
            let signed = format!("{}.{}", jws["protected"].as_str().unwrap(), BASE64_URL_SAFE_NO_PAD.encode(payload));
            key.verify_strict(signed.as_bytes(), &Signature::from_slice(&decode(&jws["signature"])).unwrap()).unwrap();
        }
    }
}

#[tokio::test]
async fn the_go_sdk_gets_a_card_that_it_can_read_and_no_cache_confuses_the_two() {
    let (_world, caller, agent) = echoing().await;
    let usual = caller.get(&card_path(&agent)).await;
    assert_eq!(usual.json()["securityRequirements"], json!([{"schemes": {"bearer": {}}}]));
    let from_go = async |held: &str| {
        fetch(caller.request("GET", &card_path(&agent)).header("user-agent", GO).header("if-none-match", held)).await
    };

    let for_go = from_go(usual.header("etag").unwrap()).await;
    assert_eq!((for_go.status, for_go.json().get("securityRequirements")), (200, None));
    let held = from_go(for_go.header("etag").unwrap()).await;
    assert_eq!(held.status, 304);
    assert_eq!([usual.header("vary"), for_go.header("vary"), held.header("vary")], [Some("user-agent"); 3]);
}

#[tokio::test]
async fn every_card_has_valid_modes_and_a_remotes_has_its_public_links() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let modes = json!(["text", "text/plain", "image/png"]);
    let theirs = json!({
        "defaultInputModes": modes,
        "skills": [{"id": "draw", "outputModes": modes}],
        "iconUrl": "https://cdn.partner.test/icon.png",
        "documentationUrl": "https://partner.test/docs",
    });
    remote.serve(mock::CARD_PATH, Reply::json(merged(mock::card(&remote.url, false), theirs.clone())));
    let card = world.admin.anyone().get(&card_path(&world.admin.front(&remote.url).await)).await.json();
    assert_eq!(
        [&card["defaultInputModes"], &card["skills"][0]["outputModes"]],
        [&json!(["text/plain", "image/png"]); 2]
    );
    assert_eq!([&card["iconUrl"], &card["documentationUrl"]], [&theirs["iconUrl"], &theirs["documentationUrl"]]);

    let grid = world.admin.anyone().get(mock::CARD_PATH).await.json();
    assert_eq!(
        [&grid["defaultInputModes"], &grid["defaultOutputModes"]],
        [&json!(["text/plain", "application/json"]); 2]
    );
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
