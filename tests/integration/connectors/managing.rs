//! Creating a connected agent, setting its options, and seeing who is connected.

use serde_json::{Value, json};

use super::{Connector, Scene};
use crate::support::{Mock, World, a2a::text, mock, run};

#[tokio::test]
async fn a_member_may_create_one_but_give_it_no_address() {
    let world = World::start().await;
    let member = world.admin.person("member", "manage").await;
    let create = async |name: &str, remote: Value| {
        member.http("POST", "/api/v1/agents", json!({"name": name, "type": "connected", "remote": remote})).await
    };

    let created = create("plain", Value::Null).await.json();
    assert_eq!((&created["remote"], &created["connectors"]), (&Value::Null, &json!([])));
    let tuned = create("tuned", json!({"send": "blocking"})).await.json();
    assert_eq!((&tuned["remote"]["send"], tuned["remote"].get("url")), (&json!("blocking"), None));
    for (remote, status) in [
        (json!({"url": "http://127.0.0.1:9"}), 422),
        (json!({"backends": [{"url": "http://127.0.0.1:9"}]}), 422),
        (json!({"card_url": "http://127.0.0.1:9"}), 422),
        (json!({"auth": {"type": "aauth"}}), 422),
        (json!({"caller_token": true}), 403),
    ] {
        assert_eq!(create("refused", remote.clone()).await.status, status, "{remote}");
    }
    let audit = world.admin.read("/audit").await;
    assert_eq!(audit["items"][0]["after"]["type"], "connected");
    assert_eq!(audit["items"][0]["after"]["remote"]["url"], Value::Null);
}

#[tokio::test]
async fn applied_options_reach_an_open_connection_and_leave_its_card() {
    let (scene, local) = (Scene::start().await, Mock::start(mock::completes).await);
    let _connector = scene.connect(&local).await;
    let remote = json!({"headers": {"X-Plan": "gold"}, "caller_token": true});
    let manifest = json!({"agents": [{"name": scene.name(), "type": "connected", "exposed": true, "remote": remote}]});

    let apply = async || scene.world.admin.api("POST", "/apply", manifest.clone()).await["changes"].take();
    assert_eq!(apply().await.as_array().unwrap().len(), 1);
    assert_eq!(apply().await, json!([]));

    assert_eq!(text(&scene.caller.send(scene.name(), "hi").await), "done");
    let sent = &local.sends()[0];
    assert_eq!((sent.header("x-plan"), sent.header("postern-caller-token").is_some()), (Some("gold"), true));
    assert_eq!(scene.shown().await["skills"][0]["id"], "scripted");
}

#[tokio::test]
async fn commands_create_one_and_show_who_is_connected() {
    let (world, local) = (World::start().await, Mock::start(mock::completes).await);
    let command = async |arguments: &[&str]| run(&mut world.admin.command(arguments)).await.success();

    let added = command(&["agent", "add", "laptop", "--type", "connected"]).await;
    assert!(command(&["agent", "show", "laptop"]).await.contains("No connector"));
    let key = added.split("POSTERN_KEY=").nth(1).unwrap().split(' ').next().unwrap();
    let arguments = ["connect", &local.url, "--name", "Zoë's desk"];
    let mut connector = Connector::start(world.admin.holding(key).command(&arguments)).await;

    connector.until_it_says("postern agent expose laptop").await;
    let shown = command(&["agent", "show", "laptop"]).await;
    assert!(shown.contains("Zoë's desk") && shown.contains("127.0.0.1"), "{shown}");
}
