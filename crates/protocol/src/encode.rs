//! Writes the model as strictly valid A2A, in the generation asked for. Nothing is copied on the way.

use chrono::SecondsFormat;
use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::{
    Artifact, ArtifactUpdate, Content, Message, Metadata, Part, PushAuthentication, PushConfig, Role, StatusUpdate,
    StreamEvent, Task, TaskState, TaskStatus, Version,
};

/// Marks a 0.3 data part that holds `{"value": x}` only because `x` is not an object. The official SDKs do the same.
pub(crate) const WRAPPED_DATA: &str = "data_part_compat";

/// Something that A2A writes as a JSON object.
pub trait Encode {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error>;
}

impl Version {
    /// The former name of [`Self::encode`].
    #[deprecated(note = "use `encode`")]
    pub fn spell<T: Encode>(self, value: &T) -> impl Serialize {
        self.encode(value)
    }

    /// Wraps `value` so that it serializes as this generation writes it.
    pub fn encode<T: Encode>(self, value: &T) -> impl Serialize {
        Versioned(self, value)
    }
}

/// A value with the generation to write it in.
struct Versioned<'a, T>(Version, &'a T);

impl<T: Encode> Serialize for Versioned<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = Object { version: self.0, map: serializer.serialize_map(None)? };
        self.1.encode(&mut object)?;
        object.map.end()
    }
}

/// An array of whatever the iterator yields.
struct Each<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A JSON object being written. Optional members are left out when empty, since neither schema allows `null`.
pub struct Object<M> {
    pub(crate) version: Version,
    map: M,
}

impl<M: SerializeMap> Object<M> {
    pub(crate) fn put(&mut self, key: &str, value: impl Serialize) -> Result<(), M::Error> {
        self.map.serialize_entry(key, &value)
    }

    pub(crate) fn put_some(&mut self, key: &str, value: Option<impl Serialize>) -> Result<(), M::Error> {
        value.map_or(Ok(()), |value| self.put(key, value))
    }

    pub(crate) fn strings(&mut self, key: &str, strings: &[String]) -> Result<(), M::Error> {
        self.put_some(key, (!strings.is_empty()).then_some(strings))
    }

    pub(crate) fn metadata(&mut self, metadata: &Metadata) -> Result<(), M::Error> {
        self.put_some("metadata", (!metadata.is_empty()).then_some(metadata))
    }

    pub(crate) fn child(&mut self, key: &str, value: &impl Encode) -> Result<(), M::Error> {
        self.put(key, self.version.encode(value))
    }

    pub(crate) fn children(&mut self, key: &str, values: &[impl Encode]) -> Result<(), M::Error> {
        let version = self.version;
        self.put(key, Each(values.iter().map(|value| version.encode(value))))
    }

    fn children_if_any(&mut self, key: &str, values: &[impl Encode]) -> Result<(), M::Error> {
        if values.is_empty() { Ok(()) } else { self.children(key, values) }
    }

    /// The tag by which 0.3 tells the members of a union apart.
    fn kind(&mut self, kind: &str) -> Result<(), M::Error> {
        self.put_some("kind", self.version.pick(None, Some(kind)))
    }

    /// A member of a union, which 1.0 nests under its name and 0.3 writes flat.
    fn variant(&mut self, name: &str, value: &impl Encode) -> Result<(), M::Error> {
        match self.version {
            Version::V1 => self.child(name, value),
            Version::V03 => value.encode(self),
        }
    }
}

impl Encode for Task {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.kind("task")?;
        object.put("id", &self.id)?;
        object.put("contextId", &self.context_id)?;
        object.child("status", &self.status)?;
        object.children_if_any("artifacts", &self.artifacts)?;
        object.children_if_any("history", &self.history)?;
        object.metadata(&self.metadata)
    }
}

impl Encode for TaskStatus {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        let version = object.version;
        object.put("state", version.pick(self.state.proto_name(), self.state.as_str()))?;
        object.put_some("message", self.message.as_ref().map(|message| version.encode(message)))?;
        object.put_some("timestamp", self.timestamp.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
    }
}

impl Encode for Message {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.kind("message")?;
        object.put("messageId", &self.message_id)?;
        object.put("role", role_name(self.role, object.version))?;
        object.children("parts", &self.parts)?;
        object.put_some("contextId", self.context_id.as_ref())?;
        object.put_some("taskId", self.task_id.as_ref())?;
        object.metadata(&self.metadata)?;
        object.strings("extensions", &self.extensions)?;
        object.strings("referenceTaskIds", &self.reference_task_ids)
    }
}

