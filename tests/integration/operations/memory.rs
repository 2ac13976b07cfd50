//! Content is counted before it is loaded, and work goes on however little room there is.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{assert_refused, try_send};
use crate::support::{
    Caller, Mock, Reply, World,
    a2a::{assemble, message, parts_text, state, status_text, text},
    mock::{asking, chunk, status, status_saying, task},
    until,
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// No content that is worth counting fits.
const NO_ROOM: &str = "limits.active_task_bytes = 100_000";

/// Text in which a lost, repeated or misplaced piece would show.
fn numbered(label: usize, bytes: usize) -> String {
    (0..bytes / 16).map(|number| format!("{label:05}-{number:09};")).collect()
}

/// Every page of the caller's tasks.
async fn pages(caller: &Caller, agent: &str, mut params: Value) -> Vec<Vec<Value>> {
    let mut pages = Vec::new();
    loop {
        let page = caller.result(agent, "ListTasks", params.clone()).await;
        pages.push(page["tasks"].as_array().unwrap().clone());
        match page["nextPageToken"].as_str() {
            None | Some("") => return pages,
            Some(token) => params["pageToken"] = token.into(),
        }
    }
}

#[tokio::test]
async fn streams_that_all_outgrow_the_limit_before_any_ends_are_stored_and_relayed_whole() {
    let (world, remote) = (World::with(NO_ROOM).await, Mock::start(|_| Reply::Hold).await.streaming());
    let (agent, caller) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let mut streams = Vec::new();
    for _ in 0..4 {
        let events = caller.stream(&agent, "SendStreamingMessage", json!({"message": message("go")})).await;
        let feed = remote.held().await.stream();
        feed.event(json!({"task": task("WORKING", None)}));
        streams.push((events, feed));
    }

    let pieces = Vec::from_iter((0..6).map(|piece| numbered(piece, 100 * KIB)));
    for (_, feed) in &streams {
        pieces.iter().for_each(|piece| feed.event(chunk(piece, true)));
    }
    let mut relayed = Vec::new();
    for (events, _) in &mut streams {
        let mut so_far = Vec::new();
        while assemble(&so_far).len() < pieces.concat().len() {
            so_far.push(events.next().await.unwrap());
        }
        relayed.push(so_far);
    }

    for ((events, feed), so_far) in streams.into_iter().zip(relayed) {
        feed.event(status("COMPLETED"));
        let stored = caller.reach(&agent, &so_far[0]["task"], "completed").await;
        assert!(text(&stored) == pieces.concat());
        assert!(assemble(&[so_far, events.rest().await].concat()) == pieces.concat());
    }
}

#[tokio::test]
async fn answers_that_are_each_larger_than_the_limit_all_arrive() {
    let (world, remote) = (World::with(NO_ROOM).await, Mock::start(|_| Reply::Hold).await);
    let (agent, caller) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let (mut tasks, mut held) = (Vec::new(), Vec::new());
    for _ in 0..8 {
        tasks.push(caller.submit(&agent, "go").await);
        held.push(remote.held().await);
    }

    let answer = numbered(0, MIB);
    held.into_iter()
        .for_each(|held| held.answer(|send| send.result(json!({"task": task("COMPLETED", Some(&answer))}))));

    for task in join_all(tasks.iter().map(|task| caller.reach(&agent, task, "completed"))).await {
        assert!(text(&task) == answer);
    }
    assert_eq!(remote.sends().len(), 8);
}

#[tokio::test]
async fn restatements_and_questions_come_out_the_same_when_content_must_be_read_again() {
    // Reading a question that has waited for a second makes the server ask the remote about it.
    let remote = Mock::start(|request| if request.is_send() { Reply::Hold } else { Reply::HangUp });
    let (world, remote) = (World::with(NO_ROOM).await, remote.await.streaming());
    let (agent, caller) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let (words, answer) = (numbered(1, 80 * KIB), numbered(2, 200 * KIB));
    let submitted = caller.submit(&agent, &words).await;
    let feed = remote.held().await.stream();
    feed.event(json!({"task": task("WORKING", None)}));
    for length in [answer.len() / 2, answer.len()] {
        feed.event(chunk(&answer[..length], false));
        feed.event(status_saying("WORKING", &answer[..length]));
        until(async || status_text(&caller.get_task(&agent, &submitted).await) == answer[..length]).await;
    }
    feed.event(status_saying("INPUT_REQUIRED", "more?"));
    caller.reach(&agent, &submitted, "input-required").await;

    caller.submit_with(&agent, "yes", json!({"taskId": submitted["id"]})).await;
    remote.held().await.answer(|send| send.result(json!({"task": task("COMPLETED", Some(&answer))})));

    let done = caller.reach(&agent, &submitted, "completed").await;
    assert!(text(&done) == answer);
    assert!(Vec::from_iter(done["history"].as_array().unwrap().iter().map(parts_text)) == [&words, "more?", "yes"]);
    assert!(parts_text(&remote.sends()[0].body["params"]["message"]) == words);
}

#[tokio::test]
async fn open_tasks_hold_no_room_that_new_work_needs_also_after_a_restart() {
    let remote = Mock::start(|request| match request.is_send() {
        true => request.result(json!({"task": task("WORKING", None)})),
        false => request.result(task("WORKING", None)),
    });
    let (mut world, remote) = (World::with("limits.active_task_bytes = 4_000_000").await, remote.await);
    let (agent, echo) = (world.admin.front(&remote.url).await, world.admin.echo().await);
    let (guest, member) = (world.admin.member().await, world.admin.member().await);
    for _ in 0..20 {
        let submitted = guest.submit(&agent, &"x".repeat(300 * KIB)).await;
        guest.reach(&agent, &submitted, "working").await;
    }
    for _ in 0..2 {
        assert_eq!((guest.status(&echo).await, member.status(&echo).await), (200, 200));
        world.restart().await;
    }
}

#[tokio::test]
async fn a_message_that_waits_for_memory_is_not_in_doubt_after_a_crash() {
    let (mut world, remote) = (World::with(NO_ROOM).await, Mock::start(|_| Reply::Hold).await);
    let (agent, words) = (world.admin.front(&remote.url).await, "x".repeat(200 * KIB));
    // Two callers take both passes, and the third waits.
    let mut unanswered = Vec::new();
    for _ in 0..2 {
        world.admin.member().await.submit(&agent, &words).await;
        unanswered.push(remote.held().await);
    }
    let caller = world.admin.member().await;
    let waiting = caller.submit(&agent, &words).await;
    let unmarked = r#"SELECT state FROM task WHERE progress LIKE '%"delivery":"unsent"%'"#;
    until(async || world.site.sql(unmarked).await.len() == 1).await;

    world.restart().await;

    remote.held().await.answer(|send| send.result(json!({"task": asking("q", "which?")})));
    assert_eq!(status_text(&caller.reach(&agent, &waiting, "input-required").await), "which?");
}

#[tokio::test]
async fn a_page_ends_at_its_byte_limit_and_counts_only_what_it_shows() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    for label in 0..3 {
        let params = json!({"message": message(&"x".repeat(3 * MIB + label)), "configuration": {"historyLength": 0}});
        caller.result(&agent, "SendMessage", params).await;
    }

    let whole = pages(&caller, &agent, json!({"includeArtifacts": true})).await;
    assert_eq!(Vec::from_iter(whole.iter().map(Vec::len)), [2, 1]);
    assert_eq!(Vec::from_iter(whole.concat().iter().map(|task| text(task).len() - 3 * MIB)), [8, 7, 6]);

    let histories = pages(&caller, &agent, json!({})).await;
    let lengths = histories[0].iter().map(|task| (parts_text(&task["history"][0]).len() - 3 * MIB, text(task).len()));
    assert_eq!(Vec::from_iter(lengths), [(2, 0), (1, 0), (0, 0)]);
    let bare = pages(&caller, &agent, json!({"historyLength": 0})).await;
    assert_eq!(Vec::from_iter(bare[0].iter().map(state)), ["completed"; 3]);
}

