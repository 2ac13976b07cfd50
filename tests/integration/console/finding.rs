//! Finding tasks, changes, agents, people and keys, on their pages and by the API behind those.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Browser, OPERATOR, between, ended_by, error_at, invitation, rows, token_in};
use crate::support::{Admin, World, run};

const DAY: Duration = Duration::from_secs(86_400);

async fn column(admin: &Admin, path: &str, field: &str) -> Vec<Value> {
    admin.read(path).await["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn a_task_is_found_by_id_time_or_part_of_its_caller_and_shows_its_cause() {
    let world = World::start().await;
    let (admin, echo) = (&world.admin, world.admin.echo().await);
    let (buyer, scout) = (admin.mailbox_with(json!({"name": "buyer"})).await, admin.mailbox().await);
    let (old, ada) = (buyer.send(&echo, "old").await, admin.member().await);
    world.clock.advance(DAY * 2);
    ended_by(&scout, &ada, "failed", "out of paper").await;

    let (browser, id) = (Browser::of(admin, OPERATOR).await, old["id"].as_str().unwrap());
    let yesterday = (world.clock.now() - DAY).format("%Y-%m-%dT%H:%M");
    for (query, is_old) in [
        (format!("id=+{}+", id.to_uppercase()), true),
        (format!("id={}", &id[28..]), true),
        (format!("id={}", old["contextId"].as_str().unwrap()), true),
        ("actor=Buyer".into(), true),
        ("actor=member-".into(), false),
        (format!("actor={}@", ada.name.split('@').next().unwrap()), false),
        (format!("until={yesterday}"), true),
        (format!("since={yesterday}"), false),
        (format!("until={}&until.offset=-600", (world.clock.now() + DAY / 4).format("%Y-%m-%dT%H:%M")), true),
    ] {
        let page = browser.page(&format!("/tasks?{query}")).await;
        assert_eq!((rows(&page), page.contains(&format!("/tasks/{id}"))), (1, is_old), "{query}");
        assert_eq!(page.contains("out of paper"), !is_old, "{query}");
    }
    for nothing in ["id=%25", "id=zzz", "actor=_"] {
        assert_eq!(rows(&browser.page(&format!("/tasks?{nothing}")).await), 0, "{nothing}");
    }
    assert!(error_at(&browser.get("/tasks?since=soon").await, "since").contains("date"));
    let listed = run(&mut admin.command(&["task", "list", "--state", "unsuccessful", "--caller", "member"])).await;
    assert!(listed.success().contains("out of paper"));
    assert_eq!(column(admin, "/tasks", "cause").await, [json!("out of paper"), Value::Null]);
    assert_eq!(rows(&Browser::of_member(admin).await.0.page(&format!("/tasks?id={id}")).await), 0);
}

#[tokio::test]
async fn the_audit_log_is_searched_by_part_and_says_what_changed() {
    let world = World::start().await;
    let (admin, ada) = (&world.admin, world.admin.member().await);
    world.clock.advance(DAY * 2);
    admin.api("PATCH", &format!("/users/{}", ada.name), json!({"disabled": true})).await;

    let hers = format!("/audit?target={}", ada.name[..12].to_uppercase());
    assert_eq!(column(admin, &hers, "action").await, ["user.update", "key.delete", "key.create", "user.create"]);
    assert_eq!(column(admin, "/audit?action=Delete", "action").await, ["key.delete"]);
    assert_eq!(column(admin, "/audit?action=user+upd", "action").await, ["user.update"]);
    assert!(column(admin, "/audit?action=key.create", "action").await.iter().all(|action| action == "key.create"));

    let (browser, yesterday) = (Browser::of(admin, OPERATOR).await, (world.clock.now() - DAY).format("%Y-%m-%d"));
    let page = browser.page(&format!("/settings{hers}&since={yesterday}")).await;
    assert!(page.contains("<small>disabled: false → true</small>") && !page.contains(">user.create<"), "{page}");
}

#[tokio::test]
async fn agents_people_and_every_key_are_searched() {
    let world = World::start().await;
    let (admin, browser) = (&world.admin, Browser::of(&world.admin, OPERATOR).await);
    let (scout, ada) = (admin.agent(json!({"description": "Watches Prices"})).await, admin.member().await);
    admin.echo().await;
    for (path, found) in [
        ("/agents?query=prices", 1),
        ("/agents?query=@AGENT-", 2),
        ("/settings/people?query=MEMBER", 1),
        ("/settings/people?query=%25", 0),
    ] {
        assert_eq!(rows(&browser.page(path).await), found, "{path}");
    }
    for (kind, query, found) in
        [("user", "member", &ada.name), ("agent", "prices", &scout), ("key", "member", &ada.name)]
    {
        let listed = run(&mut admin.command(&[kind, "list", query])).await.success();
        assert!(listed.contains(found) && listed.trim().lines().count() == 2, "{listed}");
    }

    for _ in 0..50 {
        admin.api("POST", "/keys", json!({"agent": scout})).await;
    }
    admin.api("POST", "/keys", json!({"user": ada.name, "label": "Équipe été"})).await;
    assert_eq!(admin.read("/keys?query=%C3%A9quipe").await["items"][0]["label"], "Équipe été");
    let soon = world.clock.now() + Duration::from_secs(600);
    admin.api("POST", "/keys", json!({"user": ada.name, "label": "Old Laptop", "expires_at": soon})).await;
    world.clock.advance(Duration::from_secs(601));
    let first = browser.page("/settings/keys").await;
    let onward = between(&first, r#"<a class="button small" href=""#, "\"");
    assert!(
        !first.contains("Old Laptop") && browser.page(&format!("/settings/keys{onward}")).await.contains("Old Laptop")
    );
    let found = browser.page("/settings/keys?query=laptop").await;
    assert_eq!((found.matches(">Revoke<").count(), found.matches(">Expired<").count()), (1, 1));
}

#[tokio::test]
async fn someone_who_never_joined_looks_so_and_can_be_invited_again() {
    let world = World::start().await;
    let mut browser = Browser::of(&world.admin, OPERATOR).await;
    let form = |role| [("email", "ada@example.test"), ("role", role)];
    let first = browser.post("/settings/people", &form("admin")).await;
    assert!(first.text.contains(">Invited<") && !first.text.contains(r#""admin" selected"#));

    world.clock.advance(DAY * 8);
    browser = Browser::of(&world.admin, OPERATOR).await;
    assert!(browser.page("/settings/people").await.contains(">Invitation expired<"));
    assert!(error_at(&browser.post("/settings/people", &form("guest")).await, "role").contains("another role"));
    let token = token_in(&browser.post("/settings/people", &form("admin")).await.text);
    browser.post("/join", &[("token", &token), ("new_password", super::PASSWORD)]).await;
    assert!(error_at(&browser.post("/settings/people", &form("admin")).await, "email").contains("joined already"));

    let guest = world.admin.person("guest", "call").await;
    for _ in 0..2 {
        browser.post("/join", &[("token", &invitation(&world.admin, &guest.name).await)]).await;
        world.clock.advance(DAY);
    }
    let labels = column(&world.admin, &format!("/keys?user={}", guest.name), "label").await;
    assert!(labels[1].is_string() && labels[1] != labels[2], "{labels:?}");
}
