//! Secrets go in, or are shown once, and never come back.

use std::fs;

use serde_json::{Value, json};

use super::{assert_says, refusal, text};
use crate::support::{ADMIN_TOKEN, Mock, Process, Reply, World, mock::completes};

const SECRET: &str = "hunter2";

fn credentials(partner: &Mock) -> [Value; 3] {
    let token_url = format!("{}/token", partner.url);
    [
        json!({"type": "bearer", "token": SECRET}),
        json!({"type": "header", "name": "X-Api-Key", "value": SECRET}),
        json!({"type": "oauth2", "token_url": token_url, "client_id": "us", "client_secret": SECRET}),
    ]
}

#[tokio::test]
async fn no_reply_log_or_stored_file_holds_a_secret() {
    let server = Process::with("log.level = 'debug'").await;
    let partner = Mock::start(|_| Reply::status(401, json!({"error": format!("{SECRET} is wrong")}))).await;
    let admin = &server.admin;
    admin.settings(json!({"outbound_enabled": true})).await;
    let (person, agent, tenant) = (admin.member().await, admin.mailbox().await, admin.tenant().await);
    let template = format!("name: scout\ncredentials: {{CRM_TOKEN: {SECRET}}}");

    let mut shown = Vec::new();
    for (number, auth) in credentials(&partner).into_iter().enumerate() {
        let (name, remote) = (format!("n{number}"), json!({"url": partner.url, "auth": auth}));
        let new = json!({"name": name, "type": "a2a", "remote": remote, "template": template, "exposed": true});
        shown.push(admin.api("POST", "/apply?dry_run=true", json!({"agents": [new]})).await);
        shown.push(admin.api("POST", "/agents", new).await);
        shown.push(admin.api("PUT", &format!("/endpoints/{name}"), remote).await);
        for collection in ["agents", "endpoints"] {
            shown.push(admin.api("POST", &format!("/{collection}/{name}/test"), json!({})).await);
        }
        let task = person.send(&name, "hi").await;
        shown.push(admin.read(&format!("/tasks/{}", text(&task["id"]))).await);
    }
    for list in ["agents", "endpoints", "keys", "users", "tenants", "settings", "tasks", "audit", "refusals"] {
        shown.push(admin.read(&format!("/{list}")).await);
    }

    assert!(partner.posts().iter().any(|request| request.header("x-api-key") == Some(SECRET)));
    let mut places = vec![("the log".into(), server.log())];
    places.extend(shown.iter().map(|reply| (reply.to_string(), reply.to_string())));
    for file in fs::read_dir(server.site.data_dir()).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        places.push((file.display().to_string(), String::from_utf8_lossy(&fs::read(&file).unwrap()).into()));
    }
    let keys = [&person, &agent, &tenant].map(|holder| holder.key.as_deref().unwrap());
    for (place, content) in &places {
        for secret in keys.into_iter().chain([SECRET, ADMIN_TOKEN]) {
            assert!(!content.contains(secret), "{secret} is in {place}");
        }
    }
}

#[tokio::test]
async fn a_secret_in_the_wrong_place_is_not_quoted() {
    let world = World::start().await;
    let url = world.url();

    for remote in [
        json!({"url": url, "auth": format!("Bearer {SECRET}")}),
        json!({"url": url, "auth": {"type": "bearer", "token": [SECRET]}}),
        json!({"url": url, "auth": {"type": "bearer", "value": SECRET}}),
        json!({"url": url, "auth": {"type": "bearer", "token": format!("{SECRET}\n")}}),
        json!({"url": url.replace("://", &format!("://us:{SECRET}@"))}),
        json!(format!("{url}?key={SECRET}")),
    ] {
        let problem =
            refusal(&world.admin, "POST /agents", json!({"name": "a", "type": "a2a", "remote": remote})).await;
        assert!(problem["status"] == 422 && !problem.to_string().contains(SECRET), "{problem}");
    }
}

#[tokio::test]
async fn the_log_shows_that_a_secret_was_replaced_and_where_it_goes() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let [.., mut auth] = credentials(&partner);
    let name = world.admin.endpoint(json!({"url": format!("{}/?key={SECRET}", partner.url), "auth": auth})).await;

    auth["client_secret"] = json!(format!("new-{SECRET}"));
    world.admin.api("PATCH", &format!("/endpoints/{name}"), json!({"auth": auth})).await;

    let log = world.admin.read("/audit").await;
    assert_eq!(log["items"][0]["after"]["secret_replaced"], true);
    assert_says(&log["items"][0].to_string(), &[text(&auth["token_url"])]);
    assert!(!log.to_string().contains(SECRET), "{log}");
}

#[tokio::test]
async fn the_one_reply_with_a_key_stays_out_of_caches() {
    let world = World::start().await;

    let reply = world.admin.http("POST", "/api/v1/keys", json!({"user": "admin@localhost"})).await;

    assert!(reply.json()["key"].is_string());
    assert_eq!(reply.header("cache-control"), Some("no-store"));
}
