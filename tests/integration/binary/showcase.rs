//! `postern demo` and `postern share`: what they print must work.

use std::fs;

use tempfile::TempDir;

use super::{Running, stranger_at};
use crate::support::{
    Mock, Port,
    a2a::text,
    fetch,
    mock::{CARD_PATH, completes},
    postern, run,
};

#[tokio::test]
async fn the_demo_tells_the_whole_story_and_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();

    let story = run(postern(folder.path(), &["demo", "--once"]).env("TMPDIR", folder.path())).await.success();

    let mut rest = story.as_str();
    for result in ["completed: echo: hello", "submitted", "completed: ANYONE HOME?", "401", "completed: echo: what is"]
    {
        rest = rest.split_once(result).unwrap_or_else(|| panic!("{result:?} is missing or out of order: {story}")).1;
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn the_demos_curl_line_works() {
    let folder = TempDir::new().unwrap();
    let mut demo = Running::start(postern(folder.path(), &["demo"]).env("TMPDIR", folder.path()));
    let mut argument = async |marker| demo.after(marker).await.trim_matches(['\'', '\\', ' ']).to_owned();
    let (url, key, body) = (argument("curl ").await, argument("Bearer ").await, argument("-d ").await);

    let request = stranger_at(&url).holding(&key).request("POST", "").header("content-type", "application/json");

    assert_eq!(text(&fetch(request.body(body)).await.json()["result"]), "echo: hello from curl");
}

#[tokio::test]
async fn a_shared_agent_answers_its_guest_and_can_be_shared_again() {
    let (folder, port, remote) = (TempDir::new().unwrap(), Port::reserve(), Mock::start(completes).await);
    let share = |url| postern(folder.path(), &["share", url, "--listen", &port.address.to_string()]);

    let mut keys = Vec::new();
    for _ in 0..2 {
        let mut sharing = Running::start(&mut share(&remote.url));
        assert_eq!(sharing.after("Agent card").await, format!("{}/a2a/agent{CARD_PATH}", port.url()));
        keys.push(sharing.after("Bearer key").await);
        for key in &keys {
            assert_eq!(text(&stranger_at(&port.url()).holding(key).send("agent", "hello").await), "done");
        }
        assert!(sharing.kill().await.contains("--public-url"), "no warning about loopback");
    }

    let other = Mock::start(completes).await;
    let refusal = run(&mut share(&other.url)).await.failure();
    assert!(refusal.contains("--name"), "the first agent's guests must not reach another: {refusal}");
}
