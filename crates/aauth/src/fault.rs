//! Why a signed request is refused, in the protocol's terms and in plain words.

use http::{HeaderMap, HeaderName, HeaderValue};

pub const SIGNATURE_ERROR: HeaderName = HeaderName::from_static("signature-error");

/// Tells a caller without credentials that it may sign.
pub const AGENT_TOKEN_REQUIRED: (HeaderName, HeaderValue) =
    (HeaderName::from_static("aauth-requirement"), HeaderValue::from_static("requirement=agent-token"));

/// Why a signed request is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", code.as_str())]
pub struct Fault {
    pub code: Code,
    /// Fit to show to the caller.
    pub cause: String,
}

/// The protocol's error code for a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidSignature,
    /// The signature leaves out one of these components.
    InvalidInput(&'static [&'static str]),
    ClockSkew,
    UnsupportedScheme,
    UnsupportedAlgorithm,
    InvalidJwt,
    ExpiredJwt,
    InvalidKey,
    IssuerMissing,
    IssuerMismatch,
    UnknownKey,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidSignature => "invalid_signature",
            Self::InvalidInput(_) => "invalid_input",
            Self::ClockSkew => "clock_skew",
            Self::UnsupportedScheme => "unsupported_scheme",
            Self::UnsupportedAlgorithm => "unsupported_algorithm",
            Self::InvalidJwt => "invalid_jwt",
            Self::ExpiredJwt => "expired_jwt",
            Self::InvalidKey => "invalid_key",
            Self::IssuerMissing => "issuer_missing",
            Self::IssuerMismatch => "issuer_mismatch",
            Self::UnknownKey => "unknown_key",
        }
    }

    pub fn because(self, cause: impl Into<String>) -> Fault {
        Fault { code: self, cause: cause.into() }
    }
}

impl Fault {
    /// The `type` of the reply's problem document.
    pub fn problem_type(&self) -> String {
        format!("urn:ietf:params:sig-error:{}", self.code.as_str())
    }

    /// What the 401 carries for the caller's software.
    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let mut error = format!("error={}", self.code.as_str());
        match self.code {
            Code::InvalidInput(required) => error += &format!(", required_input=(\"{}\")", required.join("\" \"")),
            Code::UnsupportedScheme => {
                headers.insert("accept-signature-scheme", HeaderValue::from_static("jwt"));
            }
            Code::UnsupportedAlgorithm => {
                headers.insert("accept-signature-alg", crate::message::ascii(crate::jose::ALGORITHMS.join(", ")));
            }
            _ => {}
        }
        headers.insert(SIGNATURE_ERROR, crate::message::ascii(error));
        headers
    }
}
