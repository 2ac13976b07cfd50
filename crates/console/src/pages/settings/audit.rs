//! The audit log, with what each entry changed.

use std::collections::BTreeSet;

use askama::Template;
use postern_admin::{AuditQuery, AuditView, Page};
use serde_json::Value;

use crate::{failure::Reply, visit::Visit};

#[derive(Template)]
#[template(path = "settings/audit.html")]
struct Log<'a> {
    visit: &'a Visit,
    found: Option<Page<AuditView>>,
}

struct Difference<'a> {
    field: &'a str,
    before: Option<String>,
    after: Option<String>,
}

pub async fn list(mut visit: Visit) -> Reply {
    let Visit { admin, member, form, .. } = &visit;
    let found = async {
        let (agent, actor, action) = (form.optional("agent")?, form.optional("actor")?, form.text("action"));
        admin.audit(member, AuditQuery { agent, actor, action, ..AuditQuery::default() }, &form.page()).await
    };
    let found = found.await;
    let found = visit.form.accepted(found)?;
    visit.show(&Log { visit: &visit, found })
}

impl Log<'_> {
    /// A key's id means nothing to a reader, and its holder does.
    fn holder(&self, entry: &AuditView) -> Option<String> {
        let holder = entry.after.as_ref().or(entry.before.as_ref())?.get("holder")?;
        holder["person"].as_str().map(String::from).or(holder["agent"].as_str().map(|name| format!("@{name}")))
    }

    fn differences<'a>(&self, entry: &'a AuditView) -> Vec<Difference<'a>> {
        let sides = [&entry.before, &entry.after].map(|side| side.as_ref().and_then(Value::as_object));
        let fields: BTreeSet<_> = sides.into_iter().flatten().flat_map(|side| side.keys()).collect();
        let compare = |field: &'a String| {
            let [before, after] = sides.map(|side| match side?.get(field)? {
                Value::Null => None,
                Value::String(text) => Some(text.clone()),
                value => Some(value.to_string()),
            });
            (before != after).then_some(Difference { field, before, after })
        };
        fields.into_iter().filter_map(compare).collect()
    }
}