#[tokio::test]
async fn a_long_lists_total_takes_in_each_new_task() {
    let world = World::with("limits.requests_per_second = 0").await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    for _ in 0..21 {
        join_all((0..50).map(|_| caller.send(&agent, "hi"))).await;
    }
    world.clock.advance(Duration::from_secs(10));

    for total in 1050..1053 {
        assert_eq!(caller.result(&agent, "ListTasks", json!({"pageSize": 1})).await["totalSize"], total);
        caller.send(&agent, "one more").await;
    }
}

#[tokio::test]
async fn a_message_has_a_limit_on_parts_and_on_its_other_lists_at_each_door() {
    let world = World::with("limits.parts = 3").await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    let with = |field: &str, items: Value| {
        let mut message = message("hi");
        message[field] = items;
        json!({"message": message})
    };
    caller.result(&agent, "SendMessage", with("parts", json!(vec![json!({"text": ""}); 3]))).await;
    caller.result(&agent, "SendMessage", with("parts", json!([{"data": vec![0; 20_000]}]))).await;

    let keys = Value::from_iter((0..20_000).map(|key| (key.to_string(), 0)));
    let too_many =
        [("parts", json!(vec![json!({"text": ""}); 4])), ("extensions", json!(vec![""; 20_000])), ("metadata", keys)];
    for (field, items) in too_many {
        let error = caller.error(&agent, "SendMessage", with(field, items.clone())).await;
        assert!(error["code"] == -32602 && error["message"].to_string().contains("limits.parts"), "{field}: {error}");
        let rest = caller.http("POST", &format!("/a2a/{agent}/message:send"), with(field, items)).await;
        assert!(rest.status == 400 && rest.text.contains("limits.parts"), "{field}: {rest:?}");
    }
    let files = vec![json!({"name": "a", "media_type": "text/plain", "bytes": "YQ=="}); 3];
    let error = caller.tool_error("send_message", json!({"to": agent, "message": "hi", "files": files})).await;
    assert!(error["message"].to_string().contains("limits.parts"), "{error}");
}

