//! A remote's options, through the management API.

use serde_json::{Value, json};

use super::{assert_done, assert_failed, greet, refusal, register};
use crate::support::{Mock, Reply, World, merged, mock::completes};

fn all_options() -> Value {
    json!({
        "protocol": "1.0",
        "binding": "JSONRPC",
        "send": "poll",
        "headers": {"X-Plan": "gold-secret"},
        "forward_headers": ["Accept-Language"],
        "session_header": "X-Session",
    })
}

fn options_of(remote: &Value) -> Value {
    all_options().as_object().unwrap().keys().map(|field| (field.clone(), remote[field].clone())).collect()
}

#[tokio::test]
async fn options_stay_through_a_change_and_go_back_to_their_defaults_in_a_replacement() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    let address = json!({"url": remote.url});
    let change = async |method, body| options_of(&world.admin.api(method, "/endpoints/crm", body).await);
    let shown = merged(all_options(), json!({"headers": {"X-Plan": null}}));
    let defaults = json!({
        "protocol": null, "binding": null, "send": "auto", "headers": {}, "forward_headers": [], "session_header": null,
    });

    assert_eq!(change("PUT", merged(address.clone(), all_options())).await, shown);
    assert_eq!(change("PATCH", json!({"url": format!("{}/v2", remote.url)})).await, shown);
    assert_eq!(change("PUT", address).await, merged(defaults.clone(), json!({"headers": {"X-Plan": null}})));
    assert_eq!(change("PATCH", shown.clone()).await, shown);
    assert_eq!(change("PATCH", options_of(&Value::Null)).await, defaults);
}

#[tokio::test]
async fn a_remote_as_shown_can_be_sent_back_and_keeps_its_headers() {
    let (world, remote) = (World::start().await, Mock::start(completes).await);
    let agent = register(&world, merged(json!({"url": remote.url}), all_options())).await;

    let mut shown = agent["remote"].clone();
    shown["headers"]["X-Region"] = "north".into();
    world.admin.api("PATCH", &format!("/agents/{}", agent["name"].as_str().unwrap()), json!({"remote": shown})).await;

    assert_done(&greet(&world, &agent).await);
    assert_eq!(remote.sends()[0].header("x-region"), Some("north"));
    assert!(remote.requests().iter().all(|request| request.header("x-plan") == Some("gold-secret")));
}

#[tokio::test]
async fn fixed_headers_belong_to_their_origin() {
    let (world, first, second) = (World::start().await, Mock::start(completes).await, Mock::start(completes).await);
    world.admin.api("PUT", "/endpoints/crm", json!({"url": first.url, "headers": {"X-Plan": "gold"}})).await;

    let by_name = json!({"url": second.url, "headers": {"X-Plan": null}});
    assert_eq!(world.admin.http("PATCH", "/api/v1/endpoints/crm", by_name).await.status, 422);
    let moved = world.admin.api("PATCH", "/endpoints/crm", json!({"url": second.url})).await;

    assert_eq!(moved["headers"], json!({}));
    assert!(moved["warnings"].to_string().contains("headers were dropped"), "{moved}");
    assert!(second.requests().iter().all(|request| request.header("x-plan").is_none()));
}

#[tokio::test]
async fn a_headers_value_is_in_no_error_record_or_audit_entry() {
    let complaint = "plan gold-secret at level 7 is over its 170 calls";
    let remote = Mock::start(move |_| Reply::status(403, json!({"message": complaint}))).await;
    let world = World::start().await;
    let agent =
        register(&world, json!({"url": remote.url, "headers": {"X-Plan": "gold-secret", "X-Level": "7"}})).await;
    let path = format!("/agents/{}", agent["name"].as_str().unwrap());

    assert_failed(&greet(&world, &agent).await, "plan [hidden] at level [hidden] is over its 170 calls");
    world.admin.api("PATCH", &path, json!({"remote": {"headers": {"X-Plan": "new-secret"}}})).await;

    let (record, log) = (world.admin.read(&path).await, world.admin.read("/audit").await);
    let after = &log["items"][0]["after"];
    assert_eq!((&after["remote"]["headers"], &after["secret_replaced"]), (&json!(["X-Plan"]), &json!(true)));
    assert!(!format!("{record}{log}").contains("-secret"), "{record}{log}");
}

#[tokio::test]
async fn a_forbidden_header_is_refused_by_name() {
    let world = World::start().await;
    let refused = async |fields| refusal(&world, merged(json!({"url": world.url()}), fields)).await;
    let everywhere = "Authorization Proxy-Authorization cookie Postern-Caller postern_hops Host Connection Upgrade \
        Transfer-Encoding Content-Length Accept-Encoding A2A-Version Signature-Input X-Amz-Date X(Plan)";

    for name in everywhere.split_whitespace() {
        for fields in
            [json!({"headers": {name: "v"}}), json!({"forward_headers": [name]}), json!({"session_header": name})]
        {
            let detail = refused(fields.clone()).await;
            assert!(detail.contains(name) && detail.contains(fields.as_object().unwrap().keys().next().unwrap()));
        }
    }
    let auth = json!({"type": "header", "name": "x-key", "value": "v"});
    for (fields, name) in [
        (json!({"forward_headers": ["X-Api-Key"]}), "X-Api-Key"),
        (json!({"forward_headers": ["X-Forwarded-Access-Token"]}), "X-Forwarded-Access-Token"),
        (json!({"forward_headers": ["X-Key"], "auth": auth}), "X-Key"),
        (json!({"forward_headers": ["X-Session"], "session_header": "x-session"}), "X-Session"),
        (json!({"headers": {"X-Plan": "a", "x-plan": "b"}}), "x-plan"),
        (json!({"headers": {"X-Plan": "hunter2\r\nHost: b"}}), "X-Plan"),
        (json!({"headers": {"X-Plan: hunter2": "v"}}), "X-Plan"),
        (json!({"forward_headers": vec!["X-Plan"; 21]}), "at most 20"),
        (json!({"send": "later"}), "blocking"),
    ] {
        let detail = refused(fields).await;
        assert!(detail.contains(name) && !detail.contains("hunter2"), "{detail}");
    }
}
