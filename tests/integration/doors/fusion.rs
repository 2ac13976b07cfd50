//! The routes for clients of the Fusion AI API, and the search route that they share.

use serde_json::{Value, json};

use super::{FUSION, echoing, offline};
use crate::support::{
    Events, Mock, World,
    a2a::{assemble, envelope, legacy_message, message, state, text},
    eventually, fetch,
};

#[tokio::test]
async fn an_agent_is_discovered_called_and_polled_under_the_prefix() {
    let (world, caller, _) = echoing().await;
    world.admin.agent(json!({"name": "PRODUCT_ADVISOR"})).await;
    let found = caller.http("POST", &format!("{FUSION}/agents/search"), json!({"query": "Product"})).await.json();
    assert_eq!((&found["registry_version"], &found["total_count"]), (&json!("0.1"), &json!(1)));
    let door = format!("{FUSION}/product_advisor");
    let location = json!({"url": format!("{}{door}/.well-known/agent.json", world.url()), "type": "agent_card"});
    assert_eq!(
        (&found["resources"][0]["id"], &found["resources"][0]["location"]),
        (&json!("PRODUCT_ADVISOR"), &location)
    );

    let card = caller.get(&format!("{door}/.well-known/agent.json")).await.json();
    assert_eq!(card["url"], format!("{}{door}", world.url()));
    assert_eq!(card["authentication"]["schemes"], json!(["Bearer"]));

    let send = json!({"method": "message/send", "params": {"message": {"role": "user", "parts": [{"text": "hi"}]}}});
    let task = caller.http("POST", &format!("{FUSION}/PRODUCT_ADVISOR"), send).await.json()["result"].take();
    let poll = json!({"method": "tasks/get", "params": {"id": task["id"]}});
    let poll = async || Some(caller.http("POST", &door, poll.clone()).await.json()["result"].take());
    assert_eq!(text(&eventually(async || poll().await.filter(|task| state(task) == "completed")).await), "echo: hi");
}

#[tokio::test]
async fn a_send_returns_at_once_as_working() {
    let (_world, caller, agent) = offline().await;
    let send = json!({"method": "message/send", "params": {"message": {"role": "user", "parts": [{"text": "hi"}]}}});
    let task = caller.http("POST", &format!("{FUSION}/{agent}"), send).await.json()["result"].take();
    assert_eq!([state(&task), state(&caller.get_task(&agent, &task).await)], ["working", "working"]);
}

#[tokio::test]
async fn an_answer_given_as_a_message_is_shown_as_an_artifact() {
    let answer = json!({"message": {"messageId": "r", "role": "ROLE_AGENT", "parts": [{"text": "hello"}]}});
    let (world, remote) = (World::start().await, Mock::start(move |request| request.result(answer.clone())).await);
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let stream = caller.request("POST", &format!("{FUSION}/{agent}/message:stream"));
    let events = Events::open(stream.json(&json!({"message": message("hi")}))).await.rest().await;
    assert_eq!(assemble(&events), "hello");
    let poll = json!({"method": "tasks/get", "params": {"id": events[0]["task"]["id"]}});
    assert_eq!(text(&caller.http("POST", &format!("{FUSION}/{agent}"), poll).await.json()["result"]), "hello");
}

#[tokio::test]
async fn a_bad_search_names_its_field() {
    let (_world, caller, _) = echoing().await;
    for (field, value) in [("page_token", json!("nonsense")), ("page_size", json!(0)), ("skills", json!([]))] {
        let refused = caller.http("POST", "/a2a/v1/agents/search", json!({field: value})).await;
        assert_eq!(refused.status, 400);
        assert!(refused.json()["detail"].as_str().unwrap().contains(field), "{}", refused.text);
    }
}

#[tokio::test]
async fn a_client_without_ids_finds_every_member_that_fusion_writes() {
    let (_world, caller, agent) = offline().await;
    let door = format!("{FUSION}/{}", agent.to_uppercase());
    let parts = r#"[{"text":"hi"},{"data":{"price":1.10,"kind":"x"}}]"#;
    let send = format!(r#"{{"method":"message/send","params":{{"message":{{"role":"user","parts":{parts}}}}}}}"#);
    let sent = fetch(caller.request("POST", &door).body(send)).await;
    assert!(sent.text.contains(r#"{"price":1.10,"kind":"x"}"#), "{sent:?}");

    let poll = json!({"method": "tasks/get", "params": {"id": sent.json()["id"]}});
    let polled = caller.http("POST", &door, poll).await.json();
    assert_eq!([&polled["id"], &polled["method"]], [&sent.json()["result"]["id"], &json!("tasks/get")]);
    assert_eq!(polled["result"]["history"][0]["parts"][1]["type"], "data");
    for empty in ["/error", "/result/artifacts", "/result/metadata", "/result/status/message"] {
        assert_eq!(polled.pointer(empty), Some(&Value::Null), "{empty}");
    }

    let missing = caller.http("POST", &door, json!({"method": "tasks/get", "params": {"id": "none"}})).await.json();
    assert_eq!((missing.get("result"), &missing["error"]["code"]), (Some(&Value::Null), &json!(-32001)));
}

#[tokio::test]
async fn an_sdk_and_the_other_doors_get_plain_a2a() {
    let (_world, caller, agent) = echoing().await;
    let params = json!({"message": legacy_message("hi")});
    for (door, request) in [
        (format!("{FUSION}/{agent}"), envelope("message/send", params.clone())),
        (format!("/a2a/{agent}"), json!({"method": "message/send", "params": params})),
    ] {
        let reply = caller.http("POST", &door, request).await;
        assert!(reply.json().get("error").is_none() && !reply.text.contains(r#""type""#), "{reply:?}");
    }
}
