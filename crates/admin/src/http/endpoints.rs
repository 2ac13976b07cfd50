//! Routes for outbound endpoints.

use axum::{Json, extract::State, http::StatusCode};
use postern_domain::EndpointName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, JsonResult, Removed,
    extract::{Body, Everything, ListQuery, Named},
};
use crate::{
    Discovery, DiscoveryRequest, EndpointChanges, EndpointView, Error, NewEndpoint, Page, PageRequest, TenantAdmin,
    TestRequest, TestResult,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(endpoints))
        .routes(routes!(endpoint, put_endpoint, update_endpoint, delete_endpoint))
        .routes(routes!(test_endpoint))
        .routes(routes!(discover))
}

/// List the endpoints, by name.
#[utoipa::path(get, path = "/endpoints", params(PageRequest), responses((status = OK, body = Page<EndpointView>)))]
async fn endpoints(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    ListQuery(_, page): ListQuery<Everything>,
) -> JsonResult<Page<EndpointView>> {
    Ok(Json(api.admin.endpoints(&admin, &page).await?))
}

/// Read an endpoint.
#[utoipa::path(get, path = "/endpoints/{name}", responses((status = OK, body = EndpointView)))]
async fn endpoint(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<EndpointName>,
) -> JsonResult<EndpointView> {
    Ok(Json(api.admin.endpoint(&admin, &name).await?))
}

/// Change an endpoint.
#[utoipa::path(
    patch, path = "/endpoints/{name}", request_body = EndpointChanges, responses((status = OK, body = EndpointView))
)]
async fn update_endpoint(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<EndpointName>,
    Body(changes): Body<EndpointChanges>,
) -> JsonResult<EndpointView> {
    Ok(Json(api.admin.update_endpoint(&admin, &name, changes).await?))
}

/// Delete an endpoint and cancel its open calls.
#[utoipa::path(delete, path = "/endpoints/{name}", responses((status = NO_CONTENT)))]
async fn delete_endpoint(admin: TenantAdmin, State(api): State<ApiState>, Named(name): Named<EndpointName>) -> Removed {
    api.admin.delete_endpoint(&admin, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Register an endpoint, or replace it.
#[utoipa::path(
    put, path = "/endpoints/{name}", request_body = NewEndpoint, responses((status = OK, body = EndpointView))
)]
async fn put_endpoint(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<String>,
    Body(new): Body<NewEndpoint>,
) -> JsonResult<EndpointView> {
    let name = name.parse().map_err(|cause| Error::invalid("name", cause))?;
    Ok(Json(api.admin.put_endpoint(&admin, &name, new).await?))
}

/// Look for an endpoint's card and say why a call would fail, without starting a task.
#[utoipa::path(
    post, path = "/endpoints/{name}/test", request_body = TestRequest, responses((status = OK, body = TestResult))
)]
async fn test_endpoint(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(name): Named<EndpointName>,
    Body(request): Body<TestRequest>,
) -> JsonResult<TestResult> {
    Ok(Json(api.admin.test_endpoint(&admin, &name, request).await?))
}

/// Find the agents that a partner lists, and those that admit one of ours. Nothing is registered.
#[utoipa::path(post, path = "/discover", request_body = DiscoveryRequest, responses((status = OK, body = Discovery)))]
async fn discover(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Body(request): Body<DiscoveryRequest>,
) -> JsonResult<Discovery> {
    Ok(Json(api.admin.discover(&admin, request).await?))
}
