//! OpenTelemetry, as a collector receives it.

use opentelemetry_proto::tonic::{collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span};
use prost::Message;
use serde_json::json;

use crate::support::{
    Caller, Mock, Port, Process, Reply, Site, World,
    a2a::{message, text},
    eventually, fetch,
    mock::completes,
    until,
};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLERS_SPAN: &str = "00f067aa0ba902b7";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

async fn collector() -> Mock {
    Mock::start(|_| Reply::raw(200, "application/x-protobuf", "")).await
}

async fn traced(collector: &str, variables: &[(&str, &str)]) -> Process {
    let mut site = Site::new(Port::reserve(), "").await;
    let usual = [(ENDPOINT, collector), ("OTEL_BSP_SCHEDULE_DELAY", "20")];
    site.variables.extend(usual.iter().chain(variables).map(|(name, value)| (name.to_string(), value.to_string())));
    Process::at(site).await
}

async fn send_in_trace(caller: &Caller, agent: &str) {
    let request = caller.rpc_request(agent, "SendMessage", json!({"message": message("confidential")}));
    let reply = fetch(request.header("traceparent", format!("00-{TRACE}-{CALLERS_SPAN}-01"))).await;
    assert_eq!(text(&reply.json()["result"]["task"]), "done");
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn spans(collector: &Mock) -> Vec<Span> {
    let exports = collector.posts().into_iter().map(|post| ExportTraceServiceRequest::decode(post.bytes).unwrap());
    let scopes = exports.flat_map(|export| export.resource_spans).flat_map(|resource| resource.scope_spans);
    scopes.flat_map(|scope| scope.spans).filter(|span| hex(&span.trace_id) == TRACE).collect()
}

/// The names of the spans from the caller's down to `id`, once all have arrived.
fn path_to(mut id: String, spans: &[Span]) -> Option<Vec<String>> {
    let mut path = Vec::new();
    while id != CALLERS_SPAN {
        let span = spans.iter().find(|span| hex(&span.span_id) == id)?;
        path.insert(0, span.name.clone());
        id = hex(&span.parent_span_id);
    }
    Some(path)
}

#[tokio::test]
async fn one_trace_runs_from_the_caller_through_a_peer_to_its_remote() {
    let (collector, remote) = (collector().await, Mock::start(completes).await);
    let near = traced(&collector.url, &[("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue")]).await;
    let far = traced(&collector.url, &[("OTEL_SERVICE_NAME", "far-gate")]).await;
    let (far_agent, key) = (far.admin.front(&remote.url).await, far.admin.member().await.key.unwrap());
    let peer = json!({"url": format!("{}/a2a/{far_agent}", far.url()), "auth": {"type": "bearer", "token": key}});
    let agent = near.admin.agent(json!({"type": "a2a", "remote": peer})).await;

    send_in_trace(&near.admin.member().await, &agent).await;

    let header = remote.sends()[0].header("traceparent").unwrap().to_owned();
    let parent = header.strip_prefix(&format!("00-{TRACE}-")).unwrap().strip_suffix("-01").unwrap();
    let path = eventually(async || path_to(parent.into(), &spans(&collector))).await;
    assert_eq!(path, ["POST a2a", "run task", "SendStreamingMessage", "POST a2a", "run task", "SendMessage"]);
    assert_eq!(spans(&collector).iter().filter(|span| span.name == "store message").count(), 2);

    for post in collector.posts() {
        let exported = String::from_utf8_lossy(&post.bytes);
        assert_eq!(post.path, "/v1/traces");
        assert_eq!(post.header("x-team").is_none(), exported.contains("far-gate"));
        assert!(["confidential", &key, "unknown_service"].iter().all(|unwanted| !exported.contains(unwanted)));
    }
}

#[tokio::test]
async fn the_last_spans_leave_at_a_stop() {
    let (collector, remote) = (collector().await, Mock::start(completes).await);
    let mut server = traced(&collector.url, &[("OTEL_BSP_SCHEDULE_DELAY", "3600000")]).await;
    send_in_trace(&server.admin.member().await, &server.admin.front(&remote.url).await).await;

    assert!(server.terminate().await.success());

    until(async || spans(&collector).len() == 4).await;
}

#[tokio::test]
async fn without_a_collector_the_callers_trace_is_passed_on() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    send_in_trace(&world.admin.member().await, &world.admin.front(&remote.url).await).await;
    assert_eq!(remote.sends()[0].header("traceparent").unwrap(), format!("00-{TRACE}-{CALLERS_SPAN}-01"));
}

#[tokio::test]
async fn a_collector_that_is_down_costs_a_line_in_the_log() {
    let (nobody, remote) = (Port::reserve(), Mock::start(completes).await);
    let server = traced(&nobody.url(), &[]).await;
    send_in_trace(&server.admin.member().await, &server.admin.front(&remote.url).await).await;
    until(async || server.log().contains("the collector takes no spans")).await;
}

#[tokio::test]
async fn an_unsupported_value_is_ignored_with_a_warning() {
    let (collector, remote) = (collector().await, Mock::start(completes).await);
    let unsupported = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
        ("OTEL_TRACES_EXPORTER", "console,otlp"),
        ("OTEL_TRACES_SAMPLER", "xray"),
        ("OTEL_PROPAGATORS", "b3"),
        ("OTEL_SDK_DISABLED", "maybe"),
    ];
    let server = traced(&collector.url, &unsupported).await;
    for (name, _) in unsupported {
        assert!(server.log().lines().any(|line| line.contains("WARN") && line.contains(name)), "{name}");
    }
    send_in_trace(&server.admin.member().await, &server.admin.front(&remote.url).await).await;
    until(async || !collector.posts().is_empty()).await;
}

#[tokio::test]
async fn an_endpoint_that_is_no_url_turns_traces_off_with_a_warning() {
    for endpoint in ["me:hidden@127.0.0.1", "http://me:hidden@127.0.0.1 /"] {
        let log = traced(endpoint, &[]).await.log();
        assert!(log.contains("no spans are sent") && log.contains(ENDPOINT) && !log.contains("hidden"), "{log}");
    }
}

#[tokio::test]
async fn spans_go_out_as_json_on_request() {
    let (collector, remote) = (collector().await, Mock::start(completes).await);
    let server = traced(&collector.url, &[("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")]).await;
    send_in_trace(&server.admin.member().await, &server.admin.front(&remote.url).await).await;
    until(async || collector.posts().iter().any(|post| post.body["resourceSpans"].to_string().contains(TRACE))).await;
}
