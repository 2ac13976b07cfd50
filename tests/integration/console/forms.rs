//! Forms keep what was typed, say what is wrong with it, and store what was meant.

use serde_json::json;

use super::{Browser, OPERATOR, error_at, token_in};
use crate::support::{Mock, Response, World, fetch, mock::completes};

const TEMPLATE: &str = "name: Späher\nskills:\n  - name: News\n";

async fn upload(browser: &Browser, name: &str, file: &[u8]) -> Response {
    let field = |rest: &str| format!("--edge\r\nContent-Disposition: form-data; name={rest}").into_bytes();
    let body = [
        field(&format!("name\r\n\r\n{name}\r\n")),
        field("template\r\n\r\n\r\n"),
        field("template_file; filename=template.yaml\r\n\r\n"),
        [file, b"\r\n--edge--\r\n"].concat(),
    ];
    let request = browser.request("POST", "/console/new-agent");
    fetch(request.header("content-type", "multipart/form-data; boundary=edge").body(body.concat())).await
}

#[tokio::test]
async fn an_uploaded_template_may_be_saved_as_windows_does() {
    let world = World::start().await;
    let (browser, _) = Browser::of_member(&world.admin).await;
    let windows = format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, file) in [("plain", TEMPLATE.as_bytes()), ("marked", windows.as_bytes()), ("wide", &utf_16)] {
        assert_eq!(upload(&browser, name, file).await.status, 303, "{name}");
        let agent = world.admin.read(&format!("/agents/{name}")).await;
        assert_eq!([&agent["type"], &agent["display_name"], &agent["skills"][0]["name"]], ["mcp", "Späher", "News"]);
    }

    assert!(error_at(&upload(&browser, "latin", b"name: Sp\xe4her").await, "template").contains("UTF-8"));
    assert!(error_at(&upload(&browser, "blank", b"").await, "template").contains("empty"));
    let taken = upload(&browser, "plain", TEMPLATE.as_bytes()).await;
    assert!(error_at(&taken, "name").contains("taken") && taken.text.contains(TEMPLATE));
}

#[tokio::test]
async fn an_allow_list_is_split_however_it_was_pasted() {
    let world = World::start().await;
    let (browser, email) = Browser::of_member(&world.admin).await;
    let agent = world.admin.agent(json!({"owner": email})).await;
    let allow = async |add| browser.post(&format!("/agents/{agent}/a2a/allow"), &[("add", add)]).await;

    let refused = allow("ada@example.test, <bob>").await;
    assert!(error_at(&refused, "add").contains("&#60;bob&#62;"));
    assert!(refused.text.contains("ada@example.test, &#60;bob&#62;</textarea>"));

    assert_eq!(
        allow("Ada@example.test,*@b.test \u{a0}@scout\r\n\taauth:x@c.test; ada@example.test,\n").await.status,
        303
    );
    let stored = world.admin.read(&format!("/agents/{agent}")).await;
    assert_eq!(stored["allow_list"], json!(["tenant", "ada@example.test", "*@b.test", "@scout", "aauth:x@c.test"]));
}

#[tokio::test]
async fn an_endpoint_keeps_its_credential_and_never_shows_it() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let form = |url| [("name", "partner"), ("url", url), ("auth", "bearer"), ("auth.token", " s3cret-token ")];

    let refused = browser.post("/settings/new-endpoint", &form("partner.example")).await;
    assert!(error_at(&refused, "url").contains("whole URL") && refused.text.contains(r#"value="partner.example""#));
    assert_eq!(browser.post("/settings/new-endpoint", &form(&partner.url)).await.status, 303);
    assert!(error_at(&browser.post("/settings/new-endpoint", &form(&partner.url)).await, "name").contains("taken"));

    let changes = [("url", &*partner.url), ("auth", "keep"), ("users", "listed"), ("agents", "a, @B")];
    assert_eq!(browser.post("/settings/endpoints/partner", &changes).await.status, 303);
    let stored = world.admin.read("/endpoints/partner").await;
    assert_eq!((&stored["auth"]["type"], &stored["agents"]), (&json!("bearer"), &json!(["a", "b"])));
    for page in [refused.text, browser.page("/settings/endpoints/partner").await, browser.page("/settings/audit").await]
    {
        assert!(!page.contains("s3cret"));
    }
}

#[tokio::test]
async fn saving_an_agent_leaves_what_was_not_touched() {
    let world = World::start().await;
    let (browser, email) = Browser::of_member(&world.admin).await;
    let agent = world.admin.agent(json!({"owner": email, "template": format!("{TEMPLATE}description: Scouts")})).await;
    let form = [("description", ""), ("template", "\r\n"), ("deduplicate", "false")];
    assert_eq!(browser.post(&format!("/agents/{agent}/settings"), &form).await.status, 303);

    let stored = world.admin.read(&format!("/agents/{agent}")).await;
    assert_eq!([&stored["description"], &stored["skills"][0]["name"], &stored["owner"]], ["Scouts", "News", &email]);
    assert_eq!((&stored["deduplicate"], &stored["exposed"]), (&json!(false), &json!(true)));

    let remote = [("name", "mine"), ("type", "a2a"), ("url", &world.url())];
    assert_eq!(browser.post("/new-agent", &remote).await.status, 403);
}

#[tokio::test]
async fn an_agents_faulty_setting_is_marked_beside_its_field() {
    let world = World::start().await;
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.echo().await);
    let (path, essay) = (format!("/agents/{agent}/settings"), "x".repeat(10_001));
    for (field, value, reason) in [("owner", "nobody@example.test", "Nobody"), ("description", &*essay, "longer")] {
        let refused = browser.post(&path, &[(field, value)]).await;
        assert!(error_at(&refused, field).contains(reason) && refused.text.contains(value), "{field}");
    }
}

