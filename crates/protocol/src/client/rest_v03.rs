//! HTTP+JSON as A2A 0.3 spells it, which is a third dialect: the JSON form of that generation's own proto file.
//!
//! Servers parse it strictly, so a member that the proto lacks (`kind`, `referenceTaskIds`) is never written.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::StatusCode;
use serde::{Serialize, ser::SerializeMap};

use crate::{
    Content, ErrorKind, Json, Message, Metadata, Part, Role,
    client::Outgoing,
    encode::{Encode, Object, WRAPPED_DATA},
    json::to_text,
};

/// Something of the model, to be written in this dialect.
struct Proto<'a, T>(&'a T);

pub(crate) struct RestSendRequest<'a> {
    pub outgoing: Outgoing<'a>,
    pub blocking: bool,
}

impl Encode for RestSendRequest<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        let Outgoing { message, metadata, accepted_output_modes } = self.outgoing;
        object.child("message", &Proto(message))?;
        let configuration =
            serde_json::json!({"acceptedOutputModes": accepted_output_modes, "blocking": self.blocking});
        object.put("configuration", configuration)?;
        object.metadata(metadata)
    }
}

impl Encode for Proto<'_, Message> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        let message = self.0;
        object.put("messageId", &message.message_id)?;
        object.put("role", if message.role == Role::User { "ROLE_USER" } else { "ROLE_AGENT" })?;
        object.children("content", &Vec::from_iter(message.parts.iter().map(Proto)))?;
        object.put_some("contextId", message.context_id.as_ref())?;
        object.put_some("taskId", message.task_id.as_ref())?;
        object.metadata(&message.metadata)?;
        object.strings("extensions", &message.extensions)
    }
}

impl Encode for Proto<'_, Part> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        let (part, version) = (self.0, object.version);
        let mut metadata = part.metadata.clone();
        match &part.content {
            Content::Text(text) => object.put("text", text)?,
            // The official Python SDK puts a file's base64 text, not the file, into the proto's bytes.
            Content::Bytes(base64) => {
                object.child("file", &RestFile { part, source: ("fileWithBytes", &STANDARD.encode(base64)) })?
            }
            Content::Url(url) => object.child("file", &RestFile { part, source: ("fileWithUri", url) })?,
            Content::Data(data) if data.is_object() => object.child("data", &("data", data))?,
            Content::Data(value) => {
                object.child("data", &("data", version.encode(&("value", value))))?;
                metadata.insert(WRAPPED_DATA.into(), serde_json::Value::Bool(true).into());
            }
        }
        object.metadata(&metadata)
    }
}

struct RestFile<'a> {
    part: &'a Part,
    source: (&'static str, &'a str),
}

impl Encode for RestFile<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        self.source.encode(object)?;
        object.put_some("name", self.part.filename.as_ref())?;
        object.put_some("mimeType", self.part.media_type.as_ref())
    }
}

/// A reply, or any object in one, in a spelling that the common reader takes. What it does not know stays as it is.
pub(crate) fn respelled(object: &Json) -> Json {
    let Some(members) = members(object) else { return object.clone() };
    let has_parts = members.contains_key("parts");
    let respell = |(name, value): (String, Json)| match name.as_str() {
        "task" | "message" | "status" | "statusUpdate" | "artifact" | "artifactUpdate" => (name, respelled(&value)),
        "artifacts" | "history" => (name, each(&value, respelled)),
        "parts" => (name, each(&value, part)),
        "content" if !has_parts => ("parts".into(), each(&value, part)),
        _ => (name, value),
    };
    to_json(&members.into_iter().map(respell).collect::<Metadata>())
}

fn part(part: &Json) -> Json {
    // Some servers write JSON-RPC's parts on these routes, and those have a `kind`.
    let Some(mut part) = members(part).filter(|part| !part.contains_key("kind")) else { return part.clone() };
    if let Some(data) = part.get("data").and_then(members).and_then(inner_data) {
        part.extend([("data".into(), data), ("kind".into(), to_json(&"data"))]);
    }
    if let Some(mut file) = part.get("file").and_then(members)
        && let Some(base64) = file.get("fileWithBytes").and_then(inner_base64)
    {
        file.insert("fileWithBytes".into(), to_json(&base64));
        part.insert("file".into(), to_json(&file));
    }
    to_json(&part)
}

/// The proto holds a part's data in a message of one field.
fn inner_data(mut wrapper: Metadata) -> Option<Json> {
    wrapper.swap_remove("data").filter(|data| data.is_object() && wrapper.is_empty())
}

/// The file's base64, if the bytes are that text as the Python SDK writes it, and not the file itself.
fn inner_base64(bytes: &Json) -> Option<String> {
    let outer: String = serde_json::from_str(bytes.as_str()).ok()?;
    String::from_utf8(STANDARD.decode(outer).ok()?).ok().filter(|inner| STANDARD.decode(inner).is_ok())
}

fn members(object: &Json) -> Option<Metadata> {
    serde_json::from_str(object.as_str()).ok()
}

fn each(list: &Json, respell: fn(&Json) -> Json) -> Json {
    let items = serde_json::from_str::<Vec<Json>>(list.as_str());
    items.map_or_else(|_| list.clone(), |items| to_json(&Vec::from_iter(items.iter().map(respell))))
}

fn to_json(value: &impl Serialize) -> Json {
    serde_json::from_str(&to_text(value)).expect("serde_json reads what it wrote")
}

/// Tells the kind of an error from its status and its message. This dialect gives an error no code, so the official
/// server's status stands for one.
pub(crate) fn error_kind(status: StatusCode, message: &str) -> Option<ErrorKind> {
    Some(match status.as_u16() {
        400 => ErrorKind::InvalidRequest,
        // Any other 404 is about the path.
        404 if message.to_lowercase().starts_with("task") => ErrorKind::TaskNotFound,
        409 => ErrorKind::TaskNotCancelable,
        415 => ErrorKind::ContentTypeNotSupported,
        422 => ErrorKind::InvalidParams,
        500 => ErrorKind::Internal,
        501 => ErrorKind::UnsupportedOperation,
        _ => return None,
    })
}
