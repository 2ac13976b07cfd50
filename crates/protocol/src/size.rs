//! How much memory content takes, which depends on its bytes and on how many pieces they are cut into.

use std::{iter::Sum, ops::Add};

use crate::{Artifact, Content, Error, Message, Metadata, Part, Reply, StreamEvent, Task, json::outside_strings};

/// What a part, an item of a list or a member of metadata takes beside its text, at most.
const ITEM_BYTES: usize = 160;
/// For each part that a message may have, its request may hold so many items of any list or metadata.
const ITEMS_PER_PART: usize = 10;
/// However low the limit on parts is.
const LEAST_ITEM_LIMIT: usize = 10_000;

/// The size of some content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub bytes: usize,
    /// Parts, items of other lists, and members of metadata.
    pub items: usize,
}

/// What a JSON text holds, found without parsing it or allocating for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// Once it has been read as A2A.
    pub size: Size,
    /// Of the longest list of them.
    pub parts: usize,
    /// Of every kind, also inside data and metadata, which A2A carries as text.
    pub values: usize,
}

/// Content that knows its size.
pub trait Measured {
    fn size(&self) -> Size;
}

/// A list or an object that the census is inside.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    Parts,
    List,
    Metadata,
    Object,
    /// Carried as text, with all that is in it.
    Verbatim,
}

impl Size {
    pub fn in_memory(self) -> usize {
        self.bytes + self.items * ITEM_BYTES
    }

    fn of_text(text: &str) -> Self {
        Self { bytes: text.len(), items: 0 }
    }
}

impl Census {
    /// Counts what a JSON text holds. Text that is not JSON gets some count too, and fails when it is parsed.
    pub fn of(json: &[u8]) -> Self {
        let mut census = Self { size: Size { bytes: json.len(), items: 0 }, ..Self::default() };
        // Each with its number of items. What is deeper than any document may be is counted with the last.
        let (mut open, mut depth) = ([(Container::Object, 0); crate::MAX_DEPTH + 1], 0_usize);
        for (position, byte) in outside_strings(json) {
            match byte {
                b'[' | b'{' => {
                    let inner = open[depth.min(crate::MAX_DEPTH)].0.holding(byte, &json[..position]);
                    depth += 1;
                    open[depth.min(crate::MAX_DEPTH)] = (inner, 0);
                }
                b']' | b'}' => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                b',' => {}
                _ => continue,
            }
            let (container, items) = &mut open[depth.min(crate::MAX_DEPTH)];
            *items += 1;
            census.values += 1;
            census.size.items += usize::from(!matches!(container, Container::Object | Container::Verbatim));
            if *container == Container::Parts {
                census.parts = census.parts.max(*items);
            }
        }
        census
    }

    /// Refuses a request with more than `limit` parts, or with more items than go with so many.
    pub fn check(self, limit: usize) -> Result<(), Error> {
        if self.parts > limit {
            return Err(Error::invalid("message.parts", too_many_parts(self.parts, limit)));
        }
        let item_limit = limit.saturating_mul(ITEMS_PER_PART).max(LEAST_ITEM_LIMIT);
        if self.size.items > item_limit {
            let problem = format!("has over {item_limit} parts, items of lists and members of metadata (limits.parts)");
            return Err(Error::invalid("params", problem));
        }
        Ok(())
    }
}

