//! The audit log, with what each entry changed.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use postern_admin::{AuditQuery, AuditView, Page};
use serde_json::Value;

use crate::{failure::PageResult, visit::Visit};

/// Offered as the action is typed.
const ACTIONS: [&str; 12] = [
    "agent",
    "endpoint",
    "invitation",
    "key.",
    "password",
    "settings",
    "task",
    "tenant",
    "user",
    "create",
    "update",
    "delete",
];
/// How many of an entry's differences its row spells out.
const SUMMARISED: usize = 3;

#[derive(Template)]
#[template(path = "settings/audit.html")]
struct AuditPage<'a> {
    visit: &'a Visit,
    found: Option<Page<AuditView>>,
}

struct Difference {
    /// With dots for what is inside another, as in `remote.url`.
    field: String,
    before: Option<String>,
    after: Option<String>,
}

pub async fn list(mut visit: Visit) -> PageResult {
    let Visit { admin, member, form, .. } = &visit;
    let found = async {
        let (agent, actor, action) = (form.optional("agent")?, form.optional("actor")?, form.text("action"));
        let (target, since, until) = (form.text("target"), form.time("since")?, form.time("until")?);
        admin.audit(member, AuditQuery { agent, actor, action, target, since, until }, &form.page()).await
    };
    let found = found.await;
    let found = visit.form.accepted(found)?;
    visit.show(&AuditPage { visit: &visit, found })
}

impl AuditPage<'_> {
    /// A key's id means nothing to a reader, and its holder does.
    fn holder(&self, entry: &AuditView) -> Option<String> {
        let holder = entry.after.as_ref().or(entry.before.as_ref())?.get("holder")?;
        holder["person"].as_str().map(String::from).or(holder["agent"].as_str().map(|name| format!("@{name}")))
    }

    fn differences(&self, entry: &AuditView) -> Vec<Difference> {
        let [before, after] = [&entry.before, &entry.after].map(|side| side.as_ref().map(fields).unwrap_or_default());
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let compare = |field: &String| {
            let (before, after) = (before.get(field).cloned(), after.get(field).cloned());
            (before != after).then(|| Difference { field: field.clone(), before, after })
        };
        names.into_iter().filter_map(compare).collect()
    }

    /// In one line: what an update changed, or else what tells the entry from others like it.
    fn summary(&self, entry: &AuditView, differences: &[Difference]) -> String {
        let is_update = entry.before.is_some() && entry.after.is_some();
        let is_telling = |field: &str| matches!(field, "label" | "outcome" | "role" | "scope" | "type");
        let told: Vec<_> = differences.iter().filter(|difference| is_update || is_telling(&difference.field)).collect();
        let phrase = |Difference { field, before, after }: &&Difference| {
            let [before, after] = [before, after].map(|side| side.as_deref().map(shortened));
            if is_update {
                format!("{field}: {} → {}", before.unwrap_or("none".into()), after.unwrap_or("none".into()))
            } else {
                format!("{field}: {}", after.or(before).unwrap_or_default())
            }
        };
        let more = (told.len() > SUMMARISED).then(|| format!("and {} more", told.len() - SUMMARISED));
        Vec::from_iter(told.iter().take(SUMMARISED).map(phrase).chain(more)).join("; ")
    }
}

/// The values in an object and in those within it, as text. Leaves out what is null.
fn fields(object: &Value) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for (name, value) in object.as_object().into_iter().flatten() {
        match value {
            Value::Object(_) => {
                found.extend(fields(value).into_iter().map(|(inner, text)| (format!("{name}.{inner}"), text)))
            }
            Value::Null => {}
            Value::Array(items) if items.is_empty() => _ = found.insert(name.clone(), "empty".into()),
            Value::Array(items) => _ = found.insert(name.clone(), Vec::from_iter(items.iter().map(plain)).join(", ")),
            _ => _ = found.insert(name.clone(), plain(value)),
        }
    }
    found
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn shortened(text: &str) -> String {
    const CHARACTERS: usize = 80;
    if text.chars().nth(CHARACTERS).is_some() { format!("{text:.CHARACTERS$}…") } else { text.into() }
}
