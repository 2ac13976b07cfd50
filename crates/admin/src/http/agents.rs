//! Routes for agents.

use axum::{Json, extract::State, http::StatusCode};
use postern_domain::AgentName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, Created, JsonResult, Removed, created,
    extract::{Body, ListQuery, Named},
};
use crate::{
    AgentChanges, AgentView, AllowListEdit, Member, NameQuery, NewAgent, Page, PageRequest, TestRequest, TestResult,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(agents, create_agent))
        .routes(routes!(agent, update_agent, delete_agent))
        .routes(routes!(edit_allow_list))
        .routes(routes!(test_agent))
}

/// List the agents that you manage, by name.
#[utoipa::path(get, path = "/agents", params(NameQuery, PageRequest), responses((status = OK, body = Page<AgentView>)))]
async fn agents(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<NameQuery>,
) -> JsonResult<Page<AgentView>> {
    Ok(Json(api.admin.find_agents(&member, filter, &page).await?))
}

/// Create an agent.
#[utoipa::path(post, path = "/agents", request_body = NewAgent, responses((status = CREATED, body = AgentView)))]
async fn create_agent(member: Member, State(api): State<ApiState>, Body(new): Body<NewAgent>) -> Created<AgentView> {
    created(api.admin.create_agent(&member, new).await?)
}

/// Read an agent.
#[utoipa::path(get, path = "/agents/{name}", responses((status = OK, body = AgentView)))]
async fn agent(member: Member, State(api): State<ApiState>, Named(name): Named<AgentName>) -> JsonResult<AgentView> {
    Ok(Json(api.admin.agent(&member, &name).await?))
}

/// Change an agent.
#[utoipa::path(patch, path = "/agents/{name}", request_body = AgentChanges, responses((status = OK, body = AgentView)))]
async fn update_agent(
    member: Member,
    State(api): State<ApiState>,
    Named(name): Named<AgentName>,
    Body(changes): Body<AgentChanges>,
) -> JsonResult<AgentView> {
    Ok(Json(api.admin.update_agent(&member, &name, changes).await?))
}

/// Delete an agent, revoke its keys and cancel its open tasks.
#[utoipa::path(delete, path = "/agents/{name}", responses((status = NO_CONTENT)))]
async fn delete_agent(member: Member, State(api): State<ApiState>, Named(name): Named<AgentName>) -> Removed {
    api.admin.delete_agent(&member, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Add entries to an agent's allow-list, or remove them.
#[utoipa::path(
    patch, path = "/agents/{name}/allow-list", request_body = AllowListEdit, responses((status = OK, body = AgentView))
)]
async fn edit_allow_list(
    member: Member,
    State(api): State<ApiState>,
    Named(name): Named<AgentName>,
    Body(edit): Body<AllowListEdit>,
) -> JsonResult<AgentView> {
    Ok(Json(api.admin.edit_allow_list(&member, &name, edit).await?))
}

/// Check the remote behind an `a2a` agent, without starting a task.
#[utoipa::path(
    post, path = "/agents/{name}/test", request_body = TestRequest, responses((status = OK, body = TestResult))
)]
async fn test_agent(
    member: Member,
    State(api): State<ApiState>,
    Named(name): Named<AgentName>,
    Body(request): Body<TestRequest>,
) -> JsonResult<TestResult> {
    Ok(Json(api.admin.test_agent(&member, &name, request).await?))
}
