//! HTTP/2, without TLS.

use reqwest::Client;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use super::Http2;
use crate::support::{
    Mock, Process, Reply, World,
    a2a::{envelope, message},
    fetch, mock, until,
};

fn stream() -> Value {
    envelope("SendStreamingMessage", json!({"message": message("hi")}))
}

#[tokio::test]
async fn the_authority_picks_the_tenant_also_under_a_path() {
    let world = World::start().await;
    let tenant = json!({"name": "globex", "public_url": "https://globex.test/gate", "admin_email": "a@globex.test"});
    world.admin.api("POST", "/tenants", tenant).await;

    for path in ["/.well-known/agent-card.json", "/gate/.well-known/agent-card.json"] {
        let card = fetch(Http2::to(&world.site, "globex.test").get(path)).await.json();
        assert_eq!(card["url"], "https://globex.test/gate/a2a/v1/grid");
    }
}

#[tokio::test]
async fn the_streams_of_one_connection_count_as_connections() {
    let world = World::with("limits.connections = 40").await;
    let (greedy, other, mailbox) =
        (world.admin.member().await, world.admin.member().await, world.admin.mailbox().await);
    let (connection, path) = (Http2::to(&world.site, "acme.test"), format!("/a2a/{}", mailbox.name));
    let open = async |caller| connection.post(caller, &path).json(&stream()).send().await.unwrap();

    let mut held = vec![open(&greedy).await];
    while held.last().unwrap().status() == 200 && held.len() < 40 {
        held.push(open(&greedy).await);
    }
    assert!(held.pop().unwrap().text().await.unwrap().contains("connections"));
    assert_eq!(open(&other).await.status(), 200);

    drop(held);
    until(async || open(&greedy).await.status() == 200).await;
}

#[tokio::test]
async fn a_small_reply_counts_until_it_has_been_read() {
    let world = World::with("limits.connections = 40").await;
    let unread = Client::builder().no_proxy().http2_prior_knowledge().http2_initial_stream_window_size(1);
    let (client, url) = (unread.build().unwrap(), world.url() + "/.well-known/agent-card.json");

    let mut held = Vec::new();
    for _ in 0..40 {
        held.push(client.get(&url).send().await.unwrap());
    }
    assert_eq!([held[0].status(), held[39].status()], [200, 429]);
}

#[tokio::test]
async fn a_stop_answers_the_streams_in_hand() {
    let mut server = Process::start().await;
    let (caller, remote) = (server.admin.member().await, Mock::start(|_| Reply::Hold).await);
    let path = format!("/a2a/{}", server.admin.front(&remote.url).await);
    let connection = Http2::to(&server.site, "acme.test");
    let send = connection.post(&caller, &path).json(&envelope("SendMessage", json!({"message": message("hi")})));
    let (reply, held) = (tokio::spawn(fetch(send)), remote.held().await);

    kill_process(server.pid(), Signal::TERM).unwrap();
    until(async || server.log().contains("stopping")).await;
    held.answer(mock::completes);

    assert!(reply.await.unwrap().text.contains("TASK_STATE_COMPLETED"));
    assert!(server.exit().await.success());
    assert!(!server.log().contains("still busy"), "{}", server.log());
}
