//! What verifies, and the code for each thing that does not.

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::Signature;
use http::{HeaderMap, Method};
use serde_json::json;

use super::{Call, Peer, scout};
use crate::{Issuer, SIGNATURE_ERROR, jose};

#[test]
fn the_ed25519_example_of_rfc_9421_verifies() {
    let url = "https://example.com/foo?param=Value&Pet=dog".parse().unwrap();
    let call = Call { method: Method::POST, url, headers: HeaderMap::new(), body: Vec::new() }
        .with("date", "Tue, 20 Apr 2021 02:07:55 GMT")
        .with("content-type", "application/json")
        .with("content-length", "18");
    let components = ["date", "@method", "@path", "@authority", "content-type", "content-length"];
    let parameters = r#"("date" "@method" "@path" "@authority" "content-type" "content-length");created=1618884473;keyid="test-key-ed25519""#;
    let base = call.message().base(&components, parameters).unwrap();

    let jwk =
        json!({"kty": "OKP", "crv": "Ed25519", "alg": "Ed25519", "x": "JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs"});
    let b26 = "wqcAqbmYJ2ji2glfAMaRy4gruYYnx2nEFN2HN6jrnDnQCK1u02Gb04v9EDgwUPiu4A0w6vuQv5lIp5WPpBKRCw==";
    let signature = Signature::from_slice(&STANDARD.decode(b26).unwrap()).unwrap();
    assert!(jose::read_jwk(&jwk).unwrap().has_signed(base.as_bytes(), &signature.to_bytes()));
}

#[test]
fn an_issuer_is_an_https_host_and_nothing_else() {
    assert_eq!("https://xn--bcher-kva.test".parse::<Issuer>().unwrap().host(), "xn--bcher-kva.test");
    for host in
        ["Peer.test", "peer.test/", "peer.test.", "peer.test:443", "me@peer.test", "127.0.0.1", "bücher.test", ""]
    {
        assert!(format!("https://{host}").parse::<Issuer>().is_err(), "{host}");
    }
    assert!("http://peer.test".parse::<Issuer>().is_err());
}

#[tokio::test]
async fn only_a_copy_shares_a_replay_id() {
    let peer = Peer::start().await;
    let poll = || peer.sign(Method::GET, "https://us.test/a2a/x/tasks/1?historyLength=0", "");
    let (first, second) = (poll(), poll());

    let verified = peer.verify(&first).await.unwrap();
    assert_eq!(verified.identity, scout());
    assert_ne!(verified.replay_id, peer.verify(&second).await.unwrap().replay_id);

    let respelled = first.header("signature").replace('+', "-").replace('/', "_").replace("==:", ":");
    let copy = first.with("signature", &respelled).replacing("signature-input", "(", "( ");
    assert_eq!(verified.replay_id, peer.verify(&copy).await.unwrap().replay_id);
}

#[tokio::test]
async fn a_changed_request_is_refused() {
    let peer = Peer::start().await;
    let at = |url: &str| Call { url: url.parse().unwrap(), ..peer.call() };
    let input = |old, new| peer.call().replacing("signature-input", old, new);
    let cases = [
        (at("https://other.test/a2a/x"), "invalid_signature"),
        (at("https://us.test/a2a/y"), "invalid_signature"),
        (Call { method: Method::PUT, ..peer.call() }, "invalid_signature"),
        (Call { body: b"{ }".into(), ..peer.call() }, "invalid_signature"),
        (Call { body: Vec::new(), ..peer.call() }, "invalid_signature"),
        (Call { body: b"{}".into(), ..peer.sign(Method::POST, "https://us.test/", "") }, "invalid_input"),
        (peer.call().with("content-type", "text/plain"), "invalid_signature"),
        (peer.call().with("signature", "sig=:AAAA:"), "invalid_signature"),
        (peer.call().replacing("signature-key", "sig=", "other="), "invalid_signature"),
        (peer.call().replacing("signature-key", "=jwt;", "=hwk;"), "unsupported_scheme"),
        (input("\"@path\" ", ""), "invalid_input"),
        (input("\"@path\"", "\"@path\" \"@path\""), "invalid_signature"),
        (input(";created", ";expires=1;created"), "invalid_signature"),
        (input(";created=", ";created=9"), "clock_skew"),
        (input(";created", ";made"), "invalid_signature"),
    ];
    for (number, (call, code)) in cases.iter().enumerate() {
        assert_eq!(peer.refusal(call).await, Some(*code), "case {number}");
    }
}

#[tokio::test]
async fn a_faulty_token_is_refused_before_anything_is_fetched() {
    let peer = Peer::start().await;
    let cases = [
        ("/header/typ", json!("aa-person+jwt"), "invalid_jwt"),
        ("/header/jku", json!("https://peer.test/keys"), "invalid_jwt"),
        ("/header/alg", json!("EdDSA"), "unsupported_algorithm"),
        ("/header/alg", json!("none"), "unsupported_algorithm"),
        ("/claims/dwk", json!("aauth-person.json"), "invalid_jwt"),
        ("/claims/iss", json!("https://peer.test/"), "invalid_jwt"),
        ("/claims/sub", json!("aauth:scout@elsewhere.test"), "invalid_jwt"),
        ("/claims/sub", json!("aauth:scout@PEER.test"), "invalid_jwt"),
        ("/claims/ps", json!("ps.test"), "invalid_jwt"),
        ("/claims/parent_agent", json!("scout"), "invalid_jwt"),
        ("/claims/iat", json!(null), "invalid_jwt"),
        ("/claims/iat", json!(99_999_999_999_u64), "clock_skew"),
        ("/claims/exp", json!(1), "expired_jwt"),
        ("/claims/cnf/jwk/x", json!("AAAA"), "invalid_key"),
        ("/claims/cnf/jwk/alg", json!("EdDSA"), "invalid_key"),
    ];
    for (pointer, value, code) in cases {
        assert_eq!(peer.refusal(&peer.call().with_token(pointer, value)).await, Some(code), "{pointer}");
    }
    assert_eq!(peer.requests(), 0);
}

#[tokio::test]
async fn a_token_must_be_signed_by_its_issuer() {
    let peer = Peer::start().await;
    let forged = peer.call().with_token("/claims/sub", json!("aauth:boss@peer.test"));
    for _ in 0..2 {
        assert_eq!(peer.refusal(&forged).await, Some("invalid_jwt"));
        assert_eq!(peer.refusal(&peer.call()).await, None);
    }
}

#[tokio::test]
async fn a_signature_lasts_a_minute_and_tokens_are_renewed() {
    let peer = Peer::start().await;
    let call = peer.call();
    peer.wait(62);
    assert_eq!(peer.refusal(&call).await, Some("invalid_signature"));
    peer.wait(3600);
    assert_eq!(peer.refusal(&peer.call()).await, None);
}

#[tokio::test]
async fn a_refusal_lists_what_must_be_covered() {
    let peer = Peer::start().await;
    let fault = peer.verify(&peer.call().replacing("signature-input", " \"content-digest\"", "")).await.unwrap_err();
    assert_eq!(
        fault.headers()[SIGNATURE_ERROR],
        r#"error=invalid_input, required_input=("@method" "@authority" "@path" "signature-key" "content-digest" "content-type")"#
    );
}
