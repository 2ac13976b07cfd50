//! JSON Schemas for the tools, kept to what every client can read.

use rmcp::model::JsonObject;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

/// A tool's input schema, without `additionalProperties`, which Gemini refuses. Unknown arguments are refused all the
/// same.
pub(crate) fn of_input<T: JsonSchema>() -> JsonObject {
    let plain = RecursiveTransform(|schema: &mut Schema| _ = schema.remove("additionalProperties"));
    generate::<T>(SchemaSettings::draft2020_12().with_transform(plain))
}

/// Admits a failure too, since some clients check every `structuredContent` against it.
pub(crate) fn of_output<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    let required = schema.remove("required").unwrap_or_else(|| json!([]));
    schema.insert("anyOf".into(), json!([{"required": required}, {"required": ["error"]}]));
    schema["properties"]["error"] = json!({
        "type": "object",
        "properties": {
            "code": {"type": "string"},
            "message": {"type": "string"},
            "task_id": {"type": "string"},
            "metadata": {"type": "object"},
        },
        "required": ["code", "message"],
    });
    schema
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let settings = settings.with(|settings| settings.inline_subschemas = true).with_transform(RecursiveTransform(tidy));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.ensure_object().clone()
}

/// Drops Rust's names for types and numbers (`uint32`), the line breaks of doc comments, and null: several clients
/// take only one type for a value.
fn tidy(schema: &mut Schema) {
    for keyword in ["$schema", "title", "format"] {
        schema.remove(keyword);
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some(plain) = kind.as_array().and_then(|kinds| kinds.iter().find(|kind| **kind != "null"))
    {
        *kind = plain.clone();
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
