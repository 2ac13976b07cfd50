//! The checks at the door, in their order, and what a bad request is told.

use serde_json::json;

use super::{FUSION, card_path, echoing, offline};
use crate::support::{
    Mock, World,
    a2a::{envelope, legacy_message, message},
    eventually, fetch, mock,
};

#[tokio::test]
async fn every_door_makes_the_same_checks_in_the_same_order() {
    let world = World::with("limits.request_bytes = 2000").await;
    let (admin, guest) = (&world.admin, world.admin.person("guest", "call").await);
    admin.agent(json!({"name": "open"})).await;
    admin.agent(json!({"name": "hidden", "exposed": false})).await;
    let (small, large) = (json!({}), json!("x".repeat(3000)));

    let agent_doors =
        |agent| [format!("/a2a/{agent}"), format!("/a2a/{agent}/message:send"), format!("{FUSION}/{agent}")];
    let others = ["/a2a/v1/grid", "/a2a/v1/endpoints/e", "/a2a/v1/agents/search"].map(String::from);
    let all = [agent_doors("missing"), others].concat();
    for path in &all {
        assert_eq!(admin.anyone().http("POST", path, large.clone()).await.status, 413, "{path}");
        for stranger in [admin.anyone(), admin.holding("wrong"), admin.0.clone()] {
            let refused = stranger.http("POST", path, small.clone()).await;
            assert_eq!((refused.status, refused.header("www-authenticate").is_some()), (401, true), "{path}");
        }
    }
    for (agent, status) in [("missing", 404), ("hidden", 404), ("no%20such%FF", 404), ("open", 403)] {
        for path in agent_doors(agent) {
            assert_eq!(guest.http("POST", &path, small.clone()).await.status, status, "{path}");
        }
    }

    admin.settings(json!({"a2a_enabled": false})).await;
    for path in &all {
        assert_eq!(admin.anyone().http("POST", path, large.clone()).await.status, 404, "{path}");
    }
    for path in [&card_path("open"), "/.well-known/agent-card.json", "/.well-known/jwks.json"] {
        assert_eq!(admin.anyone().get(path).await.status, 404, "{path}");
        assert_eq!(admin.anyone().http("POST", path, small.clone()).await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn an_unexposed_agent_looks_like_a_missing_one() {
    let (world, caller, agent) = echoing().await;
    let answers = async || {
        let (call, card) = (caller.rpc(&agent, "ListTasks", json!({})).await, caller.get(&card_path(&agent)).await);
        [(call.status, call.text), (card.status, card.text)]
    };
    world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"exposed": false})).await;
    let unexposed = answers().await;
    world.admin.delete(&format!("/agents/{agent}")).await;
    assert_eq!(answers().await, unexposed);
    assert_eq!(unexposed.map(|(status, _)| status), [404, 404]);
}

#[tokio::test]
async fn a_body_of_unstated_length_is_limited_too() {
    let world = World::with("limits.request_bytes = 2000").await;
    let chunks = futures_util::stream::iter([Ok::<_, std::io::Error>(" ".repeat(3000))]);
    let request = world.admin.anyone().request("POST", "/a2a/v1/grid").body(reqwest::Body::wrap_stream(chunks));
    assert_eq!(fetch(request).await.status, 413);
}

#[tokio::test]
async fn a_fast_caller_is_slowed_and_nobody_else() {
    let world = World::with("limits.requests_per_second = 1").await;
    let (hasty, other, agent) = (world.admin.member().await, world.admin.member().await, world.admin.echo().await);
    let refused = eventually(async || {
        Some(hasty.rpc(&agent, "ListTasks", json!({})).await).filter(|response| response.status == 429)
    });
    assert!(refused.await.header("retry-after").is_some());
    assert_eq!((hasty.status("missing").await, other.status(&agent).await), (404, 200));
}

