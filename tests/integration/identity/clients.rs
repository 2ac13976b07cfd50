//! How a client finds the OAuth server, and becomes known to it.

use serde_json::json;

use super::{
    Client, assert_error, assert_says,
    client::{REDIRECT, answer, onward},
    gets_in, household, text,
};
use crate::{
    console::{Browser, between},
    support::{Mock, Port, Reply, World, fetch, merged, mock},
};

#[tokio::test]
async fn a_doors_url_leads_to_each_tenants_own_server() {
    let world = World::start().await;
    let neighbour = world.admin.tenant().await;
    let (stranger, issuer) = (neighbour.anyone(), format!("https://{}", neighbour.host.as_ref().unwrap()));
    let refused = stranger.mcp("tools/list", json!({})).await;
    let url = between(refused.header("www-authenticate").unwrap(), "resource_metadata=\"", "\"");
    let resource = stranger.get(url.strip_prefix(&issuer).unwrap()).await.json();
    assert_eq!(resource["resource"], format!("{issuer}/mcp/v1/grid"));
    assert_eq!(
        (&resource["authorization_servers"], &resource["scopes_supported"]),
        (&json!([issuer]), &json!(["call"]))
    );

    let asked = stranger.request("GET", "/.well-known/oauth-authorization-server").header("origin", "https://app.test");
    let server = fetch(asked).await;
    assert_eq!((&server.json()["issuer"], server.header("access-control-allow-origin")), (&json!(issuer), Some("*")));
    let card = stranger.get(&format!("/a2a/{}/.well-known/agent-card.json", neighbour.echo().await)).await;
    for endpoint in ["authorization_endpoint", "token_endpoint"] {
        assert!(card.text.contains(text(&server.json()[endpoint])), "{}", card.text);
    }

    let (ours, _) = Browser::of_member(&world.admin).await;
    let client = Client::dynamic(&world.admin).await;
    let connection = client.connect(&ours).await;
    assert!(!gets_in(&neighbour.holding(connection.caller.key.as_ref().unwrap())).await);
    assert_error(
        &Client::public(&neighbour, &client.id).refresh(&connection.refresh_token).await,
        401,
        "invalid_client",
    );
}

#[tokio::test]
async fn registrations_in_the_shapes_of_real_clients_connect() {
    let (world, browser, _) = household().await;
    let cursor = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://www.cursor.com/agents/mcp/oauth/callback",
        "http://localhost:8787/callback",
    ];
    let (claude, chatgpt) =
        ("https://claude.ai/api/mcp/auth_callback", "https://chatgpt.com/connector_platform_oauth_redirect");
    let device = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"];
    for (metadata, redirect) in [
        (
            json!({"redirect_uris": [claude], "token_endpoint_auth_method": "client_secret_post", "scope": "claudeai"}),
            claude,
        ),
        (
            json!({"redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"]}),
            "http://localhost:51004/callback",
        ),
        (json!({"redirect_uris": [chatgpt], "token_endpoint_auth_method": "private_key_jwt"}), chatgpt),
        (
            json!({"redirect_uris": ["http://127.0.0.1:33418", "https://vscode.dev/redirect"], "grant_types": device}),
            "http://127.0.0.1:59656/",
        ),
        (json!({"redirect_uris": cursor, "logo_uri": "https://cursor.test/logo.svg"}), cursor[0]),
        (
            json!({"redirect_uris": ["http://127.0.0.1:1455/callback"], "client_name": null}),
            "http://127.0.0.1:1455/callback",
        ),
    ] {
        let usual = json!({"client_name": "Real", "token_endpoint_auth_method": "none", "response_types": ["code"]});
        let registered = world.admin.anyone().http("POST", "/oauth/register", merged(usual, metadata)).await;
        assert_eq!(registered.status, 201, "{}", registered.text);
        let (client, own) = (Client::of(&world.admin, &registered.json()), [("redirect_uri", redirect)]);
        let page = browser.post(&client.request(&own), &[("decision", "allow")]).await;
        assert!(onward(&page).starts_with(redirect), "{}", page.text);
        assert!(gets_in(&client.keep(&client.redeem(&answer(&page)["code"], &own).await).caller).await);
    }
}

#[tokio::test]
async fn a_faulty_registration_gets_its_standard_code() {
    let world = World::start().await;
    let register = async |metadata| world.admin.anyone().http("POST", "/oauth/register", metadata).await;
    for redirect in [
        "javascript://x/%0Aalert(1)",
        "data:text/html,x",
        "x-safari-https://client.test/",
        "web+mail://back",
        "http://client.test/",
        "https://client.test/#x",
        "/x",
    ] {
        assert_error(&register(json!({"redirect_uris": [redirect]})).await, 400, "invalid_redirect_uri");
    }
    assert_error(&register(json!({})).await, 400, "invalid_redirect_uri");
    assert_error(&register(json!({"redirect_uris": vec![REDIRECT; 21]})).await, 400, "invalid_redirect_uri");
    assert_error(&register(json!({"redirect_uris": REDIRECT})).await, 400, "invalid_client_metadata");
    let machine = json!({"redirect_uris": [REDIRECT], "grant_types": ["client_credentials"]});
    assert_error(&register(machine).await, 400, "invalid_client_metadata");
    assert_error(&register(json!({"client_name": "x".repeat(70_000)})).await, 400, "invalid_request");
}

