//! A queue is exact, fair and in order, and leaks no slot.

use std::{collections::VecDeque, time::Duration};

use futures_util::future::join_all;
use serde_json::json;

use super::{Scene, asks, path, sent};
use crate::support::{
    Mock, Reply, World,
    a2a::{message, state, status_text, text},
    mock, on_postgres,
};

#[tokio::test]
async fn callers_take_turns_and_each_ones_tasks_start_in_order() {
    let scene = Scene::with(json!({"max_concurrent": 1})).await;
    scene.submit("a1").await;
    let first = scene.arrives("a1").await;
    for words in ["a2", "a3", "a4"] {
        let task = scene.submit(words).await;
        assert_eq!((state(&task), status_text(&task).contains("queue")), ("submitted".into(), true));
    }
    let other = scene.world.admin.member().await;
    other.submit(&scene.agent, "b1").await;
    let last = other.submit(&scene.agent, "b2").await;
    assert_eq!(scene.queue().await, [1, 5, 0]);

    first.answer(mock::completes);
    for words in ["a2", "b1", "a3", "b2", "a4"] {
        scene.completes(words).await;
    }
    scene.empties().await;
    assert!(!other.get_task(&scene.agent, &last).await.to_string().contains("queue"));
}

#[tokio::test]
async fn a_burst_over_several_servers_never_passes_the_limit() {
    let scene = Scene::with(json!({"max_concurrent": 3})).await;
    let second = if on_postgres() { Some(scene.world.replica().await) } else { None };
    let callers = [scene.caller.clone(), second.as_ref().unwrap_or(&scene.world).serving(&scene.caller)];
    let tasks = join_all(callers.iter().cycle().take(30).map(|caller| caller.submit(&scene.agent, "go"))).await;

    let mut at_work = VecDeque::from(join_all((0..3).map(|_| scene.remote.held())).await);
    for done in 0..27 {
        assert_eq!((scene.queue().await, scene.remote.sends().len()), ([3, 27 - done as u64, 0], done + 3));
        at_work.pop_front().unwrap().answer(mock::completes);
        at_work.push_back(scene.remote.held().await);
    }
    at_work.into_iter().for_each(|held| held.answer(mock::completes));
    join_all(tasks.iter().map(|task| scene.reach(task, "completed"))).await;
    assert_eq!((scene.queue().await, scene.remote.sends().len()), ([0; 3], 30));
}

#[tokio::test]
async fn a_full_queue_makes_no_task_but_a_retry_still_joins_its_own() {
    let scene = Scene::with(json!({"paused": true, "max_queued": 1})).await;
    let submit = || scene.caller.submit_with(&scene.agent, "kept", json!({"messageId": "m"}));
    let kept = submit().await;

    let refused = scene.caller.rpc(&scene.agent, "SendMessage", json!({"message": message("more")})).await;
    assert_eq!((refused.status, refused.header("retry-after").is_some()), (429, true));
    let by_tool = scene.caller.tool_error("send_message", json!({"to": scene.agent, "message": "more"})).await;
    assert_eq!((&by_tool["code"], &submit().await["id"]), (&json!("queue_full"), &kept["id"]));
    assert_eq!(scene.world.admin.read("/tasks").await["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn no_crash_cancellation_or_failure_leaks_a_slot() {
    let mut scene = Scene::with(json!({"max_concurrent": 1})).await;
    let lost = scene.submit("lost").await;
    let _unanswered = scene.arrives("lost").await;
    let canceled = scene.submit("canceled").await;
    let (failing, last) = (scene.submit("failing").await, scene.submit("last").await);
    assert_eq!(
        state(&scene.caller.result(&scene.agent, "CancelTask", json!({"id": canceled["id"]})).await),
        "canceled"
    );

    scene.restart().await;
    scene.arrives("failing").await.answer(|request| request.error(-32602));
    scene.completes("last").await;
    for (task, state) in [(&lost, "failed"), (&failing, "failed"), (&last, "completed")] {
        scene.reach(task, state).await;
    }
    assert_eq!(scene.queue().await, [0; 3]);
}

#[tokio::test]
async fn a_wait_ends_at_queue_seconds_and_not_at_any_other_timeout() {
    let world = World::with("timeouts.task_seconds = 100").await;
    let (caller, agent) =
        (world.admin.member().await, world.admin.agent(json!({"paused": true, "queue_seconds": 1000})).await);
    let expired = caller.submit(&agent, "early").await;
    world.clock.advance(Duration::from_secs(500));
    let kept = caller.submit(&agent, "late").await;
    world.clock.advance(Duration::from_secs(500));

    let expired = caller.reach(&agent, &expired, "failed").await;
    assert!(status_text(&expired).contains("1000 seconds") && expired["metadata"]["possibly_delivered"].is_null());
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"paused": false})).await;
    assert_eq!(text(&caller.reach(&agent, &kept, "completed").await), "echo: late");
}

