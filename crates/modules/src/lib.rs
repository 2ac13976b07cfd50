//! The switches for A2A, outbound calls and signed identity, and the layers that answer 404 while one is off.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use postern_domain::Tenant;
use serde::Deserialize;

/// The operator's switches, which no tenant can override.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModulesConfig {
    pub a2a: bool,
}

impl Default for ModulesConfig {
    fn default() -> Self {
        Self { a2a: true }
    }
}

/// The switch that is in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Off {
    #[error("A2A is off; an admin turns it on with `a2a_enabled`, unless the operator has set `modules.a2a = false`")]
    A2a,
    #[error("outbound A2A calls are off; an admin turns them on with `outbound_enabled`")]
    Outbound,
    #[error("signed identity is off; an admin turns it on with `signed_identity_enabled`")]
    SignedIdentity,
}

/// Tells whether a module is on for a tenant, by the operator's switches and its own.
#[derive(Clone, Debug)]
pub struct Modules {
    operator: ModulesConfig,
}

impl Modules {
    pub fn new(operator: ModulesConfig) -> Self {
        Self { operator }
    }

    pub fn operator_allows_a2a(&self) -> bool {
        self.operator.a2a
    }

    pub fn a2a(&self, tenant: &Tenant) -> Result<(), Off> {
        (self.operator.a2a && tenant.settings.a2a_enabled).then_some(()).ok_or(Off::A2a)
    }

    /// Fails if outbound calls are off. They are part of A2A, so off with it.
    pub fn outbound(&self, tenant: &Tenant) -> Result<(), Off> {
        self.a2a(tenant)?;
        tenant.settings.outbound_enabled.then_some(()).ok_or(Off::Outbound)
    }

    /// Fails if signed identity is off. It is part of A2A, so off with it.
    pub fn signed_identity(&self, tenant: &Tenant) -> Result<(), Off> {
        self.a2a(tenant)?;
        tenant.settings.signed_identity_enabled.then_some(()).ok_or(Off::SignedIdentity)
    }
}

/// Middleware that answers 404 while A2A is off. It goes inside the one that gives the request its tenant.
pub async fn require_a2a(
    State(modules): State<Modules>,
    Extension(tenant): Extension<Arc<Tenant>>,
    request: Request,
    next: Next,
) -> Response {
    serve_if(modules.a2a(&tenant), request, next).await
}

/// Middleware that answers 404 while signed identity is off. It goes inside the one that gives the request its tenant.
pub async fn require_signed_identity(
    State(modules): State<Modules>,
    Extension(tenant): Extension<Arc<Tenant>>,
    request: Request,
    next: Next,
) -> Response {
    serve_if(modules.signed_identity(&tenant), request, next).await
}

/// A route that is off looks like one that does not exist.
async fn serve_if(switch: Result<(), Off>, request: Request, next: Next) -> Response {
    match switch {
        Ok(()) => next.run(request).await,
        Err(_) => StatusCode::NOT_FOUND.into_response(),
    }
}
