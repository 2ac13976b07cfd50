//! Characters that a peer has cut in two. JavaScript counts text in UTF-16 units, so a chunk may end in the middle of
//! an emoji, and JSON then carries half a surrogate pair, which Rust's text cannot hold.

use std::{borrow::Cow, char::REPLACEMENT_CHARACTER};

use crate::{ArtifactUpdate, Content, Message, Part, StreamEvent};

/// `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// The halves at which a document's text begins and ends. Their other halves may be in the events next to it.
#[derive(Clone, Copy, Default)]
pub struct Edges {
    opens_with: Option<u16>,
    ends_with: Option<u16>,
}

/// Half of a pair, without the other beside it.
#[derive(Clone, Copy)]
struct Half {
    position: usize,
    unit: u16,
    /// It is the second half and begins a string, or the first and ends one.
    is_at_edge: bool,
}

/// Joins the halves that end one string and begin a later one, and makes the rest U+FFFD. Nothing if there are none.
pub fn mend(json: &[u8]) -> Option<(Vec<u8>, Edges)> {
    let halves = lone_halves(json);
    let (mut mended, mut copied) = (Vec::with_capacity(json.len()), 0);
    let are_pair = |first: &Half, second: &Half| first.ends_string().is_some() && second.opens_string().is_some();
    for (index, half) in halves.iter().enumerate() {
        mended.extend(&json[copied..half.position]);
        copied = half.position + ESCAPE_BYTES;
        match (index.checked_sub(1).map(|before| &halves[before]), halves.get(index + 1)) {
            (_, Some(next)) if are_pair(half, next) => {}
            (Some(first), _) if are_pair(first, half) => {
                mended.extend(format!("\\u{:04x}\\u{:04x}", first.unit, half.unit).bytes());
            }
            _ => mended.extend(b"\\ufffd"),
        }
    }
    mended.extend(&json[copied..]);
    Some((mended, Edges { opens_with: halves.first()?.opens_string(), ends_with: halves.last()?.ends_string() }))
}

/// The same for a document that stands alone.
pub fn mended(json: &[u8]) -> Cow<'_, [u8]> {
    mend(json).map_or(Cow::Borrowed(json), |(mended, _)| Cow::Owned(mended))
}

fn lone_halves(json: &[u8]) -> Vec<Half> {
    let unit_at = |position: usize| {
        let digits = json.get(position..position + ESCAPE_BYTES)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut halves, mut position) = (Vec::new(), 0);
    while let Some(distance) = json.get(position..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        position += distance;
        let after = position + ESCAPE_BYTES;
        match unit_at(position) {
            Some(0xd800..0xdc00) if matches!(unit_at(after), Some(0xdc00..0xe000)) => position = after,
            Some(unit @ 0xd800..0xdc00) => {
                halves.push(Half { position, unit, is_at_edge: json.get(after) == Some(&b'"') });
            }
            Some(unit @ 0xdc00..0xe000) => {
                halves.push(Half { position, unit, is_at_edge: json[..position].ends_with(b"\"") });
            }
            _ => {}
        }
        position += 2;
    }
    halves
}

impl Half {
    fn opens_string(&self) -> Option<u16> {
        (self.is_at_edge && self.unit >= 0xdc00).then_some(self.unit)
    }

    fn ends_string(&self) -> Option<u16> {
        (self.is_at_edge && self.unit < 0xdc00).then_some(self.unit)
    }
}

/// Carries a first half from the end of one chunk of a stream to the start of the next.
#[derive(Default)]
pub struct Joiner {
    /// With the chunk that stands for it if no second half comes.
    first_half: Option<Box<(u16, Option<StreamEvent>)>>,
}

impl Joiner {
    /// Yields `event` with its edges joined, after any chunk that has to come before it.
    pub fn pass(&mut self, mut event: StreamEvent, edges: Edges) -> impl Iterator<Item = StreamEvent> + use<> {
        let mut before = None;
        let continues = matches!(event, StreamEvent::Artifact(ArtifactUpdate { append: true, .. }));
        let is_progress = matches!(&event, StreamEvent::Status(update) if !update.status.state.is_settled());
        if matches!(event, StreamEvent::Status(_)) && !is_progress {
            before = self.finish();
        } else if let Some(half) = self.first_half.take_if(|_| !is_progress || edges.opens_with.is_some())
            && let Some(text) = texts(&mut event).next()
        {
            if let Some(second) = edges.opens_with.filter(|_| text.starts_with(REPLACEMENT_CHARACTER)) {
                text.replace_range(..REPLACEMENT_CHARACTER.len_utf8(), &String::from_utf16_lossy(&[half.0, second]));
            } else if continues {
                text.insert(0, REPLACEMENT_CHARACTER);
            }
        }

        let is_last = matches!(event, StreamEvent::Artifact(ArtifactUpdate { last_chunk: true, .. }));
        let cut = edges.ends_with.filter(|_| !is_last).zip(texts(&mut event).next_back());
        if let Some((unit, text)) = cut.filter(|(_, text)| text.ends_with(REPLACEMENT_CHARACTER)) {
            text.pop();
            self.first_half = Some(Box::new((unit, replacement_after(&event))));
        }
        before.into_iter().chain([event])
    }

