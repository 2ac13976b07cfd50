//! What the console shows of tasks.

use std::time::Duration;

use serde_json::json;

use super::{Browser, OPERATOR, between, error_at, rows, task_path};
use crate::support::{Mock, World, mock, until};

#[tokio::test]
async fn the_overview_counts_the_ended_tasks_of_ones_own_agents() {
    let mut world = World::start().await;
    let (operator, (member, email)) =
        (Browser::of(&world.admin, OPERATOR).await, Browser::of_member(&world.admin).await);
    assert!(operator.page("").await.contains("Three steps"));

    let (caller, failing) = (world.admin.member().await, world.admin.mailbox().await);
    let echo = world.admin.agent(json!({"owner": email})).await;
    for _ in 0..3 {
        caller.send(&echo, "hello").await;
    }
    let task = caller.submit(&failing.name, "hello").await;
    failing.read_one().await;
    failing.tool("reply", json!({"message_id": task["id"], "state": "failed", "message": "out of paper"})).await;

    let figure = |page: &str, name| {
        let value = between(page, &format!("<dt>{name}</dt>"), "<small>").replace("</a>", "");
        value.rsplit('>').next().unwrap().trim().to_owned()
    };
    for (browser, tasks, rate, sees_failure) in [(&operator, "4", "75%", true), (&member, "3", "100%", false)] {
        let page = browser.page("").await;
        assert_eq!([figure(&page, "Tasks ended"), figure(&page, "Success rate")], [tasks, rate]);
        assert_eq!(page.contains("1 of 1 failed"), sees_failure);
        let agents = browser.page("/agents").await;
        assert_eq!([agents.contains("3 tasks"), agents.contains("1 failed")], [true, sees_failure]);
    }
    assert!(
        operator
            .page(&format!("/tasks/{}", task["id"].as_str().unwrap()))
            .await
            .contains("failed.</strong> out of paper")
    );

    world.restart().await;
    world.clock.advance(Duration::from_secs(2 * 3600));
    for (period, tasks) in [("hour", "0"), ("day", "4"), ("week", "4"), ("month", "4")] {
        assert_eq!(figure(&operator.page(&format!("?period={period}")).await, "Tasks ended"), tasks, "{period}");
    }
}

