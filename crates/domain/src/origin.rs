//! The origin of a web page.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::InvalidValue;

const MAX_BYTES: usize = 300;

/// A scheme, a host and a port, spelled as browsers send them in `Origin`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebOrigin(String);

impl WebOrigin {
    pub fn of(url: &Url) -> Self {
        Self(url.origin().ascii_serialization())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for WebOrigin {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str().len() <= MAX_BYTES
                && url.as_str().strip_suffix('/') == Some(Self::of(url).as_str())
                && !url.as_str().contains(['*', ',', ';'])
        };
        Url::parse(text).ok().filter(is_bare).map(|url| Self::of(&url)).ok_or_else(|| {
            InvalidValue("an origin looks like https://app.example.com, with no path and no wildcard".into())
        })
    }
}

impl TryFrom<String> for WebOrigin {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl fmt::Display for WebOrigin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::WebOrigin;

    #[test]
    fn an_origin_is_spelled_as_a_browser_spells_it() {
        for (typed, sent) in [
            (" HTTPS://App.Example:443/ ", "https://app.example"),
            ("http://localhost:5173", "http://localhost:5173"),
            ("https://bücher.example", "https://xn--bcher-kva.example"),
            ("http://[::1]:80", "http://[::1]"),
        ] {
            assert_eq!(typed.parse::<WebOrigin>().unwrap().as_str(), sent);
        }
    }

    #[test]
    fn what_no_browser_sends_is_refused() {
        let more_than_an_origin = ["https://a.example/app", "https://a.example?b", "https://me@a.example"];
        for text in ["", "*", "null", "a.example", "https://*.example", "file:///"].iter().chain(&more_than_an_origin) {
            assert!(text.parse::<WebOrigin>().is_err(), "{text}");
        }
    }
}
