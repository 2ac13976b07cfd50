//! A peer whose keys are P-256, which Postern's own signer never uses.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};

use super::{Call, Peer};
use crate::{JWKS_PATH, jose, signature::required_components};

struct Key(EcdsaKeyPair);

impl Key {
    fn generate() -> Self {
        Self(EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap())
    }

    fn jwk(&self) -> Value {
        let (x, y) = self.0.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|coordinate| URL_SAFE_NO_PAD.encode(coordinate));
        json!({"kty": "EC", "crv": "P-256", "alg": "ES256", "kid": "p256", "x": x, "y": y})
    }

    fn sign(&self, text: &str) -> Vec<u8> {
        self.0.sign(&SystemRandom::new(), text.as_bytes()).unwrap().as_ref().into()
    }
}

/// The peer's usual call, with a token that `issuer` has signed for `named`, and a signature by `signer`.
fn call(peer: &Peer, algorithm: &str, [issuer, named, signer]: [&Key; 3]) -> Call {
    let mut call = peer.call();
    let usual = jose::Jws::split(call.header("signature-key").split('"').nth(1).unwrap()).unwrap();
    let (mut header, mut claims): (Value, Value) =
        (jose::read_part("header", usual.header).unwrap(), jose::read_part("payload", usual.payload).unwrap());
    (header["alg"], header["kid"], claims["cnf"]["jwk"]) = (algorithm.into(), "p256".into(), named.jwk());
    let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(&signed)));
    call.headers.insert("signature-key", format!("sig=jwt;jwt=\"{token}\"").parse().unwrap());

    let parameters = call.header("signature-input").strip_prefix("sig=").unwrap();
    let base = call.message().base(required_components(&call.body), parameters).unwrap();
    call.headers.insert("signature", format!("sig=:{}:", STANDARD.encode(signer.sign(&base))).parse().unwrap());
    call
}

#[tokio::test]
async fn es256_is_verified_in_the_token_and_in_the_request() {
    let (peer, issuer, agent, other) = (Peer::start().await, Key::generate(), Key::generate(), Key::generate());
    peer.publish(JWKS_PATH, json!({"keys": [issuer.jwk()]}));
    for (algorithm, keys, refusal) in [
        ("ES256", [&issuer, &agent, &agent], None),
        ("ES256", [&other, &agent, &agent], Some("invalid_jwt")),
        ("ES256", [&issuer, &agent, &other], Some("invalid_signature")),
        ("Ed25519", [&issuer, &agent, &agent], Some("invalid_jwt")),
    ] {
        assert_eq!(peer.refusal(&call(&peer, algorithm, keys)).await, refusal);
    }
}
