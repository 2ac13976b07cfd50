//! A remote's options, by command and by file.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{assert_done, greet};
use crate::support::{Mock, World, mock::completes, run};

/// What `postern <line>` prints in `folder`, with secrets in its environment.
async fn postern(world: &World, folder: &TempDir, line: &str) -> String {
    let mut command = world.admin.command(&Vec::from_iter(line.split_whitespace()));
    command.envs([("POSTERN_REMOTE_SECRET", "hunter2"), ("POSTERN_REMOTE_SESSION_TOKEN", "hunter3")]);
    let printed = run(command.current_dir(folder)).await.success();
    assert!(!printed.contains("hunter"), "{printed}");
    printed
}

#[tokio::test]
async fn commands_set_show_and_reset_the_options() {
    let (world, remote, folder) = (World::start().await, Mock::start(completes).await, TempDir::new().unwrap());
    fs::write(folder.path().join("headers.txt"), "\u{feff}X-Plan: hunter4\r\n\r\nX-Time:  12:30 \r\n").unwrap();
    let options = "--protocol 1.0 --binding jsonrpc --send poll --headers-file headers.txt --session-header X-Session \
        --forward-header Accept-Language,X-Trace --auth aws --region eu-north-1 --access-key-id AKIA1";

    postern(&world, &folder, &format!("agent add a --type a2a --url {} --expose {options}", remote.url)).await;

    let shown = postern(&world, &folder, "agent show a").await;
    for clue in ["JSONRPC", "poll", "X-Plan, X-Time", "Accept-Language, X-Trace", "X-Session", "aws"] {
        assert!(shown.contains(clue), "{clue} is not in {shown}");
    }
    assert_done(&greet(&world, &json!({"name": "a"})).await);
    let sent =
        ["x-plan", "x-time", "x-amz-security-token"].map(|name| remote.sends()[0].header(name).map(str::to_owned));
    assert_eq!(sent, ["hunter4", "12:30", "hunter3"].map(|value| Some(value.into())));

    let resets = "--protocol auto --binding auto --send auto --no-headers --no-forward-headers --no-session-header";
    postern(&world, &folder, &format!("agent update a {resets} --auth none")).await;
    let plain = world.admin.front(&remote.url).await;
    assert_eq!(
        world.admin.read("/agents/a").await["remote"],
        world.admin.read(&format!("/agents/{plain}")).await["remote"]
    );
}

#[tokio::test]
async fn a_file_with_options_applies_once_and_its_plan_shows_no_secret() {
    let (world, remote, folder) = (World::start().await, Mock::start(completes).await, TempDir::new().unwrap());
    let changed_fields = async |fields: &str| {
        let fields = format!("url: '{}', {fields}", remote.url);
        let file =
            format!("agents: [{{name: a, type: a2a, remote: {{{fields}}}}}]\nendpoints: [{{name: e, {fields}}}]");
        fs::write(folder.path().join("postern.yaml"), file).unwrap();
        let report: Value =
            serde_json::from_str(&postern(&world, &folder, "apply -f postern.yaml --json").await).unwrap();
        let fields =
            report["changes"].as_array().unwrap().iter().flat_map(|change| change["fields"].as_array().unwrap());
        Vec::from_iter(fields.map(|field| field["field"].as_str().unwrap())).join(" ")
    };
    let options = "protocol: 1.0, send: poll, headers: {X-Plan: hunter4}, forward_headers: [Accept-Language], \
        auth: {type: aws, region: eu-north-1, access_key_id: AKIA1, secret_access_key: hunter5, session_token: hunter6}";

    assert!(changed_fields(options).await.contains("secret protocol send headers forward_headers"));
    assert_eq!(changed_fields(options).await, "");
    assert_eq!(changed_fields(&options.replace("hunter4", "hunter7")).await, "headers headers");
    assert_eq!(
        changed_fields(&options.replace("hunter4", "hunter7").replace("hunter6", "hunter8")).await,
        "secret secret"
    );
    assert_eq!(changed_fields("send: poll").await, ["auth secret protocol headers forward_headers"; 2].join(" "));
}