#[tokio::test]
async fn an_agent_at_its_limit_that_calls_itself_is_told_why_at_queue_seconds() {
    let scene = Scene::with(json!({"max_concurrent": 1, "queue_seconds": 10})).await;
    let key = scene.world.admin.api("POST", "/keys", json!({"agent": scene.agent})).await;
    let itself = scene.caller.holding(key["key"].as_str().unwrap());
    let outer = scene.submit("outer").await;
    let at_work = scene.arrives("outer").await;

    let inner = itself.submit(&scene.agent, "inner").await;
    scene.world.clock.advance(Duration::from_secs(10));

    assert!(status_text(&itself.reach(&scene.agent, &inner, "failed").await).contains("10 seconds"));
    at_work.answer(mock::completes);
    scene.reach(&outer, "completed").await;
    assert_eq!(sent(&scene.remote), ["outer"]);
}

#[tokio::test]
async fn a_question_holds_no_slot_and_its_answer_goes_ahead_of_new_work() {
    let scene = Scene::with(json!({"max_concurrent": 1})).await;
    let asked = scene.submit("ask").await;
    scene.arrives("ask").await.answer(asks);
    scene.submit("second").await;
    let second = scene.arrives("second").await;
    scene.world.admin.member().await.submit(&scene.agent, "other's").await;
    scene.submit("third").await;
    scene.caller.submit_with(&scene.agent, "blue", json!({"taskId": asked["id"]})).await;
    assert_eq!(scene.queue().await, [1, 3, 0]);

    scene.change(json!({"paused": true})).await;
    second.answer(mock::completes);
    scene.completes("blue").await;
    scene.reach(&asked, "completed").await;
    assert_eq!(scene.queue().await, [0, 2, 0]);
}

#[tokio::test]
async fn a_new_limit_counts_the_tasks_at_work_and_a_lifted_one_keeps_the_order() {
    let scene = Scene::with(json!({})).await;
    scene.submit("before").await;
    let before = scene.arrives("before").await;
    assert_eq!(scene.change(json!({"max_concurrent": 1})).await["queue"]["at_work"], 1);
    scene.submit("held").await;
    assert_eq!(scene.queue().await, [1, 1, 0]);

    scene.change(json!({"max_concurrent": null})).await;
    scene.completes("held").await;
    before.answer(mock::completes);
    scene.empties().await;
}

#[tokio::test]
async fn a_callers_own_limit_holds_up_nobody_else() {
    let scene = Scene::with(json!({"max_concurrent": 5, "max_queued": 1, "rules": [{"max_concurrent": 1}]})).await;
    scene.submit("a1").await;
    let first = scene.arrives("a1").await;
    scene.submit("a2").await;
    scene.world.admin.member().await.submit(&scene.agent, "b1").await;
    scene.completes("b1").await;

    first.answer(mock::completes);
    scene.completes("a2").await;
}

#[tokio::test]
async fn a_tenants_limit_counts_a_callers_tasks_at_all_agents() {
    let scene = Scene::with(json!({})).await;
    scene.world.admin.settings(json!({"rules": [{"max_concurrent": 1}]})).await;
    let echo = scene.world.admin.echo().await;
    scene.submit("slow").await;
    let slow = scene.arrives("slow").await;
    let held = scene.caller.submit(&echo, "next").await;
    assert_eq!(scene.world.admin.read(&path(&held)).await["waiting"], "queue");

    slow.answer(mock::completes);
    scene.caller.reach(&echo, &held, "completed").await;
}

