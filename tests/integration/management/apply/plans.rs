//! What applying a file changes, and what it leaves alone.

use serde_json::json;

use super::{Project, SECRET};
use crate::management::{assert_says, cli_json, column, examples, fields};

const CRM: &str = "endpoints:\n- name: crm\n  url: ${PARTNER}\n  auth: {type: bearer, token: '${CRM_TOKEN}'}\n";

#[tokio::test]
async fn the_manuals_file_is_planned_then_made_and_then_changes_nothing() {
    let project = Project::start().await;
    let admin = &project.world.admin;
    project.save("scout.yaml", examples("yaml")[0]);
    let file = examples("yaml")[1].replace("https://scout.example", "${PARTNER}");
    let file = file.replace("https://crm.example", "${PARTNER}");
    let untouched = project.audit_log().await;

    let plan = project.apply(&file, "--dry-run").await;
    assert_eq!((project.audit_log().await, project.partner.requests().len()), (untouched, 0));
    assert_eq!(project.apply(&file, "").await, plan);

    assert_eq!(admin.read("/settings").await["outbound_enabled"], true);
    assert_eq!(column(admin, "/users", "role").await, ["member", "admin", "guest"]);
    let scout = admin.read("/agents/scout").await;
    assert_eq!(json!([scout["owner"], scout["version"], scout["exposed"]]), json!(["ada@example.com", "1.10", true]));
    assert_eq!(fields(&cli_json(admin, "agent list --tenant labs").await, "owner"), ["lee@example.com"]);
    admin.api("POST", "/endpoints/crm/test", json!({})).await;
    assert_eq!(project.partner.posts()[0].header("authorization").unwrap(), format!("Bearer {SECRET}"));

    let settled = (project.audit_log().await, admin.read("/agents").await, project.partner.requests().len());
    assert_eq!(project.run(&file, "--prune").await.success(), "Nothing to change.\n");
    assert_eq!((project.audit_log().await, admin.read("/agents").await, project.partner.requests().len()), settled);
}

#[tokio::test]
async fn drift_has_an_exit_status_of_its_own_when_asked() {
    let project = Project::start().await;
    let (file, check) = ("agents: [{name: scout}]", "--dry-run --exit-code");

    let drifted = project.run(file, check).await;
    assert_eq!(drifted.status.code(), Some(3), "{drifted:?}");
    assert_says(&drifted.stdout, &["+ agent scout"]);
    assert_says(&drifted.stderr, &["does not match"]);
    for (content, flags, status) in [
        (file, "--dry-run --exit-code --json", 3),
        (file, "--dry-run", 0),
        (file, "--exit-code", 2),
        ("agents: [{nome: scout}]", check, 1),
        (file, "", 0),
        (file, check, 0),
        ("agents: []", check, 0),
        ("agents: []", "--dry-run --exit-code --prune", 3),
    ] {
        assert_eq!(project.run(content, flags).await.status.code(), Some(status), "{content} {flags}");
    }
}

#[tokio::test]
async fn changes_made_by_hand_are_shown_and_undone() {
    let project = Project::start().await;
    let (admin, file) = (&project.world.admin, "settings: {}\nagents: [{name: Scout, allow_list: [ADA@example.com]}]");
    project.apply(file, "").await;
    let key = admin.api("POST", "/keys", json!({"agent": "scout"})).await;
    admin.api("PATCH", "/agents/scout", json!({"exposed": true, "allow_list": []})).await;
    admin.settings(json!({"outbound_enabled": true})).await;

    let shown = project.run(file, "").await.success();

    let lines =
        ["~ settings", "outbound_enabled: true -> false", "~ agent scout", "[] -> [ada@example.com]", "2 updated"];
    assert_says(&shown, &lines);
    assert_eq!(admin.read("/agents/scout").await["exposed"], false);
    assert_eq!(column(admin, "/keys?agent=scout", "id").await, [key["id"].clone()]);
}

#[tokio::test]
async fn a_new_secret_is_a_change_that_is_not_shown() {
    let mut project = Project::start().await;
    project.apply(CRM, "").await;
    project.secret = "hunter3";

    assert_says(&project.run(CRM, "").await.success(), &["~ endpoint crm", "secret: changed"]);

    project.world.admin.api("POST", "/endpoints/crm/test", json!({})).await;
    assert_eq!(project.partner.posts()[0].header("authorization"), Some("Bearer hunter3"));
}

