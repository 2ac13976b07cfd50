//! Generates the gRPC door's messages from the A2A schema, without protoc.
//!
//! Each message serialises as ProtoJSON. A `Struct` or a `Value` is declared as `bytes`, which is the same on the wire:
//! `grpc/values.rs` turns those into JSON and back without building a tree, which would take many times their size.

use std::error::Error;

use protox::prost_reflect::prost_types::field_descriptor_proto::{Label, Type};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut schema = protox::compile(["a2a.proto"], ["proto"])?;
    let mut generator = tonic_prost_build::configure()
        .bytes(".")
        .type_attribute(".", r#"#[derive(serde::Serialize)] #[serde(rename_all = "camelCase")]"#)
        .field_attribute("Part.content", "#[serde(flatten)]")
        .field_attribute("Part.content.raw", r#"#[serde(serialize_with = "super::super::request::as_base64")]"#)
        .field_attribute("Part.content.data", r#"#[serde(serialize_with = "super::super::values::as_json")]"#);

    for message in
        schema.file.iter_mut().filter(|file| file.package() == "lf.a2a.v1").flat_map(|file| &mut file.message_type)
    {
        let name = message.name().to_owned();
        for field in &mut message.field {
            let is_single = field.oneof_index.is_none() && field.label() != Label::Repeated;
            let options = match field.type_name() {
                ".google.protobuf.Struct" => Some(r#"serialize_with = "super::values::as_json_object""#),
                ".google.protobuf.Timestamp" => Some(r#"serialize_with = "super::request::as_time""#),
                _ if is_single && field.r#type() == Type::String => Some(r#"skip_serializing_if = "String::is_empty""#),
                _ => None,
            };
            if let Some(options) = options {
                let path = format!(".lf.a2a.v1.{name}.{}", field.name());
                generator = generator.field_attribute(path, format!("#[serde({options})]"));
            }
            if matches!(field.type_name(), ".google.protobuf.Struct" | ".google.protobuf.Value") {
                field.set_type(Type::Bytes);
                field.type_name = None;
            }
        }
    }
    Ok(generator.compile_fds(schema)?)
}
