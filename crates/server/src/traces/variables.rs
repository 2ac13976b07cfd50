//! The standard `OTEL_*` variables. A value that is not supported is ignored with a warning, as that standard asks: they
//! are often set for a whole fleet.

use opentelemetry_otlp::Protocol;

use crate::environment;

const SAMPLERS: [&str; 6] = [
    "always_on",
    "always_off",
    "traceidratio",
    "parentbased_always_on",
    "parentbased_always_off",
    "parentbased_traceidratio",
];
const NUMBERS: [&str; 6] = [
    "OTEL_EXPORTER_OTLP_TIMEOUT",
    "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT",
    "OTEL_BSP_SCHEDULE_DELAY",
    "OTEL_BSP_EXPORT_TIMEOUT",
    "OTEL_BSP_MAX_QUEUE_SIZE",
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
];

/// Reads the variables, and gathers the warnings. None quotes a value, which may hold a credential.
#[derive(Default)]
pub(crate) struct Variables {
    pub(crate) warnings: Vec<String>,
}

impl Variables {
    /// How spans are to be sent, if they are.
    pub(crate) fn protocol(&mut self) -> Option<Protocol> {
        if self.choice("OTEL_SDK_DISABLED", &["true", "false"]).is_some_and(|value| value == "true") {
            return None;
        }
        let endpoint = exporter_names("ENDPOINT").into_iter().find_map(|name| Some((lowercase(&name)?, name)));
        let exporters = self.choices("OTEL_TRACES_EXPORTER", &["otlp", "none"]);
        if !exporters.contains(&"otlp") && (exporters.contains(&"none") || endpoint.is_none()) {
            return None;
        }
        if let Some((url, name)) = endpoint
            && !(url.starts_with("http://") || url.starts_with("https://"))
        {
            self.warnings.push(format!("no spans are sent, since {name} does not look like http://collector:4318"));
            return None;
        }
        self.check_the_rest();
        let protocols = exporter_names("PROTOCOL").map(|name| self.choice(&name, &["http/protobuf", "http/json"]));
        let is_json = protocols.into_iter().flatten().next().is_some_and(|protocol| protocol == "http/json");
        Some(if is_json { Protocol::HttpJson } else { Protocol::HttpBinary })
    }

    /// The SDK reads these itself, and passes over in silence what it cannot use.
    fn check_the_rest(&mut self) {
        self.choices("OTEL_PROPAGATORS", &["tracecontext", "baggage"]);
        self.supported("OTEL_TRACES_SAMPLER", &one_of(&SAMPLERS), |value| SAMPLERS.contains(&value));
        self.supported("OTEL_TRACES_SAMPLER_ARG", "a number", |value| value.parse::<f64>().is_ok());
        for name in NUMBERS {
            self.supported(name, "a whole number", |value| value.parse::<u64>().is_ok());
        }
        for name in exporter_names("COMPRESSION") {
            self.choice(&name, &["none"]);
        }
        for name in ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].into_iter().flat_map(exporter_names) {
            self.supported(&name, "no certificates but the system's, or those in SSL_CERT_FILE", |_| false);
        }
    }

    fn choice(&mut self, name: &str, known: &[&str]) -> Option<String> {
        let value = self.supported(name, &one_of(known), |value| known.contains(&&*value.to_lowercase()));
        value.map(|value| value.to_lowercase())
    }

    /// Those of `known` that a list names.
    fn choices(&mut self, name: &str, known: &[&'static str]) -> Vec<&'static str> {
        let Some(list) = lowercase(name) else { return Vec::new() };
        let given: Vec<_> = list.split(',').map(str::trim).collect();
        if !given.iter().all(|item| known.contains(item)) {
            self.warn(name, &one_of(known));
        }
        known.iter().copied().filter(|item| given.contains(item)).collect()
    }

    fn supported(&mut self, name: &str, wanted: &str, fits: impl Fn(&str) -> bool) -> Option<String> {
        let value = Some(environment::variable(name)?).filter(|value| fits(value));
        if value.is_none() {
            self.warn(name, wanted);
        }
        value
    }

    fn warn(&mut self, name: &str, wanted: &str) {
        self.warnings.push(format!("ignoring an unsupported value of {name}; Postern takes {wanted}"));
    }
}

/// The variables for one setting of the exporter. The first that is set decides.
fn exporter_names(setting: &str) -> [String; 2] {
    [format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"), format!("OTEL_EXPORTER_OTLP_{setting}")]
}

fn lowercase(name: &str) -> Option<String> {
    environment::variable(name).map(|value| value.to_lowercase())
}

fn one_of(values: &[&str]) -> String {
    format!("`{}`", values.join("` or `"))
}
