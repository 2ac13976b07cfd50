//! What the HTTP side and the MCP side share of one request.

use std::sync::OnceLock;

use axum::body::Bytes;
use postern_inbound::Authenticated;
use serde_json::value::RawValue;

/// What passes between the door and a tool without going through `rmcp`, whose JSON values round long numbers.
pub(crate) struct ToolExchange {
    pub who: Authenticated,
    pub body: Bytes,
    pub structured_content: OnceLock<Box<RawValue>>,
}
