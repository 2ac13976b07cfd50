//! The management API and its commands.

mod agents;
mod apply;
mod audit;
mod commands;
mod endpoints;
mod openapi;
mod paging;
mod problems;
mod roles;
mod secrets;
mod tasks;

use serde_json::Value;

use crate::support::{Admin, Caller, Response, run};

/// A new person with a manage token.
async fn manager(admin: &Admin, role: &str) -> Admin {
    Admin(admin.person(role, "manage").await)
}

/// The problem document of a request that must be refused. `route` is a method and a path under `/api/v1`.
async fn refusal(caller: &Caller, route: &str, body: Value) -> Value {
    let (method, path) = route.split_once(' ').unwrap();
    problem(&caller.http(method, &format!("/api/v1{path}"), body).await)
}

#[track_caller]
fn problem(response: &Response) -> Value {
    assert_eq!(response.header("content-type"), Some("application/problem+json"), "{response:?}");
    let problem = response.json();
    assert_eq!(problem["status"], response.status);
    assert!(!text(&problem["detail"]).is_empty());
    problem
}

/// One field of each item on the first page of a list.
async fn column(admin: &Admin, path: &str, field: &str) -> Vec<Value> {
    fields(&admin.read(path).await["items"], field)
}

#[track_caller]
fn fields(list: &Value, field: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

/// What `postern <line>` prints. The line is split at spaces.
async fn cli(admin: &Admin, line: &str) -> String {
    run(&mut admin.command(&words(line))).await.success()
}

async fn cli_json(admin: &Admin, line: &str) -> Value {
    serde_json::from_str(&cli(admin, &format!("{line} --json")).await).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[track_caller]
fn assert_says(said: &str, clues: &[&str]) {
    for clue in clues {
        assert!(said.contains(clue), "{clue:?} is not in: {said}");
    }
}

/// The manual's code blocks in one language.
fn examples(language: &str) -> Vec<&'static str> {
    let manual = include_str!("../../../docs/management.md");
    manual.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}
