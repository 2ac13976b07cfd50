//! All of it from the command line, from `apply` and from the console's settings.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    ADA, Client, assert_says,
    client::REDIRECT,
    company, gets_in, person,
    provider::{ISSUER, SECRET},
    text,
};
use crate::{
    console::{Browser, OPERATOR, between},
    support::{Admin, Outcome, run},
};

async fn postern(admin: &Admin, line: &str) -> Outcome {
    run(admin.command(&Vec::from_iter(line.split(' '))).env("POSTERN_CLIENT_SECRET", SECRET)).await
}

async fn printed(admin: &Admin, line: &str) -> Value {
    serde_json::from_str(&postern(admin, &format!("{line} --json")).await.success()).unwrap()
}

#[tokio::test]
async fn the_command_line_sets_up_sign_in_clients_and_groups() {
    let (world, provider) = company().await;
    let admin = &world.admin;
    assert_eq!(printed(admin, "sign-in remove").await["sign_in"], Value::Null);
    assert!(postern(admin, "sign-in set --passwords off").await.failure().contains("--issuer"));
    postern(admin, &format!("sign-in set --issuer {ISSUER} --client-id postern")).await.success();
    let shown = postern(admin, "sign-in set --admin-groups it --require-claims hd=acme.test").await.success();
    assert!(shown.contains("https://gateway.test/console/sso/callback") && !shown.contains(SECRET), "{shown}");

    postern(admin, &format!("user add {ADA} --group sales")).await.success();
    let ada = provider.sign_in(admin, person("ada", json!({"hd": "acme.test", "groups": ["it"]}))).await;
    assert_eq!(printed(admin, &format!("user show {ADA}")).await["groups"], json!(["it", "sales"]));
    assert_eq!(printed(admin, &format!("user update {ADA} --no-groups")).await["groups"], json!(["it"]));

    let client =
        Client::of(admin, &printed(admin, &format!("oauth-client add Studio --redirect-uri {REDIRECT}")).await);
    let caller = client.connect(&ada).await.caller;
    assert!(postern(admin, &format!("grant list --user {ADA}")).await.success().contains("Studio"));
    postern(admin, &format!("grant revoke {}", text(&admin.read("/grants").await["items"][0]["id"]))).await.success();
    assert!(!gets_in(&caller).await);
    postern(admin, &format!("oauth-client remove {}", client.id)).await.success();
    assert_eq!(admin.read("/oauth-clients").await["items"], json!([]));

    let agent = admin.agent(json!({"owner": ADA})).await;
    assert!(postern(admin, &format!("user hand-over {ADA} --to {OPERATOR}")).await.success().contains(&agent));
    postern(admin, &format!("user remove {ADA} --keep-agent-keys")).await.success();
}

#[tokio::test]
async fn apply_sets_it_all_and_enables_nobody_unless_the_file_says_so() {
    let (world, provider) = company().await;
    let (admin, folder) = (&world.admin, TempDir::new().unwrap());
    admin.settings(json!({"sign_in": null})).await;
    let apply = async |more: &str| {
        let file = format!(
            "settings:
  sign_in: {{issuer: '{ISSUER}', client_id: postern, client_secret: '${{POSTERN_CLIENT_SECRET}}', passwords: false}}
users:
  - {{email: {ADA}, groups: [sales]{more}}}
agents:
  - {{name: desk, type: echo, exposed: true, public_card: false, allow_list: ['group:sales']}}"
        );
        let path = folder.path().join("postern.yaml");
        fs::write(&path, file).unwrap();
        let report = printed(admin, &format!("apply -f {}", path.display())).await;
        assert!(!report.to_string().contains(SECRET));
        report["changes"].as_array().unwrap().len()
    };
    assert_eq!((apply("").await, apply("").await), (3, 0));
    let ada = provider.sign_in(admin, person("ada", json!({"groups": ["it"]}))).await;
    assert_eq!(Client::dynamic(admin).await.connect(&ada).await.caller.status("desk").await, 200);
    assert_eq!(admin.read("/agents/desk").await["public_card"], false);

    let path = format!("/users/{ADA}");
    admin.api("PATCH", &path, json!({"disabled": true})).await;
    assert_eq!((apply("").await, &admin.read(&path).await["disabled"]), (0, &json!(true)));
    assert_eq!((apply(", disabled: false").await, &admin.read(&path).await["disabled"]), (1, &json!(false)));
}

#[tokio::test]
async fn the_console_sets_up_sign_in_and_clients() {
    let (world, provider) = company().await;
    let (admin, operator) = (&world.admin, Browser::of(&world.admin, OPERATOR).await);
    assert_eq!(operator.post("/settings/sso/remove", &[]).await.status, 303);
    assert!(!Browser::at(admin).page("/sign-in").await.contains("/console/sso"));

    let page = operator.page("/settings/sso").await;
    let form = |secret| {
        [
            ("sign_in.issuer", ISSUER),
            ("sign_in.client_id", "postern"),
            ("sign_in.client_secret", secret),
            ("sign_in.create_accounts", "true"),
        ]
    };
    assert_says(&operator.submit(&page, "/settings/sso", &form("wrong")).await, 422, "does not accept");
    assert_eq!(operator.submit(&page, "/settings/sso", &form(SECRET)).await.status, 303);
    assert!(!operator.page("/settings/sso").await.contains(SECRET));
    assert!(Browser::at(admin).page("/sign-in").await.contains("/console/sso"));
    let ada = provider.sign_in(admin, person("ada", json!({}))).await;

    let made = operator.post("/settings/oauth-clients", &[("name", "Studio"), ("redirect_uris", REDIRECT)]).await;
    let secret = format!("postern-cs_{}", between(&made.text, "postern-cs_", "<"));
    let client = Client { secret, ..Client::of(admin, &admin.read("/oauth-clients").await["items"][0]) };
    assert!(gets_in(&client.connect(&ada).await.caller).await);
    assert!(!operator.page(&format!("/settings/oauth-clients/{}", client.id)).await.contains(&client.secret));
}

#[tokio::test]
async fn a_prune_says_which_linked_accounts_it_keeps() {
    let (world, provider) = company().await;
    provider.sign_in(&world.admin, person("ada", json!({}))).await;
    let report = world.admin.api("POST", "/apply?prune=true", json!({"users": []})).await;
    assert!(text(&report["warnings"][0]).contains(&format!("{ADA} is not pruned")), "{report}");
    assert_eq!(report["changes"], json!([]));
}
