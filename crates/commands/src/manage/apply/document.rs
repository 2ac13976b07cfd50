//! Turns the file into the API's JSON, and the API's complaints back into lines of the file.

use std::{collections::HashMap, env, fmt::Display, path::Path};

use anyhow::{anyhow, bail};
use postern_admin::MAX_BODY_BYTES;
use postern_server::text_file;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{
    variables::substitute,
    yaml::{self, Node},
};
use crate::terminal::plain;

const SWITCHES: &[&str] = &[
    "public_card",
    "listed",
    "caller_token",
    "create_accounts",
    "passwords",
    "a2a_enabled",
    "outbound_enabled",
    "signed_identity_enabled",
    "grpc_enabled",
    "disabled",
    "exposed",
    "deduplicate",
    "paused",
    "approval",
];
/// Every other value in a manifest is text.
const NUMBERS: [&str; 7] =
    ["weight", "max_concurrent", "max_queued", "queue_seconds", "tasks_per_day", "tasks_per_month", "timeout_seconds"];

/// A manifest's file, with the line of each field. Fields are paths such as `agents[2].owner`.
pub struct ManifestFile<'a> {
    file: &'a Path,
    lines: HashMap<String, u64>,
    /// The fields that held variables: each as it was filled in, and as it was written.
    substituted: HashMap<String, (String, String)>,
    text_bytes: usize,
}

impl<'a> ManifestFile<'a> {
    pub fn read(file: &'a Path) -> anyhow::Result<(Self, Value)> {
        let source = text_file::read(file)?;
        let root = yaml::parse(&source).map_err(|cause| anyhow!("{}: {}", file.display(), plain(&cause)))?;
        if !matches!(root.value, Node::Map(_)) {
            bail!(
                "{} has none of `settings:`, `users:`, `agents:`, `endpoints:`, `checks:` and `tenants:`",
                file.display()
            );
        }
        let mut document = Self { file, lines: HashMap::new(), substituted: HashMap::new(), text_bytes: 0 };
        let manifest = document.convert("", &root, &source)?;
        Ok((document, manifest))
    }

    /// The server's `detail` about `field`, at that field's line, with no variable's value in it.
    pub fn blame(&self, field: &str, detail: &str) -> anyhow::Error {
        let mut cause = detail.strip_prefix(field).unwrap_or(detail).trim_start_matches([':', ' ']).to_owned();
        if let Some((filled, written)) = self.substituted.get(field) {
            cause = cause.replace(&format!("`{}`", filled.trim()), written);
        }
        self.fault(field, cause)
    }

    /// A field that is missing has the line of what should hold it.
    fn fault(&self, field: &str, cause: impl Display) -> anyhow::Error {
        let ends = field.match_indices(['.', '[']).map(|(end, _)| end).chain([field.len()]);
        let line = ends.filter_map(|end| self.lines.get(&field[..end])).next_back().unwrap_or(&1);
        anyhow!(plain(&format!("{}, line {line}: {field}: {cause}", self.file.display())))
    }

    fn convert(&mut self, field: &str, node: &Spanned<Node>, source: &str) -> anyhow::Result<Value> {
        let mut child = |field: String, line, node| {
            self.lines.insert(field.clone(), line);
            self.convert(&field, node, source)
        };
        match &node.value {
            Node::List(items) => (items.iter().enumerate())
                .map(|(index, item)| child(format!("{field}[{index}]"), item.defined.line(), item))
                .collect(),
            Node::Map(entries) => (entries.iter())
                .map(|(key, value)| {
                    let field = if field.is_empty() { key.value.clone() } else { format!("{field}.{}", key.value) };
                    Ok((key.value.clone(), child(field, key.defined.line(), value)?))
                })
                .collect(),
            // An `allow_list:` whose entries were commented out must not fall back to a wider default.
            Node::Null => Err(self.fault(field, "give it a value ([] is an empty list), or remove it")),
            Node::Text(text) => self.scalar(field, text),
            Node::Literal => {
                let text = yaml::written(node, source).ok_or_else(|| self.fault(field, "put it in quotes"))?;
                self.scalar(field, text)
            }
        }
    }

    fn scalar(&mut self, field: &str, written: &str) -> anyhow::Result<Value> {
        let mut text = substitute(written, |name| env::var(name).ok()).map_err(|cause| self.fault(field, cause))?;
        if text != written {
            self.substituted.insert(field.into(), (text.clone(), written.into()));
        }
        // A header's or a claim's name is its admin's choice, and its value always text.
        let is_named_freely = field.contains(".headers.") || field.contains(".require_claims.");
        let key = if is_named_freely { "" } else { field.rsplit('.').next().unwrap_or(field) };
        if NUMBERS.contains(&key) {
            return text.trim().parse::<i64>().map(Value::from).map_err(|_| self.fault(field, "use a whole number"));
        }
        if SWITCHES.contains(&key) {
            return switch(&text).map(Value::Bool).ok_or_else(|| self.fault(field, "use true or false"));
        }
        // One line is a path; a block is the template itself, as the API takes it.
        if key == "template" && !text.contains('\n') {
            let template = text_file::template(&self.file.parent().unwrap_or(self.file).join(text));
            text = template.map_err(|cause| self.fault(field, format_args!("{cause:#}")))?;
        }
        self.text_bytes += text.len();
        if self.text_bytes > MAX_BODY_BYTES {
            let limit = MAX_BODY_BYTES >> 20;
            return Err(self.fault(field, format_args!("with its templates, the file passes {limit} MiB; split it")));
        }
        Ok(text.into())
    }
}

fn switch(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
