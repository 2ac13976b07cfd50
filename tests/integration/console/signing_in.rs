//! Invitations, passwords, sign-ins, and the headers that guard them.

use std::time::Duration;

use serde_json::json;

use super::{Browser, OPERATOR, PASSWORD, between, error_at, invitation, token_in};
use crate::support::{Process, World, fetch, run};

const HOUR: Duration = Duration::from_secs(3600);
const NEW_PASSWORD: &str = " ünïcode, and spaces at both ends ";

#[tokio::test]
async fn only_the_first_start_prints_a_link_and_the_cli_resets_a_lost_password() {
    let mut server = Process::start().await;
    let mut browser = Browser::at(&server.admin);
    assert_eq!(browser.sign_in(OPERATOR, "").await.status, 422);
    server.restart().await;
    let token = token_in(&server.log());
    browser.keep_cookie(&browser.post("/join", &[("token", &token), ("new_password", PASSWORD)]).await);
    server.restart().await;
    assert!(browser.is_signed_in().await);
    assert_eq!(server.log().matches("/console/join").count(), 1);

    let token = token_in(&run(&mut server.admin.command(&["user", "reset-password", OPERATOR])).await.success());
    let reset = browser.post("/join", &[("token", &token), ("new_password", NEW_PASSWORD)]).await;
    assert_eq!(reset.header("location"), Some("/console"));
    assert!(!browser.is_signed_in().await);
    assert_eq!(browser.sign_in(OPERATOR, PASSWORD).await.status, 422);
    assert_eq!(browser.sign_in("Admin@Localhost ", NEW_PASSWORD).await.status, 303);
}

