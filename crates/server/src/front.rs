//! What every request passes through, whichever door it is for, and the health checks.

use std::{
    convert::Infallible,
    panic::AssertUnwindSafe,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, Uri, header::ORIGIN, request::Parts},
    response::{IntoResponse, Response},
    routing::get,
};
use futures_util::FutureExt;
use ipnet::IpNet;
use postern_a2a_api::{A2aDoors, grpc};
use postern_inbound::{Gate, RequestId, see_through_proxies};
use postern_store::{Condition, Store};
use postern_telemetry::{TraceParent, meters, spans};
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::{admission::Admission, cors};

const REQUEST_ID: HeaderName = HeaderName::from_static("request-id");

/// The first segments of all routes.
const ROOTS: [&str; 8] = ["a2a", "api", "console", "mcp", "oauth", ".well-known", "healthz", "readyz"];

/// A database that is slower than this is not ready.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

const HEALTH: &str = "health";
const GRPC: &str = "grpc";
const OTHER: &str = "other";

/// What every request passes through before its door. Not a layer: a router's layers run only after it has chosen a
/// route, and each costs every request its allocations.
pub(crate) struct Front {
    routes: Router,
    a2a: A2aDoors,
    gate: Gate,
    admission: Admission,
    trusted_proxies: Vec<IpNet>,
}

impl Front {
    /// Puts the front before the doors. `doors` are all but the A2A ones.
    pub(crate) fn new(
        doors: Router,
        a2a: A2aDoors,
        gate: Gate,
        admission: Admission,
        store: Store,
        trusted_proxies: Vec<IpNet>,
    ) -> Self {
        let health =
            Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready)).with_state(store);
        Self { routes: doors.merge(a2a.router()).merge(health), a2a, gate, admission, trusted_proxies }
    }

    /// Gives the request its id and its span, and takes the path of the tenant's `public_url` off its own.
    pub(crate) async fn receive(&self, request: Request) -> Response {
        let (id, started) = (RequestId::generate(), Instant::now());
        let (mut head, body) = request.into_parts();
        head.extensions.insert(id);
        see_through_proxies(&mut head, &self.trusted_proxies);
        // Asked first, so that health checks and plain sends need no tenant here.
        let may_have_prefix = head.uri.path().split('/').skip(2).any(|segment| ROOTS.contains(&segment));
        if may_have_prefix
            && let Ok(tenant) = self.gate.tenant(&head).await
            && let Some(uri) = without_prefix(&head.uri, tenant.public_url.as_url().path())
        {
            head.uri = uri;
        }
        let (method, uri) = (head.method.clone(), head.uri.clone());
        let door = door(uri.path());
        let is_grpc = door == GRPC && grpc::is_call(&head);

        // Health checks are neither traced nor refused: a busy server must not be restarted for it.
        let mut response = if door == HEALTH {
            self.route(Request::from_parts(head, body)).await
        } else if door == OTHER && grpc::is_from_client(&head) {
            // At once: a client of reflection does not end its request before it has a reply.
            grpc::no_such_service()
        } else {
            let callers = TraceParent::read(&head.headers);
            let span = spans::request(callers.as_ref(), &method, door, uri.path(), id);
            if let Some(trace) = TraceParent::of(&span).or(callers) {
                head.extensions.insert(trace);
            }
            let response = if matches!(door, "a2a" | "mcp" | "oauth") && head.headers.contains_key(ORIGIN) {
                Box::pin(self.serve_page(head, body)).await
            } else {
                self.admit(Request::from_parts(head, body)).await
            };
            spans::answered(&span, response.status());
            response
        };

        let took = started.elapsed();
        meters::request(door, response.status(), took);
        tracing::debug!(%id, %method, path = uri.path(), status = response.status().as_u16(), ?took, "request");
        if is_grpc {
            response = Box::pin(grpc::as_status(response)).await;
        }
        if let Ok(id) = HeaderValue::try_from(id.to_string()) {
            response.headers_mut().insert(REQUEST_ID, id);
        }
        response
    }

    /// For a web page's request. Outside admission, so that the page can read a refusal too.
    async fn serve_page(&self, head: Parts, body: Body) -> Response {
        let (grant, request) = (cors::grant(&self.gate, &head).await, Request::from_parts(head, body));
        let Some(grant) = grant else { return self.admit(request).await };
        let doors = service_fn(|request| self.admit(request).map(Ok::<_, Infallible>));
        grant.layer(doors).oneshot(request).await.into_response()
    }

    fn admit(&self, request: Request) -> impl Future<Output = Response> {
        let (head, body) = request.into_parts();
        self.admission.serve(head, body, |request| self.route(request))
    }

    async fn route(&self, request: Request) -> Response {
        let answering = match A2aDoors::is_call(&request) {
            true => self.a2a.clone().serve(request),
            false => self.routes.clone().call(request).map(IntoResponse::into_response).boxed(),
        };
        let answer = AssertUnwindSafe(answering).catch_unwind().await;
        answer.map_err(|_logged_by_the_panic_hook| StatusCode::INTERNAL_SERVER_ERROR).into_response()
    }
}

async fn ready(State(store): State<Store>) -> (StatusCode, &'static str) {
    match tokio::time::timeout(PING_TIMEOUT, store.current_condition()).await {
        Ok(Condition::Working) => (StatusCode::OK, "ok\n"),
        Ok(Condition::ReadOnly) => (StatusCode::SERVICE_UNAVAILABLE, "the database takes no writes\n"),
        Ok(Condition::Down) | Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

pub(crate) fn is_health_check(path: &str) -> bool {
    door(path) == HEALTH
}

/// One of a few fixed names, for metrics and spans.
fn door(path: &str) -> &'static str {
    let mut segments = path.split('/').skip(1);
    match (segments.next(), segments.next()) {
        (Some("oauth" | ".well-known"), _) if postern_oauth::serves(path) => "oauth",
        (Some("a2a" | ".well-known"), _) | (Some("api"), Some("fusion-ai")) => "a2a",
        (Some("mcp"), _) => "mcp",
        (Some("api"), _) => "api",
        (Some("console"), _) => "console",
        (Some("healthz" | "readyz"), None) => HEALTH,
        (Some(grpc::SERVICE), _) => GRPC,
        _ => OTHER,
    }
}

/// Some proxies pass the prefix on and others strip it, so it goes only where one of our routes follows it.
fn without_prefix(uri: &Uri, prefix: &str) -> Option<Uri> {
    let prefix = Some(prefix.trim_end_matches('/')).filter(|prefix| !prefix.is_empty())?;
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    let root = rest.strip_prefix('/')?.split(['/', '?']).next()?;
    ROOTS.contains(&root).then(|| rest.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::without_prefix;

    #[test]
    fn a_prefix_goes_only_where_a_route_follows_it() {
        for (prefix, path, routed) in [
            ("/", "/a2a/scout", "/a2a/scout"),
            ("/gate", "/gate/a2a/scout?x=1", "/a2a/scout?x=1"),
            ("/gate/", "/gate/readyz", "/readyz"),
            ("/gate", "/a2a/scout", "/a2a/scout"),
            ("/gate", "/gatea2a/scout", "/gatea2a/scout"),
            ("/a2a", "/a2a/a2a/scout", "/a2a/scout"),
            ("/a2a", "/a2a/scout", "/a2a/scout"),
            ("/api", "/api/v1/agents", "/api/v1/agents"),
        ] {
            let uri = path.parse().unwrap();
            assert_eq!(without_prefix(&uri, prefix).unwrap_or(uri), routed, "{path} under {prefix}");
        }
    }
}
