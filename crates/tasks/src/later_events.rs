//! Reading an entry that has events of a later release. Entries are never rewritten, so those events stay as they are.

use std::{collections::HashMap, fmt::Display};

use postern_domain::Timestamp;
use serde::{
    Deserialize,
    de::{self, IgnoredAny, value::StrDeserializer},
};
use serde_json::value::RawValue;

use crate::event::{Entry, Event};

#[derive(Deserialize)]
struct RawEntry<'a> {
    #[serde(with = "chrono::serde::ts_milliseconds")]
    at: Timestamp,
    #[serde(borrow)]
    events: Vec<&'a RawValue>,
}

/// Reads an entry that a later release may have written. Each event of an unknown kind becomes a note. A damaged one of
/// a known kind is still an error.
pub(crate) fn read(body: &str) -> serde_json::Result<Entry> {
    let RawEntry { at, events } = serde_json::from_str(body)?;
    let read_event = |event: &RawValue| match kind_of(event.get()) {
        Some(kind) if !is_known(&kind) => Ok(Event::Note(format!("an event of a later release: {kind}"))),
        _ => serde_json::from_str(event.get()),
    };
    Ok(Entry { at, events: events.into_iter().map(read_event).collect::<Result<_, _>>()? })
}

/// An event is stored as its kind alone, or as an object with its kind as the only key.
fn kind_of(event: &str) -> Option<String> {
    let only_key = || serde_json::from_str::<HashMap<String, IgnoredAny>>(event).ok()?.into_keys().next();
    serde_json::from_str(event).ok().or_else(only_key)
}

/// Asks [`Event`] itself, so that there is no second list of its variants.
fn is_known(kind: &str) -> bool {
    !matches!(Event::deserialize(StrDeserializer::new(kind)), Err(KindError::Unknown))
}

#[derive(Debug, thiserror::Error)]
enum KindError {
    #[error("no event is of this kind")]
    Unknown,
    #[error("an event of this kind has content")]
    Incomplete,
}

impl de::Error for KindError {
    fn custom<T: Display>(_: T) -> Self {
        Self::Incomplete
    }

    fn unknown_variant(_: &str, _: &'static [&'static str]) -> Self {
        Self::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::{Event, read};

    #[test]
    fn unknown_events_become_notes_and_damaged_ones_stay_errors() {
        let entry = read(r#"{"at": 1, "events": [{"held": {"by": 7}}, "woken", {"note": "known"}]}"#).unwrap();
        let notes = ["an event of a later release: held", "an event of a later release: woken", "known"];
        assert_eq!(entry.events, notes.map(|note| Event::Note(note.into())));
        assert!(read(r#"{"at": 1, "events": [{"artifact": 7}]}"#).is_err());
    }
}
