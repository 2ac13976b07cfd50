//! What a refused request is told.

use serde_json::json;

use super::{assert_says, column, manager, problem, refusal, text};
use crate::support::{World, fetch};

#[tokio::test]
async fn each_refusal_has_its_status_and_a_code_that_the_manual_lists() {
    let world = World::start().await;
    let (admin, ada) = (&world.admin, manager(&world.admin, "member").await);
    ada.agent(json!({"name": "scout"})).await;
    admin.delete(&format!("/agents/{}", admin.agent(json!({"name": "gone"})).await)).await;
    let (anyone, caller) = (admin.anyone(), admin.member().await);
    let at_our_host = json!({"name": "acme", "public_url": "https://127.0.0.1", "admin_email": "a@acme.test"});

    for (who, route, body, status, code) in [
        (&anyone, "GET /agents", json!({}), 401, "unauthenticated"),
        (&caller, "GET /agents", json!({}), 403, "forbidden"),
        (&ada, "PATCH /settings", json!({"nonsense": 1}), 403, "forbidden"),
        (admin, "GET /agents/nobody", json!({}), 404, "not_found"),
        (admin, "GET /keys/not-an-id", json!({}), 404, "not_found"),
        (admin, "GET /users/%FF", json!({}), 404, "not_found"),
        (admin, "GET /nothing", json!({}), 404, "no_such_route"),
        (admin, "PUT /agents", json!({}), 405, "method_not_allowed"),
        (admin, "POST /agents", json!([]), 400, "malformed_json"),
        (admin, "POST /agents", json!({"name": "@SCOUT"}), 409, "name_taken"),
        (&ada, "POST /agents", json!({"name": "gone"}), 409, "name_retired"),
        (admin, "POST /tenants", at_our_host, 409, "host_taken"),
        (admin, "PATCH /users/admin@localhost", json!({"disabled": true}), 409, "last_admin"),
        (admin, &format!("DELETE /users/{}", ada.name), json!({}), 409, "owns_agents"),
        (admin, "DELETE /tenants/default", json!({}), 409, "default_tenant"),
        (admin, "POST /agents", json!({}), 422, "invalid_value"),
    ] {
        let problem = refusal(who, route, body).await;
        assert_eq!((&problem["status"], &problem["code"]), (&json!(status), &json!(code)), "{route}: {problem}");
        assert!(include_str!("../../../docs/management.md").contains(&format!("`{code}`")), "{code}");
    }
}

#[tokio::test]
async fn a_bad_value_is_named_and_changes_nothing() {
    let world = World::start().await;
    let change = format!("PATCH /agents/{}", world.admin.echo().await);
    let with_auth = |auth| json!({"url": world.url(), "auth": auth});
    let log = column(&world.admin, "/audit", "id").await;

    for (route, body, clue) in [
        ("POST /agents", json!({"name": "grid"}), "reserved"),
        ("POST /agents", json!({"name": "a b"}), "1 to 63"),
        ("POST /agents", json!({"name": "a", "exposd": true}), "exposd"),
        ("POST /agents", json!({"name": "a", "exposed": "yes"}), "exposed: expected a boolean"),
        ("POST /agents", json!({"name": "a", "type": "grpc"}), "`a2a`"),
        ("POST /agents", json!({"name": "a", "type": "a2a"}), "`remote`"),
        ("POST /agents", json!({"name": "a", "remote": {"url": world.url()}}), "`a2a`"),
        ("POST /agents", json!({"name": "a", "owner": "nobody@example.test"}), "`owner`"),
        ("POST /agents", json!({"name": "a", "description": "\0"}), "`description`"),
        (&change, json!({"allow_list": ["tenant", "scout"]}), "allow_list[1]"),
        (&change, json!({"allow_list": null}), "allow_list"),
        (&change, json!({"type": "mcp"}), "cannot be changed"),
        ("POST /users", json!({"email": "ada"}), "email"),
        ("POST /keys", json!({}), "`user` or the `agent`"),
        ("POST /keys", json!({"user": "admin@localhost", "expires_at": "2020-01-01T00:00:00Z"}), "past"),
        ("PATCH /settings", json!({"provider": {"organization": "Acme", "url": "acme.test"}}), "provider.url"),
        ("PUT /endpoints/v1", json!({"url": world.url()}), "reserved"),
        ("PUT /endpoints/crm", json!({"url": "crm.test"}), "https://"),
        ("PUT /endpoints/crm", with_auth(json!({"type": "bearer"})), "`token`"),
        ("PUT /endpoints/crm", with_auth(json!({"type": "bearer", "token": "a\r\nb: c"})), "auth.token"),
        ("PUT /endpoints/crm", with_auth(json!({"type": "header", "name": "Host", "value": "a"})), "auth.name"),
    ] {
        let problem = refusal(&world.admin, route, body).await;
        assert_eq!(problem["status"], 422, "{problem}");
        assert_says(text(&problem["detail"]), &[clue]);
    }
    assert_eq!(column(&world.admin, "/audit", "id").await, log);
}

#[tokio::test]
async fn a_body_is_json_whatever_its_type_says_and_within_limits() {
    let world = World::with("limits.request_bytes = 4096").await;
    let post = async |body: String| fetch(world.admin.request("POST", "/api/v1/agents").body(body)).await;

    assert_eq!(post("\u{feff}{\"name\": \"scout\"}\r\n".into()).await.status, 201);
    for (body, code, clue) in [
        ("{\n\"name\": scout}".into(), "malformed_json", "line 2"),
        (format!("{{\"name\": {}", "[".repeat(1_000)), "malformed_json", "recursion"),
        (" ".repeat(4_097), "body_too_large", "4096"),
    ] {
        let problem = problem(&post(body).await);
        assert_eq!(problem["code"], code);
        assert_says(text(&problem["detail"]), &[clue]);
    }
}
