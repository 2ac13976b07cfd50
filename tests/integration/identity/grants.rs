//! Consent, codes and tokens.

use futures_util::future::join_all;
use serde_json::json;

use super::{Client, DAY, MINUTE, assert_error, assert_says, client::answer, gets_in, household, text};
use crate::{
    console::{Browser, OPERATOR},
    support::{World, a2a::message, until},
};

#[tokio::test]
async fn an_access_token_calls_as_the_person_for_an_hour_and_never_manages() {
    let world = World::start().await;
    let (agent, client) = (world.admin.mailbox().await, Client::dynamic(&world.admin).await);
    let connection = client.connect(&Browser::of(&world.admin, OPERATOR).await).await;
    let (caller, token) = (&connection.caller, connection.caller.key.clone().unwrap());
    caller.submit(&agent.name, "by A2A").await;
    assert_eq!(agent.read_one().await["from"], OPERATOR);
    caller.tool("send_message", json!({"to": agent.name, "message": "by MCP", "wait_seconds": 0})).await;
    assert_eq!(agent.read_one().await["from"], OPERATOR);

    assert!(matches!(caller.get("/api/v1/agents").await.status, 401 | 403));
    assert!(!gets_in(&world.admin.holding(&connection.refresh_token)).await);
    assert_error(&client.refresh(&token).await, 400, "invalid_grant");

    world.clock.advance(MINUTE * 60);
    let refused = caller.mcp("tools/list", json!({})).await;
    assert!(refused.header("www-authenticate").unwrap().contains("invalid_token"), "{refused:?}");
    let renewed = client.keep(&client.refresh(&connection.refresh_token).await);
    assert!(gets_in(&renewed.caller).await);
    world.clock.advance(DAY * 30);
    assert_error(&client.refresh(&renewed.refresh_token).await, 400, "invalid_grant");
}

#[tokio::test]
async fn a_faulty_request_is_answered_only_at_a_registered_redirect() {
    let (world, browser, email) = household().await;
    let client = Client::dynamic(&world.admin).await;
    for change in [
        ("redirect_uri", "https://elsewhere.test/back"),
        ("redirect_uri", "https://client.test/back/more"),
        ("redirect_uri", "https://client.test:8443/back"),
        ("client_id", "nobody"),
    ] {
        let page = browser.post(&client.request(&[change]), &[("decision", "allow")]).await;
        assert!(
            page.status == 400 && !page.text.contains("https://client") && !page.text.contains("elsewhere.test"),
            "{page:?}"
        );
    }
    for (change, code) in [
        (("response_type", "token"), "unsupported_response_type"),
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge", "short"), "invalid_request"),
        (("resource", "https://elsewhere.test/mcp/v1/grid"), "invalid_target"),
    ] {
        let page = browser.get(&client.request(&[change])).await;
        let told = answer(&page);
        assert_eq!([&*told["error"], &told["state"], &told["iss"]], [code, "a b&c", &world.url()]);
        assert!(!page.text.contains("http-equiv"), "a stranger's client is gone to only by choice");
    }
    let page = browser.post(&client.request(&[]), &[("decision", "deny")]).await;
    assert!(!page.text.contains("http-equiv"));
    let denied = answer(&page);
    assert_eq!((&*denied["error"], denied.get("code")), ("access_denied", None));
    world.admin.api("PATCH", &format!("/users/{email}"), json!({"role": "guest"})).await;
    assert_says(&browser.post(&client.request(&[]), &[("decision", "allow")]).await, 400, "a guest");
    assert_eq!(world.admin.read("/grants").await["items"], json!([]));
}

#[tokio::test]
async fn a_code_works_once_and_soon_for_the_client_that_asked() {
    let (world, browser, _) = household().await;
    let (client, other) = (Client::dynamic(&world.admin).await, Client::dynamic(&world.admin).await);
    let (code, late) = (client.code(&browser, &[]).await, client.code(&browser, &[]).await);
    assert_error(&other.redeem(&code, &[]).await, 400, "invalid_grant");
    for (change, error) in [
        (("code_verifier", "wrong"), "invalid_grant"),
        (("code_verifier", ""), "invalid_grant"),
        (("redirect_uri", "https://client.test/other"), "invalid_grant"),
        (("code", ""), "invalid_request"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ] {
        assert_error(&client.redeem(&code, &[change]).await, 400, error);
    }
    let connection = client.keep(&client.redeem(&code, &[]).await);
    assert!(gets_in(&connection.caller).await);
    assert_error(&client.redeem(&code, &[]).await, 400, "invalid_grant");
    assert!(!gets_in(&connection.caller).await);

    let raced = client.code(&browser, &[]).await;
    let replies = join_all((0..6).map(|_| client.redeem(&raced, &[]))).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 400, 400, 400, 400, 400]);

    world.clock.advance(MINUTE * 5);
    assert_error(&client.redeem(&late, &[]).await, 400, "invalid_grant");
}

