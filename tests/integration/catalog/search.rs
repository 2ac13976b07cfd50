//! Keyword search through its doors.

use serde_json::{Value, json};

use super::{SEARCH, ids, search};
use crate::support::{World, run};

#[tokio::test]
async fn a_caller_finds_and_counts_only_agents_that_it_may_call() {
    let world = World::start().await;
    let admin = &world.admin;
    let (member, guest) = (admin.member().await, admin.person("guest", "call").await);
    admin.agent(json!({"name": "tax-open"})).await;
    admin.agent(json!({"name": "tax-guests", "allow_list": [guest.name]})).await;
    admin.agent(json!({"name": "tax-hidden", "exposed": false})).await;
    admin.tenant().await.agent(json!({"name": "tax-foreign", "allow_list": [member.name]})).await;

    for query in ["", "tax", "tax-hidden"] {
        for (caller, expected) in [(&member, "tax-open"), (&guest, "tax-guests")] {
            let page = search(caller, json!({"query": query})).await;
            assert_eq!(
                (ids(&page), &page["total_count"], &page["mode"]),
                (vec![expected], &json!(1), &json!("keyword"))
            );
        }
    }
}

#[tokio::test]
async fn a_change_shows_in_the_next_search() {
    let world = World::start().await;
    let (admin, caller) = (&world.admin, world.admin.member().await);
    let count = async |query: &str| ids(&search(&caller, json!({"query": query})).await).len();
    assert_eq!(count("payments").await, 0);

    let path = format!("/agents/{}", admin.agent(json!({"description": "Reconciles payments"})).await);
    assert_eq!(count("payments").await, 1);
    admin.api("PATCH", &path, json!({"description": "Books flights"})).await;
    assert_eq!((count("payments").await, count("flight").await), (0, 1));
    admin.delete(&path).await;
    assert_eq!(count("flight").await, 0);
}

#[tokio::test]
async fn pages_go_on_where_they_left_off() {
    let world = World::start().await;
    let (admin, caller) = (&world.admin, world.admin.member().await);
    for name in ["b", "c", "d"] {
        admin.agent(json!({"name": name})).await;
    }
    let first = search(&caller, json!({"page_size": 2})).await;
    assert_eq!(ids(&first), ["b", "c"]);

    admin.agent(json!({"name": "a"})).await;
    admin.delete("/agents/c").await;
    let second = search(&caller, json!({"page_size": 2, "page_token": first["next_page_token"]})).await;
    assert_eq!((ids(&second), &second["next_page_token"]), (vec!["d"], &Value::Null));
}

#[tokio::test]
async fn a_wrong_field_is_a_400_that_names_it() {
    let world = World::start().await;
    let caller = world.admin.member().await;
    let cases = [
        ("page_token", json!("nonsense")),
        ("page_token", json!(2)),
        ("page_size", json!(0)),
        ("page_size", json!(-1)),
        ("page_size", json!(1001)),
        ("page_size", json!("ten")),
        ("skills", json!(["tax"])),
        ("query", json!("x".repeat(1001))),
    ];
    for (field, value) in cases {
        let response = caller.http("POST", SEARCH, json!({field: value})).await;
        assert!(response.status == 400 && response.text.contains(field), "{field}: {response:?}");
    }
    assert_eq!(caller.http("POST", SEARCH, json!([])).await.status, 400);
}

#[tokio::test]
async fn mcp_and_the_command_line_search_the_same_index() {
    let world = World::start().await;
    world.admin.agent(json!({"name": "billing", "description": "Reconciles payments"})).await;
    world.admin.agent(json!({"name": "canteen"})).await;
    let caller = world.admin.member().await;

    let listed = caller.tool("list_agents", json!({"search": "reconciling"})).await.to_string();
    let printed = run(&mut caller.command(&["agent", "search", "reconciling"])).await.success();
    for found in [listed, printed] {
        assert!(found.contains("billing") && !found.contains("canteen"), "{found}");
    }
}
