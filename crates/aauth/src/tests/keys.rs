//! Discovery, caching and rotation of an issuer's keys.

use futures_util::future::join_all;
use serde_json::json;

use super::Peer;
use crate::{AGENT_METADATA_PATH, JWKS_PATH, Keyring};

#[tokio::test]
async fn unknown_keys_cause_one_fetch_a_minute() {
    let peer = Peer::start().await;
    for fetches in 1..=2 {
        let calls: Vec<_> = (0..5).map(|kid| peer.call().with_token("/header/kid", json!(kid.to_string()))).collect();
        assert_eq!(join_all(calls.iter().map(|call| peer.refusal(call))).await, [Some("unknown_key"); 5]);
        assert_eq!(peer.requests(), 2 * fetches);
        peer.wait(61);
    }
}

#[tokio::test]
async fn rotation_breaks_no_call() {
    let mut peer = Peer::start().await;
    let mut in_flight = peer.call();
    assert_eq!(peer.refusal(&in_flight).await, None);
    peer.add_key();
    for _ in 0..6 {
        peer.wait(25);
        let next = peer.call();
        assert_eq!((peer.refusal(&next).await, peer.refusal(&in_flight).await), (None, None));
        in_flight = next;
    }
    assert_eq!(Keyring::new(&peer.keys, peer.clock.now()).kid(), peer.keys[1].id);
}

#[tokio::test]
async fn withdrawing_a_key_ends_tokens_that_have_verified() {
    let peer = Peer::start().await;
    assert_eq!(peer.refusal(&peer.call()).await, None);
    peer.publish(JWKS_PATH, json!({"keys": []}));
    peer.wait(301);
    assert_eq!(peer.refusal(&peer.call()).await, Some("unknown_key"));
}

#[tokio::test]
async fn known_keys_outlast_an_outage_for_a_day() {
    let peer = Peer::start().await;
    assert_eq!(peer.refusal(&peer.call()).await, None);
    peer.site.lock().documents.clear();
    peer.wait(23 * 3600);
    assert_eq!(peer.refusal(&peer.call()).await, None);
    peer.wait(3600);
    assert!(peer.verify(&peer.call()).await.unwrap_err().cause.contains("404"));
}

#[tokio::test]
async fn unusable_keys_do_not_spoil_their_neighbours() {
    let peer = Peer::start().await;
    let good = &Keyring::new(&peer.keys, peer.clock.now()).jwks()["keys"][0];
    let short = json!({"kty": "OKP", "crv": "Ed25519", "alg": "Ed25519", "kid": good["kid"], "x": "AAAA"});
    peer.publish(JWKS_PATH, json!({"keys": [7, {"kty": "RSA"}, short, good]}));
    assert_eq!(peer.refusal(&peer.call()).await, None);
}

#[tokio::test]
async fn metadata_must_name_its_issuer_and_keep_to_its_origin() {
    let peer = Peer::start().await;
    let keys = format!("https://peer.test{JWKS_PATH}");
    let cases = [
        (json!({"jwks_uri": keys}), "issuer_missing"),
        (json!({"issuer": "https://other.test", "jwks_uri": keys}), "issuer_mismatch"),
        (json!({"issuer": "https://peer.test", "jwks_uri": keys.replace("https", "http")}), "unknown_key"),
        (json!({"issuer": "https://peer.test", "jwks_uri": keys, "name": "x".repeat(70_000)}), "unknown_key"),
    ];
    for (earlier, (metadata, code)) in cases.into_iter().enumerate() {
        peer.publish(AGENT_METADATA_PATH, metadata);
        assert_eq!(peer.refusal(&peer.call()).await, Some(code));
        assert_eq!(peer.requests(), earlier + 1, "the keys were not asked for");
        peer.wait(61);
    }
}
