//! Creating and changing agents.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{assert_says, examples, fields, refusal, text};
use crate::support::{Mock, World, mock::completes};

#[tokio::test]
async fn a_new_agent_is_a_hidden_mailbox_under_any_spelling_of_its_name() {
    let world = World::start().await;

    let created = world.admin.http("POST", "/api/v1/agents", json!({"name": "@Market_Scout"})).await;

    assert_eq!(created.status, 201);
    let agent = created.json();
    let shown = ["name", "type", "owner", "exposed", "allow_list", "deduplicate", "warnings"].map(|key| &agent[key]);
    assert_eq!(json!(shown), json!(["market_scout", "mcp", "admin@localhost", false, [], true, []]));
    assert_eq!(agent["card_url"], format!("{}/a2a/market_scout/.well-known/agent-card.json", world.url()));
    assert_eq!(world.admin.read("/agents/@MARKET_SCOUT").await, agent);
}

#[tokio::test]
async fn a_change_leaves_other_fields_alone_and_null_clears() {
    let world = World::start().await;
    let template = examples("yaml")[0];
    let name = world.admin.agent(json!({"template": template, "description": "By hand"})).await;
    let change = async |changes| {
        let agent = world.admin.api("PATCH", &format!("/agents/{name}"), changes).await;
        json!([agent["description"], agent["version"], fields(&agent["skills"], "id"), agent["exposed"]])
    };

    let skills = ["weekly-digest", "price-watch"];
    assert_eq!(change(json!({"deduplicate": false})).await, json!(["By hand", "1.10", skills, true]));
    assert_eq!(change(json!({"description": null})).await, json!(["Tracks competitors.", "1.10", skills, true]));
    assert_eq!(change(json!({"template": null})).await, json!([format!("The {name} agent."), "1.0.0", [name], true]));
}

#[tokio::test]
async fn a_broken_template_gets_its_line_and_the_old_one_stays() {
    let world = World::start().await;
    let path = format!("/agents/{}", world.admin.agent(json!({"template": "version: 2"})).await);

    let changes = json!({"template": "version: 3\nname: a: b", "exposed": false});
    let problem = refusal(&world.admin, &format!("PATCH {path}"), changes).await;

    assert_eq!(problem["field"], "template");
    assert_says(text(&problem["detail"]), &["line 2"]);
    let agent = world.admin.read(&path).await;
    assert_eq!((&agent["version"], &agent["exposed"]), (&json!("2"), &json!(true)));
}

#[tokio::test]
async fn editing_an_allow_list_neither_shuts_out_the_tenant_nor_lets_it_back_in() {
    let world = World::start().await;
    let path = format!("/agents/{}/allow-list", world.admin.echo().await);

    for (edit, list) in [
        (json!({"add": ["Ada@Example.com"]}), json!(["tenant", "ada@example.com"])),
        (json!({"remove": ["tenant"]}), json!(["ada@example.com"])),
        (json!({"remove": ["ada@example.com"]}), json!(["owner"])),
    ] {
        assert_eq!(world.admin.api("PATCH", &path, edit).await["allow_list"], list);
    }
    let mistyped = refusal(&world.admin, &format!("PATCH {path}"), json!({"remove": ["ada@example.org"]})).await;
    assert_eq!(mistyped["field"], "remove");
}

#[tokio::test]
async fn edits_of_one_allow_list_at_the_same_moment_are_all_kept() {
    let world = World::start().await;
    let path = format!("/agents/{}", world.admin.echo().await);
    let list = format!("{path}/allow-list");

    join_all((0..10).map(|n| world.admin.api("PATCH", &list, json!({"add": [format!("*@{n}.example")]})))).await;

    assert_eq!(world.admin.read(&path).await["allow_list"].as_array().unwrap().len(), 11);
}

#[tokio::test]
async fn what_is_saved_but_cannot_work_yet_comes_with_a_warning() {
    let world = World::start().await;
    world.admin.settings(json!({"a2a_enabled": false})).await;

    let new = json!({"name": "scout", "exposed": true, "allow_list": ["@buyer", "aauth:buyer@peer.test"]});
    let warnings = world.admin.api("POST", "/agents", new).await["warnings"].to_string();

    assert_says(&warnings, &["nobody outside can reach", "`aauth:` entries admit nobody", "no agent is called @buyer"]);
}

#[tokio::test]
async fn a_test_shows_the_card_and_counts_as_contact() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    let path = format!("/agents/{}", world.admin.front(&remote.url).await);
    let test = async || world.admin.api("POST", &format!("{path}/test"), json!({})).await;

    let result = test().await;
    assert_eq!(json!([result["ok"], result["name"], result["protocol_version"]]), json!([true, "Mock", "1.0"]));
    let agent = world.admin.read(&path).await;
    assert!(agent["last_contact_at"].is_string() && agent["last_error"] == Value::Null, "{agent}");
    assert!(remote.sends().is_empty());

    drop(remote);
    assert_eq!(test().await["ok"], false);
    assert!(world.admin.read(&path).await["last_error"].is_string());
}
