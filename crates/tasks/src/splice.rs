//! A list of parts, stored as how it differs from the list that it replaces. Many agents restate all that they have
//! said so far with each new word, which stored whole would take quadratic space.

use std::{mem, ops::Range};

use postern_protocol::{Content, Json, Measured, Metadata, Part, Size};
use serde::{Deserialize, Serialize};

use crate::event::is_default;

/// Less than this is cheaper to store again than to refer to.
const LEAST_KEPT_BYTES: usize = 256;
/// The same for one run of text.
const LEAST_RUN_BYTES: usize = 16;
/// Pieces of an answer may have much in common, but not this much.
const REPEATED_BYTES: usize = 4096;
/// More than a counter gains.
const WORD_BYTES: usize = 4;
/// About what a part takes in JSON beside its content.
const PART_OVERHEAD: usize = 12;

/// Keeps the first `same` of the old parts, and makes the others of `parts`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Splice {
    #[serde(skip_serializing_if = "is_default")]
    same: usize,
    parts: Vec<NewPart>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum NewPart {
    Whole(Part),
    /// The old part in the same place, with this content and metadata.
    Edit {
        runs: Vec<PartRun>,
        #[serde(default, skip_serializing_if = "is_default")]
        metadata: Metadata,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum PartRun {
    /// The bytes of the old content from one position to another.
    Kept(usize, usize),
    New(String),
}

impl Measured for Splice {
    fn size(&self) -> Size {
        let added = |part: &NewPart| match part {
            NewPart::Whole(part) => std::slice::from_ref(part).size(),
            NewPart::Edit { runs, metadata } => {
                Size { bytes: runs.iter().map(PartRun::new_bytes).sum(), items: 0 } + metadata.size()
            }
        };
        self.parts.iter().map(added).sum()
    }
}

impl Splice {
    /// The splice that turns `old` into `new`, or nothing if the two have too little in common.
    pub(crate) fn between(old: &[Part], new: &[Part]) -> Option<Self> {
        let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let parts = new.iter().enumerate().skip(same).map(|(place, part)| NewPart::of(old.get(place), part));
        let splice = is_worth_splicing(old).then(|| Self { same, parts: parts.collect() })?;
        (splice.kept_bytes(old) >= LEAST_KEPT_BYTES).then_some(splice)
    }

    /// Whether the new parts say the old ones again, and are not merely a piece that is much like the one before.
    pub(crate) fn restates(&self, old: &[Part]) -> bool {
        let goes_on = |(new, old): (&NewPart, &Part)| {
            let NewPart::Edit { runs, .. } = new else { return false };
            let Some((place, longest)) = runs.iter().enumerate().max_by_key(|(_, run)| run.kept().len()) else {
                return false;
            };
            let (length, old_length) =
                (|runs: &[PartRun]| runs.iter().map(PartRun::len).sum::<usize>(), written(old).len());
            // In a text that repeats itself, nothing says where the new words are.
            length(&runs[place + 1..]) > old_length - longest.kept().end || length(runs) >= old_length + WORD_BYTES
        };
        self.same == old.len()
            || self.parts.iter().zip(&old[self.same..]).any(goes_on)
            || self.kept_bytes(old) >= REPEATED_BYTES
    }

    fn kept_bytes(&self, old: &[Part]) -> usize {
        let runs =
            self.parts.iter().flat_map(|part| if let NewPart::Edit { runs, .. } = part { &runs[..] } else { &[] });
        size(&old[..self.same]) + runs.map(|run| run.kept().len()).sum::<usize>()
    }

    /// Turns the old list into the new one.
    pub(crate) fn apply(self, parts: &mut Vec<Part>) {
        let mut replaced = parts.split_off(self.same.min(parts.len())).into_iter();
        parts.extend(self.parts.into_iter().filter_map(|new| new.applied_to(replaced.next())));
    }
}

impl NewPart {
    fn of(old: Option<&Part>, new: &Part) -> Self {
        let runs = old.filter(|old| is_same_kind(old, new)).map(|old| runs(written(old), written(new)));
        match runs.filter(|runs| runs.iter().any(|run| matches!(run, PartRun::Kept(..)))) {
            Some(runs) => Self::Edit { runs, metadata: new.metadata.clone() },
            None => Self::Whole(new.clone()),
        }
    }

    fn applied_to(self, old: Option<Part>) -> Option<Part> {
        let (runs, mut part) = match self {
            Self::Whole(part) => return Some(part),
            Self::Edit { runs, metadata } => (runs, Part { metadata, ..old? }),
        };
        match &mut part.content {
            Content::Text(text) | Content::Bytes(text) | Content::Url(text) => edit(text, &runs),
            Content::Data(data) => {
                let mut text = data.as_str().to_owned();
                edit(&mut text, &runs);
                *data = Json::parse(&text).ok()?;
            }
        }
        Some(part)
    }
}

impl PartRun {
    fn new_bytes(&self) -> usize {
        self.len() - self.kept().len()
    }

    fn kept(&self) -> Range<usize> {
        if let Self::Kept(start, end) = self { *start..*end } else { 0..0 }
    }

    fn len(&self) -> usize {
        if let Self::New(text) = self { text.len() } else { self.kept().len() }
    }
}

/// `new`, in terms of `old`: what they begin with, one stretch that has moved, and what they end with.
fn runs(old: &str, new: &str) -> Vec<PartRun> {
    let head = common_start(old, new);
    let tail = common_end(&old[head..], &new[head..]);
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let moved = moved_stretch(&old[head..old_end], &new[head..new_end]);
    let moved = moved.map(|(from, to, length)| (head + from, head + to, length));

    let (mut runs, mut done) = (Vec::new(), 0);
    for (from, to, length) in [Some((0, 0, head)), moved, Some((old_end, new_end, tail))].into_iter().flatten() {
        if length >= LEAST_RUN_BYTES {
            runs.extend((to > done).then(|| PartRun::New(new[done..to].into())));
            runs.push(PartRun::Kept(from, from + length));
            done = to + length;
        }
    }
    runs.extend((new.len() > done).then(|| PartRun::New(new[done..].into())));
    runs
}

/// Where the text around the middle of `old` is in each, and its length. A counter before it may have moved it a little.
fn moved_stretch(old: &str, new: &str) -> Option<(usize, usize, usize)> {
    let middle = old.floor_char_boundary(old.len() / 2);
    let anchor = &old[middle..old.floor_char_boundary(middle + LEAST_KEPT_BYTES / 4)];
    let near = new.floor_char_boundary(middle);
    let found = new[near..].find(anchor).map(|distance| near + distance).or_else(|| new.rfind(anchor))?;
    let before = common_end(&old[..middle], &new[..found]);
    Some((middle - before, found - before, before + common_start(&old[middle..], &new[found..])))
}

fn common_start(one: &str, other: &str) -> usize {
    if other.starts_with(one) {
        return one.len();
    }
    other.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count())
}

fn common_end(one: &str, other: &str) -> usize {
    let bytes = one.bytes().rev().zip(other.bytes().rev()).take_while(|(one, other)| one == other).count();
    other.len() - other.ceil_char_boundary(other.len() - bytes)
}

/// Leaves a kept beginning where it is, so that a text that only grows is never copied.
fn edit(text: &mut String, runs: &[PartRun]) {
    let (head, runs) = match runs {
        [PartRun::Kept(0, end), rest @ ..] => (text.floor_char_boundary(*end), rest),
        _ => (0, runs),
    };
    let rest = runs.iter().map(|run| match run {
        PartRun::Kept(..) => text.get(run.kept()).unwrap_or_default(),
        PartRun::New(new) => new,
    });
    let rest = String::from_iter(rest);
    text.replace_range(head.., &rest);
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

/// Whether two parts differ at most in their content and their metadata.
pub(crate) fn is_same_kind(one: &Part, other: &Part) -> bool {
    mem::discriminant(&one.content) == mem::discriminant(&other.content)
        && (&one.filename, &one.media_type) == (&other.filename, &other.media_type)
}

#[cfg(test)]
mod tests {
    use postern_protocol::{Content, Part};
    use proptest::{
        prelude::{Strategy, prop},
        prop_assert_eq, proptest,
        test_runner::{Config, RngSeed},
    };
    use serde_json::{Value, json};

    use super::Splice;

    fn data(value: Value) -> Part {
        Content::Data(value.into()).into()
    }

    fn any_parts() -> impl Strategy<Value = Vec<Part>> {
        let part = ("[aéè🌊🌋]{0,3}", "[aéè🌊🌋]{0,3}", "[aé]{0,2}", 0..3).prop_map(|(start, middle, end, kind)| {
            let text = format!("{start}{0}{middle}{0}{end}", "é🌊".repeat(40));
            match kind {
                0 => Part::text(text),
                1 => Part { metadata: [(end, json!(1).into())].into(), ..Part::text(text) },
                _ => data(json!({"steps": [text]})),
            }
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
    fn a_restatement_of_any_usual_shape_is_stored_as_little_more_than_it_adds() {
        let shapes: [fn(usize, String) -> Vec<Part>; 6] = [
            |_, text| vec![Part::text(text)],
            |count, text| vec![Part::text(format!("{count} words\n{text}▌"))],
            |count, text| vec![data(json!({"words": count})), Part::text(text)],
            |count, text| vec![data(json!({"step": count, "text": text}))],
            |count, text| vec![Part { metadata: [("words".into(), json!(count).into())].into(), ..Part::text(text) }],
            |_, text| text.split_inclusive(' ').map(Part::text).collect(),
        ];
        let texts: [fn(usize) -> String; 2] =
            [|words| "word ".repeat(words), |words| (0..words).map(|n| format!("{n} ")).collect()];
        for (shape, text) in shapes.iter().flat_map(|shape| texts.map(|text| (shape, text))) {
            let [old, new] = [199, 200].map(|words| shape(words * 5 + 1, text(words)));
            let splice = Splice::between(&old, &new).unwrap();
            let stored = serde_json::to_string(&splice).unwrap();
            assert!(splice.restates(&old) && stored.len() < 150, "{stored}");
        }
    }

    #[test]
    fn pieces_that_are_alike_are_no_restatement() {
        let [old, new] = [9, 10].map(|row| [Part::text(format!("Row {row}: {}", "the same ".repeat(40)))]);
        assert!(!Splice::between(&old, &new).unwrap().restates(&old));
        assert_eq!(Splice::between(&[Part::text("short")], &[Part::text("shorter")]), None);
    }
}
