//! Catalogs between organisations: what a tenant lists, and what it finds at a partner.

use serde_json::{Value, json};

use crate::{
    console::{Browser, OPERATOR},
    support::{Admin, Mock, Port, Reply, World, mock, run},
};

const PATHS: [&str; 2] = ["/.well-known/ai-catalog.json", "/.well-known/ard.json"];
const AGENT: &str = "application/a2a-agent-card+json";

fn texts<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

fn entry(name: &str, url: &str) -> Value {
    json!({"identifier": format!("urn:air:partner.test:agent:{name}"), "displayName": name, "type": AGENT, "url": url})
}

async fn partner_with(entries: Vec<Value>) -> Mock {
    let partner = Mock::start(mock::completes).await;
    partner.serve(PATHS[0], Reply::json(json!({"specVersion": "1.0", "entries": entries})));
    partner
}

async fn refusal(admin: &Admin, request: Value) -> String {
    let response = admin.http("POST", "/api/v1/discover", request).await;
    assert_eq!(response.status, 422, "{}", response.text);
    response.json()["detail"].as_str().unwrap().into()
}

/// Acme, with its agent `buyer`, and Globex.
async fn neighbours() -> (World, World) {
    let config = |own: &str, other: &str, port: &Port| {
        format!("public_url = 'https://{own}.test'\n[egress.connect_to]\n'{other}.test' = '{}'", port.url())
    };
    let (acme, globex) = (Port::reserve(), Port::reserve());
    let configs = (config("acme", "globex", &globex), config("globex", "acme", &acme));
    let (acme, globex) = (World::on(acme, &configs.0).await, World::on(globex, &configs.1).await);
    for world in [&acme, &globex] {
        world.admin.settings(json!({"outbound_enabled": true, "signed_identity_enabled": true})).await;
    }
    acme.admin.agent(json!({"name": "buyer", "type": "mcp"})).await;
    globex.admin.agent(json!({"name": "news", "listed": true, "description": "Reports market prices"})).await;
    globex.admin.agent(json!({"name": "staff-only", "description": "Knows our cost prices"})).await;
    (acme, globex)
}

#[tokio::test]
async fn the_catalog_has_only_listed_agents_whose_cards_anyone_may_read() {
    let world = World::with("public_url = 'https://acme.test:8443'").await;
    let (admin, anyone) = (&world.admin, world.admin.anyone());
    let template = "name: Scout\nskills:\n  - name: Market news\n    examples: [What is new?, Who is rising?]";
    admin.agent(json!({"name": "scout", "listed": true, "description": "Watches", "template": template})).await;
    admin.agent(json!({"name": "unlisted"})).await;
    admin.agent(json!({"name": "hidden", "listed": true, "exposed": false})).await;
    admin.agent(json!({"name": "discreet", "listed": true, "public_card": false})).await;
    let neighbour = admin.tenant().await;
    neighbour.agent(json!({"name": "theirs", "listed": true})).await;

    let scout = json!({
        "identifier": "urn:air:acme.test:agent:scout",
        "displayName": "Scout",
        "type": AGENT,
        "url": "https://acme.test:8443/a2a/scout/.well-known/agent-card.json",
        "description": "Watches",
        "capabilities": [admin.read("/agents/scout").await["skills"][0]["id"]],
        "representativeQueries": ["What is new?", "Who is rising?"],
    });
    for path in PATHS {
        let served = anyone.get(path).await;
        assert_eq!(
            served.json(),
            json!({"specVersion": "1.0", "host": {"displayName": "acme.test"}, "entries": [scout]})
        );
        assert_eq!(served.header("access-control-allow-origin"), Some("*"));
    }
    assert_eq!(texts(&neighbour.anyone().get(PATHS[0]).await.json()["entries"], "displayName"), ["theirs"]);
    assert!(admin.read("/agents/discreet").await["warnings"].to_string().contains("catalog"));

    admin.settings(json!({"provider": {"organization": "Acme", "url": "https://acme.test"}})).await;
    assert_eq!(anyone.get(PATHS[0]).await.json()["host"]["displayName"], "Acme");
    admin.api("PATCH", "/agents/scout", json!({"listed": false})).await;
    assert_eq!(anyone.get(PATHS[0]).await.json()["entries"], json!([]));
    assert!(admin.read("/audit").await["items"][0].to_string().contains("listed"));
    admin.settings(json!({"a2a_enabled": false})).await;
    assert_eq!(anyone.get(PATHS[0]).await.status, 404);
}

#[tokio::test]
async fn listing_is_set_by_a_command_and_by_a_manifest() {
    let world = World::start().await;
    let (admin, name) = (&world.admin, world.admin.echo().await);
    let is_listed = async || admin.read(&format!("/agents/{name}")).await["listed"] == true;
    run(&mut admin.command(&["agent", "update", &name, "--listed", "true"])).await.success();
    assert!(is_listed().await);

    let manifest = world.site.folder.path().join("agents.yaml");
    for (field, expected) in [("", false), (", listed: true", true)] {
        std::fs::write(&manifest, format!("agents:\n  - {{name: {name}, type: echo, exposed: true{field}}}")).unwrap();
        let plan = run(&mut admin.command(&["apply", "-f", manifest.to_str().unwrap()])).await.success();
        assert!(plan.contains("listed"), "{plan}");
        assert_eq!(is_listed().await, expected);
    }
}

