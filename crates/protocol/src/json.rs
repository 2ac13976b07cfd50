//! Reading a stranger's JSON within bounds, and carrying JSON without looking inside.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

pub const MAX_DEPTH: usize = 64;

/// A value kept as its text, so that numbers pass through digit for digit. It has no white space between its
/// tokens, and so fits on one line of an event stream.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Json(Box<RawValue>);

/// The free-form `metadata` object of A2A.
pub type Metadata = IndexMap<String, Json>;

impl Json {
    pub fn parse(text: &str) -> Result<Self, Malformed> {
        read(text.as_bytes())
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// The same value, with the members of each object in the order of their names.
    pub fn sorted(&self) -> Self {
        serde_json::value::to_raw_value(&Sorted(&self.0)).map_or_else(|_| self.clone(), Self)
    }

    pub(crate) fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }
}

struct Sorted<'a>(&'a RawValue);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.0.get();
        if text.starts_with('{') {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).map_err(ser::Error::custom)?;
            serializer.collect_map(members.into_iter().map(|(name, value)| (name, Self(value))))
        } else if text.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(ser::Error::custom)?;
            serializer.collect_seq(items.into_iter().map(Self))
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self(serde_json::value::to_raw_value(&value).expect("a Value always serialises"))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let text = raw.get();
        let mut gaps = outside_strings(text.as_bytes()).filter(|(_, byte)| byte.is_ascii_whitespace()).peekable();
        if gaps.peek().is_none() {
            drop(gaps);
            return Ok(Self(raw));
        }
        let mut compact = String::with_capacity(text.len());
        let mut start = 0;
        for (gap, _) in gaps {
            compact.push_str(&text[start..gap]);
            start = gap + 1;
        }
        compact.push_str(&text[start..]);
        RawValue::from_string(compact).map(Self).map_err(de::Error::custom)
    }
}

/// Why a document could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("not valid JSON: {0}")]
    Syntax(String),
    #[error("JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// `field` is a path such as `message.parts[0].text`, or `.` for the whole.
    #[error("`{field}`: {problem}")]
    Field { field: String, problem: String },
}

/// Reads a whole document that a stranger wrote.
pub fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    check_depth(bytes)?;
    parse(bytes)
}

/// Parses a piece of a document whose depth has been checked.
pub(crate) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    serde_json::from_slice(bytes).map_err(|error| {
        if let Err(error) = serde_json::from_slice::<&RawValue>(bytes) {
            return Malformed::Syntax(error.to_string());
        }
        // Tracking the path allocates for every key, so only a failed parse pays for it.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes));
        let field = tracked.err().map_or_else(|| ".".into(), |error| error.path().to_string());
        let position = format!(" at line {} column {}", error.line(), error.column());
        Malformed::Field { field: excerpt(&field), problem: excerpt(error.to_string().trim_end_matches(&position)) }
    })
}

/// Keeps an error short when it quotes its input, which may be megabytes long.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 300;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Fails if a document is nested too deeply. serde's own limit does not apply inside a raw value or an ignored field.
pub(crate) fn check_depth(bytes: &[u8]) -> Result<(), Malformed> {
    let mut depth = 0_usize;
    for (_, byte) in outside_strings(bytes) {
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Malformed::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// The bytes of a JSON text that belong to no string, with their positions.
pub(crate) fn outside_strings(bytes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        while *bytes.get(next)? == b'"' {
            next += 1;
            loop {
                next += memchr::memchr2(b'"', b'\\', bytes.get(next..)?)? + 1;
                if bytes[next - 1] == b'"' {
                    break;
                }
                next += 1;
            }
        }
        next += 1;
        Some((next - 1, bytes[next - 1]))
    })
}

/// The JSON of a value whose maps have only text for keys, as all of the model's have.
pub fn to_text(value: &impl Serialize) -> String {
    /// Holds a short message or task. serde's own start is an eighth of it, and would be outgrown three times.
    const USUAL_BYTES: usize = 1024;
    let mut text = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut text, value).expect("its maps have only text for keys");
    String::from_utf8(text).expect("JSON is UTF-8")
}