#[tokio::test]
async fn an_invitation_works_once_at_its_own_tenant_and_ends_with_a_key() {
    let world = World::start().await;
    let (operator, browser) = (Browser::of(&world.admin, OPERATOR).await, Browser::at(&world.admin));
    let echo = world.admin.agent(json!({"allow_list": ["*@example.test"]})).await;
    let elsewhere = Browser::at(&world.admin.tenant().await.0);

    for (email, role, signs_in) in [("ada@example.test", "member", true), ("bo@example.test", "guest", false)] {
        let token = token_in(&operator.post("/settings/people", &[("email", email), ("role", role)]).await.text);
        let form = [("token", &*token), ("new_password", PASSWORD), ("email", OPERATOR)];
        assert!(browser.page(&format!("/join?token={token}")).await.contains(email));
        assert_eq!(elsewhere.post("/join", &form).await.status, 404);

        let welcome = browser.post("/join", &form).await;
        let key = between(&welcome.text, r#"aria-label="your key">"#, "<");
        assert_eq!(world.admin.holding(key).status(&echo).await, 200);
        assert_eq!(browser.sign_in(email, PASSWORD).await.status == 303, signs_in);
        assert_eq!(browser.post("/join", &form).await.status, 404);
    }

    let token = invitation(&world.admin, "ada@example.test").await;
    let short = browser.post("/join", &[("token", &token), ("new_password", "fourteen chars")]).await;
    assert!(error_at(&short, "new_password").contains("15 to 256"));
    world.clock.advance(HOUR * 24 * 7);
    assert_eq!(browser.get(&format!("/join?token={token}")).await.status, 404);
}

#[tokio::test]
async fn guessing_is_throttled_and_tells_nothing_of_who_has_an_account() {
    let world = World::start().await;
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let (wrong, unknown) = (browser.sign_in(OPERATOR, "guess").await, browser.sign_in("who@localhost", "guess").await);
    assert_eq!(error_at(&wrong, "password"), error_at(&unknown, "password"));

    let guesses = futures_util::future::join_all((0..12).map(|_| browser.sign_in(OPERATOR, "guess"))).await;
    assert!(guesses.iter().any(|guess| guess.status == 429));
    assert!(browser.is_signed_in().await);
}

#[tokio::test]
async fn a_sign_in_ends_by_leaving_idling_disabling_or_a_new_password() {
    let world = World::start().await;
    let (first, email) = Browser::of_member(&world.admin).await;
    let another = async |password| {
        let mut browser = Browser::at(&world.admin);
        browser.keep_cookie(&browser.sign_in(&email, password).await);
        browser
    };

    let leaver = another(PASSWORD).await;
    leaver.post("/sign-out", &[]).await;
    assert!(!leaver.is_signed_in().await && first.is_signed_in().await);

    let mut changer = another(PASSWORD).await;
    changer.keep_cookie(
        &changer.post("/account/password", &[("password", PASSWORD), ("new_password", NEW_PASSWORD)]).await,
    );
    assert!(!first.is_signed_in().await);

    for (idle_hours, holds) in [(11, true), (11, true), (12, false)] {
        world.clock.advance(HOUR * idle_hours);
        assert_eq!(changer.is_signed_in().await, holds);
    }

    let disabled = another(NEW_PASSWORD).await;
    for is_disabled in [true, false] {
        world.admin.api("PATCH", &format!("/users/{email}"), json!({"disabled": is_disabled})).await;
        assert!(!disabled.is_signed_in().await);
    }
}

#[tokio::test]
async fn signing_in_leads_only_to_this_console() {
    let world = World::start().await;
    Browser::of(&world.admin, OPERATOR).await;
    let browser = Browser::at(&world.admin);
    let wanted = browser.get("/tasks?state=failed").await;
    assert_eq!(wanted.header("location"), Some("/console/sign-in?next=%2Ftasks%3Fstate%3Dfailed"));

    for (next, location) in [
        ("/tasks?state=failed", "/console/tasks?state=failed"),
        ("https://elsewhere.test", "/console"),
        ("//elsewhere.test", "/console//elsewhere.test"),
        ("/\r\nset-cookie: a=b", "/console"),
    ] {
        let response = browser.post("/sign-in", &[("email", OPERATOR), ("password", PASSWORD), ("next", next)]).await;
        assert_eq!(response.header("location"), Some(location));
    }
}

#[tokio::test]
async fn cookies_links_and_headers_follow_the_public_url() {
    for (config, root, is_https) in
        [("", "/console", false), ("public_url = 'https://gate.test/in'", "/in/console", true)]
    {
        let world = World::with(config).await;
        let browser = Browser::of(&world.admin, OPERATOR).await;
        assert_eq!(fetch(browser.request("GET", "/")).await.header("location"), Some(root));
        let page = fetch(browser.request("GET", &format!("{root}/agents"))).await;
        assert!(page.text.contains(&format!(r#"href="{root}/new-agent""#)), "{page:?}");

        for response in [page, browser.get("/nothing/here").await] {
            let policy = response.header("content-security-policy").unwrap();
            assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
            assert!(!policy.contains("unsafe"));
            assert_eq!(response.header("cache-control"), Some("no-store"));
            assert_eq!(response.header("x-content-type-options"), Some("nosniff"));
            assert_eq!(response.header("referrer-policy"), Some("same-origin"));
            assert_eq!(response.header("strict-transport-security").is_some(), is_https);
        }

        let signed_in = browser.sign_in(OPERATOR, PASSWORD).await;
        let cookie = signed_in.header("set-cookie").unwrap();
        assert!(cookie.contains("; HttpOnly; SameSite=Lax") && !cookie.contains("Domain"), "{cookie}");
        assert_eq!((cookie.starts_with("__Host-"), cookie.ends_with("; Secure")), (is_https, is_https));
    }
}

#[tokio::test]
async fn a_sign_in_or_a_start_raises_no_revision_and_so_outdates_no_cache() {
    let mut world = World::start().await;
    let mut browser = Browser::of(&world.admin, OPERATOR).await;
    let revision = "SELECT revision FROM installation";
    let before = world.site.number(revision).await;

    browser.keep_cookie(&browser.sign_in(OPERATOR, PASSWORD).await);
    world.restart().await;

    assert!(browser.is_signed_in().await);
    assert_eq!(world.site.number(revision).await, before);
}
