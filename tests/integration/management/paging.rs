//! Lists, a page at a time.

use serde_json::{Value, json};

use super::{column, fields, refusal, text};
use crate::support::{Admin, Mock, World, mock::completes};

/// The rest of a list, two items a page.
async fn walk(admin: &Admin, path: &str, field: &str, mut token: Value) -> Vec<Value> {
    let mut seen = Vec::new();
    while let Some(next) = token.as_str() {
        let mut page = admin.read(&format!("{path}?page_size=2&page_token={next}")).await;
        let items = fields(&page["items"], field);
        assert!((1..=2).contains(&items.len()), "{page}");
        seen.extend(items);
        token = page["next_page_token"].take();
    }
    seen
}

#[tokio::test]
async fn the_pages_of_every_list_add_up_to_the_whole() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let admin = &world.admin;
    // Databases disagree on where punctuation sorts.
    for name in ["a-b", "a_a", "ab", "a0"] {
        admin.agent(json!({"name": name})).await;
        admin.api("POST", "/users", json!({"email": format!("{name}@example.test")})).await;
        admin.api("PUT", &format!("/endpoints/{name}"), json!({"url": partner.url})).await;
        admin.api("POST", "/signing-keys", json!({})).await;
        admin.member().await.send(name, "hi").await;
        admin.anyone().status(name).await;
        admin.tenant().await;
    }

    for (path, field) in [
        ("/agents", "name"),
        ("/users", "email"),
        ("/keys", "id"),
        ("/endpoints", "name"),
        ("/tenants", "name"),
        ("/signing-keys", "kid"),
        ("/tasks", "id"),
        ("/audit", "id"),
        ("/refusals", "request_id"),
    ] {
        let whole = column(admin, path, field).await;
        assert!(whole.len() > 2, "{path}");
        assert_eq!(walk(admin, path, field, json!("")).await, whole, "{path}");
    }
}

#[tokio::test]
async fn changes_between_pages_neither_repeat_nor_skip_an_item() {
    let world = World::start().await;
    for name in ["b", "c", "d", "e"] {
        world.admin.agent(json!({"name": name})).await;
    }
    let token = world.admin.read("/agents?page_size=2").await["next_page_token"].take();

    world.admin.delete("/agents/c").await;
    for name in ["a", "aa", "f"] {
        world.admin.agent(json!({"name": name})).await;
    }

    assert_eq!(walk(&world.admin, "/agents", "name", token).await, ["d", "e", "f"]);
}

#[tokio::test]
async fn a_bad_query_is_refused_by_name() {
    let world = World::start().await;
    let of_another_list = world.admin.read("/audit?page_size=1").await["next_page_token"].take();

    for (query, field) in [
        ("/agents?page_size=0", "page_size"),
        ("/agents?page_size=1001", "page_size"),
        ("/tasks?page_size=ten", "page_size"),
        ("/keys?page_token=!", "page_token"),
        (&format!("/users?page_token={}", text(&of_another_list)), "page_token"),
        ("/audit?since=yesterday", "since"),
        ("/audit?agnet=scout", "agnet"),
        ("/tasks?state=done", "state"),
        ("/tasks?actor=%00", "actor"),
    ] {
        let problem = refusal(&world.admin, &format!("GET {query}"), json!({})).await;
        assert_eq!((&problem["status"], &problem["field"]), (&json!(422), &json!(field)), "{query}");
    }
}
