//! Listing tasks.

use std::time::Duration;

use serde_json::{Value, json};

use super::echoing;
use crate::support::a2a::text;

fn ids(page: &Value) -> Vec<Value> {
    page["tasks"].as_array().unwrap().iter().map(|task| task["id"].clone()).collect()
}

#[tokio::test]
async fn tasks_are_listed_newest_first_in_pages_and_by_filter() {
    let (world, caller, agent) = echoing().await;
    let mut sent = Vec::new();
    for context in ["a", "b", "a"] {
        sent.push(caller.send_with(&agent, "hi", json!({"contextId": context})).await);
        world.clock.advance(Duration::from_secs(1));
    }
    let of = |positions: &[usize]| positions.iter().map(|&position| sent[position]["id"].clone()).collect::<Vec<_>>();
    let list = async |params| caller.result(&agent, "ListTasks", params).await;

    let first = list(json!({"pageSize": 2})).await;
    assert_eq!((ids(&first), &first["pageSize"], &first["totalSize"]), (of(&[2, 1]), &json!(2), &json!(3)));
    assert_eq!(first["tasks"][0].get("artifacts"), None);
    let last = list(json!({"pageSize": 2, "pageToken": first["nextPageToken"], "includeArtifacts": true})).await;
    assert_eq!((ids(&last), &last["nextPageToken"]), (of(&[0]), &json!("")));
    assert_eq!(text(&last["tasks"][0]), "echo: hi");

    assert_eq!(ids(&list(json!({"contextId": "a"})).await), of(&[2, 0]));
    assert_eq!(ids(&list(json!({"status": "TASK_STATE_WORKING"})).await), of(&[]));
    assert_eq!(ids(&list(json!({"statusTimestampAfter": sent[1]["status"]["timestamp"]})).await), of(&[2, 1]));
}

#[tokio::test]
async fn a_bad_page_token_is_named() {
    let (_world, caller, agent) = echoing().await;
    let error = caller.error(&agent, "ListTasks", json!({"pageToken": "nonsense"})).await;
    assert_eq!(
        (&error["code"], &error["data"][1]["fieldViolations"][0]["field"]),
        (&json!(-32602), &json!("pageToken"))
    );
}