#[tokio::test]
async fn a_signed_search_adds_the_agents_that_admit_its_signer() {
    let (acme, globex) = neighbours().await;
    let discover = async |request: Value| acme.admin.api("POST", "/discover", request).await;
    let signed = json!({"url": "https://globex.test", "as": "buyer"});

    let unwelcome = discover(signed.clone()).await;
    assert_eq!(texts(&unwelcome["items"], "name"), ["news"]);
    assert!(
        unwelcome["warnings"][0].as_str().unwrap().contains("ask to have aauth:buyer@acme.test listed"),
        "{unwelcome}"
    );

    let quotes = json!({"name": "quotes", "description": "Quotes prices", "allow_list": ["aauth:buyer@acme.test"]});
    globex.admin.agent(quotes).await;
    globex.admin.agent(json!({"name": "freight", "listed": true, "allow_list": ["aauth:*@acme.test"]})).await;
    globex.admin.agent(json!({"name": "for-another", "allow_list": ["aauth:seller@acme.test"]})).await;
    // The second is no replay of the first.
    for _ in 0..2 {
        let found = discover(signed.clone()).await;
        assert_eq!(
            (texts(&found["items"], "name"), &found["warnings"]),
            (vec!["freight", "quotes", "news"], &json!([]))
        );
        assert_eq!((&found["items"][1]["callable"], &found["items"][2]["callable"]), (&json!(true), &json!(false)));
    }
    for (request, expected) in [
        (json!({"url": "https://globex.test/"}), &["freight", "news"][..]),
        (json!({"url": "https://globex.test", "query": "the price"}), &["news"]),
        (
            json!({"url": "https://globex.test/.well-known/ard.json", "as": "buyer", "query": "price"}),
            &["quotes", "news"],
        ),
    ] {
        assert_eq!(texts(&discover(request).await["items"], "name"), expected);
    }
    assert_eq!(acme.admin.read("/endpoints").await["items"], json!([]));

    let printed =
        run(&mut acme.admin.command(&["endpoint", "browse", "https://globex.test", "--as", "buyer"])).await.success();
    for part in
        ["Quotes prices", "https://globex.test/a2a/quotes/.well-known/agent-card.json", "@buyer", "--auth aauth"]
    {
        assert!(printed.contains(part), "{part} is not in {printed}");
    }
}