fn role_name(role: Role, version: Version) -> &'static str {
    match role {
        Role::User => version.pick("ROLE_USER", "user"),
        Role::Agent => version.pick("ROLE_AGENT", "agent"),
    }
}

impl Encode for Part {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        if object.version == Version::V03 {
            return encode_v03_part(self, object);
        }
        match &self.content {
            Content::Text(text) => object.put("text", text)?,
            Content::Bytes(base64) => object.put("raw", base64)?,
            Content::Url(url) => object.put("url", url)?,
            Content::Data(data) => object.put("data", data)?,
        }
        object.put_some("filename", self.filename.as_ref())?;
        object.put_some("mediaType", self.media_type.as_ref())?;
        object.metadata(&self.metadata)
    }
}

fn encode_v03_part<M: SerializeMap>(part: &Part, object: &mut Object<M>) -> Result<(), M::Error> {
    match &part.content {
        Content::Text(text) => {
            object.kind("text")?;
            object.put("text", text)?;
        }
        Content::Bytes(base64) => {
            object.kind("file")?;
            object.child("file", &EncodedFile { part, source: ("bytes", base64) })?;
        }
        Content::Url(url) => {
            object.kind("file")?;
            object.child("file", &EncodedFile { part, source: ("uri", url) })?;
        }
        Content::Data(data) if data.is_object() => {
            object.kind("data")?;
            object.put("data", data)?;
        }
        Content::Data(value) => {
            object.kind("data")?;
            object.child("data", &("value", value))?;
            let mut metadata = part.metadata.clone();
            metadata.insert(WRAPPED_DATA.into(), serde_json::Value::Bool(true).into());
            return object.metadata(&metadata);
        }
    }
    object.metadata(&part.metadata)
}

struct EncodedFile<'a> {
    part: &'a Part,
    source: (&'static str, &'a str),
}

impl Encode for EncodedFile<'_> {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        self.source.encode(object)?;
        object.put_some("name", self.part.filename.as_ref())?;
        object.put_some("mimeType", self.part.media_type.as_ref())
    }
}

/// An object of one member.
impl<T: Serialize> Encode for (&'static str, T) {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put(self.0, &self.1)
    }
}

impl Encode for Artifact {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.put("artifactId", &self.artifact_id)?;
        object.put_some("name", self.name.as_ref())?;
        object.put_some("description", self.description.as_ref())?;
        object.children("parts", &self.parts)?;
        object.metadata(&self.metadata)?;
        object.strings("extensions", &self.extensions)
    }
}

impl Encode for StatusUpdate {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.kind("status-update")?;
        object.put("taskId", &self.task_id)?;
        object.put("contextId", &self.context_id)?;
        object.child("status", &self.status)?;
        object.put_some("final", object.version.pick(None, Some(self.status.state.ends_stream())))?;
        object.metadata(&self.metadata)
    }
}

impl Encode for ArtifactUpdate {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        object.kind("artifact-update")?;
        object.put("taskId", &self.task_id)?;
        object.put("contextId", &self.context_id)?;
        object.child("artifact", &self.artifact)?;
        object.put("append", self.append)?;
        object.put("lastChunk", self.last_chunk)?;
        object.metadata(&self.metadata)
    }
}

impl Encode for StreamEvent {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        match self {
            Self::Task(task) => object.variant("task", task),
            Self::Message(message) => object.variant("message", message),
            Self::Status(update) => object.variant("statusUpdate", update),
            Self::Artifact(update) => object.variant("artifactUpdate", update),
        }
    }
}

impl Encode for PushConfig {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        let version = object.version;
        object.put_some("id", self.id.as_ref())?;
        object.put("url", &self.url)?;
        object.put_some("token", self.token.as_ref())?;
        object.put_some("authentication", self.authentication.as_ref().map(|given| version.encode(given)))
    }
}

impl Encode for PushAuthentication {
    fn encode<M: SerializeMap>(&self, object: &mut Object<M>) -> Result<(), M::Error> {
        match object.version {
            Version::V1 => object.put("scheme", &self.scheme)?,
            Version::V03 => object.put("schemes", [&self.scheme])?,
        }
        object.put_some("credentials", self.credentials.as_ref())
    }
}

macro_rules! serialize_as_v1 {
    ($($model:ty),*) => {$(
        impl Serialize for $model {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Version::V1.encode(self).serialize(serializer)
            }
        }
    )*};
}

serialize_as_v1!(Task, TaskStatus, Message, Part, Artifact, StatusUpdate, ArtifactUpdate, StreamEvent, PushConfig);

impl Serialize for TaskState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.proto_name())
    }
}
