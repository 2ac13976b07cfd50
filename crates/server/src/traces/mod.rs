//! Sending spans to an OpenTelemetry collector, as the standard `OTEL_*` variables say.

mod variables;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, ResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use postern_telemetry::spans;
use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::Targets, registry::LookupSpan};

use self::variables::Variables;
use crate::environment;

const LAST_EXPORT: Duration = Duration::from_secs(2);

/// The exporter of spans. Dropping it sends the spans that are left.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// Starts the exporter, if a variable asks for traces. Also returns warnings about the variables, for the log.
    pub fn from_env() -> (Option<Self>, Vec<String>) {
        let mut variables = Variables::default();
        let exporter = variables.protocol().and_then(|protocol| {
            let built = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(protocol).build();
            // The error is left out: it may quote the collector's URL, credentials and all.
            let warning = "no spans are sent, since OTEL_EXPORTER_OTLP_ENDPOINT or another of its kind cannot be used";
            built.inspect_err(|_| variables.warnings.push(warning.into())).ok()
        });
        let traces = exporter.map(|exporter| {
            let exporter = Reporting { exporter, is_failing: false.into() };
            Self(SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build())
        });
        (traces, variables.warnings)
    }

    /// The layer that feeds the exporter. It takes our own spans and no log line, so nothing leaves that
    /// `postern_telemetry` does not name.
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("postern"));
        let bare = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        bare.with_filter(Targets::new().with_target(spans::TARGET, Level::INFO))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        _ = self.0.shutdown_with_timeout(LAST_EXPORT);
    }
}

fn resource() -> Resource {
    let resource = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let is_named = environment::variable("OTEL_SERVICE_NAME").is_some()
        || EnvResourceDetector::new().detect().get(&Key::new("service.name")).is_some();
    if is_named { resource } else { resource.with_service_name("postern") }.build()
}

/// Logs when exports begin to fail and when they work again. The SDK would say nothing.
#[derive(Debug)]
struct Reporting {
    exporter: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let outcome = self.exporter.export(batch).await;
        // The error is left out: it may quote the collector's URL, credentials and all.
        match (self.is_failing.swap(outcome.is_err(), Ordering::Relaxed), outcome.is_err()) {
            (false, true) => {
                tracing::warn!("the collector takes no spans; check OTEL_EXPORTER_OTLP_ENDPOINT and _HEADERS")
            }
            (true, false) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
