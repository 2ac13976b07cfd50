//! The server's side of the JSON-RPC binding.

use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use crate::{
    Error, ErrorKind, Json, Malformed, Operation, Reply, Request, Version, check_parts,
    json::{self, excerpt, to_text},
    request::{self, EncodedReply, ParamsSource},
};

/// What a response must have in common with its request.
#[derive(Clone, Debug)]
pub struct Exchange {
    id: Option<Json>,
    names_jsonrpc: bool,
    pub version: Version,
    /// Unknown if the request could not be read that far.
    pub operation: Option<Operation>,
}

impl Default for Exchange {
    fn default() -> Self {
        Self { id: None, names_jsonrpc: false, version: Version::V1, operation: None }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON-RPC request object")]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<Json>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Success<'a> {
    jsonrpc: &'static str,
    id: &'a Option<Json>,
    result: EncodedReply<'a>,
}

/// A JSON-RPC response that holds an error.
#[derive(Serialize)]
struct ErrorResponse<'a> {
    jsonrpc: &'static str,
    id: &'a Option<Json>,
    error: serde_json::Value,
}

/// Reads a JSON-RPC request. Even a request that is refused yields as much of the exchange as could be read.
pub fn read_request(body: &[u8]) -> (Exchange, Result<Request, Error>) {
    read_request_within(body, usize::MAX)
}

/// The same, with a limit on a message's parts.
pub fn read_request_within(body: &[u8], parts: usize) -> (Exchange, Result<Request, Error>) {
    let mut exchange = Exchange::default();
    let request = exchange.read(body, parts);
    (exchange, request)
}

fn unknown_method(method: &str) -> Error {
    let message = match Operation::from_retired_method(method) {
        Some(operation) => {
            format!("`{method}` is from A2A 0.1, which is not served; use `{}`", operation.method(Version::V03))
        }
        None => format!("A2A has no method `{}`", excerpt(method)),
    };
    Error::new(ErrorKind::MethodNotFound, message)
}

impl Exchange {
    fn read(&mut self, body: &[u8], parts: usize) -> Result<Request, Error> {
        let invalid = |field, problem| Error::at(ErrorKind::InvalidRequest, field, problem);
        let envelope = match json::read::<Envelope<'_>>(body) {
            Ok(envelope) if body.trim_ascii_start().starts_with(b"{") => envelope,
            Ok(_) | Err(Malformed::Field { .. }) => {
                return Err(Error::new(ErrorKind::InvalidRequest, "expected one JSON-RPC request object, not a batch"));
            }
            Err(malformed) => return Err(malformed.into()),
        };
        if envelope.id.as_ref().is_some_and(|id| id.as_str().starts_with(['{', '[', 't', 'f'])) {
            return Err(invalid("id", "must be a string or a number"));
        }
        (self.id, self.names_jsonrpc) = (envelope.id, envelope.jsonrpc.is_some());
        if envelope.jsonrpc.is_some_and(|jsonrpc| jsonrpc.get() != r#""2.0""#) {
            return Err(invalid("jsonrpc", r#"must be "2.0""#));
        }
        let method = envelope.method.and_then(|method| serde_json::from_str::<String>(method.get()).ok());
        let method = method.ok_or_else(|| invalid("method", "must be a string"))?;
        let (operation, version) = Operation::from_method(&method).ok_or_else(|| unknown_method(&method))?;
        (self.operation, self.version) = (Some(operation), version);
        if version == Version::V1 && envelope.jsonrpc.is_none() {
            return Err(invalid("jsonrpc", "is required"));
        }
        check_parts(body, parts)?;
        let json = envelope.params.map(|params| params.get().as_bytes());
        request::decode(operation, version, ParamsSource { json, ..ParamsSource::default() })
    }

    /// Whether the request had all of a JSON-RPC envelope, as every SDK's has.
    pub fn is_formal(&self) -> bool {
        self.names_jsonrpc && self.id.is_some()
    }

    /// The request's method, if it is one of A2A's.
    pub fn method(&self) -> Option<&'static str> {
        self.operation.map(|operation| operation.method(self.version))
    }

    pub fn success(&self, reply: &Reply) -> String {
        to_text(&Success { jsonrpc: "2.0", id: &self.id, result: EncodedReply(self.version, reply) })
    }

    pub fn failure(&self, error: &Error) -> String {
        let error = json!({"code": error.kind.code(), "message": error.message, "data": error.details()});
        to_text(&ErrorResponse { jsonrpc: "2.0", id: &self.id, error })
    }
}
