//! Lists of messages or artifacts, less those that have no parts.
//!
//! Such an item is not valid A2A and says nothing. Dropping it while reading also keeps a reply of millions of `{}`
//! from taking a hundred times its size in memory.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};

use crate::Message;

pub(super) trait HasParts {
    fn has_parts(&self) -> bool;
}

impl HasParts for Message {
    fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }
}

pub(super) struct Filled<T>(Vec<T>);

impl<T> Filled<T> {
    pub fn into_vec(self) -> Vec<T> {
        self.0
    }
}

impl<'de, T: Deserialize<'de> + HasParts> Deserialize<'de> for Filled<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de> + HasParts> Visitor<'de> for Filled<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<T>()? {
            if item.has_parts() {
                self.0.push(item);
            }
        }
        Ok(self)
    }
}