#[tokio::test]
async fn a_mailbox_is_given_no_more_than_its_limit() {
    let world = World::start().await;
    let (caller, agent) = (world.admin.member().await, world.admin.mailbox_with(json!({"max_concurrent": 1})).await);
    let (first, second) = (caller.submit(&agent.name, "first").await, caller.submit(&agent.name, "second").await);
    assert_eq!(agent.read_one().await["message"], "first");
    let again = agent.tool("read_messages", json!({"include_read": true})).await;
    assert!(!again.to_string().contains("second"), "{again}");
    let early = agent.tool_error("reply", json!({"message_id": second["id"], "message": "done"})).await;
    assert_eq!(early["code"], "lease_lost");

    agent.tool("reply", json!({"message_id": first["id"], "message": "done"})).await;
    assert_eq!(agent.read_one().await["message"], "second");
}

#[tokio::test]
async fn an_endpoint_has_a_queue_too() {
    let (world, partner) = (World::start().await, Mock::start(mock::completes).await);
    world.admin.settings(json!({"outbound_enabled": true})).await;
    let (agent, name) =
        (world.admin.mailbox().await, world.admin.endpoint(json!({"url": partner.url, "paused": true})).await);
    let call = agent.tool("call_a2a_agent", json!({"endpoint": name, "message": "hi", "wait_seconds": 0})).await;
    assert_eq!((&call["state"], partner.sends().len()), (&json!("submitted"), 0));

    world.admin.api("PATCH", &format!("/endpoints/{name}"), json!({"paused": false})).await;
    assert_eq!(
        agent.tool("get_a2a_task", json!({"task_id": call["task_id"], "wait_seconds": 50})).await["text"],
        "done"
    );
}

#[tokio::test]
async fn an_owner_cancels_the_waiting_tasks_of_a_caller_or_of_all() {
    let scene = Scene::around(Mock::start(|_| Reply::Hold).await, json!({"max_concurrent": 1})).await;
    let (admin, other) = (&scene.world.admin, scene.world.admin.member().await);
    let at_work = scene.submit("at work").await;
    let (mine, theirs) = (scene.submit("mine").await, other.submit(&scene.agent, "theirs").await);

    let stranger = admin.person("member", "manage").await;
    let by_caller = json!({"caller": other.name.to_uppercase()});
    assert_eq!(stranger.http("POST", "/api/v1/tasks/cancel-waiting", by_caller.clone()).await.json()["canceled"], 0);
    assert_eq!(admin.api("POST", "/tasks/cancel-waiting", by_caller).await["canceled"], 1);
    assert_eq!(state(&other.get_task(&scene.agent, &theirs).await), "canceled");
    assert_eq!(admin.api("POST", "/tasks/cancel-waiting", json!({"agent": scene.agent})).await["canceled"], 1);
    assert!(status_text(&scene.reach(&mine, "canceled").await).contains("owner"));

    scene.completes("at work").await;
    scene.reach(&at_work, "completed").await;
    assert_eq!((sent(&scene.remote), scene.queue().await), (vec!["at work".to_owned()], [0; 3]));
    let entry = admin.read("/audit?action=task.cancel_waiting").await["items"][0].take();
    assert_eq!((&entry["target"], &entry["after"]["canceled"]), (&json!(scene.agent), &json!(1)));
}

#[tokio::test]
async fn the_backlog_of_a_caller_who_has_lost_access_is_canceled() {
    let scene = Scene::with(json!({"paused": true})).await;
    let admin = &scene.world.admin;
    let (disabled, unlisted) = (admin.member().await, admin.member().await);
    let mut backlog = Vec::new();
    for caller in [&disabled, &unlisted, &disabled] {
        backlog.push(caller.submit(&scene.agent, "too late").await);
    }
    scene.submit("welcome").await;
    admin.api("PATCH", &format!("/users/{}", disabled.name), json!({"disabled": true})).await;
    scene.change(json!({"paused": false, "allow_list": [scene.caller.name, disabled.name]})).await;

    scene.completes("welcome").await;
    scene.empties().await;
    for task in &backlog {
        assert_eq!(admin.read(&path(task)).await["state"], "canceled");
    }
    assert_eq!(sent(&scene.remote), ["welcome"]);
}
