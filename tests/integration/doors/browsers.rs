//! What a web page may read and call.

use serde_json::json;

use super::{FUSION, card_path, echoing};
use crate::support::{Caller, Response, a2a::envelope, fetch, run};

const ALLOW_ORIGIN: &str = "access-control-allow-origin";
const LISTED: &str = "https://app.test";
const UNLISTED: &str = "https://other.test";

async fn preflight(at: &Caller, origin: &str, method: &str, path: &str) -> Response {
    let request = at.anyone().request("OPTIONS", path).header("origin", origin);
    let request = request.header("access-control-request-method", method);
    fetch(request.header("access-control-request-headers", "a2a-version,authorization")).await
}

#[tokio::test]
async fn any_page_reads_public_cards_and_keys_and_nothing_else() {
    let (_world, caller, agent) = echoing().await;
    let door = format!("/a2a/{agent}");
    for path in [&card_path(&agent), &door, "/.well-known/agent-card.json", "/.well-known/jwks.json"] {
        assert_eq!(preflight(&caller, UNLISTED, "GET", path).await.header(ALLOW_ORIGIN), Some("*"), "{path}");
        for request in [caller.request("GET", path), caller.request("GET", path).header("origin", UNLISTED)] {
            assert_eq!(fetch(request).await.headers.get_all(ALLOW_ORIGIN).iter().collect::<Vec<_>>(), ["*"]);
        }
    }
    let private = [("POST", door.clone()), ("GET", format!("{door}/tasks")), ("GET", card_path("v1/endpoints/crm"))];
    for (method, path) in private {
        assert_eq!(preflight(&caller, UNLISTED, method, &path).await.header(ALLOW_ORIGIN), None, "{path}");
    }
}

#[tokio::test]
async fn a_listed_page_calls_its_own_tenants_doors_and_reads_their_refusals() {
    let (world, caller, agent) = echoing().await;
    run(&mut world.admin.command(&["settings", "--browser-origins", "HTTPS://App.test:443/"])).await.success();
    let other_tenant = world.admin.tenant().await;
    for path in [&format!("/a2a/{agent}"), &format!("{FUSION}/{agent}"), "/a2a/v1/agents/search", "/mcp/v1/grid"] {
        let allowed = preflight(&caller, LISTED, "POST", path).await;
        assert_eq!((allowed.status, allowed.header(ALLOW_ORIGIN)), (200, Some(LISTED)), "{path}");
        assert_eq!(allowed.header("access-control-allow-headers"), Some("a2a-version,authorization"));
        assert_eq!(allowed.header("access-control-allow-credentials"), None);
        assert_eq!(preflight(&other_tenant, LISTED, "POST", path).await.header(ALLOW_ORIGIN), None);

        let refused = fetch(caller.anyone().request("POST", path).header("origin", LISTED)).await;
        assert_eq!((refused.status, refused.header(ALLOW_ORIGIN)), (401, Some(LISTED)), "{path}");
    }
    assert_eq!(preflight(&caller, LISTED, "GET", "/api/v1/agents").await.header(ALLOW_ORIGIN), None);
    assert!(world.admin.read("/audit").await.to_string().contains(r#"["https://app.test"]"#));

    run(&mut world.admin.command(&["settings", "--no-browser-origins"])).await.success();
    assert_eq!(preflight(&caller, LISTED, "POST", "/mcp/v1/grid").await.header(ALLOW_ORIGIN), None);
}

#[tokio::test]
async fn the_mcp_door_refuses_a_page_that_is_not_admitted() {
    let (world, caller, _) = echoing().await;
    world.admin.settings(json!({"browser_origins": [LISTED]})).await;
    for (origin, status) in [
        (LISTED, 200),
        (&world.url(), 200),
        ("vscode-file://vscode-app", 200),
        (UNLISTED, 403),
        ("https://app.test:8443", 403),
        ("null", 403),
    ] {
        let request = caller.request("POST", "/mcp/v1/grid").header("origin", origin);
        assert_eq!(fetch(request.json(&envelope("tools/list", json!({})))).await.status, status, "{origin}");
    }
}

#[tokio::test]
async fn what_is_no_origin_is_refused_by_name() {
    let (world, ..) = echoing().await;
    let too_many: Vec<_> = (0..101).map(|number| format!("https://{number}.test")).collect();
    for origins in [json!(["*"]), json!(["https://app.test/chat"]), json!(LISTED), json!(too_many)] {
        let refused = world.admin.http("PATCH", "/api/v1/settings", json!({"browser_origins": origins})).await;
        assert!(refused.status == 422 && refused.text.contains("browser_origins"), "{refused:?}");
    }
}
