//! The form of a remote.

use serde_json::json;

use super::{Browser, OPERATOR, between, error_at};
use crate::support::{Mock, World, mock::completes};

#[tokio::test]
async fn a_mistyped_port_loses_no_credential_until_that_is_chosen() {
    let (world, partner, mistyped) = (World::start().await, Mock::start(completes).await, Mock::start(completes).await);
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let remote = json!({"url": partner.url, "auth": {"type": "bearer", "token": "s3cret"}});
    world.admin.agent(json!({"name": "a", "type": "a2a", "remote": remote})).await;
    world.admin.api("PUT", "/endpoints/e", remote).await;

    for (page, record, auth) in [
        ("/agents/a/settings", "/agents/a", "/remote/auth/type"),
        ("/settings/endpoints/e", "/endpoints/e", "/auth/type"),
    ] {
        let asked = browser.post(page, &[("url", &mistyped.url), ("auth", "keep")]).await;
        assert!(error_at(&asked, "url").contains(&partner.url));
        assert_eq!(world.admin.read(record).await.pointer(auth).unwrap(), "bearer");
        assert_eq!(browser.post(page, &[("url", &mistyped.url), ("auth", "none")]).await.status, 303);
        assert_eq!(world.admin.read(record).await.pointer(auth).unwrap(), "none");
    }
}

#[tokio::test]
async fn options_are_saved_and_a_headers_value_is_never_shown() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let save = async |page, headers: &str, forwarded| {
        let options = [("protocol", "0.3"), ("send", "poll"), ("headers", headers), ("forward_headers", forwarded)];
        browser.post(page, &[&[("name", "e"), ("url", &*partner.url)], &options[..]].concat()).await
    };
    let headers_in =
        |page: &str| between(page, r#"id="headers""#, "</textarea>").split_once('\n').unwrap().1.to_owned();

    let refused = save("/settings/new-endpoint", "X-Plan: s3cret", "Cookie").await;
    assert!(error_at(&refused, "forward_headers").contains("Cookie") && !refused.text.contains("s3cret"));
    let repeated = save("/settings/new-endpoint", &headers_in(&refused.text), "").await;
    assert!(error_at(&repeated, "headers").contains("Put a value"));
    assert_eq!(save("/settings/new-endpoint", "X-Plan: s3cret", "").await.status, 303);

    let shown = headers_in(&browser.page("/settings/endpoints/e").await);
    assert_eq!(shown, "X-Plan:");
    assert_eq!(save("/settings/endpoints/e", &shown, "Accept-Language").await.status, 303);
    let stored = world.admin.read("/endpoints/e").await;
    let options = json!([stored["protocol"], stored["send"], stored["forward_headers"]]);
    assert_eq!(options, json!(["0.3", "poll", ["Accept-Language"]]));
    assert_eq!(partner.requests().last().unwrap().header("x-plan"), Some("s3cret"));
}
