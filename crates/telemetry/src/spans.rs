//! The spans of a trace: a request, the storing of its message, the task's run, and each call to the remote.

use http::{HeaderMap, Method, StatusCode};
use opentelemetry::trace::Status;
use postern_domain::{Target, TaskId};
use tracing::{Span, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{TraceParent, meters::kind_name};

/// The `tracing` target of these spans, and of nothing else.
pub const TARGET: &str = module_path!();

pub fn request(parent: Option<&TraceParent>, method: &Method, door: &str, path: &str, id: impl ToString) -> Span {
    let span = info_span!(
        parent: None,
        "request",
        otel.name = format!("{method} {door}"),
        otel.kind = "server",
        http.request.method = method.as_str(),
        url.path = path,
        postern.request.id = id.to_string(),
    );
    under(parent, span)
}

pub fn answered(request: &Span, status: StatusCode) {
    if !request.is_disabled() {
        request.set_attribute("http.response.status_code", i64::from(status.as_u16()));
        if status.is_server_error() {
            request.set_status(Status::error(""));
        }
    }
}

pub fn store_message(parent: Option<&TraceParent>, target: &Target) -> Span {
    under(parent, info_span!(parent: None, "store message", postern.target.name = &*target.name))
}

/// Names the task in a span that began before its task was known.
pub fn name_task(span: &Span, task: TaskId, parent: Option<TaskId>) {
    if !span.is_disabled() {
        span.set_attribute("postern.task.id", task.to_string());
        if let Some(parent) = parent {
            span.set_attribute("postern.task.parent_id", parent.to_string());
        }
    }
}

/// Looks for its parent only while tracing is on.
pub fn run_task(parent: impl FnOnce() -> Option<TraceParent>, id: TaskId, target: &Target) -> Span {
    let span = info_span!(
        parent: None,
        "run task",
        postern.task.id = %id,
        postern.target.name = &*target.name,
        postern.target.kind = kind_name(target.kind),
    );
    if span.is_disabled() { span } else { under(parent().as_ref(), span) }
}

/// Marks the current run, if `state` is a failure.
pub fn task_stopped(state: &'static str) {
    if tracing::span_enabled!(tracing::Level::INFO) {
        let run = Span::current();
        run.set_attribute("postern.task.state", state);
        if state == "failed" {
            run.set_status(Status::error(""));
        }
    }
}

/// A child of the current span. It puts itself in `headers`, as the parent of the remote's spans.
pub fn call_remote(operation: &str, host: Option<&str>, headers: &mut HeaderMap) -> Span {
    let span = info_span!("call remote", otel.name = operation, otel.kind = "client", server.address = host);
    if let Some(parent) = TraceParent::of(&span) {
        parent.write(headers);
    }
    span
}

/// Marks a span as failed. `kind` is one of our own words, never the remote's.
pub fn failed(span: &Span, kind: &'static str) {
    span.set_attribute("error.type", kind);
    span.set_status(Status::error(kind));
}

fn under(parent: Option<&TraceParent>, span: Span) -> Span {
    if let Some(parent) = parent.filter(|_| !span.is_disabled()) {
        // Fails only for a span that has been entered.
        _ = span.set_parent(parent.to_context());
    }
    span
}
