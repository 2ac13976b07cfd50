//! Routes for what has happened: tasks, changes and refused calls.

use axum::{Json, extract::State};
use postern_domain::TaskId;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    ApiState, JsonResult,
    extract::{Body, ListQuery, Named},
};
use crate::{
    Approval, AuditQuery, AuditView, CanceledTasks, Member, Page, PageRequest, RefusalQuery, RefusalView, Rejection,
    TaskDetails, TaskQuery, TaskView, WaitingTasks,
};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(tasks))
        .routes(routes!(task))
        .routes(routes!(cancel_task))
        .routes(routes!(approve_task))
        .routes(routes!(reject_task))
        .routes(routes!(cancel_waiting))
        .routes(routes!(audit))
        .routes(routes!(refusals))
}

/// List the tasks sent to, or by, the agents that you manage, newest first.
#[utoipa::path(get, path = "/tasks", params(TaskQuery, PageRequest), responses((status = OK, body = Page<TaskView>)))]
async fn tasks(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<TaskQuery>,
) -> JsonResult<Page<TaskView>> {
    Ok(Json(api.admin.tasks(&member, filter, &page).await?))
}

/// Read a task and its timeline.
#[utoipa::path(get, path = "/tasks/{id}", responses((status = OK, body = TaskDetails)))]
async fn task(member: Member, State(api): State<ApiState>, Named(id): Named<TaskId>) -> JsonResult<TaskDetails> {
    Ok(Json(api.admin.task(&member, id).await?))
}

/// Cancel a task, as its caller could.
#[utoipa::path(post, path = "/tasks/{id}/cancel", responses((status = OK, body = TaskDetails)))]
async fn cancel_task(member: Member, State(api): State<ApiState>, Named(id): Named<TaskId>) -> JsonResult<TaskDetails> {
    Ok(Json(api.admin.cancel_task(&member, id).await?))
}

/// Let a message that waits for approval go to its agent.
#[utoipa::path(post, path = "/tasks/{id}/approve", request_body = Approval, responses((status = OK, body = TaskDetails)))]
async fn approve_task(
    member: Member,
    State(api): State<ApiState>,
    Named(id): Named<TaskId>,
    Body(approval): Body<Approval>,
) -> JsonResult<TaskDetails> {
    Ok(Json(api.admin.approve_task(&member, id, approval).await?))
}

/// Refuse a message that waits for approval, which ends its task.
#[utoipa::path(post, path = "/tasks/{id}/reject", request_body = Rejection, responses((status = OK, body = TaskDetails)))]
async fn reject_task(
    member: Member,
    State(api): State<ApiState>,
    Named(id): Named<TaskId>,
    Body(rejection): Body<Rejection>,
) -> JsonResult<TaskDetails> {
    Ok(Json(api.admin.reject_task(&member, id, rejection).await?))
}

/// Cancel all waiting tasks of an agent, an endpoint or a caller.
#[utoipa::path(
    post, path = "/tasks/cancel-waiting", request_body = WaitingTasks, responses((status = OK, body = CanceledTasks))
)]
async fn cancel_waiting(
    member: Member,
    State(api): State<ApiState>,
    Body(which): Body<WaitingTasks>,
) -> JsonResult<CanceledTasks> {
    Ok(Json(api.admin.cancel_waiting(&member, which).await?))
}

/// List changes, newest first. A member sees those to their own agents.
#[utoipa::path(get, path = "/audit", params(AuditQuery, PageRequest), responses((status = OK, body = Page<AuditView>)))]
async fn audit(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<AuditQuery>,
) -> JsonResult<Page<AuditView>> {
    Ok(Json(api.admin.audit(&member, filter, &page).await?))
}

/// List recently refused calls, newest first. A member must name one of their own agents.
#[utoipa::path(
    get, path = "/refusals", params(RefusalQuery, PageRequest), responses((status = OK, body = Page<RefusalView>))
)]
async fn refusals(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(filter, page): ListQuery<RefusalQuery>,
) -> JsonResult<Page<RefusalView>> {
    Ok(Json(api.admin.refusals(&member, filter, &page).await?))
}
