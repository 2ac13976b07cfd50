//! From text to the words that are indexed and searched for.

use std::collections::BTreeSet;

use deunicode::deunicode_with_tofu;
use rust_stemmers::{Algorithm, Stemmer};

/// Splits `text` into words in lower-case ASCII, so that case and accents do not matter. `_` and `-` separate words
/// too.
pub(crate) fn words(text: &str) -> Vec<String> {
    written_words(&deunicode_with_tofu(text, " ")).map(str::to_ascii_lowercase).collect()
}

/// The words, and the parts of those in camelCase: `priceCheck` is found by "price", and `GitHub` still by "github".
pub(crate) fn words_and_parts(text: &str) -> Vec<String> {
    let wholes_and_parts = compounds(text).into_iter().map(|(whole, parts)| [whole].into_iter().chain(parts));
    wholes_and_parts.flatten().collect()
}

/// Splits `text` into words, each with its parts, of which it has none unless it is in camelCase.
pub(crate) fn compounds(text: &str) -> Vec<(String, Vec<String>)> {
    let compound = |word: &str| {
        let parts = split_camel_case(word);
        (word.to_ascii_lowercase(), if parts == word { Vec::new() } else { words(&parts) })
    };
    written_words(&deunicode_with_tofu(text, " ")).map(compound).collect()
}

/// Puts a space before each capital that begins a word: `parseHTTPLogs` is "parse HTTP Logs". `PDFs` and `B2B` stay.
pub(crate) fn split_camel_case(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let is_lower = |place: usize| letters.get(place).is_some_and(|letter| letter.is_lowercase());
    let mut split = String::with_capacity(text.len());
    for (place, letter) in letters.iter().enumerate() {
        if place > 0 && letter.is_uppercase() && letters[place - 1].is_alphanumeric() {
            let is_plural = letters.get(place + 1) == Some(&'s') && !is_lower(place + 2);
            split.extend((is_lower(place - 1) || (is_lower(place + 1) && !is_plural)).then_some(' '));
        }
        split.push(*letter);
    }
    split
}

fn written_words(ascii: &str) -> impl Iterator<Item = &str> {
    ascii.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// The distinct words of a query, without the likes of "the" unless there are no others.
pub(crate) fn keywords(words: Vec<String>) -> BTreeSet<String> {
    let common = stop_words::get(stop_words::LANGUAGE::English);
    let (filler, telling): (BTreeSet<_>, _) = words.into_iter().partition(|word| common.contains(&word.as_str()));
    if telling.is_empty() { filler } else { telling }
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}
