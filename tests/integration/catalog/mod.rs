//! Searching for agents.

mod model;
mod partners;
mod search;

use serde_json::Value;

use crate::support::Caller;

const SEARCH: &str = "/a2a/v1/agents/search";

async fn search(caller: &Caller, body: Value) -> Value {
    let response = caller.http("POST", SEARCH, body).await;
    assert_eq!(response.status, 200, "{}", response.text);
    response.json()
}

fn ids(page: &Value) -> Vec<&str> {
    page["resources"].as_array().unwrap().iter().map(|agent| agent["id"].as_str().unwrap()).collect()
}
