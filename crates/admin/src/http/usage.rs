//! The route for usage.

use axum::{
    Json,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use postern_inbound::Problem;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{ApiState, extract::ListQuery};
use crate::{Member, Page, PageRequest, UsageFormat, UsageQuery, UsageView};

pub fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new().routes(routes!(usage))
}

/// Sum up the tasks sent to the agents that you manage, by caller, agent, day or month.
#[utoipa::path(
    get, path = "/usage", params(UsageQuery, PageRequest),
    responses((status = OK, content((Page<UsageView> = "application/json"), (String = "text/csv"))))
)]
async fn usage(
    member: Member,
    State(api): State<ApiState>,
    ListQuery(query, page): ListQuery<UsageQuery>,
) -> Result<Response, Problem> {
    Ok(if query.format == Some(UsageFormat::Csv) {
        ([(CONTENT_TYPE, "text/csv; charset=utf-8")], api.admin.usage_as_csv(&member, &query).await?).into_response()
    } else {
        Json(api.admin.usage(&member, &query, &page).await?).into_response()
    })
}
