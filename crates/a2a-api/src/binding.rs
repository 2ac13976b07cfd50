//! JSON-RPC and HTTP+JSON: each reads a request for the same operations, and writes their outcome its own way.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Bytes,
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE, request::Parts},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use postern_budget::without_stalling;
use postern_inbound::Problem;
use postern_protocol::{Binding, Error, Measured, Operation, Reply, Request, Version, check_parts, jsonrpc, rest};

use crate::{
    A2aServices,
    address::Entrance,
    checks,
    failure::CallError,
    fusion,
    headers::{self, JSON},
    operations::{A2aCall, OperationResult, ResultBody},
    streams::Events,
};

/// Well inside the idle limits of load balancers, of which the shortest in common use is 30 seconds.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

/// Python's `splitlines`, and so httpx, ends a line at these too. JSON has to escape all its other line breaks.
const LINE_BREAKS: [(&str, &str); 3] = [("\u{85}", r"\u0085"), ("\u{2028}", r"\u2028"), ("\u{2029}", r"\u2029")];

/// Writes replies and errors in the binding that a request came in.
enum ReplyWriter {
    JsonRpc(jsonrpc::Exchange),
    /// For a client of the Fusion routes that is no SDK: some of those take an `error` of null for an error.
    Fusion(jsonrpc::Exchange),
    HttpJson {
        media_type: &'static str,
    },
}

/// Serves one A2A request over HTTP. `path` is the HTTP+JSON resource; without one the request is JSON-RPC.
pub async fn serve(
    services: &A2aServices,
    entrance: &Entrance,
    path: Option<&str>,
    head: &Parts,
    body: Bytes,
) -> Result<Response, Problem> {
    let access = checks::enter(&services.gate, entrance, head, &body).await?;
    let (who, (writer, request)) =
        (access.who().clone(), read(entrance, path, head, body, services.ledger.parts_limit()));
    let answer = async {
        let (request, hops) = (request?, headers::hops(head)?);
        let (version, extensions) = (writer.version(), postern_protocol::extensions_asked_for(&head.headers));
        let (is_fusion, headers, room) = (entrance.is_fusion(), &head.headers, head.extensions.get());
        A2aCall { services, access, is_fusion, version, headers, room, hops, extensions }.perform(request).await
    };
    match answer.await {
        Ok(answer) => Ok(writer.answer(answer)),
        Err(CallError::Protocol(error)) => {
            services.gate.record_refused_call(&who, entrance.name(), &error.to_string());
            Ok(writer.refuse(error))
        }
        Err(CallError::Door(problem)) => Err(problem),
    }
}

/// Takes the body, so that it is freed before any long wait.
fn read(
    entrance: &Entrance,
    path: Option<&str>,
    head: &Parts,
    body: Bytes,
    parts: usize,
) -> (ReplyWriter, Result<Request, Error>) {
    let (media_type, body) = (headers::media_type(head), postern_protocol::surrogates::mended(&body));
    let (binding, writer, request) = match path {
        None => {
            let (exchange, request) = jsonrpc::read_request_within(&body, parts);
            let is_in_1_0 = exchange.operation.is_some() && exchange.version == Version::V1;
            let is_fusion_client = entrance.is_fusion() && !exchange.is_formal() && !is_in_1_0;
            let writer = if is_fusion_client { ReplyWriter::Fusion(exchange) } else { ReplyWriter::JsonRpc(exchange) };
            (Binding::JsonRpc, writer, request)
        }
        Some(path) => {
            let media_type = headers::media_type_of_reply(head);
            let query = head.uri.query().unwrap_or_default();
            let request = check_parts(&body, parts).and_then(|()| rest::read_request(&head.method, path, query, &body));
            (Binding::HttpJson, ReplyWriter::HttpJson { media_type }, request)
        }
    };
    let of_body = media_type.as_deref().filter(|_| !body.is_empty());
    (writer, headers::check_media_type(of_body).and(headers::check_version(head, binding)).and(request))
}

impl ReplyWriter {
    fn version(&self) -> Version {
        match self {
            Self::JsonRpc(exchange) | Self::Fusion(exchange) => exchange.version,
            Self::HttpJson { .. } => Version::V1,
        }
    }

    fn answer(self, answer: OperationResult) -> Response {
        let headers = answer.headers(self.version());
        let mut response = match answer.outcome {
            ResultBody::Reply(reply, _until_written) => {
                self.whole(StatusCode::OK, without_stalling(reply.size().in_memory(), || self.success(&reply)))
            }
            ResultBody::Events(events) => self.stream(events),
        };
        response.headers_mut().extend(headers);
        response
    }

    fn refuse(self, error: Error) -> Response {
        match &self {
            // The 0.3 Python client reads nothing but events from a streaming call.
            Self::JsonRpc(exchange) | Self::Fusion(exchange)
                if exchange.version == Version::V03 && exchange.operation.is_some_and(Operation::is_streaming) =>
            {
                self.stream(stream::iter([Err(error)]).boxed())
            }
            _ => {
                let (status, body) = self.failure(&error);
                self.whole(status, body)
            }
        }
    }

    fn success(&self, reply: &Reply) -> String {
        match self {
            Self::JsonRpc(exchange) => exchange.success(reply),
            Self::Fusion(exchange) => for_fusion(exchange, &exchange.success(reply)),
            Self::HttpJson { .. } => rest::success(reply),
        }
    }

    fn failure(&self, error: &Error) -> (StatusCode, String) {
        match self {
            // The Python clients lose the error's code on any other status.
            Self::JsonRpc(exchange) => (StatusCode::OK, exchange.failure(error)),
            Self::Fusion(exchange) => (StatusCode::OK, for_fusion(exchange, &exchange.failure(error))),
            Self::HttpJson { .. } => rest::failure(error),
        }
    }

    fn whole(&self, status: StatusCode, body: String) -> Response {
        let media_type = match self {
            Self::JsonRpc(_) | Self::Fusion(_) => JSON,
            Self::HttpJson { media_type } => media_type,
        };
        (status, [(CONTENT_TYPE, HeaderValue::from_static(media_type))], body).into_response()
    }

    fn stream(self, events: Events) -> Response {
        let events = events.map(move |event| {
            Ok::<_, Infallible>(match event {
                Ok(event) => {
                    let reply = Reply::Event(event);
                    without_stalling(reply.size().in_memory(), || {
                        Event::default().data(on_one_line(self.success(&reply)))
                    })
                }
                Err(error) if self.version() == Version::V03 => {
                    Event::default().data(on_one_line(self.failure(&error).1))
                }
                Err(error) => Event::default().event("error").data(on_one_line(self.failure(&error).1)),
            })
        });
        // Without this header nginx holds events back until its buffer fills.
        let unbuffered = [("x-accel-buffering", "no")];
        (unbuffered, Sse::new(events).keep_alive(KeepAlive::new().interval(KEEP_ALIVE))).into_response()
    }
}

fn for_fusion(exchange: &jsonrpc::Exchange, response: &str) -> String {
    fusion::reshape(response, exchange.method()).expect("our own responses are valid A2A")
}

/// The same JSON, with nothing that any client takes for the end of an event's line.
fn on_one_line(mut json: String) -> String {
    for (line_break, escaped) in LINE_BREAKS {
        if json.contains(line_break) {
            json = json.replace(line_break, escaped);
        }
    }
    json
}
