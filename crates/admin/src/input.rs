//! Checks that several kinds of input share.

use postern_domain::Timestamp;
use serde::{Deserialize, Deserializer, de::Error as _};
use url::Url;

use crate::Error;

/// Deserializes a field so that only an absent one is `None`, for `#[serde(default, deserialize_with)]`. A null is for
/// `T` to accept or refuse.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Deserializes a time or null, for `#[serde(default, deserialize_with)]`.
pub fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let read = |text: String| {
        // A query string turns the `+` of an offset into a space.
        let restored = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
        let readings = [Some(text.clone()), Some(format!("{text}T00:00:00Z")), restored];
        let time = readings.into_iter().flatten().find_map(|reading| reading.parse().ok());
        time.ok_or_else(|| D::Error::custom("use a time with its zone, such as 2027-01-31T09:00:00Z, or a date"))
    };
    Option::deserialize(deserializer)?.map(read).transpose()
}

/// Like [`time`], but tells null from absent.
pub fn given_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Timestamp>>, D::Error> {
    time(deserializer).map(Some)
}

/// What was typed into a search, as it is matched: in lower case, and without the `@` before an agent's name.
pub fn search_text(typed: Option<String>) -> Option<String> {
    typed.map(|text| text.trim().trim_start_matches('@').to_lowercase()).filter(|text| !text.is_empty())
}

/// Stores `change` in `field`, if there is one.
pub fn set<T>(field: &mut T, change: Option<T>) {
    if let Some(value) = change {
        *field = value;
    }
}

/// Lets a client send back a field that never changes, as long as it has not changed it.
pub fn unchanged<T: PartialEq>(field: &'static str, given: Option<&T>, stored: &T) -> Result<(), Error> {
    match given {
        Some(given) if given != stored => Err(Error::invalid(field, "this cannot be changed; create another instead")),
        _ => Ok(()),
    }
}

/// A label, a name or an id: short, and on one line.
pub fn line(field: &'static str, text: &str) -> Result<(), Error> {
    const MAX_CHARACTERS: usize = 256;
    if text.trim().is_empty() || text.chars().count() > MAX_CHARACTERS || text.contains(char::is_control) {
        return Err(Error::invalid(field, format!("use 1 to {MAX_CHARACTERS} characters, on one line")));
    }
    Ok(())
}

/// A URL for the server to call.
pub fn web_url(field: &'static str, text: &str) -> Result<Url, Error> {
    postern_outbound::parse_url(text).map_err(|malformed| Error::invalid(field, malformed.to_string()))
}
