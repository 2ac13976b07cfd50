//! `list_agents`.

use serde_json::{Value, json};

use super::each;
use crate::support::{Caller, World};

async fn aliases(caller: &Caller, arguments: Value) -> String {
    each(caller.tool("list_agents", arguments).await["agents"].as_array().unwrap(), "alias").join(" ")
}

#[tokio::test]
async fn each_caller_finds_the_agents_that_it_may_write_to() {
    let world = World::start().await;
    let (person, agent) = (world.admin.member().await, world.admin.mailbox_with(json!({"name": "buyer"})).await);
    world.admin.agent(json!({"name": "closed", "allow_list": ["x@y.test"], "description": "Translates"})).await;
    world.admin.agent(json!({"name": "inner", "exposed": false, "description": "Translates contracts"})).await;

    assert_eq!(aliases(&person, json!({})).await, "@buyer");
    assert_eq!(aliases(&agent, json!({})).await, "@buyer @inner");
    assert_eq!(aliases(&agent, json!({"search": "translating"})).await, "@inner");
    let found = &agent.tool("list_agents", json!({"search": "@inner"})).await["agents"][0];
    assert_eq!([&found["type"], &found["description"]], ["echo", "Translates contracts"]);
}

#[tokio::test]
async fn wordy_agents_make_no_list_that_clients_hide() {
    let world = World::start().await;
    for _ in 0..12 {
        world.admin.agent(json!({"description": "\"q\" ".repeat(2_000)})).await;
    }
    let listed = world.admin.member().await.tool("list_agents", json!({})).await;
    assert!(listed.to_string().len() <= 40_000 && listed["agents"][11]["truncated"] == true);
}
