//! Pages, the API and the audit log say only what happened.

use serde_json::{Value, json};

use super::{Browser, OPERATOR, task_path};
use crate::support::{Caller, Mock, Reply, World, mock, until};

/// A task that its remote is working on. The remote leaves its answer to a cancellation to the test.
async fn working_task(world: &World) -> (Mock, Value, mock::Feed) {
    let remote = Mock::start(|_| Reply::Hold).await.streaming();
    let (agent, caller) = (world.admin.front(&remote.url).await, world.admin.member().await);
    let task = caller.submit(&agent, "work").await;
    let feed = remote.held().await.stream();
    feed.event(json!({"task": mock::task("WORKING", Some("begun"))}));
    until(async || world.admin.read(&task_path(&task)).await.to_string().contains("begun")).await;
    (remote, task, feed)
}

async fn audited_outcome(world: &World) -> Value {
    world.admin.read("/audit?action=task.cancel").await["items"][0]["after"]["outcome"].take()
}

#[tokio::test]
async fn a_cancellation_is_requested_until_the_task_ends_as_it_does() {
    let world = World::start().await;
    let (browser, (remote, task, feed)) = (Browser::of(&world.admin, OPERATOR).await, working_task(&world).await);
    let path = task_path(&task);

    // The remote has not answered by the time that the page is back.
    let pressed = browser.post(&format!("{path}/cancel"), &[]).await;
    assert_eq!((pressed.status, pressed.header("set-cookie")), (303, None));
    let asked = remote.held().await;
    assert!(browser.page(&path).await.contains("Cancellation requested."));
    assert_eq!(audited_outcome(&world).await, "requested");

    asked.answer(|request| request.result(mock::task("WORKING", None)));
    feed.event(mock::status("COMPLETED"));
    until(async || world.admin.read(&path).await["state"] == "completed").await;
    assert!(!browser.page(&path).await.contains("may still finish"));
    assert_ne!(audited_outcome(&world).await, "canceled");
}

#[tokio::test]
async fn the_audit_log_tells_a_refused_cancellation_from_a_real_one() {
    let world = World::start().await;
    let (remote, task, _feed) = working_task(&world).await;
    let path = format!("/api/v1{}/cancel", task_path(&task));
    for (outcome, status) in [("refused", 409), ("canceled", 200)] {
        let answer = |request: &mock::Request| match outcome {
            "refused" => request.error(-32002),
            _ => request.result(mock::task("CANCELED", None)),
        };
        let (reply, ()) =
            tokio::join!(world.admin.http("POST", &path, json!({})), async { remote.held().await.answer(answer) });
        assert_eq!((reply.status, audited_outcome(&world).await), (status, outcome.into()));
    }
}

#[tokio::test]
async fn a_task_that_awaits_its_first_reply_is_not_in_doubt() {
    let (world, remote) = (World::start().await, Mock::start(|_| Reply::Hold).await);
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.front(&remote.url).await);
    let path = task_path(&world.admin.member().await.submit(&agent, "work").await);

    let send = remote.held().await;
    assert_eq!(world.admin.read(&path).await["possibly_delivered"], false);
    assert!(!browser.page("/tasks").await.contains("possibly delivered"));

    drop(send);
    until(async || world.admin.read(&path).await["state"] == "failed").await;
    assert!(browser.page("/tasks").await.contains("possibly delivered"));
}

#[tokio::test]
async fn a_public_card_does_not_make_a_failing_remote_reachable() {
    let remote = Mock::start(|request| match request.header("authorization") {
        Some("Bearer right") => mock::completes(request),
        _ => Reply::status(401, json!({})),
    });
    let (world, remote) = (World::with("remotes.card_refresh_seconds = 1").await, remote.await);
    let with = |token| json!({"url": remote.url, "auth": {"type": "bearer", "token": token}});
    let agent = world.admin.agent(json!({"type": "a2a", "remote": with("wrong")})).await;
    let (browser, path) = (Browser::of(&world.admin, OPERATOR).await, format!("/agents/{agent}"));
    assert!(browser.post(&format!("{path}/test"), &[]).await.text.contains(">Failing<"));

    world.admin.api("PATCH", &path, json!({"remote": with("right")})).await;
    let requests = remote.requests().len();
    until(async || remote.requests().len() >= requests + 2).await;
    assert!(browser.page(&path).await.contains(">Failing<"));

    world.admin.member().await.send(&agent, "hello").await;
    until(async || browser.page(&path).await.contains(">Reachable<")).await;
}

#[tokio::test]
async fn a_remote_whose_card_was_down_is_reachable_once_that_is_back() {
    let (world, remote) = (World::with("remotes.card_refresh_seconds = 1").await, Mock::start(mock::completes).await);
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.front(&remote.url).await);
    for (card, health) in
        [(Reply::status(503, json!({})), ">Failing<"), (Reply::json(mock::card(&remote.url, false)), ">Reachable<")]
    {
        remote.serve(mock::CARD_PATH, card);
        until(async || browser.page(&format!("/agents/{agent}")).await.contains(health)).await;
    }
}

#[tokio::test]
async fn the_switch_is_off_while_the_operator_has_a2a_off() {
    let world = World::with("modules.a2a = false").await;
    let page = Browser::of(&world.admin, OPERATOR).await.page("/settings").await;
    assert!(
        page.contains(r#"aria-checked="false""#) && page.contains(" disabled>") && page.contains("The operator has")
    );
}

#[tokio::test]
async fn a_host_that_a_tenant_has_left_serves_nothing_until_another_takes_it() {
    let mut world = World::start().await;
    let (moved, deleted, echo) = (world.admin.tenant().await, world.admin.tenant().await, world.admin.echo().await);
    let path = |tenant: &Caller| format!("/tenants/{}", tenant.host.as_ref().unwrap().replace(".test", ""));
    world.admin.api("PATCH", &path(&moved), json!({"public_url": "https://new.test"})).await;
    world.admin.delete(&path(&deleted)).await;

    let card = format!("/a2a/{echo}/.well-known/agent-card.json");
    for _before_and_after_a_restart in 0..2 {
        for tenant in [&moved, &deleted] {
            for page in ["/console/sign-in", &card, "/.well-known/jwks.json", "/api/v1/agents"] {
                assert_eq!(tenant.get(page).await.status, 404, "{page}");
            }
            assert_eq!(tenant.anyone().get("/healthz").await.status, 200);
        }
        world.restart().await;
    }

    let back = format!("https://{}", deleted.host.as_ref().unwrap());
    world.admin.api("PATCH", &path(&moved), json!({"public_url": back})).await;
    assert_eq!(deleted.anyone().get("/console/sign-in").await.status, 200);
}
