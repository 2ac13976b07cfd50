//! The route behind `postern apply`.

use axum::{
    Json,
    extract::{Query, State, rejection::QueryRejection},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{ApiState, JsonResult, extract::Body, problem};
use crate::{ApplyOptions, Manifest, Report, TenantAdmin};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new().routes(routes!(apply))
}

/// Make settings, people, agents, endpoints and tenants match a manifest. All of it is checked before anything changes.
#[utoipa::path(
    post, path = "/apply", params(ApplyOptions), request_body = Manifest, responses((status = OK, body = Report))
)]
async fn apply(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    options: Result<Query<ApplyOptions>, QueryRejection>,
    Body(manifest): Body<Manifest>,
) -> JsonResult<Report> {
    let Query(options) = options.map_err(problem::unreadable_query)?;
    Ok(Json(api.admin.apply(&admin, manifest, options).await?))
}
