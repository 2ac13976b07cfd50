//! The parts of messages and artifacts, as plain text of a size that a browser can show.

use std::borrow::Cow;

use postern_protocol::{Content, Metadata, Part};

/// Of one text. A longer one shows its start and its end, so that a stream goes on moving.
const MAX_TEXT_BYTES: usize = 100_000;
/// Deeper data is indented no further, which bounds how much it can grow.
const MAX_INDENTS: usize = 12;

/// A part that is shown apart from the text: code, a link or a file.
pub enum Attachment<'a> {
    /// To be shown as it is: data, or an address that is no link.
    Code(Cow<'a, str>),
    /// Only an `https` URL becomes one.
    Link(&'a str),
    File,
}

/// What is shown of a text.
pub struct Excerpt<'a> {
    pub start: &'a str,
    pub bytes_left_out: usize,
    pub end: &'a str,
}

pub fn excerpt(text: &str) -> Excerpt<'_> {
    if text.len() <= MAX_TEXT_BYTES {
        return Excerpt { start: text, bytes_left_out: 0, end: "" };
    }
    let start = &text[..text.floor_char_boundary(MAX_TEXT_BYTES / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES / 2)..];
    Excerpt { start, bytes_left_out: text.len() - start.len() - end.len(), end }
}

pub fn attachment(part: &Part) -> Attachment<'_> {
    match &part.content {
        Content::Data(json) if json.as_str().len() <= MAX_TEXT_BYTES => {
            Attachment::Code(indented(json.as_str()).into())
        }
        Content::Data(json) => Attachment::Code(json.as_str().into()),
        Content::Url(url) if url.starts_with("https://") => Attachment::Link(url),
        Content::Url(text) | Content::Text(text) => Attachment::Code(text.into()),
        Content::Bytes(_) => Attachment::File,
    }
}

/// Formats metadata as JSON, one object on each line.
pub fn metadata(objects: &[Metadata]) -> String {
    let json = Vec::from_iter(objects.iter().map(|object| serde_json::json!(object).to_string())).join("\n");
    match excerpt(&json) {
        Excerpt { bytes_left_out: 0, .. } => json,
        Excerpt { start, bytes_left_out, end } => format!("{start}\n({} left out here)\n{end}", size(&bytes_left_out)),
    }
}

pub fn file_name(part: &Part) -> String {
    let unnamed = match part.content {
        Content::Text(_) => "text.txt",
        Content::Data(_) => "data.json",
        Content::Bytes(_) | Content::Url(_) => "file",
    };
    format!("{:.200}", part.filename.as_deref().unwrap_or(unnamed))
}

/// A part's type as the sender gave it, and its size if it is here.
pub fn type_and_size(part: &Part) -> String {
    let bytes = match &part.content {
        Content::Bytes(encoded) => Some(size(&(encoded.trim_end_matches('=').len() * 3 / 4))),
        _ => None,
    };
    let kind = part.media_type.as_ref().map(|kind| format!("{kind:.100}"));
    Vec::from_iter(kind.into_iter().chain(bytes)).join(", ")
}

pub fn size(bytes: &usize) -> String {
    match *bytes {
        1 => "1 byte".into(),
        0 | 2..1000 => format!("{bytes} bytes"),
        1000..999_950 => format!("{:.1} kB", *bytes as f64 / 1e3),
        _ => format!("{:.1} MB", *bytes as f64 / 1e6),
    }
}

/// Changes only the white space of valid JSON: reading it into values would round its numbers and sort its keys.
fn indented(json: &str) -> String {
    let (mut text, mut depth, mut in_string) = (String::new(), 0_usize, false);
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(MAX_INDENTS)));
    let mut characters = json.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend([character].into_iter().chain(characters.next())),
            '"' => {
                in_string = !in_string;
                text.push(character);
            }
            _ if in_string => text.push(character),
            '{' | '[' => {
                depth += 1;
                text.push(character);
                text += &new_line(depth);
            }
            '}' | ']' => {
                depth = depth.saturating_sub(1);
                text.truncate(text.trim_end().len());
                if !text.ends_with(['{', '[']) {
                    text += &new_line(depth);
                }
                text.push(character);
            }
            ',' => text += &format!(",{}", new_line(depth)),
            ':' => text += ": ",
            _ if character.is_whitespace() => {}
            _ => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::indented;

    #[test]
    fn data_is_indented_and_otherwise_as_written() {
        let json = r#"{"z":[1.10, 123456789012345678901234567890],"a\"{,":{ },"b":"\\"}"#;
        let expected = r#"{
  "z": [
    1.10,
    123456789012345678901234567890
  ],
  "a\"{,": {},
  "b": "\\"
}"#;
        assert_eq!(indented(json), expected);
    }
}