    /// What is left of a half that nothing has completed.
    pub fn finish(&mut self) -> Option<StreamEvent> {
        self.first_half.take()?.1
    }
}

/// The texts of an event that may be a chunk.
fn texts(event: &mut StreamEvent) -> impl DoubleEndedIterator<Item = &mut String> {
    let parts = match event {
        StreamEvent::Artifact(update) => Some(&mut update.artifact.parts),
        StreamEvent::Message(message) => Some(&mut message.parts),
        StreamEvent::Status(update) if !update.status.state.is_settled() => {
            update.status.message.as_mut().map(|message| &mut message.parts)
        }
        StreamEvent::Status(_) | StreamEvent::Task(_) => None,
    };
    parts.into_iter().flatten().filter_map(|part| match &mut part.content {
        Content::Text(text) => Some(text),
        _ => None,
    })
}

/// A chunk of U+FFFD to follow `event`. Progress needs none.
fn replacement_after(event: &StreamEvent) -> Option<StreamEvent> {
    let parts = vec![Part::text(REPLACEMENT_CHARACTER)];
    match event.clone() {
        StreamEvent::Artifact(mut update) => {
            (update.artifact.parts, update.append) = (parts, true);
            Some(StreamEvent::Artifact(update))
        }
        StreamEvent::Message(message) => Some(StreamEvent::Message(Message { parts, ..message })),
        StreamEvent::Status(_) | StreamEvent::Task(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::{StreamEvent, text_of};

    use super::{Joiner, mend};

    #[test]
    fn halves_in_one_document_are_joined_where_they_meet() {
        for (written, read) in [
            (r#"["sea \ud83c"]"#, &["sea \u{fffd}"][..]),
            (r#"["sea \uD83C", "\uDF0A!"]"#, &["sea ", "🌊!"]),
            (r#"["\udf0a a \ud83c b \ud83c\udf0a"]"#, &["\u{fffd} a \u{fffd} b 🌊"]),
            (r#"["\ud83c\ud83c\udf0a\udf0a"]"#, &["\u{fffd}🌊\u{fffd}"]),
            (r#"["\\ud83c \ud83c"]"#, &["\\ud83c \u{fffd}"]),
        ] {
            let (mended, _) = mend(written.as_bytes()).unwrap();
            assert_eq!(serde_json::from_slice::<Vec<String>>(&mended).unwrap(), read, "{written}");
        }
        assert!(mend(br#"["\ud83c\udf0a", "\\ud83c", "\u"]\"#).is_none());
    }

    #[test]
    fn halves_in_a_stream_are_joined_across_chunks() {
        let chunk = |text: &str| format!(r#"{{"artifact":{{"parts":[{{"text":"{text}"}}]}},"append":true}}"#);
        let status = |state: &str| format!(r#"{{"status":{{"state":"{state}"}}}}"#);
        for (events, read) in [
            (vec![chunk(r"a\ud83c"), status("working"), chunk(r"\udf0a\ud83c"), chunk(r"\udf0b")], "a🌊🌋"),
            (vec![chunk(r"a\ud83c"), chunk("b")], "a\u{fffd}b"),
            (vec![chunk("a"), chunk(r"\udf0ab")], "a\u{fffd}b"),
            (vec![chunk(r"a\ud83c"), status("completed")], "a\u{fffd}"),
        ] {
            let mut joiner = Joiner::default();
            let joined = events.iter().flat_map(|event| {
                let (json, edges) = mend(event.as_bytes()).unwrap_or((event.clone().into(), Default::default()));
                joiner.pass(serde_json::from_slice(&json).unwrap(), edges)
            });
            let text = joined.map(|event| match event {
                StreamEvent::Artifact(update) => text_of(&update.artifact.parts),
                _ => String::new(),
            });
            assert_eq!(String::from_iter(text), read);
        }
    }
}