#[tokio::test]
async fn a_new_tenants_admin_gets_a_link() {
    let world = World::start().await;
    let form = [("name", "globex"), ("public_url", "https://globex.test"), ("admin_email", "g@globex.test")];
    let created = Browser::of(&world.admin, OPERATOR).await.post("/settings/tenants", &form).await;

    let mut theirs = Browser::at(&world.admin);
    theirs.at.host = Some("globex.test".into());
    assert!(theirs.page(&format!("/join?token={}", token_in(&created.text))).await.contains("g@globex.test"));
}

#[tokio::test]
async fn the_form_of_answers_and_the_browser_origins_are_saved_and_shown() {
    let world = World::start().await;
    let (browser, agent) = (Browser::of(&world.admin, OPERATOR).await, world.admin.mailbox().await.name);
    let settings = format!("/agents/{agent}/settings");
    assert_eq!(browser.post(&settings, &[("answers", "whole")]).await.status, 303);
    assert!(browser.page(&settings).await.contains(r#"value="whole" selected"#));

    let save = async |origins| browser.post("/settings/browser-origins", &[("browser_origins", origins)]).await;
    assert_eq!(save("https://App.test/\r\n\r\nhttp://localhost:5173, https://app.test").await.status, 303);
    assert!(error_at(&save("https://app.test/chat").await, "browser_origins").contains("no path"));
    assert!(browser.page("/settings").await.contains("\nhttps://app.test\nhttp://localhost:5173<"));
}

#[tokio::test]
async fn saving_a_page_that_has_gone_stale_undoes_nobodys_change() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let (admin, browser) = (&world.admin, Browser::of(&world.admin, OPERATOR).await);
    let (ada, bob, agent) = (admin.member().await.name, admin.member().await.name, admin.front(&partner.url).await);
    let endpoint = admin.endpoint(json!({"url": partner.url})).await;
    let tenant = admin.tenant().await.host.clone().unwrap().replace(".test", "");
    let (moved, provider) =
        (format!("{}/moved", partner.url), |name| json!({"organization": name, "url": "https://a.test"}));
    admin.settings(json!({"provider": provider("Old")})).await;

    for (page, record, theirs, (field, typed), kept, saved) in [
        (
            format!("/settings/people/{ada}"),
            format!("/users/{ada}"),
            json!({"disabled": true}),
            ("role", "admin"),
            "/disabled",
            "/role",
        ),
        (
            format!("/agents/{agent}/settings"),
            format!("/agents/{agent}"),
            json!({"owner": bob}),
            ("description", "Mine"),
            "/owner",
            "/description",
        ),
        (
            format!("/agents/{agent}/settings"),
            format!("/agents/{agent}"),
            json!({"template": "skills: [new]"}),
            ("description", "Again"),
            "/skills",
            "/description",
        ),
        (
            format!("/agents/{agent}/settings"),
            format!("/agents/{agent}"),
            json!({"remote": {"url": moved}}),
            ("owner", OPERATOR),
            "/remote/url",
            "/owner",
        ),
        (
            format!("/settings/endpoints/{endpoint}"),
            format!("/endpoints/{endpoint}"),
            json!({"agents": [agent]}),
            ("url", &moved),
            "/agents",
            "/url",
        ),
        (
            format!("/settings/tenants/{tenant}"),
            format!("/tenants/{tenant}"),
            json!({"allow_networks": []}),
            ("public_url", "https://new.test"),
            "/allow_networks",
            "/public_url",
        ),
        (
            "/settings".into(),
            "/settings".into(),
            json!({"provider": provider("New")}),
            ("provider.url", "https://b.test"),
            "/provider/organization",
            "/provider/url",
        ),
    ] {
        let (stale, changed) = (browser.page(&page).await, admin.api("PATCH", &record, theirs).await);
        let action = if page == "/settings" { "/settings/provider" } else { &page };
        assert_eq!(browser.submit(&stale, action, &[(field, typed)]).await.status, 303, "{page}");
        let stored = admin.read(&record).await;
        assert_eq!(
            (stored.pointer(kept), stored.pointer(saved)),
            (changed.pointer(kept), Some(&json!(typed))),
            "{page}"
        );
    }
}

#[tokio::test]
async fn a_file_that_is_no_template_changes_nothing_and_is_never_shown() {
    let world = World::start().await;
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let agent = world.admin.agent(json!({"template": TEMPLATE})).await;
    for (file, reason) in [
        ("version: '3'\nservices: {db: {password: hunter2}}", "right file"),
        ("credentials: {token: hunter2}\nSkills: [News]", "write “skills”"),
        ("credentials: {token: hunter2}\nname: a: b", "line 2"),
    ] {
        let refused = upload(&browser, "new", file.as_bytes()).await;
        assert!(error_at(&refused, "template").contains(reason) && !refused.text.contains("hunter2"), "{file}");
        let pasted = browser.post(&format!("/agents/{agent}/settings"), &[("template", file)]).await;
        assert!(error_at(&pasted, "template").contains(reason), "{file}");
    }
    let taken = upload(&browser, &agent, format!("{TEMPLATE}credentials: {{token: hunter2}}").as_bytes()).await;
    assert!(taken.text.contains(TEMPLATE) && !taken.text.contains("hunter2"));
    assert_eq!(world.admin.read(&format!("/agents/{agent}")).await["template"], TEMPLATE);

    let saved = world.admin.api("PATCH", &format!("/agents/{agent}"), json!({"template": "Skills: [News]"})).await;
    assert!(saved["warnings"][0].as_str().unwrap().contains("`Skills` is ignored") && saved["warnings"][1].is_string());
    let manifest = json!({"agents": [{"name": "listed", "template": "Skills: [News]"}]});
    assert!(
        world.admin.api("POST", "/apply", manifest).await["warnings"][0].to_string().contains("`Skills` is ignored")
    );
}

#[tokio::test]
async fn the_current_template_is_edited_in_place_and_forgotten_by_emptying_it() {
    let world = World::start().await;
    let browser = Browser::of(&world.admin, OPERATOR).await;
    let record = format!("/agents/{}", world.admin.agent(json!({"template": TEMPLATE})).await);
    let (path, longer) = (format!("{record}/settings"), format!("{TEMPLATE}  - name: Prices\n"));
    assert!(browser.page(&path).await.contains(&format!("{TEMPLATE}</textarea>")));
    for (typed, stored) in [(&*longer, json!(longer)), ("", json!(null))] {
        browser.submit(&browser.page(&path).await, &path, &[("template", typed)]).await;
        assert_eq!(world.admin.read(&record).await["template"], stored);
    }
}

#[tokio::test]
async fn an_agent_is_never_given_to_someone_who_could_not_manage_it() {
    let world = World::start().await;
    let (admin, browser) = (&world.admin, Browser::of(&world.admin, OPERATOR).await);
    let (guest, leaver) = (admin.person("guest", "call").await.name, admin.member().await.name);
    let (agent, left_behind) = (admin.echo().await, admin.agent(json!({"owner": leaver})).await);
    admin.api("PATCH", &format!("/users/{leaver}"), json!({"disabled": true})).await;

    for (owner, reason) in [(&guest, "is a guest"), (&leaver, "is disabled")] {
        let refused = browser.post(&format!("/agents/{agent}/settings"), &[("owner", owner)]).await;
        assert!(error_at(&refused, "owner").contains(reason));
        let new = json!({"name": "new", "owner": owner});
        for (path, body) in [("/api/v1/agents", new.clone()), ("/api/v1/apply", json!({"agents": [new]}))] {
            let refused = admin.http("POST", path, body).await;
            assert!(refused.status == 422 && refused.text.contains(reason), "{refused:?}");
        }
    }
    admin.api("PATCH", &format!("/agents/{left_behind}"), json!({"owner": leaver, "exposed": false})).await;
}

#[tokio::test]
async fn exposing_previews_a_remotes_description_which_a_template_of_skills_leaves() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let fields = json!({"type": "a2a", "remote": {"url": partner.url}, "template": "skills: [News]", "exposed": false});
    let (agent, browser) = (world.admin.agent(fields).await, Browser::of(&world.admin, OPERATOR).await);
    let page = browser.page(&format!("/agents/{agent}/a2a")).await;
    assert!(page.contains(r#"advertised-description">Scripted peer<"#) && page.contains("system prompt"));
}
