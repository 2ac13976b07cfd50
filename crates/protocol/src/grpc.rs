//! The server's side of the gRPC binding, as far as it needs no protobuf. It is spoken for A2A 1.0 only.

use crate::{
    Error, Operation, Request, Version,
    json::check_depth,
    request::{self, ParamsSource},
};

/// The operation of a gRPC method, which is named as in JSON-RPC.
pub fn operation(method: &str) -> Option<Operation> {
    Operation::from_method(method).and_then(|(operation, version)| (version == Version::V1).then_some(operation))
}

/// Reads a request from `json`, its message as ProtoJSON.
pub fn read_request(operation: Operation, json: &[u8]) -> Result<Request, Error> {
    check_depth(json)?;
    request::decode(operation, Version::V1, ParamsSource { json: Some(json), ..ParamsSource::default() })
}
