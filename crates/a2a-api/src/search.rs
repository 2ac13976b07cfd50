//! The catalog's route.

use axum::{
    Json,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use postern_catalog::{Query, SearchError};
use postern_domain::{Agent, Tenant};
use postern_inbound::{Door, Problem, Refusal};
use serde_json::{Value, json};

use crate::{
    A2aServices,
    address::{Entrance, Family},
    cards, checks,
};

pub async fn serve(services: &A2aServices, family: Family, request: &Parts, body: &[u8]) -> Result<Response, Problem> {
    // Like the grid, the catalog stands before all agents and has no allow-list of its own.
    let access = checks::enter(&services.gate, &Entrance::Grid, request, body).await?;
    let who = access.who();
    let query = Query::from_json(body).map_err(problem)?;
    let page = services.catalog.search(who, Door::Agent, query).await.map_err(problem)?;
    let resources: Vec<_> = page.agents.iter().map(|agent| resource(who.tenant(), family, agent)).collect();
    let found = json!({
        "registry_version": "0.1",
        "resources": resources,
        "total_count": page.total_count,
        "next_page_token": page.next_page_token,
        "mode": page.mode,
    });
    Ok(Json(found).into_response())
}

fn resource(tenant: &Tenant, family: Family, agent: &Agent) -> Value {
    json!({
        "id": family.agent_code(&agent.name),
        "name": agent.profile.display_name,
        "description": agent.profile.description,
        "skills": agent.profile.skills.iter().cloned().map(cards::skill).collect::<Vec<_>>(),
        "location": {"url": tenant.url(&family.card_path(&agent.name)), "type": "agent_card"},
    })
}

fn problem(error: SearchError) -> Problem {
    match error {
        SearchError::Invalid(detail) => Problem::new(StatusCode::BAD_REQUEST, detail),
        SearchError::Store(cause) => Refusal::from(cause).into(),
    }
}
