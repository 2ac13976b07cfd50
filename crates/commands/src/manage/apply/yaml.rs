//! YAML as a tree that remembers its lines, and keeps every scalar as it was written.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::{NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

const USE_QUOTES: &str = "; put quotes around a value that starts with @ or *, and around ${...} inside [ ] or { }";

/// A YAML value, with its scalars as they were written.
pub enum Node {
    Null,
    Text(String),
    /// What YAML takes for a number or a boolean. [`written`] gives its text, so that `007` stays `007`.
    Literal,
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Spanned<Node>)>),
}

/// An error gives the cause and its line, and quotes no line, since one may hold a secret.
pub fn parse(source: &str) -> Result<Spanned<Node>, String> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        reject_unsupported_tags: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! {
            max_total_scalar_bytes: postern_admin::MAX_BODY_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(source, options).map_err(|error| {
        let line = error.location().and_then(|at| source.lines().nth((at.line() as usize).checked_sub(1)?));
        let advice = if line.is_some_and(|line| line.contains(['@', '$'])) { USE_QUOTES } else { "" };
        error.render_with_formatter(&UserMessageFormatter) + advice
    })
}

pub fn written<'a>(literal: &Spanned<Node>, source: &'a str) -> Option<&'a str> {
    let span = literal.defined.span();
    source.get(span.byte_offset()? as usize..)?.get(..span.byte_len()? as usize)
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! literals {
    ($($visit:ident($kind:ty)),*) => {
        $(fn $visit<E: de::Error>(self, _: $kind) -> Result<Node, E> {
            Ok(Node::Literal)
        })*
    };
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text, a list or a mapping")
    }

    literals!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64));

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