#[tokio::test]
async fn a_remote_with_a_huge_id_or_countless_parts_fails_its_task_and_is_told_why() {
    let world = World::with("remotes.reply_bytes = 200_000").await;
    let (mut with_id, mut with_parts) = (task("WORKING", None), task("COMPLETED", None));
    with_id["contextId"] = "c".repeat(5000).into();
    with_parts["artifacts"] = json!([{"artifactId": "a", "parts": vec![json!({"text": ""}); 10_000]}]);
    let mut with_artifact_id = task("COMPLETED", Some("done"));
    with_artifact_id["artifacts"][0]["artifactId"] = "a".repeat(5000).into();
    for (reply, reason) in [(with_id, "4096 bytes"), (with_artifact_id, "4096 bytes"), (with_parts, "200000")] {
        let remote = Mock::start(move |request| request.result(json!({"task": reply}))).await;
        let failed = world.admin.member().await.send(&world.admin.front(&remote.url).await, "hi").await;
        assert!(state(&failed) == "failed" && status_text(&failed).contains(reason), "{failed}");
    }
}

#[tokio::test]
async fn what_would_stay_in_memory_with_a_task_must_be_small() {
    let world = World::start().await;
    let (agent, caller, large) = (world.admin.mailbox().await.name, world.admin.member().await, "x".repeat(20 * KIB));
    let send = json!({"message": message("hi"), "configuration": {"acceptedOutputModes": [large]}});
    let cancel = json!({"id": caller.submit(&agent, "hi").await["id"], "metadata": {"reason": large}});
    for (method, params) in [("SendMessage", send), ("CancelTask", cancel)] {
        let error = caller.error(&agent, method, params).await;
        assert!(error["code"] == -32602 && error["message"].to_string().contains("16384 bytes"), "{error}");
    }
}

#[tokio::test]
async fn keep_alives_take_no_room_however_many_there_are() {
    let (world, remote) = (World::with(NO_ROOM).await, Mock::start(|_| Reply::Hold).await.streaming());
    let (agent, caller) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let (idle, feed) = (caller.submit(&agent, "idle").await, remote.held().await.stream());
    feed.event(json!({"task": task("WORKING", None)}));
    caller.reach(&agent, &idle, "working").await;
    let (busy, held) = (caller.submit(&agent, "busy").await, remote.held().await);

    (0..2000).for_each(|_| feed.bytes(": still here\n\nevent: ping\ndata: 1\n\n"));
    held.answer(|send| send.result(json!({"task": task("COMPLETED", Some(&numbered(0, MIB)))})));

    assert_eq!(text(&caller.reach(&agent, &busy, "completed").await).len(), MIB);
}

#[tokio::test]
async fn one_sender_cannot_fill_a_mailbox() {
    let world = World::with("limits.unread_messages = 16").await;
    let (agent, guest, member) =
        (world.admin.mailbox().await.name, world.admin.member().await, world.admin.member().await);
    for _ in 0..12 {
        guest.submit(&agent, "hi").await;
    }

    let refusal = guest.error(&agent, "SendMessage", json!({"message": message("more")})).await;
    assert!(
        refusal["message"].as_str().unwrap().contains(&format!("{}, has filled its share", guest.name)),
        "{refusal}"
    );
    assert_eq!(state(&member.submit(&agent, "hi").await), "submitted");
}

#[tokio::test]
async fn a_refusal_says_when_other_callers_use_the_share_without_naming_them() {
    let (world, remote) = (World::with("limits.active_tasks = 8").await, Mock::start(|_| Reply::Hold).await);
    let (agent, mut names) = (world.admin.front(&remote.url).await, Vec::new());
    for tasks in [4, 1, 1] {
        let caller = world.admin.member().await;
        for _ in 0..tasks {
            caller.submit(&agent, "hang").await;
        }
        names.push(caller.name);
    }

    let refused = try_send(&world.admin.member().await, &agent, "hi").await;
    assert_refused(&refused, 429, "other callers are using this tenant's whole share");
    assert!(names.iter().all(|name| !refused.text.contains(name)));
}
