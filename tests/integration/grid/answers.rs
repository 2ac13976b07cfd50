//! The forms in which a caller gets an answer that was sent in pieces.

use std::time::Duration;

use serde_json::{Value, json};

use super::{answering, read, scene, start, worker};
use crate::support::{
    Caller, World,
    a2a::{assemble, message, parts_text, status_text, text},
    merged, run,
};

/// Reads the next message, and replies with each state and text.
async fn answer(agent: &Caller, replies: &[(&str, &str)]) {
    let got = agent.read_one().await;
    for (state, words) in replies {
        agent.tool("reply", answering(&got, json!({"state": state, "message": words}))).await;
    }
}

/// The events of one turn in which the agent gives `replies`.
async fn streamed(caller: &Caller, agent: &Caller, fields: Value, replies: &[(&str, &str)]) -> Vec<Value> {
    let params = json!({"message": merged(message("go"), fields)});
    let events = caller.stream(&agent.name, "SendStreamingMessage", params).await;
    answer(agent, replies).await;
    events.rest().await
}

/// Each artifact update's id, text, `append` and `lastChunk`.
fn updates(events: &[Value]) -> Value {
    let shown = |update: &Value| {
        json!([
            update["artifact"]["artifactId"],
            parts_text(&update["artifact"]),
            update["append"],
            update["lastChunk"]
        ])
    };
    events.iter().filter_map(|event| event.get("artifactUpdate")).map(shown).collect()
}

#[tokio::test]
async fn each_form_streams_its_own_way_and_stores_the_same() {
    let (world, caller, _) = scene().await;
    let (first, second) = (json!(["answer", "a", false, false]), json!(["answer", "b", true, false]));
    let whole = json!(["answer", "abc", false, true]);
    for (fields, expected) in [
        (json!({}), json!([first, second, ["answer", "c", true, true]])),
        (json!({"answers": "whole"}), json!([whole])),
        (json!({"answers": "chunks_then_whole"}), json!([first, second, whole])),
    ] {
        let agent = world.admin.mailbox_with(fields).await;
        let replies = [("working", "a"), ("working", "b"), ("completed", "c")];
        let events = streamed(&caller, &agent, json!({}), &replies).await;
        assert_eq!(updates(&events), expected);
        let stored = caller.get_task(&agent.name, &events[0]["task"]).await;
        assert_eq!(stored["artifacts"], json!([{"artifactId": "answer", "parts": [{"text": "abc"}]}]));
    }
}

#[tokio::test]
async fn a_question_is_no_part_of_the_answer_and_shares_no_artifact_with_it() {
    let (world, caller, _) = scene().await;
    for answers in ["chunks", "whole"] {
        let agent = world.admin.mailbox_with(json!({"answers": answers})).await;
        let asked = streamed(&caller, &agent, json!({}), &[("working", "Which?"), ("input-required", "")]).await;
        let task = caller.get_task(&agent.name, &asked[0]["task"]).await;
        assert_eq!([assemble(&asked), text(&task), status_text(&task)], ["", "", "Which?"]);

        let follow_up = json!({"taskId": task["id"]});
        streamed(&caller, &agent, follow_up.clone(), &[("working", "Blue. "), ("input-required", "Sure?")]).await;
        let answered = streamed(&caller, &agent, follow_up, &[("completed", "Done.")]).await;
        assert_eq!(updates(&answered), json!([["answer-3", "Done.", false, true]]));
        assert_eq!(text(&caller.get_task(&agent.name, &task).await), "Blue. Done.");
    }
}

#[tokio::test]
async fn a_framework_that_polls_sees_an_answer_only_once_it_is_finished() {
    let (_world, caller, agent) = scene().await;
    for (modes, unfinished) in [(json!(["text/plain"]), ""), (json!([]), "a")] {
        let configuration = json!({"returnImmediately": true, "acceptedOutputModes": modes});
        let params = json!({"message": message("go"), "configuration": configuration});
        let task = caller.result(&agent.name, "SendMessage", params).await["task"].take();
        answer(&agent, &[("working", "a")]).await;
        assert_eq!(text(&caller.get_task(&agent.name, &task).await), unfinished);
        agent.tool("reply", json!({"message_id": task["id"], "message": "b"})).await;
        assert_eq!(text(&caller.get_task(&agent.name, &task).await), "ab");
    }
}

#[tokio::test]
async fn a_commands_question_is_never_streamed_as_an_answer() {
    let (_world, caller, agent) = scene().await;
    let _worker = start(&mut worker(&agent, &[], "printf 'Which?'; exit 10"));
    let task = caller.send(&agent.name, "paint").await;
    assert_eq!((status_text(&task).as_str(), task.get("artifacts")), ("Which?", None));
}

#[tokio::test]
async fn withheld_pieces_outlast_a_restart_and_a_new_setting_but_not_their_reader() {
    let mut world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox_with(json!({"answers": "whole"})).await);
    let task = caller.submit(&agent.name, "go").await;
    let lapsing = read(&agent, json!({"lease_seconds": 60})).await.remove(0);
    agent.tool("reply", answering(&lapsing, json!({"state": "working", "message": "lost "}))).await;
    run(&mut world.admin.command(&["agent", "update", &agent.name, "--answers", "chunks"])).await.success();
    world.clock.advance(Duration::from_secs(61));

    answer(&agent, &[("working", "half ")]).await;
    world.restart().await;
    assert_eq!(text(&caller.get_task(&agent.name, &task).await), "");
    agent.tool("reply", json!({"message_id": task["id"], "state": "failed", "message": "tired"})).await;
    assert_eq!(text(&caller.get_task(&agent.name, &task).await), "half ");
}

#[tokio::test]
async fn only_an_mcp_agent_has_a_form_and_a_change_of_it_is_audited() {
    let (world, _, agent) = scene().await;
    let (admin, echo) = (&world.admin, world.admin.echo().await);
    assert_eq!(admin.read(&format!("/agents/{}", agent.name)).await["answers"], "chunks");
    assert_eq!(admin.read(&format!("/agents/{echo}")).await["answers"], Value::Null);
    for (name, answers) in [(&echo, "whole"), (&agent.name, "pieces")] {
        let refused = admin.http("PATCH", &format!("/api/v1/agents/{name}"), json!({"answers": answers})).await;
        assert!(refused.status == 422 && refused.text.contains("answers"), "{refused:?}");
    }
    admin.api("PATCH", &format!("/agents/{}", agent.name), json!({"answers": "whole"})).await;
    assert!(admin.read("/audit").await["items"][0].to_string().contains(r#""whole""#));
}
