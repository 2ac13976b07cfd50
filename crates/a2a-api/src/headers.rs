//! What a request says outside its body.

use std::collections::HashSet;

use axum::http::{
    HeaderName,
    header::{ACCESS_CONTROL_ALLOW_ORIGIN, CONTENT_TYPE},
    request::Parts,
};
use postern_protocol::{Binding, Error, ErrorKind, VERSION_HEADER, Version};

const MAX_HOPS: u32 = 8;

/// Goes with a public document whoever asks for it, since a cache may hand the same copy to a web page.
pub const OPEN_TO_PAGES: (HeaderName, &str) = (ACCESS_CONTROL_ALLOW_ORIGIN, "*");

/// Without its parameters.
pub fn media_type(request: &Parts) -> Option<String> {
    let value = String::from_utf8_lossy(request.headers.get(CONTENT_TYPE)?.as_bytes());
    Some(value.split(';').next()?.trim().to_ascii_lowercase())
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
    match (in_header.or_else(in_query).filter(|text| !text.is_empty()).map(Version::from_header), binding) {
        (None | Some(Some(Version::V1)), _) | (Some(Some(Version::V03)), Binding::JsonRpc) => Ok(()),
        _ => Err(Error::new(ErrorKind::VersionNotSupported, "A2A-Version must be 1.0 or, over JSON-RPC, 0.3")),
    }
}

/// How many gateways have forwarded this call.
pub fn hops(request: &Parts) -> Result<u32, Error> {
    let Some(value) = request.headers.get("postern-hops") else { return Ok(0) };
    value.to_str().ok().and_then(|text| text.parse().ok()).filter(|hops| *hops <= MAX_HOPS).ok_or_else(|| {
        let message =
            format!("Postern-Hops must be from 0 to {MAX_HOPS}; agents may be forwarding this call in a ring");
        Error::new(ErrorKind::InvalidRequest, message)
    })
}

/// The extensions asked for, under either generation's header.
pub fn extensions(request: &Parts) -> Vec<String> {
    let values = Version::ALL.into_iter().flat_map(|version| request.headers.get_all(version.extensions_header()));
    let uris = values.filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(',')).map(str::trim);
    let mut seen = HashSet::new();
    uris.filter(|uri| !uri.is_empty() && seen.insert(*uri)).map(String::from).collect()
}
