//! A place in a trace, in the form that W3C Trace Context gives it.

use std::{collections::HashMap, sync::Arc};

use http::{HeaderMap, HeaderValue};
use opentelemetry::{Context, propagation::TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use serde::{Deserialize, Serialize};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

const HEADER: &str = "traceparent";

/// A place in a trace, as W3C Trace Context writes it. Stored with a message, so that its trace goes on after a restart
/// and on another replica. `tracestate` is left behind: it is one organisation's own, and calls go to others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceParent(Arc<str>);

impl TraceParent {
    /// A malformed header counts as none.
    pub fn read(headers: &HeaderMap) -> Option<Self> {
        Self::from_context(&Self(headers.get(HEADER)?.to_str().ok()?.into()).to_context())
    }

    pub fn write(&self, headers: &mut HeaderMap) {
        if let Ok(value) = HeaderValue::from_str(&self.0) {
            headers.insert(HEADER, value);
        }
    }

    /// A span's place in its trace, or `None` while tracing is off.
    pub fn of(span: &Span) -> Option<Self> {
        if span.is_disabled() { None } else { Self::from_context(&span.context()) }
    }

    fn from_context(context: &Context) -> Option<Self> {
        let mut fields = HashMap::<String, String>::new();
        TraceContextPropagator::new().inject_context(context, &mut fields);
        Some(Self(fields.remove(HEADER)?.into()))
    }

    pub(crate) fn to_context(&self) -> Context {
        let fields = HashMap::from([(HEADER.to_owned(), self.0.to_string())]);
        TraceContextPropagator::new().extract_with_context(&Context::new(), &fields)
    }
}
