//! Signature headers and agent tokens, as far as they are read before anything is proven.

use chrono::DateTime;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use postern_domain::Timestamp;

use crate::{
    Fault, Message,
    borrowed::token::AgentToken,
    jose,
    signature::{Signature, WINDOW, check_digest},
};

/// When the seeds were signed.
const NOW: Timestamp = DateTime::from_timestamp_secs(1_800_000_000).expect("a time");

/// A request's header lines. Any other line is its body.
pub fn signature(input: &[u8]) {
    let (mut headers, mut body) = (HeaderMap::new(), &[][..]);
    for line in input.split(|&byte| byte == b'\n') {
        match header(line) {
            Some((name, value)) => drop(headers.append(name, value)),
            None => body = line,
        }
    }
    let origin = "https://gateway.test".parse().expect("a URL");
    let message =
        Message { method: &Method::POST, origin: &origin, path: "/a2a/scout", query: None, headers: &headers, body };
    match Signature::read(&message, NOW) {
        Ok(signature) => {
            assert!((NOW - signature.created).abs() <= WINDOW);
            // Each once: no header can pass itself off as a line of what was signed.
            let lines = |start: &str| signature.base.lines().filter(|line| line.starts_with(start)).count();
            assert_eq!(lines("\"@authority\": gateway.test"), 1);
            assert_eq!(lines("\"@path\": "), 1);
            assert_eq!(lines("\"@signature-params\": "), 1);
            assert!(body.is_empty() || lines("\"content-digest\": ") == 1);
            check_digest(&message).unwrap_or_else(refuse);
        }
        Err(fault) => refuse(fault),
    }
}

fn header(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_at(line.iter().position(|&byte| byte == b':')?);
    Some((name.try_into().ok()?, value[1..].try_into().ok()?))
}

/// A token's header and claims, as JSON on a line each so that base64 does not hide them; else the token itself.
pub fn token(input: &str) {
    let compact = match input.split_once('\n') {
        Some((header, claims)) => format!("{}.{}.", jose::encode(header), jose::encode(claims)),
        None => input.to_owned(),
    };
    match AgentToken::read(&compact) {
        Ok(token) => {
            assert_eq!(token.issuer.to_string(), format!("https://{}", token.identity.host()));
            match token.check_dates(NOW) {
                Ok(()) => assert!(token.expires_at > NOW),
                Err(fault) => refuse(fault),
            }
        }
        Err(fault) => refuse(fault),
    }
}

fn refuse(fault: Fault) {
    assert!(fault.headers().contains_key("signature-error"));
}
