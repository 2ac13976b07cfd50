//! The management commands, through the real binary.

use std::fs::{self, File};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{assert_says, cli, cli_json, examples, fields, text, words};
use crate::support::{Mock, World, a2a, mock::completes, postern, run, until};

#[tokio::test]
async fn the_manuals_first_steps_let_a_partner_call() {
    let (world, remote, folder) = (World::start().await, Mock::start(completes).await, TempDir::new().unwrap());
    fs::write(folder.path().join("template.yaml"), examples("yaml")[0]).unwrap();

    let mut printed = String::new();
    for line in examples("sh")[0].replace("https://scout.example", &remote.url).lines() {
        let arguments = words(line.strip_prefix("postern ").unwrap());
        printed += &run(world.admin.command(&arguments).current_dir(&folder)).await.success();
    }

    assert_says(&printed, &["/a2a/scout/.well-known/agent-card.json", "Weekly digest", "tenant, pat@partner.example"]);
    let partner = world.admin.holding(printed.split_whitespace().last().unwrap());
    assert_eq!(a2a::text(&partner.send("scout", "hi").await), "done");
}

#[tokio::test]
async fn each_kind_of_record_is_added_changed_listed_and_removed() {
    let (world, partner) = (World::start().await, Mock::start(completes).await);
    let (admin, endpoint) = (&world.admin, format!("add crm {}", partner.url));
    let tenant = "add acme --public-url https://acme.test --admin-email a@acme.test";

    for (kind, add, key, change, field, value) in [
        ("user", "add a/b+c#d@example.test", "email", "--role guest", "role", json!("guest")),
        ("agent", "add @Scout --type echo", "name", "--deduplicate false", "deduplicate", json!(false)),
        ("key", "create --user admin@localhost --expires 30d", "id", "--no-expiry", "expires_at", Value::Null),
        ("endpoint", &endpoint, "name", "--agent a,b", "agents", json!(["a", "b"])),
        ("tenant", tenant, "name", "--allow-network 127.0.0.0/8", "allow_networks", json!(["127.0.0.0/8"])),
    ] {
        let added = cli_json(admin, &format!("{kind} {add}")).await;
        let name = text(&added[key]);
        assert_ne!(added[field], value);
        cli(admin, &format!("{kind} update {name} {change}")).await;
        assert_eq!(cli_json(admin, &format!("{kind} show {name}")).await[field], value);
        assert_says(&cli(admin, &format!("{kind} list")).await, &[&key.to_uppercase(), name]);
        cli(admin, &format!("{kind} remove {name}")).await;
        assert!(!fields(&cli_json(admin, &format!("{kind} list")).await, key).contains(&added[key]));
    }
}

#[tokio::test]
async fn a_list_says_when_its_limit_has_cut_it_short() {
    let world = World::start().await;
    let (agent, caller) = (world.admin.echo().await, world.admin.member().await);
    let closed = world.admin.agent(json!({"allow_list": ["owner"]})).await;
    for _ in 0..2 {
        caller.send(&agent, "hi").await;
        assert_ne!(caller.status(&closed).await, 200);
    }
    until(async || fields(&cli_json(&world.admin, "refusals").await, "time").len() >= 2).await;

    for list in ["task list", "audit", "refusals"] {
        let all = cli_json(&world.admin, list).await.as_array().unwrap().len();
        for (limit, is_cut_short) in [(all - 1, true), (all, false)] {
            let line = format!("{list} --json --limit {limit}");
            let outcome = run(&mut world.admin.command(&words(&line))).await;
            assert_eq!(outcome.stderr.contains("raise --limit"), is_cut_short, "{line}: {outcome:?}");
            assert_eq!(serde_json::from_str::<Vec<Value>>(&outcome.success()).unwrap().len(), limit);
        }
    }
}

#[tokio::test]
async fn a_lists_first_entry_keeps_the_tenant_unless_told_not_to() {
    let world = World::start().await;
    for name in ["c", "d"] {
        world.admin.agent(json!({"name": name})).await;
    }

    for (line, list) in [
        ("agent add a --allow *@acme.test", json!(["tenant", "*@acme.test"])),
        ("agent add b --allow *@acme.test --no-tenant", json!(["*@acme.test"])),
        ("agent allow c @a,@b", json!(["tenant", "@a", "@b"])),
        ("agent allow d @a --no-tenant", json!(["@a"])),
        ("agent allow d @a --remove", json!(["owner"])),
    ] {
        assert_eq!(cli_json(&world.admin, line).await["allow_list"], list, "{line}");
    }
}

