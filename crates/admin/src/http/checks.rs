//! Routes for checks.

use axum::{Json, extract::State, http::StatusCode};
use postern_domain::CheckName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, JsonResult, Removed,
    extract::{Body, Everything, ListQuery, Named},
};
use crate::{CheckView, Error, NewCheck, Page, PageRequest, TenantAdmin};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new().routes(routes!(checks)).routes(routes!(check, put_check, delete_check))
}

/// List the checks, by name.
#[utoipa::path(get, path = "/checks", params(PageRequest), responses((status = OK, body = Page<CheckView>)))]
async fn checks(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    ListQuery(_, page): ListQuery<Everything>,
) -> JsonResult<Page<CheckView>> {
    Ok(Json(api.admin.checks(&admin, &page).await?))
}

/// Read a check.
#[utoipa::path(get, path = "/checks/{name}", responses((status = OK, body = CheckView)))]
async fn check(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<CheckName>,
) -> JsonResult<CheckView> {
    Ok(Json(api.admin.check(&admin, &name).await?))
}

/// Register a check, or replace it.
#[utoipa::path(put, path = "/checks/{name}", request_body = NewCheck, responses((status = OK, body = CheckView)))]
async fn put_check(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<String>,
    Body(new): Body<NewCheck>,
) -> JsonResult<CheckView> {
    let name = name.parse().map_err(|cause| Error::invalid("name", cause))?;
    Ok(Json(api.admin.put_check(&admin, &name, new).await?))
}

/// Delete a check that no rule names.
#[utoipa::path(delete, path = "/checks/{name}", responses((status = NO_CONTENT)))]
async fn delete_check(admin: TenantAdmin, State(api): State<ApiState>, Named(name): Named<CheckName>) -> Removed {
    api.admin.delete_check(&admin, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
