//! The HTTP+JSON binding.

use serde_json::json;

use super::{echoing, offline};
use crate::support::{
    Events,
    a2a::{assemble, ending, message, state, text},
    fetch,
};

#[tokio::test]
async fn a_task_is_sent_streamed_read_and_listed_at_any_door() {
    let (_world, caller, agent) = echoing().await;
    for door in [format!("/a2a/{agent}"), "/a2a/v1/grid".into()] {
        let words = format!("@{agent} hi");
        let sent = caller.http("POST", &format!("{door}/message:send"), json!({"message": message(&words)})).await;
        let task = sent.json()["task"].take();
        assert_eq!((sent.header("content-type"), text(&task)), (Some("application/json"), format!("echo: {words}")));
        assert_eq!(caller.get(&format!("{door}/tasks/{}", task["id"].as_str().unwrap())).await.json(), task);
        let listed = caller.get(&format!("{door}/tasks?contextId={}", task["contextId"].as_str().unwrap())).await;
        assert_eq!(listed.json()["totalSize"], 1);

        let request = caller.request("POST", &format!("{door}/message:stream"));
        let events = Events::open(request.json(&json!({"message": message(&words)}))).await.rest().await;
        assert_eq!([assemble(&events), ending(&events)], [text(&task), "completed".into()]);
    }
}

#[tokio::test]
async fn a_task_is_subscribed_to_by_either_method_and_cancelled() {
    let (_world, caller, agent) = offline().await;
    let task = format!("/a2a/{agent}/tasks/{}", caller.submit(&agent, "hi").await["id"].as_str().unwrap());
    let subscribe = async |method| Events::open(caller.request(method, &format!("{task}:subscribe"))).await;
    let streams = [subscribe("GET").await, subscribe("POST").await];
    assert_eq!(state(&fetch(caller.request("POST", &format!("{task}:cancel"))).await.json()), "canceled");
    for events in streams {
        assert_eq!(ending(&events.rest().await), "canceled");
    }
}

#[tokio::test]
async fn an_error_has_its_status_and_reason() {
    let (_world, caller, agent) = echoing().await;
    let cancel = format!("tasks/{}:cancel", caller.send(&agent, "hi").await["id"].as_str().unwrap());
    for (method, path, content_type, status, reason) in [
        ("GET", "tasks/missing", "application/json", 404, "TASK_NOT_FOUND"),
        ("GET", "tasks?pageSize=0", "application/json", 400, "INVALID_PARAMS"),
        ("GET", "tasks?A2A-Version=9.0", "application/json", 400, "VERSION_NOT_SUPPORTED"),
        ("POST", &cancel, "application/json", 400, "TASK_NOT_CANCELABLE"),
        ("POST", "message:stream", "application/json", 400, "INVALID_PARAMS"),
        ("POST", "message:send", "text/plain", 415, "CONTENT_TYPE_NOT_SUPPORTED"),
        ("PUT", "tasks", "application/json", 404, "METHOD_NOT_FOUND"),
    ] {
        let request = caller.request(method, &format!("/a2a/{agent}/{path}")).header("content-type", content_type);
        let response = fetch(request.body("{}")).await;
        let error = response.json()["error"].take();
        assert_eq!((response.status, &error["code"]), (status, &json!(status)), "{path}");
        assert_eq!(error["details"][0]["reason"], reason);
    }
}

#[tokio::test]
async fn the_reply_has_the_media_type_of_the_request() {
    let (_world, caller, agent) = echoing().await;
    let request = caller.request("POST", &format!("/a2a/{agent}/message:send"));
    let request = request.header("content-type", "application/a2a+json").json(&json!({"message": message("hi")}));
    assert_eq!(fetch(request).await.header("content-type"), Some("application/a2a+json"));
}

#[tokio::test]
async fn the_reply_has_the_media_type_that_the_client_prefers() {
    let (_world, caller, agent) = echoing().await;
    for (accept, expected) in [
        ("application/a2a+json", "application/a2a+json"),
        ("application/json;q=0.9, Application/A2A+JSON", "application/a2a+json"),
        ("application/a2a+json; q=0.5, application/json", "application/json"),
        ("application/a2a+json;q=0", "application/json"),
        ("*/*", "application/json"),
    ] {
        for path in ["tasks", "tasks/missing"] {
            let response = fetch(caller.request("GET", &format!("/a2a/{agent}/{path}")).header("accept", accept)).await;
            assert_eq!(response.header("content-type"), Some(expected), "{accept}");
        }
    }
}