impl Container {
    /// What `bracket` opens inside this one, after the text `before`.
    fn holding(self, bracket: u8, before: &[u8]) -> Self {
        let name = before.trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
        match bracket {
            _ if matches!(self, Self::Metadata | Self::Verbatim) || name.ends_with(br#""data""#) => Self::Verbatim,
            b'[' if name.ends_with(br#""parts""#) => Self::Parts,
            b'[' => Self::List,
            _ if name.ends_with(br#""metadata""#) => Self::Metadata,
            // It may be `metadata` too, or anything else, so its members and all inside them are counted.
            _ if is_escaped(name) => Self::List,
            _ => Self::Object,
        }
    }
}

/// Whether the name that ends here is spelled with escapes.
fn is_escaped(name: &[u8]) -> bool {
    name.iter().rev().skip(1).take_while(|byte| **byte != b'"').any(|byte| *byte == b'\\')
}

/// Refuses a request that would take far more memory than its bytes do, before it takes any.
pub fn check_parts(body: &[u8], limit: usize) -> Result<(), Error> {
    if body.len() / 2 <= limit {
        return Ok(());
    }
    Census::of(body).check(limit)
}

/// What is wrong with a list of `count` parts.
pub fn too_many_parts(count: usize, limit: usize) -> String {
    format!("has {count} parts, and may have {limit} (limits.parts)")
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, items: self.items + other.items }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

impl Measured for String {
    fn size(&self) -> Size {
        Size::of_text(self)
    }
}

impl<T: Measured> Measured for Option<T> {
    fn size(&self) -> Size {
        self.iter().map(T::size).sum()
    }
}

impl<T: Measured> Measured for [T] {
    fn size(&self) -> Size {
        self.iter().map(T::size).sum::<Size>() + Size { bytes: 0, items: self.len() }
    }
}

impl Measured for Metadata {
    fn size(&self) -> Size {
        self.iter().map(|(name, value)| Size { bytes: name.len() + value.as_str().len(), items: 1 }).sum()
    }
}

impl Measured for Part {
    fn size(&self) -> Size {
        let content = match &self.content {
            Content::Text(text) | Content::Bytes(text) | Content::Url(text) => text,
            Content::Data(json) => json.as_str(),
        };
        Size::of_text(content) + self.filename.size() + self.media_type.size() + self.metadata.size()
    }
}

impl Measured for Message {
    fn size(&self) -> Size {
        let ids = self.message_id.size() + self.context_id.size() + self.task_id.size();
        ids + self.parts.size() + self.metadata.size() + self.extensions.size() + self.reference_task_ids.size()
    }
}

impl Measured for Artifact {
    fn size(&self) -> Size {
        let names = self.artifact_id.size() + self.name.size() + self.description.size();
        names + self.parts.size() + self.metadata.size() + self.extensions.size()
    }
}

impl Measured for Task {
    fn size(&self) -> Size {
        self.status.message.size() + self.artifacts.size() + self.history.size() + self.metadata.size()
    }
}

impl Measured for Reply {
    fn size(&self) -> Size {
        match self {
            Self::Task(task) | Self::Event(StreamEvent::Task(task)) => task.size(),
            Self::Event(StreamEvent::Message(message)) => message.size(),
            Self::Event(StreamEvent::Status(update)) => update.status.message.size() + update.metadata.size(),
            Self::Event(StreamEvent::Artifact(update)) => update.artifact.size() + update.metadata.size(),
            Self::Tasks(page) => page.tasks.size(),
            _ => Size::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Census, check_parts};

    #[test]
    fn a_census_counts_what_reading_would_allocate_for() {
        for (json, parts, items) in [
            (r#"{"parts": [{"text": "a, [b]"}, {"text": "c"}, {"url": "d"}]}"#, 3, 3),
            (r#"{"parts": [{"data": {"parts": [1, 2, 3, 4]}}]}"#, 1, 1),
            (r#"{"metadata": {"a": [1, 2, 3], "parts": [4, 5]}}"#, 0, 2),
            (r#"{"met\u0061data": {"a": 1, "b": 2}, "extensions": ["a", "b", "c"]}"#, 0, 5),
            (r#"]] {"parts": ["#, 1, 1),
        ] {
            let census = Census::of(json.as_bytes());
            assert_eq!((census.parts, census.size.items), (parts, items), "{json}");
        }
        assert_eq!(Census::of("[".repeat(1000).as_bytes()).values, 1000);
    }

    #[test]
    fn a_request_may_have_just_so_many_parts() {
        let request = |count| format!(r#"{{"message":{{"parts":[{}]}}}}"#, vec![r#"{"text":""}"#; count].join(","));
        assert!(check_parts(request(100).as_bytes(), 100).is_ok());
        assert!(check_parts(request(101).as_bytes(), 100).unwrap_err().message.contains("limits.parts"));
    }
}
