//! What a request says outside its body.

use axum::http::{
    HeaderName,
    header::{ACCEPT, ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE},
    request::Parts,
};
use postern_protocol::{Binding, Error, ErrorKind, VERSION_HEADER, Version};

const HOPS: HeaderName = HeaderName::from_static("postern-hops");
const MAX_HOPS: u32 = 8;

pub const JSON: &str = "application/json";
const A2A_JSON: &str = "application/a2a+json";

/// Goes with a public document whoever asks for it, since a cache may hand the same copy to a web page.
pub const OPEN_TO_PAGES: (HeaderName, &str) = (ACCESS_CONTROL_ALLOW_ORIGIN, "*");

/// The request's media type, without its parameters.
pub fn media_type(request: &Parts) -> Option<String> {
    let value = String::from_utf8_lossy(request.headers.get(CONTENT_TYPE)?.as_bytes());
    Some(value.split(';').next()?.trim().to_ascii_lowercase())
}

/// The media type of an HTTP+JSON reply: the one of the two JSON types that the client asks for, or else the one that
/// it sent.
pub fn media_type_of_reply(request: &Parts) -> &'static str {
    match (preference(request, A2A_JSON), preference(request, JSON)) {
        (Some(a2a), plain) => {
            if a2a > 0.0 && Some(a2a) >= plain {
                A2A_JSON
            } else {
                JSON
            }
        }
        (None, None) if media_type(request).as_deref() == Some(A2A_JSON) => A2A_JSON,
        (None, _) => JSON,
    }
}

/// The `q` with which `Accept` names `media_type`, if it does.
fn preference(request: &Parts, media_type: &str) -> Option<f32> {
    let lists = request.headers.get_all(ACCEPT).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).find_map(|entry| {
        let mut pieces = entry.split(';').map(str::trim);
        let is_named = pieces.next()?.eq_ignore_ascii_case(media_type);
        is_named.then(|| pieces.find_map(|piece| piece.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
    })
}

pub fn check_media_type(media_type: Option<&str>) -> Result<(), Error> {
    match media_type {
        // The last is what curl sends unless told otherwise.
        None | Some("application/json" | "application/x-www-form-urlencoded") => Ok(()),
        Some(other) if other.ends_with("+json") => Ok(()),
        Some(_) => Err(Error::new(ErrorKind::ContentTypeNotSupported, "send JSON, as Content-Type: application/json")),
    }
}

/// The method's name picks the generation, so a stated version only has to be one that the binding serves.
pub fn check_version(request: &Parts, binding: Binding) -> Result<(), Error> {
    let in_header = request.headers.get(VERSION_HEADER).map(|value| value.to_str().unwrap_or("unreadable"));
    let in_query = || {
        let mut pairs = request.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, _)| name.eq_ignore_ascii_case(VERSION_HEADER.as_str())).map(|(_, value)| value)
    };
    match (in_header.or_else(in_query).filter(|text| !text.is_empty()).map(served_version), binding) {
        (None | Some(Some(Version::V1)), _) | (Some(Some(Version::V03)), Binding::JsonRpc) => Ok(()),
        _ => Err(Error::new(ErrorKind::VersionNotSupported, "A2A-Version must be 1.0 or, over JSON-RPC, 0.3")),
    }
}

/// A later 1.x is not served: its client may rely on what 1.0 lacks.
fn served_version(stated: &str) -> Option<Version> {
    let minor = stated.trim().split('.').nth(1).unwrap_or("0");
    Version::from_header(stated).filter(|version| *version != Version::V1 || minor == "0")
}

/// How many gateways have forwarded this call.
pub fn hops(request: &Parts) -> Result<u32, Error> {
    let Some(value) = request.headers.get(HOPS) else { return Ok(0) };
    value.to_str().ok().and_then(|text| text.parse().ok()).filter(|hops| *hops <= MAX_HOPS).ok_or_else(|| {
        let message =
            format!("Postern-Hops must be from 0 to {MAX_HOPS}; agents may be forwarding this call in a ring");
        Error::new(ErrorKind::InvalidRequest, message)
    })
}
