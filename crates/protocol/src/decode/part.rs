//! A part in either generation's spelling, with or without its `kind`.

use serde::{Deserialize, Deserializer};

use super::DecodeProblem;
use crate::{Content, Json, Metadata, Part, encode::WRAPPED_DATA};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a part object")]
pub(super) struct WirePart {
    kind: Option<Kind>,
    text: Option<String>,
    raw: Option<String>,
    url: Option<String>,
    #[serde(default, deserialize_with = "even_if_null")]
    data: Option<Json>,
    file: Option<WireFile>,
    filename: Option<String>,
    #[serde(alias = "media_type")]
    media_type: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    File,
    Data,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file object")]
struct WireFile {
    #[serde(alias = "fileWithBytes")]
    bytes: Option<String>,
    #[serde(alias = "fileWithUri")]
    uri: Option<String>,
    name: Option<String>,
    #[serde(alias = "mime_type")]
    mime_type: Option<String>,
}

/// In 1.0 `null` is a value that a data part may hold.
fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl WirePart {
    pub fn into_part(self) -> Result<Part, DecodeProblem> {
        let file = self.file.unwrap_or_default();
        let given = [
            self.text.map(Content::Text),
            self.raw.or(file.bytes).map(Content::Bytes),
            self.url.or(file.uri).map(Content::Url),
            self.data.map(Content::Data),
        ];
        let of_kind =
            given.into_iter().flatten().filter(|content| self.kind.is_none_or(|kind| kind == kind_of(content)));
        let mut metadata = self.metadata.unwrap_or_default();
        let content = match only(of_kind)? {
            Content::Bytes(text) => Content::Bytes(standard_base64(text)?),
            Content::Data(data) if self.kind.is_some() => Content::Data(unwrapped(data, &mut metadata)),
            content => content,
        };
        let media_type = self.media_type.or(file.mime_type);
        Ok(Part { content, filename: self.filename.or(file.name), media_type, metadata })
    }
}

fn kind_of(content: &Content) -> Kind {
    match content {
        Content::Text(_) => Kind::Text,
        Content::Bytes(_) | Content::Url(_) => Kind::File,
        Content::Data(_) => Kind::Data,
    }
}

/// Some encoders write every member of the union, leaving the unused ones blank.
fn only(mut contents: impl Iterator<Item = Content>) -> Result<Content, DecodeProblem> {
    let first = contents.next().ok_or("a part needs `text`, `raw`, `url`, `data` or `file`, to match any `kind`")?;
    contents.try_fold(first, |chosen, other| match (is_blank(&chosen), is_blank(&other)) {
        (_, true) => Ok(chosen),
        (true, false) => Ok(other),
        (false, false) => Err("a part holds only one of text, bytes, a URL and data"),
    })
}

fn is_blank(content: &Content) -> bool {
    match content {
        Content::Text(text) | Content::Bytes(text) | Content::Url(text) => text.is_empty(),
        Content::Data(data) => data.as_str() == "null",
    }
}

/// Undoes the wrapping that carries a value other than an object through 0.3.
fn unwrapped(data: Json, metadata: &mut Metadata) -> Json {
    if metadata.get(WRAPPED_DATA).is_some_and(|flag| flag.as_str() == "true")
        && let Ok(mut wrapper) = serde_json::from_str::<Metadata>(data.as_str())
        && let Some(value) = wrapper.swap_remove("value")
    {
        metadata.shift_remove(WRAPPED_DATA);
        return value;
    }
    data
}

/// ProtoJSON also allows the URL-safe alphabet and missing padding, which 0.3 readers refuse.
fn standard_base64(mut text: String) -> Result<String, DecodeProblem> {
    let is_standard = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'));
    text.truncate(text.trim_end_matches(['=', '\r', '\n']).len());
    let mut valid = is_standard(&text);
    if !valid {
        text = text.replace(['\r', '\n'], "").replace('-', "+").replace('_', "/");
        valid = is_standard(&text);
    }
    match text.len() % 4 {
        0 if valid => Ok(text),
        2 if valid => Ok(text + "=="),
        3 if valid => Ok(text + "="),
        _ => Err("a file's bytes must be in base64"),
    }
}
