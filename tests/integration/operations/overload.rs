//! A caller who takes too much is refused, and others are served, in its tenant and beside it.

use std::time::Duration;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

use super::{assert_refused, try_send};
use crate::support::{
    Caller, Metrics, Mock, Process, Reply, Site, World,
    a2a::{envelope, text},
    eventually,
    mock::completes,
    patiently, until,
};

const MIB: usize = 1 << 20;

/// The greedy tenant is the default one.
struct Scene {
    world: World,
    caller: Caller,
    echo: String,
    neighbour: (Caller, String),
}

impl Scene {
    async fn under(limit: &str) -> Self {
        let world = World::with(&format!("[limits]\n{limit}")).await;
        let other = world.admin.tenant().await;
        let neighbour = (other.member().await, other.echo().await);
        Self { caller: world.admin.member().await, echo: world.admin.echo().await, neighbour, world }
    }

    async fn assert_only_the_greedy_are_refused(&self, limit: &str) {
        let refused = eventually(async || {
            Some(try_send(&self.caller, &self.echo, "more").await).filter(|reply| reply.status != 200)
        });
        let cause = format!("{}, is using its whole share of the server ({limit})", self.caller.name);
        assert_refused(&refused.await, 429, &cause);
        assert_eq!(text(&self.world.admin.member().await.send(&self.echo, "hi").await), "echo: hi");
        assert_eq!(text(&self.neighbour.0.send(&self.neighbour.1, "hi").await), "echo: hi");
        self.world.admin.read("/keys").await;
        self.world.admin.until_ready().await;
    }

    async fn until_served_again(&self) {
        until(async || self.caller.status(&self.echo).await == 200).await;
    }
}

/// A connection that reads next to nothing, and has sent the head of a request of `length` bytes.
async fn begin_request(site: &Site, caller: &Caller, agent: &str, length: usize) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut connection = socket.connect(site.port.address).await.unwrap();
    let key = caller.key.as_ref().unwrap();
    let head = format!(
        "POST /a2a/{agent} HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {key}\r\na2a-version: 1.0\r\n\
         content-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    );
    connection.write_all(head.as_bytes()).await.unwrap();
    connection
}

async fn status_line(connection: &mut TcpStream) -> String {
    let mut line = [0; 12];
    patiently(connection.read_exact(&mut line)).await.unwrap();
    String::from_utf8(line.into()).unwrap()
}

#[tokio::test]
async fn a_hanging_remote_fills_only_its_own_callers_share() {
    let (scene, remote) = (Scene::under("active_tasks = 8").await, Mock::start(|_| Reply::Hold).await);
    let agent = scene.world.admin.front(&remote.url).await;
    for _ in 0..4 {
        scene.caller.submit(&agent, "hang").await;
    }

    assert_refused(&try_send(&scene.caller, &agent, "hang").await, 429, "limits.active_tasks");
    scene.assert_only_the_greedy_are_refused("limits.active_tasks").await;

    remote.held().await.answer(completes);
    scene.until_served_again().await;
    assert!(remote.sends().len() <= 4);
}

#[tokio::test]
async fn large_tasks_count_by_their_size() {
    let (scene, remote) = (Scene::under("active_task_bytes = 100_000").await, Mock::start(|_| Reply::Hold).await);
    scene.caller.submit(&scene.world.admin.front(&remote.url).await, &"x".repeat(200_000)).await;

    scene.assert_only_the_greedy_are_refused("limits.active_task_bytes").await;

    remote.held().await.answer(completes);
    scene.until_served_again().await;
}

#[tokio::test]
async fn messages_that_wait_in_a_mailbox_take_no_room() {
    let scene = Scene::under("active_tasks = 8").await;
    let agent = scene.world.admin.mailbox().await;
    for _ in 0..20 {
        assert_eq!(scene.caller.status(&agent.name).await, 200);
    }
}

#[tokio::test]
async fn open_streams_hold_their_places_until_they_close() {
    let scene = Scene::under("connections = 16").await;
    let agent = scene.world.admin.mailbox().await.name;
    let task = scene.caller.submit(&agent, "wait").await;
    let mut streams = Vec::new();
    for _ in 0..9 {
        streams.push(scene.caller.stream(&agent, "SubscribeToTask", json!({"id": task["id"]})).await);
    }

    scene.assert_only_the_greedy_are_refused("limits.connections").await;
    // A client that is still writing gets to read its refusal too.
    assert_refused(&try_send(&scene.caller, &agent, &"x".repeat(8 * MIB)).await, 429, "limits.connections");

    drop(streams);
    scene.until_served_again().await;
}

