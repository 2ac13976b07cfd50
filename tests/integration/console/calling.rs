//! From finding an agent to calling it: the catalog, Try it, and what newcomers are told.

use serde_json::json;

use super::{Browser, OPERATOR, between, invitation};
use crate::support::{Mock, Port, World, mock, until};

/// Sends a message from the form on `page`.
async fn say(browser: &Browser, path: &str, page: &str, words: &str) {
    let field = |name| between(page, &format!(r#"name="{name}" value=""#), "\"");
    let form = [("conversation", field("conversation")), ("message_id", field("message_id")), ("message", words)];
    assert_eq!(browser.post(path, &form).await.status, 303);
}

fn bubbles(page: &str) -> Vec<&str> {
    page.split(r#"<div class="bubble"#).skip(1).map(|bubble| between(bubble, r#"class="words">"#, "<")).collect()
}

#[tokio::test]
async fn a_caller_learns_how_to_call_an_agent_and_tries_it() {
    let world = World::start().await;
    let ((ada, _), (bob, _)) = (Browser::of_member(&world.admin).await, Browser::of_member(&world.admin).await);
    let agent = world.admin.agent(json!({"template": "name: Parrot\nskills: [a, b, c, d, e, f, seventh]"})).await;

    let about = ada.follow(&ada.page("/catalog").await, "Parrot").await;
    for shown in [
        "seventh",
        &format!("{}/a2a/{agent}<", world.url()),
        "curl ",
        "create_client",
        "send_message",
        "/console/account",
    ] {
        assert!(about.contains(shown), "no {shown} in {about}");
    }
    let path = format!("/catalog/{agent}/try");
    say(&ada, &path, &ada.follow(&about, "Try it").await, "mine alone").await;
    until(async || bubbles(&ada.page(&path).await).len() == 2).await;

    let hers = ada.page(&path).await;
    let context = between(&hers, r#"name="conversation" value=""#, "\"");
    assert!(bubbles(&bob.page(&format!("{path}?conversation={context}")).await).is_empty());
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"allow_list": ["owner"]})).await;
    assert_eq!((ada.get(&path).await.status, ada.post(&path, &[("message", "more")]).await.status), (404, 404));
}

#[tokio::test]
async fn a_conversation_outlasts_its_page_and_an_answer_goes_to_the_task_that_asked() {
    let world = World::start().await;
    let browser = Browser::of(&world.admin, OPERATOR).await;
    for answers in ["chunks", "chunks_then_whole"] {
        let agent = world.admin.mailbox_with(json!({"answers": answers})).await;
        let path = format!("/agents/{}/try", agent.name);
        say(&browser, &path, &browser.page(&path).await, "first").await;
        let first = agent.read_one().await["message_id"].take();
        say(&browser, &path, &browser.page(&path).await, "second").await;
        agent.read_one().await;

        // As a command asks: its output so far is the question.
        let page = browser.page(&path).await;
        let next = between(&page, r#"data-next="/console"#, "\"").replace("&amp;", "&");
        let (followed, _) = tokio::join!(
            browser.page(&next),
            agent.tool("reply", json!({"message_id": first, "state": "working", "message": "which?"}))
        );
        assert_eq!(bubbles(&followed), ["first", "which?", "second"]);
        agent.tool("reply", json!({"message_id": first, "state": "input-required", "message": ""})).await;
        let page = browser.page(&path).await;
        assert_eq!(bubbles(&page), ["first", "which?", "second"], "{answers}");

        say(&browser, &path, &page, "that one").await;
        assert_eq!(agent.read_one().await["message_id"], first);

        let fresh = browser.follow(&page, "New conversation").await;
        say(&browser, &path, &fresh, "anew").await;
        assert_eq!(bubbles(&browser.page(&path).await), ["anew"]);
    }
}

#[tokio::test]
async fn trying_a_remote_that_is_down_says_why_nothing_comes() {
    let (world, nowhere) = (World::start().await, Port::reserve());
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.front(&nowhere.url()).await);
    let path = format!("/agents/{agent}/try");
    say(&browser, &path, &browser.page(&path).await, "hello").await;
    until(async || between(&browser.page(&path).await, r#"class="outcome""#, "View task").contains("connect")).await;
}

#[tokio::test]
async fn a_guest_and_whoever_invites_them_learn_what_they_can_call() {
    let world = World::start().await;
    let (operator, hidden) = (Browser::of(&world.admin, OPERATOR).await, world.admin.echo().await);
    let invited = operator.post("/settings/people", &[("email", "pat@partner.test"), ("role", "guest")]).await;
    assert!(invited.text.contains("can call no agent yet"));
    let join = async || {
        let token = invitation(&world.admin, "pat@partner.test").await;
        Browser::at(&world.admin).post("/join", &[("token", &token)]).await.text
    };
    assert!(join().await.contains("add your email address to its allow-list"));

    let open = world.admin.agent(json!({"allow_list": ["*@partner.test"]})).await;
    let welcome = join().await;
    assert!(welcome.contains(&format!("{}/a2a/{open}<", world.url())) && !welcome.contains(&hidden));
}

#[tokio::test]
async fn trying_an_agent_shows_no_more_than_a_rule_allows() {
    let world = World::start().await;
    let mut thought = mock::chunk("", false);
    thought["artifactUpdate"]["artifact"]["parts"] = json!([{"text": "INTERNAL", "metadata": {"adk_thought": true}}]);
    let events = [
        json!({"task": mock::task("WORKING", None)}),
        mock::status_saying("WORKING", "calling INTERNAL"),
        thought,
        mock::chunk("the figure", true),
        mock::status_saying("COMPLETED", "that is all"),
    ];
    let remote = Mock::start(move |request| request.events(events.clone())).await.streaming();
    let agent = world.admin.front(&remote.url).await;
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"rules": [{"output": "answers"}]})).await;
    let ((ada, _), path) = (Browser::of_member(&world.admin).await, format!("/catalog/{agent}/try"));

    say(&ada, &path, &ada.page(&path).await, "hi").await;
    until(async || ada.page(&path).await.contains("that is all")).await;
    let page = ada.page(&path).await;
    assert!(page.contains("the figure") && !page.contains("INTERNAL"), "{page}");
}

#[tokio::test]
async fn a_long_conversation_says_that_its_start_is_left_out() {
    let world = World::start().await;
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let path = format!("/agents/{}/try", world.admin.echo().await);

    for _ in 0..21 {
        let page = browser.page(&path).await;
        assert!(!page.contains("Earlier messages"), "{page}");
        say(&browser, &path, &page, "again").await;
    }

    assert!(browser.page(&path).await.contains("Earlier messages of this conversation are left out"));
}