#[tokio::test]
async fn refreshes_may_overlap_but_a_late_reuse_ends_the_grant() {
    let (world, browser, _) = household().await;
    let client = Client::dynamic(&world.admin).await;
    let first = client.connect(&browser).await;
    let replies = join_all((0..4).map(|_| client.refresh(&first.refresh_token))).await;
    world.clock.advance(MINUTE * 3);
    for reply in &replies {
        let renewed = client.keep(&client.refresh(&client.keep(reply).refresh_token).await);
        assert!(gets_in(&renewed.caller).await);
    }

    // Even if the thief has used up the grant's rate.
    let fresh = client.keep(&replies[0]).refresh_token;
    until(async || client.refresh(&fresh).await.status == 429).await;
    assert_error(&client.refresh(&first.refresh_token).await, 400, "invalid_grant");
    assert!(!gets_in(&client.keep(&replies[0]).caller).await);
}

#[tokio::test]
async fn a_token_opens_only_the_door_that_it_was_asked_for() {
    let (world, browser, _) = household().await;
    let (client, url) = (Client::dynamic(&world.admin).await, world.url());
    let (one, longer) =
        (world.admin.agent(json!({"name": "desk"})).await, world.admin.agent(json!({"name": "desk2"})).await);
    let (mcp, a2a) = (format!("{}/mcp/v1/grid", url.to_uppercase()), format!("{url}/a2a/desk"));

    let code = client.code(&browser, &[("resource", &mcp)]).await;
    assert_error(&client.redeem(&code, &[("resource", &a2a)]).await, 400, "invalid_target");
    let for_mcp = client.keep(&client.redeem(&code, &[("resource", &mcp)]).await);
    let renewed = client.keep(&client.refresh(&for_mcp.refresh_token).await).caller;
    assert_eq!((gets_in(&renewed).await, renewed.status(&one).await), (true, 401));

    let for_one = client.keep(&client.redeem(&client.code(&browser, &[("resource", &a2a)]).await, &[]).await).caller;
    assert_eq!((gets_in(&for_one).await, for_one.status(&one).await, for_one.status(&longer).await), (false, 200, 401));
}

#[tokio::test]
async fn a_client_may_act_as_an_agent_for_as_long_as_the_person_owns_it() {
    let (world, browser, email) = household().await;
    let (admin, client) = (&world.admin, Client::dynamic(&world.admin).await);
    let (hers, others) = (admin.agent(json!({"type": "mcp", "owner": email})).await, admin.mailbox().await.name);
    let page = browser.page(&client.request(&[])).await;
    assert!(page.contains(&hers) && !page.contains(&others));
    assert_says(
        &browser.post(&client.request(&[]), &[("decision", "allow"), ("agent", &others)]).await,
        400,
        "that you own",
    );

    let agent = client.connect_as(&browser, &hers).await.caller;
    admin.member().await.submit(&hers, "for the agent").await;
    assert_eq!(agent.read_one().await["message"], "for the agent");

    admin.api("PATCH", &format!("/agents/{hers}"), json!({"owner": OPERATOR})).await;
    assert!(!gets_in(&agent).await);
}

#[tokio::test]
async fn the_person_an_admin_and_the_client_can_each_end_a_grant() {
    let (world, browser, email) = household().await;
    let (admin, client) = (&world.admin, Client::dynamic(&world.admin).await);
    let only_grant = async || text(&admin.read(&format!("/grants?user={email}")).await["items"][0]["id"]).to_owned();

    let (caller, agent) = (client.connect(&browser).await.caller, admin.mailbox().await);
    let events = caller.stream(&agent.name, "SendStreamingMessage", json!({"message": message("hi")})).await;
    assert!(browser.page("/account").await.contains("client.test"));
    assert_eq!(browser.post(&format!("/grants/{}/revoke", only_grant().await), &[]).await.status, 303);
    assert!(!gets_in(&caller).await);
    assert!(events.rest().await.len() <= 2);

    let caller = client.connect(&browser).await.caller;
    admin.delete(&format!("/grants/{}", only_grant().await)).await;
    assert!(!gets_in(&caller).await);

    let connection = client.connect(&browser).await;
    let token = [("token", connection.refresh_token.as_str())];
    assert_error(&Client::dynamic(admin).await.post("/oauth/revoke", &token).await, 400, "invalid_grant");
    assert!(gets_in(&connection.caller).await);
    for _ in 0..2 {
        assert_eq!(client.post("/oauth/revoke", &token).await.status, 200);
    }
    assert!(!gets_in(&connection.caller).await);
    let log = admin.read("/audit").await.to_string();
    assert_eq!(["grant.create", "grant.delete"].map(|action| log.matches(action).count()), [3, 3]);
}

#[tokio::test]
async fn retention_clears_what_has_expired_and_keeps_what_is_in_use() {
    let (mut world, browser, _) = household().await;
    let (used, idle) = (Client::dynamic(&world.admin).await, Client::dynamic(&world.admin).await);
    let (connection, _) = (used.connect(&browser).await, idle.connect(&browser).await);
    world.clock.advance(DAY * 20);
    let renewed = used.keep(&used.refresh(&connection.refresh_token).await);
    world.clock.advance(DAY * 20);
    world.restart().await;

    let count = async |table: &str| world.site.sql(&format!("SELECT '' FROM {table}")).await.len();
    until(async || [count("oauth_client").await, count("oauth_grant").await, count("oauth_token").await] == [1; 3])
        .await;
    assert!(gets_in(&used.keep(&used.refresh(&renewed.refresh_token).await).caller).await);
}
