//! HTTP/2, without TLS.

use axum::body::Bytes;
use futures_util::{StreamExt, future::join_all, stream};
use reqwest::{Body, Client};
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
};

use super::Http2;
use crate::support::{
    Metrics, Mock, Process, Reply, World,
    a2a::{envelope, message},
    fetch, mock, patiently, until,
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

#[tokio::test]
async fn large_bodies_that_wait_for_memory_do_not_starve_their_connection() {
    const BODIES: usize = 12;
    const FIRST_BYTES: usize = 20_000;
    let metrics = Metrics::reserve();
    let limits = "[limits]\nrequest_bytes = 625_000\nbuffer_bytes = 1_250_000";
    let server = Process::with(&format!("{}\n{limits}", metrics.setting())).await;
    let (caller, path) = (server.admin.member().await, format!("/a2a/{}", server.admin.echo().await));
    let connection = Http2::to(&server.site, "acme.test");
    let padded = Bytes::from(envelope("GetTask", json!({"id": "t"})).to_string() + &" ".repeat(500_000));

    // A body's first bytes are refused if there is no room just then, so all begin before any goes on.
    let (bodies, rests): (Vec<_>, Vec<_>) = (0..BODIES)
        .map(|_| {
            let (send_rest, rest) = oneshot::channel();
            (Body::wrap_stream(stream::iter([Ok(padded.slice(..FIRST_BYTES))]).chain(stream::once(rest))), send_rest)
        })
        .unzip();
    let replies = join_all(bodies.into_iter().map(|body| fetch(connection.post(&caller, &path).body(body))));
    let go_on = async {
        metrics.until_buffered(BODIES * FIRST_BYTES).await;
        rests.into_iter().for_each(|rest| rest.send(padded.slice(FIRST_BYTES..)).unwrap());
    };
    let (replies, ()) = tokio::join!(replies, go_on);

    assert!(replies.iter().all(|reply| reply.status == 200), "{replies:?}");
}

#[tokio::test]
async fn a_head_is_limited_as_under_http1() {
    let world = World::start().await;
    let connection = Http2::to(&world.site, "acme.test");
    for (name, value, count, status) in
        [("x-a", "b", 101, 431), ("cookie", "a=b", 200, 200), ("cookie", &"c".repeat(4000), 5, 431)]
    {
        let request = (0..count).fold(connection.get("/healthz"), |request, _| request.header(name, value));
        assert_eq!(fetch(request).await.status, status, "{count} of {name}");
    }
}

#[tokio::test]
async fn a_client_may_cancel_many_requests_at_once() {
    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags][..], &stream.to_be_bytes(), payload].concat()
    };
    // `GET http://a/healthz`, in HPACK.
    let get = |stream| frame(1, 5, stream, b"\x82\x86\x04\x08/healthz\x01\x01a");
    let mut frames = [&b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"[..], &frame(4, 0, 0, &[])].concat();
    for stream in (1..200).step_by(2) {
        frames.extend([get(stream), frame(3, 0, stream, &[0, 0, 0, 8])].concat());
    }
    frames.extend(get(201));
    let world = World::start().await;
    let mut socket = TcpStream::connect(world.site.port.address).await.unwrap();

    socket.write_all(&frames).await.unwrap();

    let mut read = Vec::new();
    while !read.ends_with(&frame(0, 1, 201, b"ok\n")) {
        read.push(patiently(socket.read_u8()).await.expect("the connection stays open"));
    }
}
