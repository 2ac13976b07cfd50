//! Values to and from their columns.

use std::{fmt::Display, str::FromStr};

use postern_domain::{Controls, Timestamp};
use sea_orm::sea_query::{Expr, ExprTrait, Func, LikeExpr};
use serde::{
    Serialize,
    de::{DeserializeOwned, IntoDeserializer, value},
};
use serde_json::Value;

use crate::{StoreError, json::rewrite, sql::like_literal};

/// Whether the text in `column` contains `part`, which is in lower case. SQLite lowers only ASCII, so other letters
/// are also looked for in capitals: all of them, or those that begin a word.
pub fn contains(column: impl Into<Expr>, part: &str) -> Expr {
    let lowered = Expr::from(Func::lower(column));
    let has = |text: &str| {
        let pattern = format!("%{}%", like_literal(&text.to_ascii_lowercase()));
        lowered.clone().like(LikeExpr::new(pattern).escape('!'))
    };
    if part.is_ascii() {
        return has(part);
    }
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    let each_word: String = part.split_inclusive(' ').map(capitalised).collect();
    has(part).or(has(&capitalised(part))).or(has(&each_word)).or(has(&part.to_uppercase()))
}

pub fn starts_with(column: impl Into<Expr>, start: &str) -> Expr {
    column.into().like(LikeExpr::new(format!("{}%", like_literal(start))).escape('!'))
}

pub fn time(milliseconds: i64) -> Result<Timestamp, StoreError> {
    Timestamp::from_timestamp_millis(milliseconds).ok_or_else(|| StoreError::corrupt("a time is out of range"))
}

pub fn optional_time(milliseconds: Option<i64>) -> Result<Option<Timestamp>, StoreError> {
    milliseconds.map(time).transpose()
}

pub fn parsed<T: FromStr<Err: Display>>(text: &str) -> Result<T, StoreError> {
    text.parse().map_err(StoreError::corrupt)
}

pub fn to_json(value: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value).map_err(StoreError::corrupt)
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(StoreError::corrupt)
}

pub fn to_optional_json(value: Option<&impl Serialize>) -> Result<Option<String>, StoreError> {
    value.map(to_json).transpose()
}

pub fn from_optional_json<T: DeserializeOwned>(text: Option<String>) -> Result<Option<T>, StoreError> {
    text.as_deref().map(from_json).transpose()
}

/// The name that serde gives a variant without fields.
pub fn to_word(variant: impl Serialize) -> Result<String, StoreError> {
    match serde_json::to_value(variant) {
        Ok(Value::String(word)) => Ok(word),
        _ => Err(StoreError::corrupt("a variant has no name")),
    }
}

pub fn from_word<T: DeserializeOwned>(word: &str) -> Result<T, StoreError> {
    T::deserialize(word.into_deserializer()).map_err(|error: value::Error| StoreError::corrupt(error))
}

/// The word for `variant`. A `stored` word that this build does not know, and reads as `fallback`, stays until that changes.
pub fn rewrite_word<T>(stored: Option<&str>, variant: T, fallback: T) -> Result<String, StoreError>
where
    T: Serialize + DeserializeOwned + PartialEq,
{
    match stored {
        Some(word) if variant == fallback && from_word::<T>(word).is_err() => Ok(word.into()),
        _ => to_word(variant),
    }
}

/// The column stays empty for as long as nothing has been set.
pub fn rewrite_controls(stored: Option<&str>, controls: &Controls) -> Result<Option<String>, StoreError> {
    (stored.is_some() || !controls.is_default()).then(|| rewrite(stored, controls)).transpose()
}
