//! A list of parts, stored as how it differs from the list that it replaces. Many agents restate all that they have
//! said so far with each new word, which stored whole would take quadratic space.

use std::mem;

use postern_protocol::{Content, Json, Part};
use serde::{Deserialize, Serialize};

use crate::event::is_default;

/// Less than this is cheaper to store again than to refer to.
const LEAST_KEPT_BYTES: usize = 256;
/// About what a part takes in JSON beside its content.
const PART_OVERHEAD: usize = 12;

/// Keeps the old parts before `part`, edits that one, and replaces the rest with `added`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Splice {
    #[serde(skip_serializing_if = "is_default")]
    part: usize,
    /// The edited part keeps this many bytes at its start and at its end, with `middle` between them.
    head: usize,
    #[serde(skip_serializing_if = "is_default")]
    tail: usize,
    middle: String,
    #[serde(skip_serializing_if = "is_default")]
    added: Vec<Part>,
}

impl Splice {
    /// Nothing if the two have too little in common.
    pub(crate) fn between(old: &[Part], new: &[Part]) -> Option<Self> {
        let equal = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let is_editable = old.get(equal).zip(new.get(equal)).is_some_and(|(old, new)| differ_in_content_only(old, new));
        let part = if is_editable { equal } else { equal.checked_sub(1)? };

        let (before, after) = (written(&old[part]), written(&new[part]));
        let head = match after.starts_with(before) {
            true => before.len(),
            false => after.floor_char_boundary(common_length(before.bytes(), after.bytes())),
        };
        let common_end = common_length(before[head..].bytes().rev(), after[head..].bytes().rev());
        let end = after.ceil_char_boundary(after.len() - common_end);
        let tail = after.len() - end;
        (size(&old[..part]) + head + tail >= LEAST_KEPT_BYTES).then(|| Self {
            part,
            head,
            tail,
            middle: after[head..end].into(),
            added: new[part + 1..].into(),
        })
    }

    /// Turns the old list into the new one. A list that it does not fit is only cut and added to.
    pub(crate) fn apply(self, parts: &mut Vec<Part>) {
        parts.truncate(self.part + 1);
        match parts.get_mut(self.part).map(|part| &mut part.content) {
            Some(Content::Text(text) | Content::Bytes(text) | Content::Url(text)) => self.edit(text),
            Some(Content::Data(data)) => {
                let mut text = data.as_str().to_owned();
                self.edit(&mut text);
                if let Ok(edited) = Json::parse(&text) {
                    *data = edited;
                }
            }
            None => {}
        }
        parts.extend(self.added);
    }

    fn edit(&self, text: &mut String) {
        let replaced = self.head..text.len().saturating_sub(self.tail);
        if text.get(replaced.clone()).is_some() {
            text.replace_range(replaced, &self.middle);
        }
    }
}

/// Whether `parts` are large enough for a later list to be stored as a splice of them.
pub(crate) fn is_worth_splicing(parts: &[Part]) -> bool {
    size(parts) >= LEAST_KEPT_BYTES
}

fn size(parts: &[Part]) -> usize {
    parts.iter().map(|part| written(part).len() + PART_OVERHEAD).sum()
}

fn written(part: &Part) -> &str {
    match &part.content {
        Content::Text(text) | Content::Bytes(text) | Content::Url(text) => text,
        Content::Data(data) => data.as_str(),
    }
}

pub(crate) fn differ_in_content_only(one: &Part, other: &Part) -> bool {
    mem::discriminant(&one.content) == mem::discriminant(&other.content)
        && (&one.filename, &one.media_type, &one.metadata) == (&other.filename, &other.media_type, &other.metadata)
}

fn common_length(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use postern_protocol::{Content, Part};
    use proptest::{
        prelude::{Strategy, prop},
        prop_assert_eq, proptest,
        test_runner::{Config, RngSeed},
    };
    use serde_json::json;

    use super::Splice;

    fn any_parts() -> impl Strategy<Value = Vec<Part>> {
        let part = ("[aéè🌊🌋]{0,3}", "[aé]{0,2}", prop::bool::ANY).prop_map(|(middle, end, is_text)| {
            let text = format!("{}{middle}{end}", "é".repeat(150));
            if is_text { Part::text(text) } else { Content::Data(json!({"steps": [text]}).into()).into() }
        });
        prop::collection::vec(part, 0..3)
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_stored_splice_turns_the_old_parts_into_the_new(mut old in any_parts(), new in any_parts()) {
            if let Some(splice) = Splice::between(&old, &new) {
                let stored: Splice = serde_json::from_str(&serde_json::to_string(&splice).unwrap()).unwrap();
                stored.apply(&mut old);
                prop_assert_eq!(old, new);
            }
        }
    }

    #[test]
    fn a_splice_holds_only_what_is_new() {
        let said = |end: &str| [Part::text(format!("{}{end}▌", "word ".repeat(100)))];
        let splice = serde_json::to_value(Splice::between(&said(""), &said("more"))).unwrap();
        assert_eq!(splice, json!({"head": 500, "middle": "more", "tail": 3}));
        assert_eq!(Splice::between(&[Part::text("short")], &[Part::text("shorter")]), None);
    }
}