#[tokio::test]
async fn a_hit_in_the_console_becomes_an_endpoint_that_its_signer_can_call() {
    let (acme, globex) = neighbours().await;
    globex.admin.agent(json!({"name": "quotes", "type": "echo", "allow_list": ["aauth:buyer@acme.test"]})).await;
    acme.admin.api("PUT", "/endpoints/quotes", json!({"url": "https://globex.test/a2a/news"})).await;
    let browser = Browser::of(&acme.admin, OPERATOR).await;

    let page =
        browser.post("/settings/browse-endpoints", &[("url", "https://globex.test"), ("as", "buyer")]).await.text;
    assert!(page.contains("Registered as quotes") && page.contains("Add as quotes-2"), "{page}");
    let form = crate::console::between(&page, r#"/settings/new-endpoint">"#, "</form>");
    let inputs = form.split(r#"<input type="hidden" name=""#).skip(1).map(|input| Vec::from_iter(input.split('"')));
    let fields = Vec::from_iter(inputs.map(|pieces| (pieces[0], pieces[2])));
    assert_eq!(browser.post("/settings/new-endpoint", &fields).await.status, 303);

    assert_eq!(acme.admin.read("/endpoints/quotes-2").await["agents"], json!(["buyer"]));
    let key = acme.admin.api("POST", "/keys", json!({"agent": "buyer"})).await;
    let buyer = acme.admin.holding(key["key"].as_str().unwrap());
    let call = buyer.tool("call_a2a_agent", json!({"endpoint": "quotes-2", "message": "price?"})).await;
    assert_eq!(call["state"], "completed", "{call}");
}

#[tokio::test]
async fn a_partners_entries_are_read_leniently_and_stay_plain_text() {
    let (world, other_host) = (World::start().await, Mock::start(mock::completes).await);
    let mut loud = entry("grid", "/loud/card.json");
    loud["displayName"] = json!("<b>Loud</b>\u{1b}[2J\nName \u{202e}x");
    (loud["description"], loud["capabilities"]) = (json!("é".repeat(5_000)), json!(vec!["skill"; 500]));
    let entries = json!([
        loud,
        entry("away", &format!("{}/card.json", other_host.url)),
        {"identifier": "urn:air:partner.test:tools", "type": "application/mcp-server-card+json", "url": "/mcp"},
        {"identifier": "urn:air:partner.test:inline", "type": AGENT, "data": {}},
        entry("script", "javascript:alert(1)"),
        entry("disguised", "https://partner.test@other.test/card.json"),
        7,
    ]);
    let partner = Mock::start(mock::completes).await;
    partner.serve(PATHS[0], Reply::raw(200, "text/html", "<html>Welcome</html>"));
    partner.serve(PATHS[1], Reply::raw(302, "text/plain", "").header("location", "/moved.json"));
    partner.serve("/moved.json", Reply::raw(200, "text/plain", format!("\u{feff}{}\r\n", json!({"entries": entries}))));

    let found = world.admin.api("POST", "/discover", json!({"url": partner.url})).await;

    assert_eq!(texts(&found["items"], "name"), ["<b>Loud</b> [2J Name x", "away"]);
    assert_eq!(texts(&found["items"], "suggested_name"), ["grid-2", "away"]);
    let (loud, away) = (&found["items"][0], &found["items"][1]);
    assert_eq!(loud["card_url"], format!("{}/loud/card.json", partner.url));
    assert_eq!((&loud["description"], loud["skills"].as_array().unwrap().len()), (&json!("é".repeat(1_000)), 20));
    assert_eq!((&loud["elsewhere"], &away["elsewhere"]), (&json!(false), &json!(true)));
    assert!(found["warnings"][0].as_str().unwrap().ends_with("left out: 4"), "{found}");
    assert!(other_host.requests().is_empty());
}

#[tokio::test]
async fn a_partner_is_read_only_up_to_the_limits() {
    let world = World::start().await;
    let partner = partner_with((0..1_500).map(|number| entry("a", &format!("/{number}.json"))).collect()).await;
    let found = world.admin.api("POST", "/discover", json!({"url": partner.url})).await;
    assert_eq!(found["items"].as_array().unwrap().len(), 1_000);
    assert!(found["warnings"][0].as_str().unwrap().contains("1000"));

    let partner = partner_with(vec![entry(&"a".repeat(3 * 1024 * 1024), "/card.json")]).await;
    let cause = refusal(&world.admin, json!({"url": partner.url})).await;
    assert!(cause.contains("too large") && cause.contains("4194304"), "{cause}");
}

#[tokio::test]
async fn a_search_that_never_ends_is_given_up() {
    let world = World::with("public_url = 'https://acme.test'").await;
    world.admin.settings(json!({"signed_identity_enabled": true})).await;
    let (partner, buyer) = (partner_with(Vec::new()).await, world.admin.echo().await);
    let hit = json!({"id": "a", "name": "a", "description": "", "location": {"url": "/card.json"}});
    let endless = Mock::start(move |_| Reply::json(json!({"resources": [hit], "next_page_token": "more"}))).await;
    endless
        .serve(PATHS[0], Reply::raw(307, "text/plain", "").header("location", &format!("{}{}", partner.url, PATHS[0])));

    let found = world.admin.api("POST", "/discover", json!({"url": endless.url, "as": buyer})).await;

    assert_eq!((texts(&found["items"], "name"), endless.posts().len()), (vec!["a"], 5));
    assert!(found["warnings"][0].as_str().unwrap().contains("more entries"), "{found}");
    assert!(partner.requests().iter().all(|request| request.header("signature").is_none()));
}

#[tokio::test]
async fn a_failed_discovery_names_its_cause() {
    let (world, nowhere) = (World::start().await, Port::reserve());
    let (admin, agent) = (&world.admin, world.admin.echo().await);
    let [bare, garbled, circling] = [(); 3].map(|()| Mock::start(|_| Reply::raw(404, "text/html", "<html>")));
    let (bare, garbled, circling) = (bare.await, garbled.await, circling.await);
    garbled.serve(PATHS[0], Reply::json(json!({"entries": "none"})));
    circling.serve(PATHS[0], Reply::raw(302, "text/plain", "").header("location", PATHS[0]));

    for (request, cause) in [
        (json!({"url": "globex.test"}), "whole URL"),
        (json!({"url": nowhere.url()}), "cannot be reached"),
        (json!({"url": bare.url}), "ard.json: the remote answered HTTP 404"),
        (json!({"url": garbled.url}), "not an AI Catalog"),
        (json!({"url": circling.url}), "redirects more than 3 times"),
        (json!({"url": bare.url, "as": "nobody"}), "no agent @nobody"),
        (json!({"url": bare.url, "as": agent}), "cannot be signed"),
        (json!({"url": bare.url, "query": "a".repeat(1_001)}), "1000 characters"),
    ] {
        let detail = refusal(admin, request).await;
        assert!(detail.contains(cause), "{cause} is not in {detail}");
    }

    let asked = bare.requests().len();
    let guarded = World::with("egress.allow_networks = []").await;
    assert!(refusal(&guarded.admin, json!({"url": bare.url})).await.contains("egress.allow_networks"));
    assert_eq!(bare.requests().len(), asked);
}
