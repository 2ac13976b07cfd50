//! A request's parameters, from its query or its form.

use url::form_urlencoded;

use crate::error::{OAuthError, OAuthErrorCode};

/// The parameters of an OAuth request. One without a value counts as absent, and one that is unknown is ignored.
pub(crate) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn read(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>, OAuthError> {
        let mut values = self.0.iter().filter(|(given, _)| given == name).map(|(_, value)| value.as_str());
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(OAuthErrorCode::InvalidRequest.because(format_args!("`{name}` is given more than once"))),
        }
    }

    pub fn required(&self, name: &str) -> Result<&str, OAuthError> {
        self.optional(name)?.ok_or_else(|| OAuthErrorCode::InvalidRequest.because(format_args!("`{name}` is missing")))
    }
}