#[tokio::test]
async fn pruning_deletes_only_from_the_lists_that_the_file_has_and_never_its_user() {
    let project = Project::start().await;
    let everything = "
users: [{email: ada@example.com}, {email: bob@example.com, role: admin}]
agents: [{name: kept}, {name: old, owner: ada@example.com}]
tenants: [{name: labs, public_url: 'https://labs.test', admin_email: lee@example.com}]
";
    project.apply(format!("{everything}{CRM}"), "").await;
    let fewer = "users: []\nagents: [{name: kept}]";

    assert!(project.apply(fewer, "").await.is_empty());
    assert_says(&project.run("users: []", "--prune").await.failure(), &["ada@example.com still owns @old"]);
    let deleted = ["delete agent old", "delete user ada@example.com", "delete user bob@example.com"];
    assert_eq!(project.apply(fewer, "--prune").await, deleted);
    assert_eq!(
        project.apply("endpoints: []\ntenants: []", "--prune").await,
        ["delete endpoint crm", "delete tenant labs"]
    );
    assert_eq!(column(&project.world.admin, "/users", "email").await, ["admin@localhost"]);
}

#[tokio::test]
async fn a_full_registry_can_be_replaced_but_not_exceeded() {
    let project = Project::start().await;
    let file = |numbers: std::ops::Range<u32>| {
        let endpoints: Vec<_> = numbers.map(|n| json!({"name": format!("e{n}"), "url": "${PARTNER}"})).collect();
        json!({"endpoints": endpoints}).to_string()
    };
    assert_eq!(project.apply(file(0..50), "").await.len(), 50);

    assert_says(&project.run(file(1..51), "").await.failure(), &["50 endpoints"]);
    assert_eq!(project.apply(file(1..51), "--prune").await, ["delete endpoint e0", "create endpoint e50"]);
}

#[tokio::test]
async fn a_tenant_gets_its_networks_before_its_remotes_and_may_take_a_host_that_another_leaves() {
    let project = Project::start().await;
    let tenant = |name, host, rest| {
        format!("- {{name: {name}, public_url: 'https://{host}.test', admin_email: a@{name}.test, {rest}}}\n")
    };
    let remote = "endpoints: [{name: crm, url: '${PARTNER}'}]";
    project.apply(format!("tenants:\n{}", tenant("one", "a", "")), "").await;

    let refusal = project.run(format!("tenants:\n{}", tenant("one", "a", remote)), "").await.failure();
    assert_says(&refusal, &["tenants[0].endpoints[0].url", "allow_networks"]);
    let opened = format!("allow_networks: [127.0.0.0/8], {remote}");
    let moved = format!("tenants:\n{}{}", tenant("one", "b", &opened), tenant("two", "a", ""));
    assert_eq!(project.apply(moved, "").await, ["update tenant one", "create endpoint crm", "create tenant two"]);
}

#[tokio::test]
async fn a_tenants_admin_applies_to_their_own_tenant_only() {
    let project = Project::start().await;
    let (operator, acme) = (&project.world.admin, project.world.admin.tenant().await);
    let ours = operator.echo().await;

    acme.api("POST", "/apply?prune=true", json!({"agents": [{"name": "scout"}], "users": []})).await;

    assert_eq!(column(&acme, "/agents", "name").await, ["scout"]);
    assert_eq!(column(operator, "/agents", "name").await, [ours]);
}

#[tokio::test]
async fn an_agents_answers_stay_unless_named_and_browser_origins_do_not() {
    let project = Project::start().await;
    let admin = &project.world.admin;
    let file = "settings: {browser_origins: ['https://app.test']}\nagents: [{name: scout, answers: whole}]";
    assert_eq!(project.apply(file, "").await.len(), 2);
    assert_eq!(admin.read("/settings").await["browser_origins"], json!(["https://app.test"]));

    assert_eq!(project.apply("settings: {}\nagents: [{name: scout}]", "").await.len(), 1);
    assert_eq!(admin.read("/agents/scout").await["answers"], "whole");
    assert_eq!(admin.read("/settings").await["browser_origins"], json!([]));

    let refusal = project.run("agents: [{name: parrot, type: echo, answers: whole}]", "").await.failure();
    assert!(refusal.contains("agents[0].answers"), "{refusal}");
}
