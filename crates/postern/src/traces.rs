//! Sending spans to an OpenTelemetry collector, as the standard `OTEL_*` variables say.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use opentelemetry::{Key, KeyValue, trace::TracerProvider};
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, ResourceDetector},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use postern_telemetry::spans;
use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::Targets, registry::LookupSpan};

use crate::config;

const LAST_EXPORT: Duration = Duration::from_secs(2);

/// Dropping it sends the spans that are left.
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// `None` unless a variable asks for traces.
    pub fn from_env() -> anyhow::Result<Option<Self>> {
        if !is_wanted()? {
            return Ok(None);
        }
        let protocol = match otlp_setting("PROTOCOL") {
            Some((_, protocol)) if protocol == "http/json" => Protocol::HttpJson,
            Some((name, protocol)) if protocol != "http/protobuf" => {
                bail!("{name} is `http/protobuf` or `http/json`; collectors take both on port 4318")
            }
            _ => Protocol::HttpBinary,
        };
        if let Some((name, endpoint)) = otlp_setting("ENDPOINT") {
            let is_http = endpoint.starts_with("http://") || endpoint.starts_with("https://");
            ensure!(is_http, "{name} looks like http://collector:4318");
        }
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(protocol).build();
        let exporter = Reporting { exporter: exporter.context("OTEL_EXPORTER_OTLP_*")?, is_failing: false.into() };
        Ok(Some(Self(SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build())))
    }

    /// It takes our own spans and no log line, so nothing leaves that `postern_telemetry` does not name.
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

fn is_wanted() -> anyhow::Result<bool> {
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
        return Ok(false);
    }
    match variable("OTEL_TRACES_EXPORTER").as_deref() {
        None => Ok(otlp_setting("ENDPOINT").is_some()),
        Some("otlp") => Ok(true),
        Some("none") => Ok(false),
        Some(_) => bail!("OTEL_TRACES_EXPORTER is `otlp` or `none`"),
    }
}

fn resource() -> Resource {
    let resource = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || EnvResourceDetector::new().detect().get(&Key::new("service.name")).is_some();
    if is_named { resource } else { resource.with_service_name("postern") }.build()
}

/// The variable that decides an exporter setting for traces, and its value.
fn otlp_setting(setting: &str) -> Option<(String, String)> {
    let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"), format!("OTEL_EXPORTER_OTLP_{setting}")];
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

/// In lower case.
fn variable(name: &str) -> Option<String> {
    config::variable(name).map(|value| value.to_lowercase())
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
