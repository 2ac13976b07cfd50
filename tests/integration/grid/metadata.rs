//! What comes beside a message's parts, or with its cancellation, reaches a mailbox and a command.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{answering, read, scene, start, worker};
use crate::support::{
    a2a::{message, text},
    eventually, merged, until,
};

#[tokio::test]
async fn a_reader_gets_metadata_and_references_but_none_to_another_callers_task() {
    let (world, caller, agent) = scene().await;
    let (own, foreign) =
        (caller.submit(&agent.name, "a").await, world.admin.member().await.submit(&agent.name, "b").await);
    read(&agent, json!({})).await;
    let beside = json!({"metadata": {"ticket": 7}, "referenceTaskIds": [own["id"], foreign["id"], "elsewhere-1"]});
    let params = json!({
        "message": merged(message("c"), beside),
        "metadata": {"ticket": 1, "locale": "nb"},
        "configuration": {"returnImmediately": true},
    });
    caller.result(&agent.name, "SendMessage", params).await;

    let got = agent.read_one().await;
    assert_eq!(got["metadata"], json!({"ticket": 7, "locale": "nb"}));
    assert_eq!(got["reference_task_ids"], json!([own["id"], "elsewhere-1"]));
}

#[tokio::test]
async fn a_reader_gets_a_cancels_metadata_over_either_binding() {
    let (_world, caller, agent) = scene().await;
    let why = json!({"reason": "too late"});
    for is_json_rpc in [true, false] {
        let id = caller.submit(&agent.name, "go").await["id"].as_str().unwrap().to_owned();
        let got = agent.read_one().await;
        match is_json_rpc {
            true => caller.rpc(&agent.name, "tasks/cancel", json!({"id": id, "metadata": why})).await,
            false => {
                caller.http("POST", &format!("/a2a/{}/tasks/{id}:cancel", agent.name), json!({"metadata": why})).await
            }
        };
        let error = agent.tool_error("reply", answering(&got, json!({"message": "done"}))).await;
        assert_eq!((&error["code"], &error["metadata"]), (&json!("task_canceled"), &why));
        assert_eq!(read(&agent, json!({"message_id": id})).await[0]["cancel_metadata"], why);
    }
}

#[tokio::test]
async fn a_command_gets_metadata_and_references() {
    let (_world, caller, agent) = scene().await;
    let script = r#"cat "${POSTERN_METADATA_FILE-/dev/null}"; printf %s "${POSTERN_REFERENCE_TASK_IDS-none}""#;
    let _worker = start(&mut worker(&agent, &[], script));
    assert_eq!(text(&caller.send(&agent.name, "hi").await), "none");
    let beside = json!({"metadata": {"ticket": 7}, "referenceTaskIds": ["a", "not an\u{0}id", "b"]});
    assert_eq!(text(&caller.send_with(&agent.name, "hi", beside).await), r#"{"ticket":7}a b"#);
}

#[tokio::test]
async fn a_command_that_is_stopped_can_read_the_cancels_metadata() {
    let ((_world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
    let script =
        r#"trap 'cp "$POSTERN_CANCEL_FILE" why; exit' TERM; : >began; while [ -d "$PWD" ]; do sleep 0.05; done"#;
    let _worker = start(worker(&agent, &[], script).current_dir(&folder));
    let task = caller.submit(&agent.name, "go").await;
    until(async || folder.path().join("began").exists()).await;

    caller.result(&agent.name, "CancelTask", json!({"id": task["id"], "metadata": {"reason": "too late"}})).await;

    let why = async || serde_json::from_slice::<Value>(&fs::read(folder.path().join("why")).ok()?).ok();
    assert_eq!(eventually(why).await, json!({"reason": "too late"}));
}
