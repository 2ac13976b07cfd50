//! Routes for tenants, and for one tenant's settings and signing keys.

use axum::{Json, extract::State, http::StatusCode};
use postern_domain::TenantName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, Created, JsonResult, Removed, created,
    extract::{Body, Everything, ListQuery, Named},
};
use crate::{
    CreatedTenant, Member, NewTenant, Operator, Page, PageRequest, SettingsChanges, SettingsView, SigningKeyView,
    TenantAdmin, TenantChanges, TenantView,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(tenants, create_tenant))
        .routes(routes!(tenant, update_tenant, delete_tenant))
        .routes(routes!(settings, update_settings))
        .routes(routes!(signing_keys, rotate_signing_key))
}

/// List the tenants, by name.
#[utoipa::path(get, path = "/tenants", params(PageRequest), responses((status = OK, body = Page<TenantView>)))]
async fn tenants(
    operator: Operator,
    State(api): State<ApiState>,
    ListQuery(_, page): ListQuery<Everything>,
) -> JsonResult<Page<TenantView>> {
    Ok(Json(api.admin.tenants(&operator, &page)?))
}

/// Create a tenant and its first admin, whose manage token is shown only in this reply.
#[utoipa::path(post, path = "/tenants", request_body = NewTenant, responses((status = CREATED, body = CreatedTenant)))]
async fn create_tenant(
    operator: Operator,
    State(api): State<ApiState>,
    Body(new): Body<NewTenant>,
) -> Created<CreatedTenant> {
    created(api.admin.create_tenant(&operator, new).await?)
}

/// Read a tenant.
#[utoipa::path(get, path = "/tenants/{name}", responses((status = OK, body = TenantView)))]
async fn tenant(
    operator: Operator,
    State(api): State<ApiState>,
    Named(name): Named<TenantName>,
) -> JsonResult<TenantView> {
    Ok(Json(api.admin.tenant(&operator, &name).await?))
}

/// Change a tenant's public URL or networks.
#[utoipa::path(
    patch, path = "/tenants/{name}", request_body = TenantChanges, responses((status = OK, body = TenantView))
)]
async fn update_tenant(
    operator: Operator,
    State(api): State<ApiState>,
    Named(name): Named<TenantName>,
    Body(changes): Body<TenantChanges>,
) -> JsonResult<TenantView> {
    Ok(Json(api.admin.update_tenant(&operator, &name, changes).await?))
}

/// Delete a tenant with its people, keys, agents and endpoints.
#[utoipa::path(delete, path = "/tenants/{name}", responses((status = NO_CONTENT)))]
async fn delete_tenant(operator: Operator, State(api): State<ApiState>, Named(name): Named<TenantName>) -> Removed {
    api.admin.delete_tenant(&operator, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the tenant's settings.
#[utoipa::path(get, path = "/settings", responses((status = OK, body = SettingsView)))]
async fn settings(member: Member, State(api): State<ApiState>) -> JsonResult<SettingsView> {
    Ok(Json(api.admin.settings(&member)))
}

/// Change the tenant's settings.
#[utoipa::path(
    patch, path = "/settings", request_body = SettingsChanges, responses((status = OK, body = SettingsView))
)]
async fn update_settings(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Body(changes): Body<SettingsChanges>,
) -> JsonResult<SettingsView> {
    Ok(Json(api.admin.update_settings(&admin, changes).await?))
}

/// List the tenant's published signing keys, oldest first.
#[utoipa::path(get, path = "/signing-keys", params(PageRequest), responses((status = OK, body = Page<SigningKeyView>)))]
async fn signing_keys(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    ListQuery(_, page): ListQuery<Everything>,
) -> JsonResult<Page<SigningKeyView>> {
    Ok(Json(api.admin.signing_keys(&admin, &page).await?))
}

/// Publish a new signing key, which takes over once peers have had time to learn of it.
#[utoipa::path(post, path = "/signing-keys", responses((status = CREATED, body = SigningKeyView)))]
async fn rotate_signing_key(admin: TenantAdmin, State(api): State<ApiState>) -> Created<SigningKeyView> {
    created(api.admin.rotate_signing_key(&admin).await?)
}
