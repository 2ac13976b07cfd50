//! The agent token: an issuer's statement that a key signs for one of its agents.

use chrono::{DateTime, TimeDelta};
use ed25519_dalek::VerifyingKey;
use postern_domain::{AgentIdentity, SigningKey, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::{
    Code, Fault, Issuer,
    jose::{self, ALGORITHMS, ED25519, Jwk, Jws, PublicKey},
    keyring::private_key,
    signature::WINDOW,
};

pub(crate) const LIFETIME: TimeDelta = TimeDelta::hours(1);

const TYPE: &str = "aa-agent+jwt";
const METADATA_NAME: &str = "aauth-agent.json";

/// These would have a verifier take its key from the token, or apply rules that it does not know.
const FORBIDDEN_HEADERS: [&str; 5] = ["crit", "jwk", "jku", "x5u", "x5c"];

pub(crate) fn mint(identity: &AgentIdentity, request_key: VerifyingKey, key: &SigningKey, now: Timestamp) -> String {
    let header = json!({"alg": ED25519, "typ": TYPE, "kid": key.id});
    let claims = json!({
        "iss": format!("https://{}", identity.host()),
        "dwk": METADATA_NAME,
        "sub": identity,
        "jti": Uuid::new_v4(),
        "iat": now.timestamp(),
        "exp": (now + LIFETIME).timestamp(),
        "cnf": {"jwk": Jwk::from(request_key)},
    });
    jose::sign(&header, claims.to_string().as_bytes(), &private_key(key)).join(".")
}

/// What a well-formed token says. Reading one does not verify it.
#[derive(Clone)]
pub(crate) struct AgentToken {
    pub issuer: Issuer,
    pub kid: String,
    pub algorithm: String,
    pub identity: AgentIdentity,
    pub request_key: PublicKey,
    pub expires_at: Timestamp,
    issued_at: Timestamp,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    typ: String,
    kid: String,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Claims {
    iss: String,
    dwk: String,
    sub: String,
    jti: String,
    iat: f64,
    exp: f64,
    cnf: Confirmation,
    ps: Option<String>,
    parent_agent: Option<String>,
}

#[derive(Deserialize)]
struct Confirmation {
    jwk: Value,
}

impl AgentToken {
    pub fn read(compact: &str) -> Result<Self, Fault> {
        let jws = Jws::split(compact).ok_or_else(|| invalid("the token is not a JWT"))?;
        let header: Header = jose::read_part("header", jws.header)?;
        require(header.typ == TYPE, "the token's `typ` must be aa-agent+jwt")?;
        if let Some(name) = FORBIDDEN_HEADERS.iter().find(|name| header.others.contains_key(**name)) {
            return Err(invalid(format!("the token's header must not have `{name}`")));
        }
        if !ALGORITHMS.contains(&header.alg.as_str()) {
            return Err(Code::UnsupportedAlgorithm.because("the token's `alg` must be Ed25519 or ES256"));
        }

        let claims: Claims = jose::read_part("payload", jws.payload)?;
        require(claims.dwk == METADATA_NAME, "the token's `dwk` must be aauth-agent.json")?;
        require(!claims.jti.is_empty(), "the token's `jti` is empty")?;
        require(claims.ps.is_none_or(|ps| ps.parse::<Issuer>().is_ok()), "the token's `ps` must be https://host")?;
        require(
            claims.parent_agent.is_none_or(|parent| identity(&parent).is_some()),
            "the token's `parent_agent` must be aauth:agent@host",
        )?;
        let issuer: Issuer = claims.iss.parse().map_err(|_| invalid("the token's `iss` must be https://host"))?;
        let identity = identity(&claims.sub).ok_or_else(|| invalid("the token's `sub` must be aauth:agent@host"))?;
        // The drafts leave this out, which would let any trusted issuer speak for another's agents.
        if identity.host() != issuer.host() {
            return Err(invalid(format!("{issuer} cannot vouch for {identity}, an agent of another host")));
        }
        let request_key = jose::read_jwk(&claims.cnf.jwk).ok_or_else(|| {
            Code::InvalidKey.because("the token's `cnf.jwk` is not an Ed25519 or ES256 key with that `alg`")
        })?;

        let (issued_at, expires_at) = (time(claims.iat)?, time(claims.exp)?);
        Ok(Self { issuer, kid: header.kid, algorithm: header.alg, identity, request_key, expires_at, issued_at })
    }

    pub fn check_dates(&self, now: Timestamp) -> Result<(), Fault> {
        if self.expires_at <= now {
            return Err(Code::ExpiredJwt.because(format!("the token expired at {}", self.expires_at)));
        }
        if self.issued_at - now > WINDOW {
            return Err(Code::ClockSkew.because(format!("the token is dated {}; check both clocks", self.issued_at)));
        }
        Ok(())
    }
}

/// Only in its exact spelling: parsing alone would forgive spaces, and capitals in the host.
fn identity(text: &str) -> Option<AgentIdentity> {
    text.parse().ok().filter(|identity: &AgentIdentity| identity.as_str() == text)
}

fn time(seconds: f64) -> Result<Timestamp, Fault> {
    DateTime::from_timestamp(seconds as i64, 0).ok_or_else(|| invalid("the token's `iat` or `exp` is out of range"))
}

fn require(holds: bool, otherwise: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}

fn invalid(cause: impl Into<String>) -> Fault {
    Code::InvalidJwt.because(cause)
}
