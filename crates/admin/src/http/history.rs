//! Routes for what has happened: tasks, changes and refused calls.

use axum::{Json, extract::State};
use postern_domain::TaskId;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Api, Reply,
    extract::{Listing, Named},
};
use crate::{
    AuditQuery, AuditView, Member, Page, PageRequest, RefusalQuery, RefusalView, TaskDetails, TaskQuery, TaskView,
};

pub fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(tasks))
        .routes(routes!(task))
        .routes(routes!(cancel_task))
        .routes(routes!(audit))
        .routes(routes!(refusals))
}

/// List the tasks sent to, or by, the agents that you manage, newest first.
#[utoipa::path(get, path = "/tasks", params(TaskQuery, PageRequest), responses((status = OK, body = Page<TaskView>)))]
async fn tasks(
    member: Member,
    State(api): State<Api>,
    Listing(filter, page): Listing<TaskQuery>,
) -> Reply<Page<TaskView>> {
    Ok(Json(api.admin.tasks(&member, filter, &page).await?))
}

/// Read a task and its timeline.
#[utoipa::path(get, path = "/tasks/{id}", responses((status = OK, body = TaskDetails)))]
async fn task(member: Member, State(api): State<Api>, Named(id): Named<TaskId>) -> Reply<TaskDetails> {
    Ok(Json(api.admin.task(&member, id).await?))
}

/// Cancel a task, as its caller could.
#[utoipa::path(post, path = "/tasks/{id}/cancel", responses((status = OK, body = TaskDetails)))]
async fn cancel_task(member: Member, State(api): State<Api>, Named(id): Named<TaskId>) -> Reply<TaskDetails> {
    Ok(Json(api.admin.cancel_task(&member, id).await?))
}

/// List changes, newest first. A member sees those to their own agents.
#[utoipa::path(get, path = "/audit", params(AuditQuery, PageRequest), responses((status = OK, body = Page<AuditView>)))]
async fn audit(
    member: Member,
    State(api): State<Api>,
    Listing(filter, page): Listing<AuditQuery>,
) -> Reply<Page<AuditView>> {
    Ok(Json(api.admin.audit(&member, filter, &page).await?))
}

/// List recently refused calls, newest first. A member must name one of their own agents.
#[utoipa::path(
    get, path = "/refusals", params(RefusalQuery, PageRequest), responses((status = OK, body = Page<RefusalView>))
)]
async fn refusals(
    member: Member,
    State(api): State<Api>,
    Listing(filter, page): Listing<RefusalQuery>,
) -> Reply<Page<RefusalView>> {
    Ok(Json(api.admin.refusals(&member, filter, &page).await?))
}