#[tokio::test]
async fn the_consent_page_shows_the_redirects_host_and_the_name_as_text() {
    let (world, browser, _) = household().await;
    let metadata = json!({"client_name": "<b>Bank\u{202e}\0", "redirect_uris": [REDIRECT]});
    let client = Client::of(&world.admin, &world.admin.anyone().http("POST", "/oauth/register", metadata).await.json());
    let page = browser.get(&client.request(&[])).await;
    assert_says(&page, 200, ">client.test<");
    assert!(page.text.contains("Bank</bdi>") && !page.text.contains("<b>"), "{}", page.text);
    assert!(page.header("content-security-policy").unwrap().contains("frame-ancestors 'none'"));

    let stranger = Browser::at(&world.admin).get(&client.request(&[])).await;
    assert!(stranger.header("location").unwrap().starts_with("/console/sign-in?next="));
    client.connect(&browser).await;
    assert!(!browser.page("/account").await.contains("<b>"));
}

#[tokio::test]
async fn a_client_may_describe_itself_at_its_own_url() {
    let (site, closed) = (Mock::start(mock::completes).await, Port::reserve());
    let world = World::with(&format!("egress.connect_to = {{ 'client.test' = '{}' }}", site.url)).await;
    let (browser, _) = Browser::of_member(&world.admin).await;
    let publish = |path: &str, more| {
        let id = format!("https://client.test{path}");
        let usual = json!({"client_id": id, "client_name": "Chat", "redirect_uris": [REDIRECT]});
        site.serve(path, Reply::json(merged(usual, more)));
        Client::public(&world.admin, &id)
    };
    let client = publish("/good.json", json!({"token_endpoint_auth_method": "private_key_jwt"}));
    Browser::at(&world.admin).get(&client.request(&[])).await;
    assert!(site.requests().is_empty());
    assert!(gets_in(&client.connect(&browser).await.caller).await);
    assert_says(
        &browser.get(&client.request(&[("redirect_uri", "https://client.test/other")])).await,
        400,
        "redirect_uri",
    );

    for (client, cause) in [
        (publish("/copy.json", json!({"client_id": client.id})), "not its own URL"),
        (publish("/secret.json", json!({"token_endpoint_auth_method": "client_secret_basic"})), "shared secret"),
        (publish("/long.json", json!({"padding": "x".repeat(20_000)})), "cannot be used"),
        (Client::public(&world.admin, "https://client.test/absent.json"), "404"),
        // Loopback is allowed for registered remotes here, and still not for what a stranger names.
        (Client::public(&world.admin, &format!("https://{}/client.json", closed.address)), "not public"),
    ] {
        assert_says(&browser.get(&client.request(&[])).await, 400, cause);
    }
}

#[tokio::test]
async fn a_registered_client_calls_as_its_holder_until_it_is_deleted() {
    let world = World::start().await;
    let (admin, agent) = (&world.admin, world.admin.mailbox().await);
    let member = admin.member().await;
    let client = Client::registered(admin, json!({"name": "Desk", "user": member.name})).await;
    let basic = admin.anyone().request("POST", "/oauth/token").basic_auth(&client.id, Some(&client.secret));
    let connection = client.keep(&fetch(basic.form(&[("grant_type", "client_credentials")])).await);
    assert_eq!(connection.refresh_token, "");
    connection.caller.submit(&agent.name, "hi").await;
    assert_eq!(agent.read_one().await["from"], member.name);

    for secret in ["wrong", ""] {
        assert_error(&Client { secret: secret.into(), ..client.clone() }.ask_for_itself().await, 401, "invalid_client");
    }
    for holds_nobody in [Client::dynamic(admin).await, Client::registered(admin, json!({"name": "Web"})).await] {
        assert_error(&holds_nobody.ask_for_itself().await, 400, "unauthorized_client");
    }
    assert!(!format!("{}{}", admin.read("/oauth-clients").await, admin.read("/audit").await).contains(&client.secret));

    admin.delete(&format!("/oauth-clients/{}", client.id)).await;
    assert!(!gets_in(&connection.caller).await);
    assert_error(&client.ask_for_itself().await, 401, "invalid_client");
}

#[tokio::test]
async fn only_a_client_that_an_admin_registered_may_go_without_pkce() {
    let (world, browser, _) = household().await;
    let client = Client::registered(&world.admin, json!({"name": "Studio"})).await;
    world.admin.api("PATCH", &format!("/oauth-clients/{}", client.id), json!({"redirect_uris": [REDIRECT]})).await;
    let without = [("code_challenge", ""), ("code_challenge_method", "")];
    let code = client.code(&browser, &without).await;
    assert_error(&client.redeem(&code, &[]).await, 400, "invalid_grant");
    assert_error(&client.redeem(&code, &[("code_verifier", ""), ("redirect_uri", "")]).await, 400, "invalid_grant");
    assert!(gets_in(&client.keep(&client.redeem(&code, &[("code_verifier", "")]).await).caller).await);

    let refused = browser.get(&Client::dynamic(&world.admin).await.request(&without)).await;
    assert_eq!(answer(&refused)["error"], "invalid_request");
}