#[tokio::test]
async fn tasks_are_filtered_and_paged() {
    let world = World::start().await;
    let (browser, echo) = (Browser::of(&world.admin, OPERATOR).await, world.admin.echo().await);
    let (ada, bob, mailbox) = (world.admin.member().await, world.admin.member().await, world.admin.mailbox().await);
    bob.submit(&mailbox.name, "wait").await;
    let canceled = bob.submit(&mailbox.name, "never mind").await;
    assert_eq!(browser.post(&format!("/tasks/{}/cancel", canceled["id"].as_str().unwrap()), &[]).await.status, 303);
    futures_util::future::join_all((0..51).map(|_| ada.send(&echo, "hello"))).await;

    for (query, expected) in [
        (format!("agent=@{}", mailbox.name), 2),
        (format!("actor={}&state=canceled", bob.name), 1),
        ("state=submitted&direction=inbound".into(), 1),
        ("direction=outbound".into(), 0),
    ] {
        assert_eq!(rows(&browser.page(&format!("/tasks?{query}")).await), expected, "{query}");
    }

    let first = browser.page(&format!("/tasks?agent={echo}&state=")).await;
    let onward = between(&first, r#"<a class="button small" href=""#, "\"").replace("&#38;", "&");
    assert_eq!((rows(&first), rows(&browser.page(&format!("/tasks{onward}")).await)), (50, 1));
    assert!(error_at(&browser.get("/tasks?agent=no+such").await, "agent").contains("letters"));
}

#[tokio::test]
async fn a_file_is_a_download_and_only_https_is_a_link() {
    let world = World::start().await;
    let (browser, echo) = (Browser::of(&world.admin, OPERATOR).await, world.admin.echo().await);
    let parts = json!([
        {"raw": "PGI+", "filename": "a\"\r\n.html", "mediaType": "text/html"},
        {"url": "javascript:alert(1)"},
        {"url": "https://files.test/a"},
    ]);
    let task = world.admin.member().await.send_with(&echo, "", json!({"parts": parts})).await;
    let path = format!("/tasks/{}", task["id"].as_str().unwrap());

    let page = browser.page(&path).await;
    assert!(page.contains(r#"href="https://files.test/a""#) && page.contains(">javascript:alert(1)<"));
    assert!(!page.contains(r#"href="javascript"#));

    let file = browser.get(&format!("{path}/file?event=0&part=0")).await;
    assert_eq!((&*file.text, file.header("content-type")), ("<b>", Some("application/octet-stream")));
    assert_eq!(file.header("content-disposition"), Some("attachment; filename*=UTF-8''a%22%0D%0A.html"));
}

#[tokio::test]
async fn a_page_that_refreshes_after_the_content_has_expired_still_shows_the_task() {
    let mut world = World::start().await;
    let task = world.admin.member().await.send(&world.admin.echo().await, "confidential").await;
    let path = format!("/tasks/{}", task["id"].as_str().unwrap());
    world.clock.advance(Duration::from_secs(31 * 24 * 3600));
    world.restart().await;
    until(async || world.admin.read(&path).await["content_expired"] == true).await;

    let page = Browser::of(&world.admin, OPERATOR).await.page(&format!("{path}?seen=0")).await;

    assert!(page.contains("No longer kept") && !page.contains("confidential"), "{page}");
}

#[tokio::test]
async fn artifacts_show_their_names_and_a_file_in_chunks_is_one_download() {
    let remote = Mock::start(|request| {
        let update = |id: &str, name: Option<&str>, part, append: bool| {
            let artifact = json!({"artifactId": id, "name": name, "parts": [part]});
            json!({"artifactUpdate": {"taskId": "remote-task", "contextId": "remote-context", "artifact": artifact, "append": append}})
        };
        request.events([
            json!({"task": mock::task("WORKING", None)}),
            update(
                "f",
                Some("Sales report"),
                json!({"raw": "YSxi", "filename": "q1.csv", "mediaType": "text/csv"}),
                false,
            ),
            update("f", None, json!({"raw": "Cg==", "filename": "q1.csv"}), true),
            update("f", None, json!({"raw": "MSwy"}), true),
            update("f", None, json!({"raw": "eA==", "filename": "q2.csv"}), true),
            update("d", None, json!({"data": {"total": [1]}}), false),
            mock::status("COMPLETED"),
        ])
    });
    let (world, remote) = (World::start().await, remote.await.streaming());
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.front(&remote.url).await);
    let page = browser.page(&task_path(&world.admin.member().await.send(&agent, "report").await)).await;

    for shown in ["</strong> Sales report", "text/csv, 7 bytes", "{\n  &#34;total&#34;: [\n    1\n  ]\n}"] {
        assert!(page.contains(shown), "no {shown} in {page}");
    }
    assert_eq!(browser.follow(&page, "Download q1.csv").await, "a,b\n1,2");
    assert_eq!(browser.follow(&page, "Download q2.csv").await, "x");
}

#[tokio::test]
async fn a_long_stream_shows_its_newest_words_and_is_whole_as_a_download() {
    let world = World::start().await;
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.mailbox().await);
    let (task, start) = (world.admin.member().await.submit(&agent.name, "go").await, "é".repeat(80_000));
    agent.read_one().await;
    for piece in [&*start, "the newest words"] {
        agent.tool("reply", json!({"message_id": task["id"], "state": "working", "message": piece})).await;
    }

    let page = browser.page(&task_path(&task)).await;
    assert!(page.contains("the newest words") && page.len() < 130_000);
    assert_eq!(browser.follow(&page, "Download all").await, start + "the newest words");
}
