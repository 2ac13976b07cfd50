//! A check sees each message and answer first, and what it has not passed is neither delivered nor stored.

use std::{fs, path::Path, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::{Scene, path, sent, words};
use crate::support::{
    Admin, Mock, Reply, World,
    a2a::{assemble, message, state, status_text, text},
    mock::{self, Request},
    run,
};

fn shown(request: &Request) -> String {
    request.body["parts"].as_array().unwrap().iter().filter_map(|part| part["text"].as_str()).collect()
}

/// Registers a check called `filter`, which decides by the words that it is shown.
async fn filter(admin: &Admin, stages: Value) -> Mock {
    let check = Mock::start(|request| match shown(request) {
        words if words.contains("SECRET") => {
            Reply::json(json!({"action": "replace", "parts": [{"text": words.replace("SECRET", "***")}]}))
        }
        words if words.contains("rude") => Reply::json(json!({"action": "deny", "reason": "be kind"})),
        words if words.contains("risky") => Reply::json(json!({"action": "hold"})),
        words if words.contains("odd") => Reply::json(json!({"action": "perhaps"})),
        words if words.contains("broken") => Reply::status(500, json!({"action": "allow"})),
        _ => Reply::json(json!({"action": "allow"})),
    })
    .await;
    let auth = json!({"type": "bearer", "token": "check-token"});
    admin.api("PUT", "/checks/filter", json!({"url": check.url, "stages": stages, "auth": auth})).await;
    check
}

async fn checked(remote: Mock, stages: Value) -> (Scene, Mock) {
    let scene = Scene::around(remote, json!({})).await;
    let check = filter(&scene.world.admin, stages).await;
    scene.change(json!({"rules": [{"check": "filter"}]})).await;
    (scene, check)
}

async fn assert_no_secret_is_stored(world: &World) {
    let file = world.site.data_dir().with_file_name("copy.db");
    run(crate::data::local(&world.site, &["backup"]).arg(&file)).await.success();
    let stored = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
    assert!(stored.contains("***") && !stored.contains("SECRET") && !stored.contains("SECR\""));
}

#[tokio::test]
async fn a_message_is_allowed_replaced_denied_or_held() {
    let (scene, check) = checked(Mock::start(mock::completes).await, json!(["message"])).await;
    let Scene { world, caller, agent, remote } = &scene;
    let send = || caller.send_with(agent, "pin SECRET", json!({"messageId": "m", "metadata": {"ticket": 7}}));
    assert_eq!((send().await["id"].take(), check.posts().len()), (send().await["id"].take(), 1));
    let asked = &check.posts()[0];
    let expected = json!({
        "stage": "message", "caller": caller.name, "agent": agent, "parts": [{"text": "pin SECRET"}], "metadata": {"ticket": 7},
    });
    assert_eq!((&asked.body, asked.header("authorization")), (&expected, Some("Bearer check-token")));

    caller.tool("send_message", json!({"to": agent, "message": "tool SECRET", "wait_seconds": 50})).await;
    let denied = caller.send(agent, "rude").await;
    assert_eq!((state(&denied), status_text(&denied).contains("be kind")), ("rejected".into(), true));
    let held = scene.submit("risky").await;
    assert_eq!(sent(remote), ["pin ***", "tool ***"]);
    world.admin.api("POST", &format!("{}/approve", path(&held)), json!({})).await;
    scene.reach(&held, "completed").await;
    assert_no_secret_is_stored(world).await;
}

#[tokio::test]
async fn without_a_decision_nothing_is_stored_or_sent() {
    let (scene, check) = checked(Mock::start(mock::completes).await, json!(["message"])).await;
    let send = async |words| scene.caller.rpc(&scene.agent, "SendMessage", json!({"message": message(words)})).await;
    assert_eq!([send("odd").await.status, send("broken").await.status], [503; 2]);
    drop(check);
    let refused = send("fine").await;
    assert!(refused.status == 503 && refused.text.contains("filter") && refused.header("retry-after").is_some());
    assert_eq!((scene.world.admin.read("/tasks").await["items"].take(), sent(&scene.remote).len()), (json!([]), 0));
}

#[tokio::test]
async fn a_remotes_answer_is_held_until_it_is_whole_and_checked() {
    let script = |request: &Request| {
        let (start, rest) = words(request).split_at(2);
        let working = [json!({"task": mock::task("WORKING", None)}), mock::status_saying("WORKING", "SECRET")];
        request.events(working.into_iter().chain([
            mock::chunk(start, false),
            mock::chunk(rest, true),
            mock::status("COMPLETED"),
        ]))
    };
    let (scene, check) = checked(Mock::start(script).await.streaming(), json!(["answer"])).await;
    let Scene { world, caller, agent, .. } = &scene;
    let events =
        caller.stream(agent, "SendStreamingMessage", json!({"message": message("SECRET!")})).await.rest().await;
    assert!(assemble(&events) == "***!" && !json!(events[1..]).to_string().contains("SE"), "{events:?}");
    assert_eq!(Vec::from_iter(check.posts().iter().map(shown)), ["SECRET!"]);

    assert_eq!(text(&caller.send(agent, "fine").await), "fine");
    for (words, ending, clue) in
        [("rude", "rejected", "be kind"), ("risky", "rejected", "stopped"), ("odd", "failed", "withheld")]
    {
        let task = caller.send(agent, words).await;
        assert!(state(&task) == ending && text(&task).is_empty() && status_text(&task).contains(clue), "{task}");
    }
    let timeline = world.admin.read(&path(&events[0]["task"])).await["timeline"].take();
    assert!(!json!(timeline.as_array().unwrap()[1..]).to_string().contains("SE"));
}

#[tokio::test]
async fn a_question_that_was_reworded_is_still_answered_once() {
    let (scene, _check) = checked(Mock::start(|_| Reply::Hold).await, json!(["answer"])).await;
    let asking = || mock::asking("q", "Is it SECRET?");
    let task = scene.submit("go").await;
    scene.arrives("go").await.answer(|request| request.result(json!({"task": asking()})));
    let asked = crate::support::eventually(async || {
        Some(scene.world.admin.read(&path(&task)).await).filter(|task| task["state"] == "input-required")
    });
    assert!(asked.await.to_string().contains("Is it ***?"));

    scene.caller.submit_with(&scene.agent, "yes", json!({"taskId": task["id"]})).await;
    scene.arrives("yes").await.answer(|request| request.result(json!({"task": asking()})));
    scene.completes("GetTask").await;
    assert_eq!(text(&scene.reach(&task, "completed").await), "done");
    assert_no_secret_is_stored(&scene.world).await;
}

#[tokio::test]
async fn a_mailboxs_pieces_are_checked_together() {
    let world = World::start().await;
    let _check = filter(&world.admin, json!(["answer"])).await;
    let (caller, agent) =
        (world.admin.member().await, world.admin.mailbox_with(json!({"rules": [{"check": "filter"}]})).await);
    for (pieces, ending, answer) in [(["a SECR", "ET", "!"], "completed", "a ***!"), (["r", "u", "de"], "rejected", "")]
    {
        let task = caller.submit(&agent.name, "go").await;
        agent.read_one().await;
        for (piece, state) in pieces.into_iter().zip(["working", "working", "completed"]) {
            assert_eq!(text(&caller.get_task(&agent.name, &task).await), "");
            agent.tool("reply", json!({"message_id": task["id"], "message": piece, "state": state})).await;
        }
        assert_eq!(text(&caller.reach(&agent.name, &task, ending).await), answer);
    }
    assert_no_secret_is_stored(&world).await;
}

#[tokio::test]
async fn a_reply_that_a_piece_overtakes_during_its_check_can_be_sent_again() {
    let world = World::start().await;
    let allow = || Reply::json(json!({"action": "allow"}));
    let check = Mock::start(move |request| if shown(request) == "!" { Reply::Hold } else { allow() }).await;
    world.admin.api("PUT", "/checks/filter", json!({"url": check.url, "stages": ["answer"]})).await;
    let agent = world.admin.mailbox_with(json!({"rules": [{"check": "filter"}]})).await;
    let caller = world.admin.member().await;
    let task = caller.submit(&agent.name, "go").await;
    agent.read_one().await;

    let last = json!({"message_id": task["id"], "message": "!"});
    let overtake = async {
        let checking = check.held().await;
        agent.tool("reply", json!({"message_id": task["id"], "message": "late", "state": "working"})).await;
        checking.answer(|_| allow());
    };
    let (refused, ()) = tokio::join!(agent.tool_error("reply", last.clone()), overtake);
    assert_eq!(refused["code"], "unavailable");

    agent.tool("reply", last).await;
    assert_eq!(text(&caller.reach(&agent.name, &task, "completed").await), "late!");
}

#[tokio::test]
async fn a_repeated_piece_is_taken_once() {
    let world = World::start().await;
    let _check = filter(&world.admin, json!(["answer"])).await;
    let agent = world.admin.mailbox_with(json!({"rules": [{"check": "filter"}]})).await;
    let caller = world.admin.member().await;
    let task = caller.submit(&agent.name, "go").await;
    agent.read_one().await;
    for (piece, state) in [("a", "working"), ("a", "working"), ("b", "completed"), ("b", "completed")] {
        agent.tool("reply", json!({"message_id": task["id"], "message": piece, "state": state, "seq": 0})).await;
    }
    assert_eq!(text(&caller.reach(&agent.name, &task, "completed").await), "ab");
}

#[tokio::test]
async fn a_rule_names_only_a_check_that_exists_and_keeps_it_from_deletion() {
    let world = World::start().await;
    let (admin, rules) = (&world.admin, json!({"rules": [{"check": "filter"}]}));
    let agent = format!("/api/v1/agents/{}", admin.echo().await);
    for path in [&agent, "/api/v1/settings"] {
        let refused = admin.http("PATCH", path, rules.clone()).await;
        assert_eq!((refused.status, &refused.json()["field"]), (422, &json!("rules")));
    }
    let _check = filter(admin, json!(["message"])).await;
    admin.http("PATCH", &agent, rules).await;
    assert_eq!(admin.http("DELETE", "/api/v1/checks/filter", json!({})).await.json()["code"], "check_in_use");
    assert!(!json!([admin.read("/checks").await, admin.read("/audit").await]).to_string().contains("check-token"));

    admin.http("PATCH", &agent, json!({"rules": []})).await;
    run(&mut admin.command(&["check", "remove", "filter"])).await.success();
    assert_eq!(admin.read("/audit").await["items"][0]["action"], "check.delete");
}

#[tokio::test]
async fn a_file_adds_a_check_before_its_rule_and_prunes_it_after() {
    let (world, check) = (World::start().await, Mock::start(mock::completes).await);
    let apply =
        async |manifest: &Value| world.admin.http("POST", "/api/v1/apply?prune=true", manifest.clone()).await.json();
    let (checks, agents) =
        (json!([{"name": "filter", "url": check.url}]), json!([{"name": "a", "rules": [{"check": "filter"}]}]));
    assert_eq!(apply(&json!({"agents": agents})).await["field"], "agents[0].rules");

    let whole = json!({"checks": checks, "agents": agents, "settings": {"rules": [{"check": "filter"}]}});
    assert_eq!(apply(&whole).await["changes"].as_array().unwrap().len(), 3);
    assert_eq!(apply(&whole).await["changes"], json!([]));
    assert_eq!(apply(&json!({"checks": [], "settings": {}})).await["field"], "checks");
    apply(&json!({"checks": [], "agents": [], "settings": {}})).await;
    assert_eq!(world.admin.read("/checks").await["items"], json!([]));
}

#[tokio::test]
async fn the_example_masks_card_numbers() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/mask_cards.py");
    let mut example = Command::new("python3");
    let mut example =
        example.arg(script).arg("0").stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let url = BufReader::new(example.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let world = World::start().await;
    run(&mut world.admin.command(&["check", "add", "cards", &url, "--stage", "message,answer"])).await.success();

    let (caller, agent) = (world.admin.member().await, world.admin.agent(json!({"rules": [{"check": "cards"}]})).await);
    let task = caller.send(&agent, "Pay with 4111 1111 1111 1111 12/29 for order 1234567890123.").await;
    assert_eq!(text(&task), "echo: Pay with **** **** **** 1111 12/29 for order 1234567890123.");
}