#[tokio::test]
async fn another_callers_task_looks_like_a_missing_one() {
    let (world, ada, agent) = offline().await;
    let (bob, other_agent) = (world.admin.member().await, world.admin.echo().await);
    let task = ada.submit(&agent, "private").await;
    let requests = |id: &str| {
        let mut follow_up = message("more");
        follow_up["taskId"] = id.into();
        [
            ("GetTask", json!({"id": id})),
            ("CancelTask", json!({"id": id})),
            ("SubscribeToTask", json!({"id": id})),
            ("tasks/resubscribe", json!({"id": id})),
            ("SendMessage", json!({"message": follow_up})),
            ("CreateTaskPushNotificationConfig", json!({"taskId": id, "url": "http://127.0.0.1:9/"})),
            ("GetTaskPushNotificationConfig", json!({"taskId": id, "id": "p"})),
            ("ListTaskPushNotificationConfigs", json!({"taskId": id})),
            ("DeleteTaskPushNotificationConfig", json!({"taskId": id, "id": "p"})),
        ]
    };
    for (caller, door) in [(&bob, agent.as_str()), (&bob, "v1/grid"), (&ada, &other_agent)] {
        for ((method, real), (_, unknown)) in requests(task["id"].as_str().unwrap()).into_iter().zip(requests("none")) {
            let error = caller.error(door, method, real).await;
            assert_eq!(error["code"], -32001, "{method} at {door}");
            assert_eq!(error, caller.error(door, method, unknown).await);
        }
        assert_eq!(caller.result(door, "ListTasks", json!({})).await["tasks"], json!([]));
    }
}

#[tokio::test]
async fn a_bad_request_is_a_json_rpc_error_that_stores_nothing() {
    let (_world, caller, agent) = echoing().await;
    let send = envelope("SendMessage", json!({"message": message("hi")})).to_string();
    let no_parts = send.replace(r#"[{"text":"hi"}]"#, "[]");
    for (body, header, code) in [
        ("{", ("content-type", "application/json"), -32700),
        (&"[".repeat(100_000), ("content-type", "application/json"), -32600),
        (&no_parts, ("content-type", "application/json"), -32602),
        ("words", ("content-type", "text/plain"), -32005),
        (&send, ("a2a-version", "2.0"), -32009),
    ] {
        let request = caller.request("POST", &format!("/a2a/{agent}/")).header(header.0, header.1);
        let response = fetch(request.body(body.to_owned())).await;
        assert_eq!((response.status, &response.json()["error"]["code"]), (200, &json!(code)));
    }
    let error = caller.error(&agent, "SendMessage", json!({})).await;
    assert_eq!(error["data"][0]["reason"], "INVALID_PARAMS");
    assert_eq!(error["data"][1]["fieldViolations"][0]["field"], "message");
    assert_eq!(caller.error(&agent, "GetExtendedAgentCard", json!({})).await["code"], -32004);
    assert_eq!(caller.result(&agent, "ListTasks", json!({})).await["totalSize"], 0);
}

#[tokio::test]
async fn curls_default_content_type_is_accepted() {
    let (_world, caller, agent) = echoing().await;
    let body = json!({"method": "message/send", "params": {"message": legacy_message("hi")}}).to_string();
    let request = caller.request("POST", &format!("/a2a/{agent}")).body(body);
    let response = fetch(request.header("content-type", "application/x-www-form-urlencoded")).await;
    assert_eq!(response.json()["result"]["status"]["state"], "completed");
}

#[tokio::test]
async fn hops_are_counted_and_a_ring_is_ended() {
    let (world, remote) = (World::start().await, Mock::start(mock::completes).await);
    let (caller, agent) = (world.admin.member().await, world.admin.front(&remote.url).await);
    let send = async |hops| {
        let request = caller.rpc_request(&agent, "SendMessage", json!({"message": message("hi")}));
        fetch(request.header("postern-hops", hops).header("postern-caller", "forged")).await.json()
    };
    assert!(send("8").await["result"].is_object());
    for hops in ["9", "99999999999", "-1"] {
        assert!(send(hops).await["error"]["message"].as_str().unwrap().contains("Postern-Hops"));
    }
    let [sent] = remote.sends().try_into().unwrap();
    assert_eq!((sent.header("postern-hops"), sent.header("postern-caller")), (Some("9"), Some(caller.name.as_str())));
}

#[tokio::test]
async fn every_door_tells_a_refusal_in_the_same_form() {
    let (_world, caller, agent) = echoing().await;
    for (method, path) in [("POST", &*format!("/a2a/{agent}")), ("GET", "/a2a/v1/connect"), ("POST", "/api/v1/agents")]
    {
        let response = caller.anyone().http(method, path, json!({})).await;
        assert_eq!(response.header("content-type"), Some("application/problem+json"), "{path}");
        let mut problem = response.json();
        assert!(problem.as_object_mut().unwrap().remove("detail").is_some_and(|detail| detail.is_string()), "{path}");
        let rest = json!({"type": "about:blank", "status": 401, "title": "Unauthorized", "code": "unauthenticated"});
        assert_eq!(problem, rest, "{path}");
    }
}
