//! Where a tenant's console is. Links come from its `public_url`, never from the request's headers.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{FromRequestParts, rejection::ExtensionRejection},
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use postern_domain::Tenant;

/// Where a tenant's console is.
#[derive(Clone)]
pub struct Site {
    pub tenant: Arc<Tenant>,
    /// What every link starts with: `/console`, after the public URL's own path.
    pub root: String,
}

impl<S: Sync + Send> FromRequestParts<S> for Site {
    type Rejection = ExtensionRejection;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ExtensionRejection> {
        let Extension(tenant) = Extension::<Arc<Tenant>>::from_request_parts(parts, state).await?;
        let root = format!("{}/console", tenant.public_url.as_url().path().trim_end_matches('/'));
        Ok(Self { tenant, root })
    }
}

impl Site {
    pub fn is_https(&self) -> bool {
        self.tenant.public_url.as_url().scheme() == "https"
    }

    pub fn has_single_sign_on(&self) -> bool {
        self.tenant.settings.sign_in.is_some()
    }

    pub fn takes_passwords(&self) -> bool {
        self.tenant.settings.takes_passwords()
    }

    /// Redirects to `page`, a path below the root.
    pub fn redirect(&self, page: &str) -> Response {
        Redirect::to(&format!("{}{page}", self.root)).into_response()
    }
}
