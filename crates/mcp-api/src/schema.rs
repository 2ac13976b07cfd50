//! JSON Schemas for the tools, kept to what every client can read.

use rmcp::model::JsonObject;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

pub(crate) fn of_input<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12())
}

/// Admits a failure too, since some clients check every `structuredContent` against it.
pub(crate) fn of_output<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    let required = schema.remove("required").unwrap_or_else(|| json!([]));
    schema.insert("anyOf".into(), json!([{"required": required}, {"required": ["error"]}]));
    schema["properties"]["error"] = json!({
        "type": "object",
        "properties": {"code": {"type": "string"}, "message": {"type": "string"}, "task_id": {"type": "string"}},
        "required": ["code", "message"],
    });
    schema
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let settings = settings.with(|settings| settings.inline_subschemas = true).with_transform(RecursiveTransform(tidy));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.ensure_object().clone()
}

/// Drops Rust's names for types and numbers (`uint32`), and the line breaks of doc comments.
fn tidy(schema: &mut Schema) {
    for keyword in ["$schema", "title", "format"] {
        schema.remove(keyword);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
