//! Data and metadata: protobuf's `Value` and `Struct` as JSON text and back, with no tree in between.

use std::{borrow::Cow, fmt};

use axum::body::Bytes;
use postern_protocol::{Json, MAX_DEPTH, Metadata, surrogates::mended};
use prost::encoding::{WireType, encode_key, encode_varint};
use serde::{
    Deserializer, Serialize, Serializer,
    de::{MapAccess, SeqAccess, Visitor},
    ser::{Error, SerializeMap, SerializeSeq},
};
use serde_json::value::RawValue;

use super::wire::{WireField, fields, last_bytes};

// The fields of a `Value`.
const NULL: u32 = 1;
const NUMBER: u32 = 2;
const STRING: u32 = 3;
const BOOL: u32 = 4;
const STRUCT: u32 = 5;
const LIST: u32 = 6;
/// The one field of a `Struct`, and of a `ListValue`.
const ITEM: u32 = 1;
// The fields of a `Struct`'s item.
const NAME: u32 = 1;
const VALUE: u32 = 2;

/// Up to here a double holds every whole number.
const EXACT: f64 = (1_u64 << 53) as f64;

pub fn as_json<S: Serializer>(value: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    Value { wire: value, depth: 0 }.serialize(serializer)
}

pub fn as_json_object<S: Serializer>(object: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serialize_struct(object, 0, serializer)
}

struct Value<'a> {
    wire: &'a [u8],
    depth: usize,
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.depth > MAX_DEPTH {
            return Err(S::Error::custom(format_args!("a value is nested more than {MAX_DEPTH} levels deep")));
        }
        match fields(self.wire).last().transpose().map_err(S::Error::custom)? {
            // Agents take `3.0` for no integer, and protobuf cannot tell it from `3`.
            Some((NUMBER, WireField::Double(number))) if number.fract() == 0.0 && number.abs() <= EXACT => {
                serializer.serialize_i64(number as i64)
            }
            Some((NUMBER, WireField::Double(number))) if number.is_finite() => serializer.serialize_f64(number),
            Some((NUMBER, _)) => Err(S::Error::custom("a number must be finite")),
            Some((STRING, WireField::Bytes(text))) => serializer.serialize_str(utf8::<S>(text)?),
            Some((BOOL, WireField::Varint(flag))) => serializer.serialize_bool(flag != 0),
            Some((STRUCT, WireField::Bytes(object))) => serialize_struct(object, self.depth, serializer),
            Some((LIST, WireField::Bytes(list))) => {
                let mut array = serializer.serialize_seq(None)?;
                for field in fields(list) {
                    if let (ITEM, WireField::Bytes(wire)) = field.map_err(S::Error::custom)? {
                        array.serialize_element(&Value { wire, depth: self.depth + 1 })?;
                    }
                }
                array.end()
            }
            Some((NULL, _)) | None => serializer.serialize_unit(),
            Some(_) => Err(S::Error::custom("a value is not a google.protobuf.Value")),
        }
    }
}

fn serialize_struct<S: Serializer>(object: &[u8], depth: usize, serializer: S) -> Result<S::Ok, S::Error> {
    let mut members = serializer.serialize_map(None)?;
    for field in fields(object) {
        if let (ITEM, WireField::Bytes(member)) = field.map_err(S::Error::custom)? {
            let part = |number| last_bytes(member, number).map_err(S::Error::custom);
            members.serialize_entry(utf8::<S>(part(NAME)?)?, &Value { wire: part(VALUE)?, depth: depth + 1 })?;
        }
    }
    members.end()
}

fn utf8<S: Serializer>(text: &[u8]) -> Result<&str, S::Error> {
    str::from_utf8(text).map_err(|_| S::Error::custom("a string must be UTF-8"))
}

/// An encoded `Value`.
pub fn value_of(json: &Json) -> Bytes {
    let mut wire = Vec::new();
    write_value(&whole_characters(json), &mut wire);
    wire.into()
}

/// An encoded `Struct`.
pub fn struct_of(metadata: &Metadata) -> Bytes {
    let mut wire = Vec::new();
    for (name, value) in metadata {
        write_member(name, &whole_characters(value), &mut wire);
    }
    wire.into()
}

