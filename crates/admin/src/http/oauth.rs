//! Routes for OAuth clients and grants.

use axum::{Json, extract::State, http::StatusCode};
use postern_domain::{GrantId, OAuthClientId};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, Created, JsonResult, Removed, created,
    extract::{Body, Everything, ListQuery, Named},
};
use crate::{
    CreatedOAuthClient, GrantQuery, GrantView, Member, NewOAuthClient, OAuthClientChanges, OAuthClientView, Page,
    PageRequest, TenantAdmin,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(oauth_clients, create_oauth_client))
        .routes(routes!(oauth_client, update_oauth_client, delete_oauth_client))
        .routes(routes!(grants))
        .routes(routes!(grant, end_grant))
}

/// List the OAuth clients that admins have registered, oldest first.
#[utoipa::path(
    get, path = "/oauth-clients", params(PageRequest), responses((status = OK, body = Page<OAuthClientView>))
)]
async fn oauth_clients(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    ListQuery(_, page): ListQuery<Everything>,
) -> JsonResult<Page<OAuthClientView>> {
    Ok(Json(api.admin.oauth_clients(&admin, &page).await?))
}

/// Register an OAuth client. Its secret is shown only in this reply.
#[utoipa::path(
    post, path = "/oauth-clients", request_body = NewOAuthClient,
    responses((status = CREATED, body = CreatedOAuthClient))
)]
async fn create_oauth_client(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Body(new): Body<NewOAuthClient>,
) -> Created<CreatedOAuthClient> {
    created(api.admin.create_oauth_client(&admin, new).await?)
}

/// Read an OAuth client, without its secret.
#[utoipa::path(get, path = "/oauth-clients/{id}", responses((status = OK, body = OAuthClientView)))]
async fn oauth_client(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(id): Named<OAuthClientId>,
) -> JsonResult<OAuthClientView> {
    Ok(Json(api.admin.oauth_client(&admin, id).await?))
}

/// Change an OAuth client's name or redirects.
#[utoipa::path(
    patch, path = "/oauth-clients/{id}", request_body = OAuthClientChanges,
    responses((status = OK, body = OAuthClientView))
)]
async fn update_oauth_client(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(id): Named<OAuthClientId>,
    Body(changes): Body<OAuthClientChanges>,
) -> JsonResult<OAuthClientView> {
    Ok(Json(api.admin.update_oauth_client(&admin, id, changes).await?))
}

/// Delete an OAuth client, and end its grants.
#[utoipa::path(delete, path = "/oauth-clients/{id}", responses((status = NO_CONTENT)))]
async fn delete_oauth_client(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(id): Named<OAuthClientId>,
) -> Removed {
    api.admin.delete_oauth_client(&admin, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List what you have granted to OAuth clients, oldest first. An admin sees everyone's.
#[utoipa::path(get, path = "/grants", params(GrantQuery, PageRequest), responses((status = OK, body = Page<GrantView>)))]
async fn grants(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<GrantQuery>,
) -> JsonResult<Page<GrantView>> {
    Ok(Json(api.admin.grants(&member, filter, &page).await?))
}

/// Read a grant.
#[utoipa::path(get, path = "/grants/{id}", responses((status = OK, body = GrantView)))]
async fn grant(member: Member, State(api): State<ApiState>, Named(id): Named<GrantId>) -> JsonResult<GrantView> {
    Ok(Json(api.admin.grant(&member, id).await?))
}

/// End a grant, with all its tokens.
#[utoipa::path(delete, path = "/grants/{id}", responses((status = NO_CONTENT)))]
async fn end_grant(member: Member, State(api): State<ApiState>, Named(id): Named<GrantId>) -> Removed {
    api.admin.end_grant(&member, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