#[tokio::test]
async fn a_new_mailbox_comes_with_a_key_and_settings_change_one_by_one() {
    let world = World::start().await;
    let (echo, agent) = (world.admin.echo().await, cli_json(&world.admin, "agent add helper").await);
    assert_eq!(world.admin.holding(text(&agent["key"])).status(&echo).await, 200);

    cli(&world.admin, "settings --outbound on --organization Acme --organization-url https://acme.test").await;
    let settings = cli_json(&world.admin, "settings --a2a off").await;
    let shown = json!([settings["a2a_enabled"], settings["outbound_enabled"], settings["provider"]["organization"]]);
    assert_eq!(shown, json!([false, true, "Acme"]));
}

#[tokio::test]
async fn a_remotes_secret_comes_from_a_variable_or_a_file_and_a_failed_test_fails() {
    let (world, partner, folder) = (World::start().await, Mock::start(completes).await, TempDir::new().unwrap());
    let add = |options| world.admin.command(&words(&format!("endpoint add crm {} --auth {options}", partner.url)));
    let test = async || run(&mut world.admin.command(&["endpoint", "test", "crm"])).await;
    let file = folder.path().join("secret.txt");
    fs::write(&file, "\u{feff}from-a-file\r\n").unwrap();

    assert_says(&run(&mut add("bearer")).await.failure(), &["POSTERN_REMOTE_SECRET"]);
    assert_says(&run(&mut add("none --header X-Key")).await.failure(), &["no other field"]);
    run(add("bearer").env("POSTERN_REMOTE_SECRET", "from-a-variable")).await.success();
    assert_says(&test().await.failure(), &["a call would fail", "outbound"]);
    world.admin.settings(json!({"outbound_enabled": true})).await;
    run(add("header --header X-Key").stdin(File::open(file).unwrap())).await.success();
    assert_says(&test().await.success(), &["agent-card.json", "1.0"]);

    let posts = partner.posts();
    assert_eq!(posts[0].header("authorization"), Some("Bearer from-a-variable"));
    assert_eq!((posts[1].header("x-key"), posts[1].header("authorization")), (Some("from-a-file"), None));
}

#[tokio::test]
async fn history_is_filtered_and_a_strangers_text_cannot_drive_the_terminal() {
    let world = World::start().await;
    let (admin, mailbox, ada) = (&world.admin, world.admin.mailbox().await.name, world.admin.member().await);
    let task = ada.submit(&mailbox, "one\u{1b}[2J\ntwo").await;
    ada.anyone().status(&mailbox).await;

    assert_says(&cli(admin, &format!("task list --caller {} --since 1h", ada.name)).await, &[text(&task["id"])]);
    assert_says(&cli(admin, &format!("task cancel {}", text(&task["id"]))).await, &["one[2J two", "canceled"]);
    assert_says(&cli(admin, &format!("refusals --agent {mailbox}")).await, &["no credential was sent"]);
    assert_eq!(fields(&cli_json(admin, "audit --limit 1").await, "action"), ["task.cancel"]);
    assert_eq!(cli_json(admin, "audit --until 1d").await, json!([]));
}

#[tokio::test]
async fn the_operator_acts_in_a_tenant_by_name() {
    let world = World::start().await;
    cli(&world.admin, "tenant add acme --public-url https://acme.test --admin-email a@acme.test").await;

    let agent = cli_json(&world.admin, "agent add scout --tenant acme").await;

    assert_eq!(agent["mcp_config"]["mcpServers"]["postern"]["url"], "https://acme.test/mcp/v1/grid");
    assert_eq!(cli_json(&world.admin, "agent list").await, json!([]));
}

#[tokio::test]
async fn a_command_that_cannot_get_through_says_why_and_prints_no_result() {
    let (mut world, folder) = (World::start().await, TempDir::new().unwrap());
    let (url, call_key) = (world.url(), world.admin.member().await.key.unwrap());
    let address = world.site.port.address.to_string();
    let list = async |variables: &[(&str, &str)]| {
        let mut command = postern(folder.path(), &["agent", "list", "--json"]);
        let outcome = run(command.env("POSTERN_LISTEN", &address).envs(variables.to_vec())).await;
        assert_eq!(outcome.stdout, "");
        outcome.failure()
    };

    assert_says(&list(&[]).await, &["admin.token", "POSTERN_URL"]);
    assert_says(&list(&[("POSTERN_URL", &url)]).await, &["POSTERN_TOKEN"]);
    assert_says(&list(&[("POSTERN_URL", &address), ("POSTERN_TOKEN", "t")]).await, &["http://"]);
    assert_says(&list(&[("POSTERN_URL", &url), ("POSTERN_TOKEN", &call_key)]).await, &["manage token", "403"]);
    world.crash().await;
    assert_says(&list(&[("POSTERN_URL", &url), ("POSTERN_TOKEN", "t")]).await, &["no answer from", &url]);
}