#[tokio::test]
async fn idle_connections_give_way() {
    let scene = Scene::under("connections = 8").await;
    let mut idle = Vec::new();
    for _ in 0..12 {
        idle.push(TcpStream::connect(scene.world.site.port.address).await.unwrap());
    }

    assert_eq!(text(&scene.caller.send(&scene.echo, "hi").await), "echo: hi");
    assert_eq!(patiently(idle[0].read(&mut [0])).await.unwrap(), 0);
}

#[tokio::test]
async fn bodies_count_as_they_arrive() {
    let (metrics, limits) = (Metrics::reserve(), "[limits]\nrequest_bytes = 4000\nbuffer_bytes = 8000");
    let server = Process::with(&format!("{}\n{limits}", metrics.setting())).await;
    let (caller, echo, other) = (server.admin.member().await, server.admin.echo().await, server.admin.tenant().await);
    let mut uploads = Vec::new();
    for _ in 0..2 {
        uploads.push(begin_request(&server.site, &caller, &echo, 4000).await);
    }
    assert_eq!(caller.status(&echo).await, 200);
    metrics.until_buffered(0).await;

    for upload in &mut uploads {
        upload.write_all(&[b' '; 2000]).await.unwrap();
    }
    metrics.until_buffered(4000).await;
    let words = "x".repeat(2500);
    assert_refused(&try_send(&caller, &echo, &words).await, 429, "limits.buffer_bytes");
    assert_eq!(text(&other.member().await.send(&other.echo().await, "hi").await), "echo: hi");

    drop(uploads);
    until(async || try_send(&caller, &echo, &words).await.status == 200).await;
}

#[tokio::test]
async fn what_a_slow_reader_leaves_unread_counts_against_it() {
    let scene = Scene::under(&format!("request_bytes = {MIB}\nbuffer_bytes = 1")).await;
    // Small enough for the kernel to take it all, if it were allowed to.
    let task = scene.caller.send(&scene.echo, &"x".repeat(3 * MIB / 4)).await;
    let request = envelope("GetTask", json!({"id": task["id"]})).to_string();
    scene.until_served_again().await;
    let mut reader = begin_request(&scene.world.site, &scene.caller, &scene.echo, request.len()).await;
    reader.write_all(request.as_bytes()).await.unwrap();
    assert_eq!(status_line(&mut reader).await, "HTTP/1.1 200");

    scene.assert_only_the_greedy_are_refused("limits.buffer_bytes").await;

    drop(reader);
    scene.until_served_again().await;
}

#[tokio::test]
async fn strangers_at_one_tenant_shut_out_neither_anothers_nor_the_operator() {
    let scene = Scene::under("connections = 16").await;
    let mut stalled = Vec::new();
    while scene.caller.anyone().get(&format!("/a2a/{}", scene.echo)).await.status != 429 {
        let mut connection = TcpStream::connect(scene.world.site.port.address).await.unwrap();
        connection.write_all(b"POST /a2a/x HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: 9\r\n\r\n").await.unwrap();
        stalled.push(connection);
    }

    let (neighbour, agent) = &scene.neighbour;
    assert_eq!(neighbour.anyone().get(&format!("/a2a/{agent}")).await.status, 200);
    scene.world.admin.read("/keys").await;
}

#[tokio::test]
async fn a_tenant_at_its_cap_on_stored_bytes_is_refused_until_content_expires() {
    let mut world = World::with("storage.tenants.default = 100_000\nretention.content_days = 1").await;
    let (caller, echo, other) = (world.admin.member().await, world.admin.echo().await, world.admin.tenant().await);
    let (neighbour, theirs, words) = (other.member().await, other.echo().await, "x".repeat(30_000));
    let task = caller.send(&echo, &words).await;
    caller.send(&echo, &words).await;

    for _ in 0..2 {
        let refused = try_send(&caller, &echo, "more").await;
        assert!(refused.status == 429 && refused.text.contains("100000 bytes"), "{refused:?}");
        assert_eq!(caller.get_task(&echo, &task).await, task);
        assert_eq!(text(&neighbour.send(&theirs, &words).await), format!("echo: {words}"));
        world.restart().await;
    }

    world.clock.advance(Duration::from_secs(48 * 3600));
    world.restart().await;
    until(async || {
        world.clock.advance(Duration::from_secs(60));
        caller.status(&echo).await == 200
    })
    .await;
}
