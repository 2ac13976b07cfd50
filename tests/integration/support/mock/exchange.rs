//! One request to a mock, and the ways to answer it.

use std::io;

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::sse;
use crate::support::patiently;

const EVENT_STREAM: &str = "text/event-stream";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// With its query, if any.
    pub path: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    /// Null unless the bytes are JSON.
    pub body: Value,
}

impl Request {
    pub(super) fn new(head: Parts, bytes: Bytes) -> Self {
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        Self { method: head.method, path: head.uri.to_string(), headers: head.headers, bytes, body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Empty unless this is a JSON-RPC call.
    pub fn rpc_method(&self) -> &str {
        self.body["method"].as_str().unwrap_or_default()
    }

    pub fn is_send(&self) -> bool {
        matches!(self.rpc_method(), "SendMessage" | "SendStreamingMessage" | "message/send" | "message/stream")
    }

    /// The JSON-RPC response that carries `result`.
    pub fn envelope(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result})
    }

    pub fn result(&self, result: Value) -> Reply {
        Reply::json(self.envelope(result))
    }

    pub fn error(&self, code: i32) -> Reply {
        Reply::json(json!({"jsonrpc": "2.0", "id": self.body["id"], "error": {"code": code, "message": "scripted"}}))
    }

    /// A stream of these results, which then ends.
    pub fn events(&self, results: impl IntoIterator<Item = Value>) -> Reply {
        let events: String = results.into_iter().map(|result| sse(&self.envelope(result))).collect();
        Reply::raw(200, EVENT_STREAM, events)
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    Whole(StatusCode, HeaderMap, Bytes),
    /// Closes the connection without a word.
    HangUp,
    /// Leaves the answer to the test, which gets the request from `Mock::held`.
    Hold,
}

impl Reply {
    pub fn json(body: Value) -> Self {
        Self::status(200, body)
    }

    pub fn status(status: u16, body: Value) -> Self {
        Self::raw(status, "application/json", body.to_string())
    }

    pub fn raw(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self::Whole(status.try_into().unwrap(), HeaderMap::new(), body.into()).header("content-type", content_type)
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Whole(_, headers, _) = &mut self {
            headers.insert(name, HeaderValue::from_str(value).unwrap());
        }
        self
    }

    pub(super) fn into_response(self) -> Option<Response> {
        match self {
            Self::Whole(status, headers, body) => Some((status, headers, body).into_response()),
            Self::HangUp | Self::Hold => None,
        }
    }
}

/// A request that waits for the test's answer. Dropping it hangs up.
pub struct Held {
    pub request: Request,
    answer: oneshot::Sender<Option<Response>>,
}

impl Held {
    pub(super) fn new(request: Request, answer: oneshot::Sender<Option<Response>>) -> Self {
        Self { request, answer }
    }

    /// Answers as `script` would have. The other side may have left by now.
    pub fn answer(self, script: impl FnOnce(&Request) -> Reply) {
        self.answer.send(script(&self.request).into_response()).ok();
    }

    /// Answers with an event stream that the test feeds.
    pub fn stream(self) -> Feed {
        let (pieces, queue) = mpsc::unbounded_channel();
        let body = Body::from_stream(stream::unfold(queue, async |mut queue| {
            // Lets the piece before this one leave in a packet of its own.
            tokio::task::yield_now().await;
            Some((queue.recv().await?, queue))
        }));
        self.answer.send(Some(([("content-type", EVENT_STREAM)], body).into_response())).ok();
        Feed { request: self.request, pieces }
    }
}

/// An open event stream. Dropping it ends the stream cleanly.
pub struct Feed {
    pub request: Request,
    pieces: mpsc::UnboundedSender<io::Result<Bytes>>,
}

impl Feed {
    /// Sends `result` in its JSON-RPC envelope.
    pub fn event(&self, result: Value) {
        self.bytes(sse(&self.request.envelope(result)));
    }

    pub fn bytes(&self, piece: impl Into<Bytes>) {
        self.pieces.send(Ok(piece.into())).ok();
    }

    /// Breaks the connection in mid-stream.
    pub fn cut(self) {
        self.pieces.send(Err(io::ErrorKind::ConnectionAborted.into())).ok();
    }

    /// Returns once the other side has hung up.
    pub async fn closed(&self) {
        patiently(self.pieces.closed()).await;
    }
}
