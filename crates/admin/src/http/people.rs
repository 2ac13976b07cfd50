//! Routes for people, and for the keys that they and their agents hold.

use axum::{
    Json,
    extract::{Query, State, rejection::QueryRejection},
    http::StatusCode,
};
use postern_domain::{Email, KeyId};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, Created, JsonResult, Removed, created,
    extract::{Body, ListQuery, Named},
    problem,
};
use crate::{
    CreatedKey, HandOver, HandedOver, InvitationView, KeyChanges, KeyQuery, KeyView, Member, NameQuery, NewKey,
    NewUser, Page, PageRequest, TenantAdmin, UserChanges, UserRemoval, UserView,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(users, create_user))
        .routes(routes!(user, update_user, delete_user))
        .routes(routes!(invite))
        .routes(routes!(hand_over))
        .routes(routes!(keys, create_key))
        .routes(routes!(key, update_key, delete_key))
}

/// List the tenant's people, by email address.
#[utoipa::path(get, path = "/users", params(NameQuery, PageRequest), responses((status = OK, body = Page<UserView>)))]
async fn users(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<NameQuery>,
) -> JsonResult<Page<UserView>> {
    Ok(Json(api.admin.find_users(&admin, filter, &page).await?))
}

/// Add a person.
#[utoipa::path(post, path = "/users", request_body = NewUser, responses((status = CREATED, body = UserView)))]
async fn create_user(admin: TenantAdmin, State(api): State<ApiState>, Body(new): Body<NewUser>) -> Created<UserView> {
    created(api.admin.create_user(&admin, new).await?)
}

/// Read a person.
#[utoipa::path(get, path = "/users/{email}", responses((status = OK, body = UserView)))]
async fn user(admin: TenantAdmin, State(api): State<ApiState>, Named(email): Named<Email>) -> JsonResult<UserView> {
    Ok(Json(api.admin.user(&admin, &email).await?))
}

/// Change a person's role or groups, or disable them.
#[utoipa::path(patch, path = "/users/{email}", request_body = UserChanges, responses((status = OK, body = UserView)))]
async fn update_user(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(email): Named<Email>,
    Body(changes): Body<UserChanges>,
) -> JsonResult<UserView> {
    Ok(Json(api.admin.update_user(&admin, &email, changes).await?))
}

/// Delete a person, their keys and grants, and the keys that they made for agents.
#[utoipa::path(delete, path = "/users/{email}", params(UserRemoval), responses((status = NO_CONTENT)))]
async fn delete_user(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(email): Named<Email>,
    removal: Result<Query<UserRemoval>, QueryRejection>,
) -> Removed {
    api.admin.remove_user(&admin, &email, removal.map_err(problem::unreadable_query)?.0).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Give all of a person's agents to someone else.
#[utoipa::path(
    post, path = "/users/{email}/hand-over", request_body = HandOver, responses((status = OK, body = HandedOver))
)]
async fn hand_over(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(email): Named<Email>,
    Body(wanted): Body<HandOver>,
) -> JsonResult<HandedOver> {
    Ok(Json(api.admin.hand_over(&admin, &email, wanted).await?))
}

/// Make a link that sets a person's console password, once. It replaces their last link.
#[utoipa::path(post, path = "/users/{email}/invitation", responses((status = CREATED, body = InvitationView)))]
async fn invite(
    admin: TenantAdmin,
    State(api): State<ApiState>,
    Named(email): Named<Email>,
) -> Created<InvitationView> {
    created(api.admin.invite(&admin, &email).await?)
}

/// List the keys that you manage, oldest first.
#[utoipa::path(get, path = "/keys", params(KeyQuery, PageRequest), responses((status = OK, body = Page<KeyView>)))]
async fn keys(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<KeyQuery>,
) -> JsonResult<Page<KeyView>> {
    Ok(Json(api.admin.keys(&member, filter, &page).await?))
}

/// Make a key. Its secret is shown only in this reply.
#[utoipa::path(post, path = "/keys", request_body = NewKey, responses((status = CREATED, body = CreatedKey)))]
async fn create_key(member: Member, State(api): State<ApiState>, Body(new): Body<NewKey>) -> Created<CreatedKey> {
    created(api.admin.create_key(&member, new).await?)
}

/// Read a key, without its secret.
#[utoipa::path(get, path = "/keys/{id}", responses((status = OK, body = KeyView)))]
async fn key(member: Member, State(api): State<ApiState>, Named(id): Named<KeyId>) -> JsonResult<KeyView> {
    Ok(Json(api.admin.key(&member, id).await?))
}

/// Change a key's label or expiry.
#[utoipa::path(patch, path = "/keys/{id}", request_body = KeyChanges, responses((status = OK, body = KeyView)))]
async fn update_key(
    member: Member,
    State(api): State<ApiState>,
    Named(id): Named<KeyId>,
    Body(changes): Body<KeyChanges>,
) -> JsonResult<KeyView> {
    Ok(Json(api.admin.update_key(&member, id, changes).await?))
}

/// Revoke a key.
#[utoipa::path(delete, path = "/keys/{id}", responses((status = NO_CONTENT)))]
async fn delete_key(member: Member, State(api): State<ApiState>, Named(id): Named<KeyId>) -> Removed {
    api.admin.delete_key(&member, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
