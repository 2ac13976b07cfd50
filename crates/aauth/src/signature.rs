//! Reads the three signature headers, and checks all that needs no key.

use std::collections::HashSet;

use chrono::{DateTime, TimeDelta};
use http::HeaderMap;
use postern_domain::{AgentIdentity, Timestamp};
use serde_json::Value;
use sfv::{BareItem, Dictionary, InnerList, Item, ListEntry, ListSerializer, Parser};
use sha2::{Digest, Sha256, Sha512};

use crate::{
    Code, Fault, Message,
    jose::{self, Jws},
};

/// How far a signature's `created` may be from our clock, either way.
pub(crate) const WINDOW: TimeDelta = TimeDelta::seconds(60);

/// An honest token takes under 1 KiB.
const MAX_FIELD_BYTES: usize = 8 * 1024;

const COMPONENTS: &[&str] = &["@method", "@authority", "@path", "signature-key", "content-digest", "content-type"];
/// The protocol leaves these optional, but in JSON-RPC the body is the whole call.
pub(crate) const BODY_COMPONENTS: &[&str] = COMPONENTS.split_at(4).1;

pub(crate) fn required_components(body: &[u8]) -> &'static [&'static str] {
    if body.is_empty() { &COMPONENTS[..COMPONENTS.len() - BODY_COMPONENTS.len()] } else { COMPONENTS }
}

/// Whether the request means to be judged by its signature. Other schemes use `Signature` too, but not this header.
pub fn is_signed(headers: &HeaderMap) -> bool {
    headers.contains_key("signature-key")
        || (headers.contains_key("signature-input") && !headers.contains_key(http::header::AUTHORIZATION))
}

/// A request's signature, as read from its headers.
pub(crate) struct Signature {
    pub value: [u8; 64],
    /// What was signed.
    pub base: String,
    pub created: Timestamp,
    pub token: String,
}

impl Signature {
    pub fn read(message: &Message, now: Timestamp) -> Result<Self, Fault> {
        let keys = dictionary(message, "signature-key")?;
        let inputs = dictionary(message, "signature-input")?;
        let values = dictionary(message, "signature")?;
        let labelled = keys.iter().find_map(|(label, key)| Some((key, inputs.get(label)?, values.get(label)?)));
        let Some((ListEntry::Item(key), entry @ ListEntry::InnerList(input), value)) = labelled else {
            return Err(invalid("Signature-Key, Signature-Input and Signature need well-formed members of one label"));
        };
        let value = bytes(value).and_then(|bytes| bytes.try_into().ok());
        let value =
            value.ok_or_else(|| invalid("the signature is not the 64 bytes of an Ed25519 or ES256 signature"))?;

        let components = components(input, message)?;
        let created = created(input, now)?;
        let token = token(key)?;

        let mut parameters = ListSerializer::new();
        parameters.member(entry);
        let base = message.base(&components, &parameters.finish().unwrap_or_default())?;
        Ok(Self { value, base, created, token })
    }
}

/// Whom a request says that it is from, however faulty it is. Only for the record of a refusal.
pub fn claimed_identity(message: &Message) -> Option<AgentIdentity> {
    let keys = dictionary(message, "signature-key").ok()?;
    let ListEntry::Item(key) = keys.values().next()? else { return None };
    let claims: Value = jose::read_part("payload", Jws::split(&token(key).ok()?)?.payload).ok()?;
    claims["sub"].as_str()?.parse().ok()
}

/// Checks the body against its digest, even if it is empty, or the body of a signed request could be removed on the
/// way.
pub(crate) fn check_digest(message: &Message) -> Result<(), Fault> {
    if message.body.is_empty() && !message.headers.contains_key("content-digest") {
        return Ok(());
    }
    let digests = dictionary(message, "content-digest")?;
    let matches = match (digests.get("sha-256").and_then(bytes), digests.get("sha-512").and_then(bytes)) {
        (Some(digest), _) => digest == Sha256::digest(message.body).as_slice(),
        (_, Some(digest)) => digest == Sha512::digest(message.body).as_slice(),
        _ => return Err(invalid("Content-Digest holds neither sha-256 nor sha-512")),
    };
    if matches { Ok(()) } else { Err(invalid("the body does not match its Content-Digest")) }
}