/// JSON can spell half a character, and protobuf cannot.
fn whole_characters(json: &Json) -> Cow<'_, str> {
    match mended(json.as_str().as_bytes()) {
        Cow::Borrowed(_) => json.as_str().into(),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// `json` has been read before, so reading it cannot fail.
fn write_value(json: &str, wire: &mut Vec<u8>) {
    let write_items = |wire: &mut Vec<u8>| _ = serde_json::Deserializer::from_str(json).deserialize_any(Items(wire));
    match json.as_bytes().first() {
        Some(b'{') => write_nested(STRUCT, wire, write_items),
        Some(b'[') => write_nested(LIST, wire, write_items),
        Some(b'"') => prost::encoding::string::encode(STRING, &serde_json::from_str(json).unwrap_or_default(), wire),
        Some(b't' | b'f') => prost::encoding::bool::encode(BOOL, &(json == "true"), wire),
        _ => match json.parse::<f64>() {
            Ok(number) => prost::encoding::double::encode(NUMBER, &number.clamp(f64::MIN, f64::MAX), wire),
            Err(_) => prost::encoding::int32::encode(NULL, &0, wire),
        },
    }
}

fn write_member(name: &str, json: &str, wire: &mut Vec<u8>) {
    write_nested(ITEM, wire, |wire| {
        write_nested(NAME, wire, |wire| wire.extend(name.as_bytes()));
        write_nested(VALUE, wire, |wire| write_value(json, wire));
    });
}

/// A field whose length goes before it, and is known only after it.
fn write_nested(number: u32, wire: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    encode_key(number, WireType::LengthDelimited, wire);
    let start = wire.len();
    write(wire);
    let length = wire.len() - start;
    encode_varint(length as u64, wire);
    wire[start..].rotate_left(length);
}

/// Writes the items of an array or an object as it reads them.
struct Items<'a>(&'a mut Vec<u8>);

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            write_nested(ITEM, self.0, |wire| write_value(item.get(), wire));
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((name, value)) = members.next_entry::<String, &RawValue>()? {
            write_member(&name, value.get(), self.0);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use axum::body::Bytes;
    use postern_protocol::Json;
    use prost::Message;

    use super::{LIST, as_json, value_of, write_nested};

    fn json_of(wire: impl Into<Bytes>) -> Result<String, serde_json::Error> {
        let mut json = Vec::new();
        as_json(&wire.into(), &mut serde_json::Serializer::new(&mut json))?;
        Ok(String::from_utf8(json).unwrap())
    }

    #[test]
    fn json_comes_back_from_protobuf_but_for_what_a_double_cannot_hold() {
        let long = format!(r#"{{"a":["{}"]}}"#, "x".repeat(20_000));
        let unchanged = [r#"{"":null,"a":[1,-2.5,true,false,"é\n",{},[]],"b":{"c":""}}"#, "0", "null", &long];
        let changed = [("3.0", "3"), ("9007199254740993", "9007199254740992"), (r#""\ud83d""#, "\"\u{fffd}\"")];
        for (json, expected) in unchanged.map(|json| (json, json)).into_iter().chain(changed) {
            // By way of prost's own types, which shows that the encoding is protobuf's.
            let tree = prost_types::Value::decode(value_of(&Json::parse(json).unwrap())).unwrap();
            assert_eq!(json_of(tree.encode_to_vec()).unwrap(), expected);
        }
    }

    #[test]
    fn what_json_cannot_hold_is_refused() {
        let nested = (0..1000).fold(Vec::new(), |inner, _| {
            let mut outer = Vec::new();
            write_nested(LIST, &mut outer, |list| write_nested(1, list, |item| item.extend(inner)));
            outer
        });
        let not_a_number = prost_types::Value::from(f64::NAN).encode_to_vec();
        for (wire, cause) in
            [(nested, "nested"), (not_a_number, "finite"), (vec![0x1a, 1, 0xff], "UTF-8"), (vec![0x1a, 9], "protobuf")]
        {
            assert!(json_of(wire).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
