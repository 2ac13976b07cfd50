//! Queues and rules are set by API, by command and by file.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Mock, World, a2a::status_text, merged, mock, run};

#[tokio::test]
async fn a_bad_value_is_refused_with_its_field() {
    let (world, partner) = (World::start().await, Mock::start(mock::completes).await);
    let (agent, endpoint) = (world.admin.echo().await, world.admin.endpoint(json!({"url": partner.url})).await);
    for (body, field) in [
        (json!({"max_concurrent": 0}), "max_concurrent"),
        (json!({"max_queued": -1}), "max_queued"),
        (json!({"queue_seconds": 1.5}), "queue_seconds"),
        (json!({"paused": null}), "paused"),
        (json!({"rules": [{"approval": true}, {"tasks_per_day": 0}]}), "rules[1].tasks_per_day"),
        (json!({"rules": [{"callers": ["nobody"], "approval": true}]}), "rules[0].callers[0]"),
        (json!({"rules": [{"output": "nothing"}]}), "rules[0].output"),
        (json!({"rules": [{"tasks_per_week": 1}]}), "rules[0].tasks_per_week"),
        (json!({"rules": [{"callers": [], "approval": true}]}), "rules"),
        (json!({"rules": [{"callers": ["tenant"]}]}), "rules"),
    ] {
        for (method, path, base) in [
            ("POST", "/agents".into(), json!({"name": "new"})),
            ("PATCH", format!("/agents/{agent}"), json!({})),
            ("PATCH", format!("/endpoints/{endpoint}"), json!({})),
        ] {
            let reply = world.admin.http(method, &format!("/api/v1{path}"), merged(base, body.clone())).await;
            assert_eq!((reply.status, &reply.json()["field"]), (422, &json!(field)), "{path} {body}");
        }
    }
}

#[tokio::test]
async fn commands_set_a_queue_and_decide_on_its_tasks() {
    let world = World::start().await;
    let (admin, caller) = (&world.admin, world.admin.member().await);
    let postern = async |line: &str| run(&mut admin.command(&Vec::from_iter(line.split('|')))).await.success();
    postern("agent|add|clerk|--type=echo|--expose|--max-concurrent=2|--rule|{except: [owner], approval: true}").await;
    assert!(postern("agent|pause|clerk").await.contains("paused"));
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(caller.submit("clerk", "hi").await["id"].as_str().unwrap().to_owned());
    }

    assert!(postern("task|list|--waiting=approval").await.contains(&ids[0]));
    postern(&format!("task|approve|{}|--message-number=1", ids[0])).await;
    postern(&format!("task|reject|{}|--reason=too dear", ids[1])).await;
    assert!(status_text(&caller.reach("clerk", &json!({"id": ids[1]}), "rejected").await).contains("too dear"));
    let shown = postern("agent|show|clerk").await;
    assert!(shown.contains(r#""except":["owner"]"#) && shown.contains(r#""approval":true"#), "{shown}");
    postern("agent|resume|clerk").await;
    caller.reach("clerk", &json!({"id": ids[0]}), "completed").await;
    assert_eq!(postern("task|cancel-waiting|--agent=clerk").await.trim(), "Tasks canceled: 1.");

    postern("agent|update|clerk|--max-concurrent=none|--no-rules").await;
    let change = admin.read("/audit?action=agent.update").await["items"][0].take();
    assert_eq!([&change["before"]["max_concurrent"], &change["after"]["max_concurrent"]], [&json!(2), &Value::Null]);
    assert!(postern("settings|--rule|{tasks_per_day: 9}").await.contains(r#"{"tasks_per_day":9}"#));
}

#[tokio::test]
async fn a_file_carries_queues_and_rules_and_what_it_leaves_out_is_the_default() {
    let (world, partner, folder) = (World::start().await, Mock::start(mock::completes).await, TempDir::new().unwrap());
    let apply = async |content: &str| {
        fs::write(folder.path().join("postern.yaml"), content).unwrap();
        let mut command = world.admin.command(&["apply", "-f"]);
        run(command.arg(folder.path().join("postern.yaml")).env("PARTNER", &partner.url).env("SLOTS", "4"))
            .await
            .success()
    };
    let file = "
settings:
  rules: [{except: [tenant], tasks_per_month: 100, output: answers}]
agents:
  - name: clerk
    max_concurrent: ${SLOTS}
    rules: [{approval: true}]
endpoints:
  - name: crm
    url: ${PARTNER}
    paused: true
    queue_seconds: 60
";
    assert!(apply(file).await.contains("max_concurrent: 4"));
    assert_eq!(apply(file).await.trim(), "Nothing to change.");
    let endpoint = world.admin.read("/endpoints/crm").await;
    assert_eq!(
        json!([endpoint["paused"], endpoint["queue_seconds"], endpoint["max_queued"]]),
        json!([true, 60, 10_000])
    );
    assert_eq!(world.admin.read("/settings").await["rules"][0]["tasks_per_month"], 100);

    assert!(apply("agents: [{name: clerk}]").await.contains("rules: [{approval: true}] -> (none)"));
}
