//! The little of JWS and JWK that agent tokens need. JWT libraries cannot name the algorithm `Ed25519`.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Code, Fault};

pub(crate) const ED25519: &str = "Ed25519";

#[derive(Deserialize, Serialize)]
pub(crate) struct Jwk {
    kty: String,
    crv: String,
    alg: String,
    x: String,
}

impl From<VerifyingKey> for Jwk {
    fn from(key: VerifyingKey) -> Self {
        Self { kty: "OKP".into(), crv: ED25519.into(), alg: ED25519.into(), x: encode(key) }
    }
}

pub(crate) fn public_jwk(kid: Uuid, key: VerifyingKey) -> Value {
    let mut jwk = json!(Jwk::from(key));
    jwk["kid"] = json!(kid);
    jwk["use"] = "sig".into();
    jwk
}

pub(crate) fn read_jwk(jwk: &Value) -> Option<VerifyingKey> {
    let jwk = Jwk::deserialize(jwk).ok().filter(|jwk| jwk.kty == "OKP" && jwk.crv == ED25519 && jwk.alg == ED25519)?;
    VerifyingKey::from_bytes(&decode(&jwk.x)?.try_into().ok()?).ok()
}

/// A JWS in its compact form, `header.payload.signature`.
pub(crate) struct Jws<'a> {
    pub header: &'a str,
    pub payload: &'a str,
    pub signature: &'a str,
}

impl<'a> Jws<'a> {
    pub fn split(compact: &'a str) -> Option<Self> {
        let (header, rest) = compact.split_once('.')?;
        let (payload, signature) = rest.split_once('.')?;
        Some(Self { header, payload, signature })
    }

    pub fn is_signed_by(&self, key: &VerifyingKey) -> bool {
        let signed = format!("{}.{}", self.header, self.payload);
        let signature = decode(self.signature).and_then(|bytes| Signature::from_slice(&bytes).ok());
        signature.is_some_and(|signature| key.verify_strict(signed.as_bytes(), &signature).is_ok())
    }
}

/// The three parts of a JWS, each in base64url.
pub(crate) fn sign(header: &Value, payload: &[u8], key: &SigningKey) -> [String; 3] {
    let (header, payload) = (encode(header.to_string()), encode(payload));
    let signature = encode(key.sign(format!("{header}.{payload}").as_bytes()).to_bytes());
    [header, payload, signature]
}

pub(crate) fn read_part<T: DeserializeOwned>(name: &str, part: &str) -> Result<T, Fault> {
    let json = decode(part).ok_or_else(|| Code::InvalidJwt.because(format!("the token's {name} is not base64url")))?;
    serde_json::from_slice(&json)
        .map_err(|error| Code::InvalidJwt.because(format!("the token's {name} is malformed: {error}")))
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}
