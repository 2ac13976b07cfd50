//! From text to the words that are indexed and searched for.

use std::collections::BTreeSet;

use deunicode::deunicode_with_tofu;
use rust_stemmers::{Algorithm, Stemmer};

/// In lower-case ASCII, so that case and accents do not matter. `_` and `-` separate words too.
pub(crate) fn words(text: &str) -> Vec<String> {
    let plain = deunicode_with_tofu(text, " ").to_ascii_lowercase();
    plain
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// The distinct words of a query, without the likes of "the" unless there are no others.
pub(crate) fn keywords(text: &str) -> BTreeSet<String> {
    let common = stop_words::get(stop_words::LANGUAGE::English);
    let (filler, telling): (BTreeSet<_>, _) = words(text).into_iter().partition(|word| common.contains(&word.as_str()));
    if telling.is_empty() { filler } else { telling }
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}
