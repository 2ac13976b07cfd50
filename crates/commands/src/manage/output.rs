//! What a command prints: JSON for scripts, or text for people.

use std::{
    fmt::{Debug, Display},
    io::{self, Write},
};

use chrono::DateTime;
use comfy_table::{ContentArrangement, Table, presets};
use serde_json::{Value, json};

use crate::terminal::plain;

/// Headings, each with the JSON pointer of what goes under it.
pub type Fields = &'static [(&'static str, &'static str)];

/// Prints a command's result, as JSON or as text.
pub struct Printer {
    json: Value,
    text: String,
    is_cut_short: bool,
    failure: Option<anyhow::Error>,
}

impl Printer {
    pub fn new(text: impl Into<String>, json: Value) -> Self {
        Self { json, text: text.into(), is_cut_short: false, failure: None }
    }

    pub fn list(columns: Fields, items: Vec<Value>) -> Self {
        let text = if items.is_empty() { "Nothing to show.".into() } else { table(columns, &items) };
        Self::new(text, items.into())
    }

    pub fn record(fields: Fields, item: Value) -> Self {
        Self::new(record(fields, &item), item)
    }

    pub fn removed(what: impl ToString) -> Self {
        let what = what.to_string();
        Self::new(format!("Removed {what}."), json!({"removed": what}))
    }

    /// Says, after the list, that `--limit` has left some of it out.
    pub fn cut_short(self, is_cut_short: bool) -> Self {
        Self { is_cut_short, ..self }
    }

    /// Makes the command fail, after it has printed.
    pub fn failing(self, failure: Option<impl Display + Debug + Send + Sync + 'static>) -> Self {
        Self { failure: failure.map(anyhow::Error::msg), ..self }
    }

    pub fn print(self, as_json: bool) -> anyhow::Result<()> {
        let text = if as_json { format!("{:#}", self.json) } else { plain(&self.text) };
        // A reader such as `head` may stop early.
        writeln!(io::stdout(), "{text}")
            .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
        if self.is_cut_short {
            eprintln!("warning: there are more than these {}; raise --limit to see them", items(&self.json).len());
        }
        for warning in items(&self.json["warnings"]) {
            eprintln!("warning: {}", cell(warning));
        }
        self.failure.map_or(Ok(()), Err)
    }
}

pub fn table(columns: &[(&str, &str)], items: &[Value]) -> String {
    let mut table = borderless();
    table.set_header(columns.iter().map(|(heading, _)| heading.to_uppercase()));
    for item in items {
        table.add_row(columns.iter().map(|(_, pointer)| item.pointer(pointer).map(cell).unwrap_or_default()));
    }
    table.trim_fmt()
}

/// Formats an item, with one line for each field that has a value.
pub fn record(fields: Fields, item: &Value) -> String {
    let mut table = borderless();
    table.set_content_arrangement(ContentArrangement::Disabled);
    for (heading, pointer) in fields {
        if let Some(value) = item.pointer(pointer).map(cell).filter(|value| !value.is_empty()) {
            table.add_row([heading.to_string(), value]);
        }
    }
    table.trim_fmt()
}

fn borderless() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table
}

/// A value on one line, so that a stranger's text cannot pass for another row.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => match DateTime::parse_from_rfc3339(text) {
            Ok(time) => time.to_utc().format("%F %TZ").to_string(),
            Err(_) => plain(text).split_whitespace().collect::<Vec<_>>().join(" "),
        },
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        // The names of secrets.
        Value::Object(members) if members.values().all(Value::is_null) => cell(&members.keys().cloned().collect()),
        Value::Object(_) => plain(&value.to_string()),
    }
}

/// The items of an array; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
