//! Reading a tool's arguments as models write them. They fill what is optional with `""`, 0 or null, and put numbers,
//! booleans and objects in quotes. Whatever is not recognised here stays as written, and is then refused by name.

use std::collections::BTreeMap;

use postern_protocol::Json;
use serde::de::DeserializeOwned;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use crate::error::ToolError;

/// Reads a tool's arguments. `schema` is the input schema of `T`.
pub(crate) fn read<T: DeserializeOwned>(written: &RawValue, schema: &Value) -> Result<T, ToolError> {
    let meant = as_meant(written, schema);
    Ok(postern_protocol::read(meant.as_deref().unwrap_or(written).get().as_bytes())?)
}

/// What `written` stands for, if that may differ.
fn as_meant(written: &RawValue, schema: &Value) -> Option<Box<RawValue>> {
    let (text, kind) = (written.get(), schema["type"].as_str()?);
    match (kind, text.as_bytes().first()?) {
        ("object", b'{') => members_as_meant(text, schema),
        ("array", b'[') => items_as_meant(text, &schema["items"]),
        ("integer", b'0'..=b'9') => RawValue::from_string(text.strip_suffix(".0")?.into()).ok(),
        ("string", b'"') => {
            let choices = schema["enum"].as_array()?;
            let word = serde_json::from_str::<String>(text).ok()?.trim().to_lowercase().replace('_', "-");
            to_raw_value(choices.iter().find(|choice| **choice == word)?).ok()
        }
        (_, b'"') => {
            let inner = unquoted(text, kind)?;
            as_meant(&inner, schema).or(Some(inner))
        }
        _ => None,
    }
}

/// The JSON inside a string, if it is of a kind that the argument takes.
fn unquoted(string: &str, kind: &str) -> Option<Box<RawValue>> {
    let text: String = serde_json::from_str(string).ok()?;
    let inner = Json::parse(&if kind == "boolean" { text.to_lowercase() } else { text }).ok()?;
    let is_meant = match inner.as_str().as_bytes().first()? {
        b'{' | b'[' | b'n' => true,
        b'"' => false,
        _ => !matches!(kind, "object" | "array"),
    };
    is_meant.then(|| to_raw_value(&inner).ok())?
}

fn members_as_meant(object: &str, schema: &Value) -> Option<Box<RawValue>> {
    let properties = schema["properties"].as_object()?;
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|one| one == name));
    let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(object).ok()?;
    members.retain(|name, value| {
        let Some(property) = properties.get(name) else { return true };
        if let Some(meant) = as_meant(value, property) {
            *value = meant;
        }
        is_required(name) || !is_filler(value, property)
    });
    to_raw_value(&members).ok()
}

fn items_as_meant(array: &str, schema: &Value) -> Option<Box<RawValue>> {
    let items: Vec<Box<RawValue>> = serde_json::from_str(array).ok()?;
    let items = items.into_iter().map(|item| as_meant(&item, schema).unwrap_or(item));
    to_raw_value(&items.filter(|item| !is_filler(item, schema)).collect::<Vec<_>>()).ok()
}

/// Whether an optional value only stands in for none.
fn is_filler(value: &RawValue, schema: &Value) -> bool {
    let takes_zero = schema["type"] == "number" || schema["minimum"] == 0;
    match value.get() {
        "null" | r#""""# | "{}" => true,
        "0" => !takes_zero,
        _ => false,
    }
}