fn dictionary(message: &Message, name: &str) -> Result<Dictionary, Fault> {
    let mut field = message.field(name).ok_or_else(|| invalid(format!("the {name} header is missing or not ASCII")))?;
    if field.len() > MAX_FIELD_BYTES {
        return Err(invalid(format!("the {name} header is longer than {MAX_FIELD_BYTES} bytes")));
    }
    if name == "signature" {
        field = to_standard_base64(&field).into();
    }
    Parser::new(field.as_ref()).parse().map_err(|error| invalid(format!("the {name} header is malformed: {error}")))
}

/// The Python library writes base64url between the colons, where RFC 9421 has standard base64.
fn to_standard_base64(field: &str) -> String {
    let mut between_colons = false;
    let translate = |character| {
        between_colons ^= character == ':';
        match character {
            '-' if between_colons => '+',
            '_' if between_colons => '/',
            other => other,
        }
    };
    field.chars().map(translate).collect()
}

fn components<'a>(input: &'a InnerList, message: &Message) -> Result<Vec<&'a str>, Fault> {
    let mut seen = HashSet::new();
    let names = input.items.iter().map(|item| {
        let name = item.bare_item.as_string()?.as_str();
        (item.params.is_empty() && !name.bytes().any(|byte| byte.is_ascii_uppercase()) && seen.insert(name))
            .then_some(name)
    });
    let names = names.collect::<Option<Vec<_>>>();
    let names = names.ok_or_else(|| invalid("components must be distinct lower-case strings without parameters"))?;

    let required = required_components(message.body);
    match required.iter().find(|name| !names.contains(name)) {
        Some(name) => Err(Code::InvalidInput(required).because(format!("the signature must cover `{name}`"))),
        None => Ok(names),
    }
}

fn created(input: &InnerList, now: Timestamp) -> Result<Timestamp, Fault> {
    let time = |name: &str| {
        let read = |value: &BareItem| DateTime::from_timestamp(value.as_integer()?.into(), 0);
        let malformed = || invalid(format!("`{name}` is not a time in whole seconds"));
        input.params.get(name).map(|value| read(value).ok_or_else(malformed)).transpose()
    };
    let created = time("created")?.ok_or_else(|| invalid("the signature has no `created` parameter"))?;
    let (age, window) = ((now - created).num_seconds(), WINDOW.num_seconds());
    if age > window {
        return Err(invalid(format!("the signature is {age} s old, and {window} s are allowed; check both clocks")));
    }
    if -age > window {
        return Err(Code::ClockSkew.because(format!("the signature is dated {} s ahead; check both clocks", -age)));
    }
    if time("expires")?.is_some_and(|expires| expires < now) {
        return Err(invalid("the signature's `expires` has passed"));
    }
    Ok(created)
}

fn token(key: &Item) -> Result<String, Fault> {
    if key.bare_item.as_token().is_none_or(|scheme| scheme.as_str() != "jwt") {
        return Err(Code::UnsupportedScheme.because("Signature-Key must use the `jwt` scheme"));
    }
    let token = key.params.get("jwt").and_then(BareItem::as_string);
    Ok(token.ok_or_else(|| Code::InvalidJwt.because("Signature-Key has no `jwt` string"))?.as_str().into())
}

fn bytes(entry: &ListEntry) -> Option<&[u8]> {
    match entry {
        ListEntry::Item(item) => item.bare_item.as_byte_sequence(),
        ListEntry::InnerList(_) => None,
    }
}

fn invalid(cause: impl Into<String>) -> Fault {
    Code::InvalidSignature.because(cause)
}
