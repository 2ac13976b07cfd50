//! Why there is no page to show.

use std::fmt::Display;

use askama::Template;
use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use postern_admin::{ChangeError, Error, SignInError};

use crate::{site::Site, words};

/// What a page's handler returns.
pub type PageResult = Result<Response, PageError>;

/// Why a request to the console failed, with the status to answer it with.
#[derive(Clone, Debug)]
pub struct PageError {
    status: StatusCode,
    /// Fit for the visitor.
    reason: String,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Explanation<'a> {
    site: &'a Site,
    title: &'a str,
    failure: &'a PageError,
    offers_sign_out: bool,
}

impl PageError {
    pub fn new(status: StatusCode, reason: impl Display) -> Self {
        Self { status, reason: words::sentence(&reason.to_string()) }
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is nothing at this address, or it is not yours to see.")
    }

    pub fn wrong_method() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "This page takes no form.")
    }

    pub fn cross_origin() -> Self {
        Self::new(StatusCode::FORBIDDEN, "The form was sent from another site, so nothing was changed.")
    }

    fn unavailable(cause: &dyn std::error::Error) -> Self {
        tracing::error!(error = %cause, "cannot show a console page");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The server cannot do this just now. Try again in a moment.")
    }

    /// Renders the error as a page. Someone who has been made a guest is refused every page that has the usual way to
    /// sign out.
    pub fn page(self, site: &Site, has_sign_in: bool) -> Response {
        let offers_sign_out = has_sign_in && self.status == StatusCode::FORBIDDEN;
        let title = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            _ => "That did not work",
        };
        let page = Explanation { site, title, failure: &self, offers_sign_out }.render();
        (self.status, page.map(Html).map_err(|_| title)).into_response()
    }
}

impl From<Error> for PageError {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(_) | Error::Change(ChangeError::NotFound(_)) => Self::not_found(),
            Error::Change(ChangeError::Store(cause)) => Self::unavailable(&cause),
            Error::Forbidden(reason) => Self::new(StatusCode::FORBIDDEN, reason),
            Error::RateLimited { .. } => Self::new(StatusCode::TOO_MANY_REQUESTS, error),
            _ => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error),
        }
    }
}

impl From<SignInError> for PageError {
    fn from(error: SignInError) -> Self {
        match error {
            SignInError::Other(error) => error.into(),
            SignInError::Stale => Self::new(StatusCode::BAD_REQUEST, error),
            SignInError::Declined(_) | SignInError::Refused(_) => Self::new(StatusCode::FORBIDDEN, error),
            SignInError::ProviderDown(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

impl From<askama::Error> for PageError {
    fn from(cause: askama::Error) -> Self {
        Self::unavailable(&cause)
    }
}

/// The envelope, which knows the site, turns this into a page.
impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
