//! OAuth's errors, each with its standard code.

use std::fmt::Display;

use axum::{
    Json,
    extract::rejection::BytesRejection,
    http::{
        StatusCode,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use postern_directory::ChangeError;
use postern_store::StoreError;
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OAuthErrorCode {
    InvalidRequest,
    InvalidClient,
    InvalidGrant,
    UnauthorizedClient,
    UnsupportedGrantType,
    UnsupportedResponseType,
    AccessDenied,
    /// RFC 8707.
    InvalidTarget,
    /// This and the next are RFC 7591's.
    InvalidRedirectUri,
    InvalidClientMetadata,
    TooManyRequests,
    Unavailable,
}

/// An error response of the OAuth endpoints.
#[derive(Debug)]
pub(crate) struct OAuthError {
    pub code: OAuthErrorCode,
    pub description: String,
}

impl OAuthErrorCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidRequest => "invalid_request",
            Self::InvalidClient => "invalid_client",
            Self::InvalidGrant => "invalid_grant",
            Self::UnauthorizedClient => "unauthorized_client",
            Self::UnsupportedGrantType => "unsupported_grant_type",
            Self::UnsupportedResponseType => "unsupported_response_type",
            Self::AccessDenied => "access_denied",
            Self::InvalidTarget => "invalid_target",
            Self::InvalidRedirectUri => "invalid_redirect_uri",
            Self::InvalidClientMetadata => "invalid_client_metadata",
            Self::TooManyRequests | Self::Unavailable => "temporarily_unavailable",
        }
    }

    pub fn because(self, description: impl Display) -> OAuthError {
        // RFC 6749 allows only printable ASCII here, without `"` and `\`.
        let allowed = |character| if matches!(character, ' ' | '!' | '#'..='[' | ']'..='~') { character } else { '?' };
        OAuthError { code: self, description: description.to_string().chars().map(allowed).collect() }
    }
}

impl From<StoreError> for OAuthError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "cannot serve an OAuth request");
        OAuthErrorCode::Unavailable.because("the server cannot use its database just now; try again")
    }
}

impl From<ChangeError> for OAuthError {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Store(cause) => cause.into(),
            ChangeError::UpgradePending(_) => OAuthErrorCode::Unavailable.because(error),
            _ => OAuthErrorCode::InvalidRequest.because(error),
        }
    }
}

impl From<BytesRejection> for OAuthError {
    fn from(_: BytesRejection) -> Self {
        OAuthErrorCode::InvalidRequest
            .because(format_args!("the body broke off, or is over {} bytes", crate::MAX_BODY_BYTES))
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        let (status, header) = match self.code {
            OAuthErrorCode::InvalidClient => {
                (StatusCode::UNAUTHORIZED, Some([(WWW_AUTHENTICATE, "Basic realm=\"Postern\"")]))
            }
            OAuthErrorCode::TooManyRequests => (StatusCode::TOO_MANY_REQUESTS, Some([(RETRY_AFTER, "3")])),
            OAuthErrorCode::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, Some([(RETRY_AFTER, "1")])),
            _ => (StatusCode::BAD_REQUEST, None),
        };
        (status, header, Json(json!({"error": self.code.as_str(), "error_description": self.description})))
            .into_response()
    }
}
