//! The little of JWS and JWK that agent tokens need. JWT libraries cannot name the algorithm `Ed25519`.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Code, Fault};

pub(crate) const ED25519: &str = "Ed25519";

const ES256: &str = "ES256";
/// Those that are accepted. Postern itself signs with the first.
pub(crate) const ALGORITHMS: [&str; 2] = [ED25519, ES256];

/// A key of one of the [`ALGORITHMS`], whose signatures all take 64 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PublicKey {
    Ed25519(VerifyingKey),
    /// An uncompressed point of P-256.
    Es256([u8; 65]),
}

impl PublicKey {
    pub fn algorithm(&self) -> &'static str {
        match self {
            Self::Ed25519(_) => ED25519,
            Self::Es256(_) => ES256,
        }
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Ed25519(key) => {
                Signature::from_slice(signature).is_ok_and(|signature| key.verify_strict(message, &signature).is_ok())
            }
            Self::Es256(point) => {
                UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point).verify(message, signature).is_ok()
            }
        }
    }
}

#[derive(Serialize)]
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

/// The same key under another id and with no `alg`, since JWT libraries refuse a key whose `alg` is `Ed25519`.
pub(crate) fn jwk_for_jwts(kid: Uuid, key: VerifyingKey) -> Value {
    json!({"kty": "OKP", "crv": ED25519, "x": encode(key), "kid": kid_for_jwts(kid), "use": "sig"})
}

pub(crate) fn kid_for_jwts(kid: Uuid) -> String {
    format!("{kid}-jwt")
}

pub(crate) fn read_jwk(jwk: &Value) -> Option<PublicKey> {
    let coordinate = |name: &str| <[u8; 32]>::try_from(decode(jwk[name].as_str()?)?).ok();
    match (jwk["kty"].as_str()?, jwk["crv"].as_str()?, jwk["alg"].as_str()?) {
        ("OKP", ED25519, ED25519) => VerifyingKey::from_bytes(&coordinate("x")?).ok().map(PublicKey::Ed25519),
        ("EC", "P-256", ES256) => {
            [&[4][..], &coordinate("x")?, &coordinate("y")?].concat().try_into().ok().map(PublicKey::Es256)
        }
        _ => None,
    }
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

    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        let signed = format!("{}.{}", self.header, self.payload);
        decode(self.signature).is_some_and(|signature| key.has_signed(signed.as_bytes(), &signature))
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
