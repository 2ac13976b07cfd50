//! How `postern apply` describes a plan to a person.

use serde_json::Value;

use crate::manage::output::{cell, items};

/// Each action, its mark, and its past tense.
const ACTIONS: [(&str, char, &str); 3] =
    [("create", '+', "created"), ("update", '~', "updated"), ("delete", '-', "deleted")];

pub fn describe(report: &Value) -> String {
    let changes = items(&report["changes"]);
    if changes.is_empty() {
        return "Nothing to change.".into();
    }
    let by_tenant = changes.chunk_by(|one, next| one["tenant"] == next["tenant"]).map(|changes| {
        let lines: String = changes.iter().map(change).collect();
        format!("Tenant {}\n{lines}\n", cell(&changes[0]["tenant"]))
    });
    by_tenant.chain([summary(changes, report["dry_run"] == true)]).collect()
}

fn change(change: &Value) -> String {
    let mark = ACTIONS.iter().find(|(action, ..)| change["action"] == *action).map_or('?', |(_, mark, _)| *mark);
    let subject = format!("{} {}", cell(&change["kind"]), cell(&change["name"]));
    let fields = items(&change["fields"]).iter().map(|field| {
        let (name, before, after) = (cell(&field["field"]), value(&field["before"]), value(&field["after"]));
        if change["action"] == "create" {
            format!("      {name}: {after}\n")
        } else if before == after {
            format!("      {name}: changed\n")
        } else {
            format!("      {name}: {before} -> {after}\n")
        }
    });
    format!("  {mark} {}\n{}", subject.trim_end(), fields.collect::<String>())
}

/// On one line, much as the file would have it.
fn value(shown: &Value) -> String {
    match shown {
        Value::Null => "(none)".into(),
        Value::Bool(switch) => switch.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(value).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, field)| !field.is_null());
            format!(
                "{{{}}}",
                given.map(|(name, field)| format!("{name}: {}", value(field))).collect::<Vec<_>>().join(", ")
            )
        }
        Value::Number(_) | Value::String(_) => cell(shown),
    }
}

fn summary(changes: &[Value], dry_run: bool) -> String {
    let counts = ACTIONS.map(|(action, _, done)| {
        let count = changes.iter().filter(|change| change["action"] == action).count();
        if dry_run { format!("{count} to {action}") } else { format!("{count} {done}") }
    });
    counts.join(", ") + if dry_run { ". This was a dry run: nothing has changed." } else { "." }
}
