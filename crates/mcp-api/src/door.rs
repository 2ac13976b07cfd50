//! The HTTP side: size, origin, credential and rate are checked here, before `rmcp` sees a request.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use axum::{
    Json, Router,
    body::{self, Body, HttpBody},
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
    routing::post,
};
use postern_inbound::{Gate, Refusal};
use postern_protocol::Census;
use rmcp::model::ErrorCode;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use crate::{error::ToolError, exchange::ToolExchange, server::McpServer, services::McpServices};

pub const PATH: &str = "/mcp/v1/grid";
/// `rmcp` allocates for each value, which takes many times the bytes of a short one.
const MOST_VALUES: usize = 1 << 20;

/// The state of the MCP route.
struct McpDoor {
    server: McpServer,
    mcp: StreamableHttpService<McpServer, NeverSessionManager>,
    request_bytes: usize,
}

pub fn router(services: McpServices, request_bytes: usize) -> Router {
    let server = McpServer { services: Arc::new(services), withdrawals: Arc::default() };
    let handler = server.clone();
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(request_bytes)
        // `Host` picks the tenant. Against DNS rebinding, `Origin` is checked here.
        .disable_allowed_hosts();
    let mcp = StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
    Router::new().route(PATH, post(serve)).with_state(Arc::new(McpDoor { server, mcp, request_bytes }))
}

impl McpDoor {
    /// A 401 says where a client can get a token.
    async fn challenge(&self, request: &Parts, refusal: Refusal) -> Response {
        let mut response = refused(refusal);
        if response.status() == StatusCode::UNAUTHORIZED
            && let Ok(tenant) = self.server.services.gate.tenant(request).await
        {
            let challenge =
                postern_oauth::challenge(&tenant, PATH, request.headers.contains_key(header::AUTHORIZATION));
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }

    async fn too_large(&self, request: &Parts) -> Response {
        let detail = format!("the request is over {} bytes (limits.request_bytes); send less", self.request_bytes);
        self.server.services.gate.record_refused_request(request, None, &detail).await;
        failure(StatusCode::PAYLOAD_TOO_LARGE, "too_large", &detail)
    }
}

async fn serve(State(door): State<Arc<McpDoor>>, request: Request) -> Result<Response, Response> {
    let (mut head, body) = request.into_parts();
    if body.size_hint().lower() > door.request_bytes as u64 {
        return Err(door.too_large(&head).await);
    }
    check_origin(&door.server.services.gate, &head).await?;
    let who = match door.server.services.gate.authenticate_bearer(&head).await {
        Ok(who) => who,
        Err(refusal) => return Err(Box::pin(door.challenge(&head, refusal)).await),
    };
    let Ok(body) = body::to_bytes(body, door.request_bytes).await else { return Err(door.too_large(&head).await) };
    door.server.services.gate.throttle(&who).map_err(refused)?;

    if body.len() > MOST_VALUES && Census::of(&body).values > MOST_VALUES {
        let detail = format!("the request has over {MOST_VALUES} JSON values; send large data as text or as a file");
        return Err(failure(StatusCode::PAYLOAD_TOO_LARGE, "too_large", &detail));
    }

    let exchange = Arc::new(ToolExchange { who, body: body.clone(), structured_content: OnceLock::new() });
    head.extensions.insert(exchange.clone());
    // Every answer here is JSON, yet `rmcp` refuses a client that does not name both types, as curl does not.
    head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let response = door.mcp.handle(Request::from_parts(head, Body::from(body))).await.map(Body::new);
    if response.status().is_client_error() {
        let cause = format!("the request is not valid MCP ({})", response.status());
        door.server.services.gate.record_refused_call(&exchange.who, None, &cause);
    }
    if response.status() == StatusCode::ACCEPTED {
        door.server.withdrawals.handle_notification(exchange.who.caller().id(), &exchange.body);
    }
    match exchange.structured_content.get() {
        Some(content) => add_structured_content(response, content).await.map_err(|error| {
            tracing::error!(%error, "cannot write a tool's result");
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }),
        None => Ok(response),
    }
}

/// Refuses a web page that the tenant does not admit. A desktop client may send an origin of its own scheme.
async fn check_origin(gate: &Gate, request: &Parts) -> Result<(), Response> {
    let Some(origin) = request.headers.get(header::ORIGIN) else { return Ok(()) };
    let origin = String::from_utf8_lossy(origin.as_bytes()).to_ascii_lowercase();
    let is_page = origin.split_once("://").is_none_or(|(scheme, _)| matches!(scheme, "http" | "https"));
    if is_page && !gate.tenant(request).await.map_err(refused)?.admits_origin(&origin) {
        let advice = "pages from this origin may not call here; an admin can add it to `browser_origins`";
        return Err(failure(StatusCode::FORBIDDEN, "origin_not_allowed", advice));
    }
    Ok(())
}

async fn add_structured_content(response: Response, content: &RawValue) -> Result<Response, axum::BoxError> {
    #[derive(Deserialize, Serialize)]
    struct WrittenReply<'a> {
        jsonrpc: &'a str,
        id: &'a RawValue,
        result: BTreeMap<&'a str, &'a RawValue>,
    }

    let (head, body) = response.into_parts();
    let written = body::to_bytes(body, usize::MAX).await?;
    let mut reply: WrittenReply = serde_json::from_slice(&written)?;
    reply.result.insert("structuredContent", content);
    Ok(Response::from_parts(head, serde_json::to_vec(&reply)?.into()))
}

fn refused(refusal: Refusal) -> Response {
    let (status, headers) = (refusal.status(), refusal.headers());
    let ToolError { code, message, .. } = refusal.into();
    (headers, failure(status, code, &message)).into_response()
}

/// As a JSON-RPC error, the one kind of body that MCP clients show with a failing status.
fn failure(status: StatusCode, code: &str, message: &str) -> Response {
    let error = json!({"code": ErrorCode::INVALID_REQUEST, "message": message, "data": {"code": code}});
    (status, Json(json!({"jsonrpc": "2.0", "id": null, "error": error}))).into_response()
}
