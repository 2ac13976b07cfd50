//! `postern work`: what a command is given, and what becomes of its output.

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::{scene, start, to, worker};
use crate::support::{
    a2a::{assemble, envelope, message, state, status_text, text},
    fetch, run,
};

#[tokio::test]
async fn what_agent_add_prints_connects_a_client_and_a_command() {
    let (world, caller, _) = scene().await;
    let printed = run(&mut world.admin.command(&["agent", "add", "shout", "--expose"])).await.success();
    assert!(printed.contains("Only `postern work` runs unattended"), "{printed}");

    let config = &printed[printed.find('{').unwrap()..=printed.rfind('}').unwrap()];
    let server = &serde_json::from_str::<Value>(config).unwrap()["mcpServers"]["postern"];
    let request = caller.anyone().request("POST", server["url"].as_str().unwrap().strip_prefix(&world.url()).unwrap());
    let request = request.header("authorization", server["headers"]["Authorization"].as_str().unwrap());
    assert!(fetch(request.json(&envelope("tools/list", json!({})))).await.text.contains("read_messages"));

    let line = printed.lines().find(|line| line.contains("YOUR_COMMAND")).unwrap();
    let line = line.replace("postern work", r#"exec "$0" work"#).replace("YOUR_COMMAND", "tr a-z A-Z");
    let _worker = start(Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_postern")]).kill_on_drop(true));
    assert_eq!(text(&caller.send("shout", "hi").await), "HI");
}

#[tokio::test]
async fn text_passes_through_whole_and_unchanged() {
    let (_world, caller, agent) = scene().await;
    let _worker = start(&mut worker(&agent, &[], "cat"));
    for words in [" $(date) `x` '\0\r\n\n".into(), "é😀".repeat(60_000), String::new()] {
        let task = caller.send(&agent.name, &words).await;
        assert!(state(&task) == "completed" && text(&task) == words, "{} bytes changed", words.len());
    }
}

#[tokio::test]
async fn output_streams_while_the_command_runs() {
    let ((_world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
    let script = "printf one; until [ -e go ] || [ ! -d \"$PWD\" ]; do sleep 0.05; done; printf two";
    let _worker = start(worker(&agent, &[], script).current_dir(&folder));
    let mut events = caller.stream(&agent.name, "SendStreamingMessage", json!({"message": message("go")})).await;
    let mut seen = Vec::new();
    while assemble(&seen) != "one" {
        seen.push(events.next().await.unwrap());
    }
    std::fs::write(folder.path().join("go"), "").unwrap();
    seen.extend(events.rest().await);
    assert_eq!(assemble(&seen), "onetwo");
}

#[tokio::test]
async fn the_command_learns_who_calls_and_no_secret_unless_asked() {
    let script = r#"echo "$POSTERN_CALLER $POSTERN_TASK_ID ${POSTERN_KEY-none} ${POSTERN_TOKEN-none}""#;
    let (world, caller, _) = scene().await;
    for options in [&[][..], &["--pass-key"]] {
        let agent = world.admin.mailbox().await;
        let _worker = start(worker(&agent, options, script).env("POSTERN_TOKEN", "secret"));
        let task = caller.send(&agent.name, "hi").await;
        let key = agent.key.as_deref().filter(|_| !options.is_empty()).unwrap_or("none");
        assert_eq!(text(&task), format!("{} {} {key} none\n", caller.name, task["id"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn the_command_can_run_postern_itself() {
    let (world, caller, agent) = scene().await;
    let echo = world.admin.echo().await;
    // Without a URL, `agent list` loads the configuration beside the variables that the worker has set.
    let script = format!(
        "'{program}' call {echo} hi && unset POSTERN_URL && POSTERN_CONFIG='{config}' '{program}' agent list",
        program = env!("CARGO_BIN_EXE_postern"),
        config = world.site.config_file().display(),
    );
    let _worker = start(&mut worker(&agent, &["--pass-key", "--send-stderr"], &script));
    let task = caller.send(&agent.name, "go").await;
    assert!(
        state(&task) == "completed" && text(&task).starts_with("echo: ") && text(&task).contains(&agent.name),
        "{task}"
    );
}

#[tokio::test]
async fn exit_10_asks_and_the_answer_comes_in_the_same_context() {
    let ((_world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
    let script = r#"notes=$POSTERN_CONTEXT_ID
        if [ -e "$notes" ]; then cat "$notes" -; else cat >"$notes"; printf 'Which?'; exit 10; fi"#;
    let _worker = start(worker(&agent, &[], script).current_dir(&folder));
    let task = caller.send(&agent.name, "paint it ").await;
    assert_eq!([state(&task), status_text(&task)], ["input-required", "Which?"]);
    assert_eq!(text(&caller.send_with(&agent.name, "blue", json!({"taskId": task["id"]})).await), "paint it blue");
}

#[tokio::test]
async fn postern_call_shows_a_commands_question_once() {
    let (_world, caller, agent) = scene().await;
    let script = r#"if [ "$(cat)" = blue ]; then echo Done.; else echo 'Which?'; exit 10; fi"#;
    let _worker = start(&mut worker(&agent, &[], script));
    let asked = run(&mut caller.command(&["call", &agent.name, "paint it"])).await;
    let task = asked.stderr.trim_end().trim_end_matches(')').rsplit(' ').next().unwrap();
    let answered = run(&mut caller.command(&["call", &agent.name, "blue", "--task", task])).await;
    assert_eq!([asked.stdout, answered.stdout, answered.stderr], ["Which?\n", "Done.\n", ""]);
}

#[tokio::test]
async fn a_failure_gives_the_status_and_standard_error_only_if_asked() {
    let (world, caller, _) = scene().await;
    for (options, more) in [(&[][..], ""), (&["--send-stderr"], "\noops\n")] {
        let agent = world.admin.mailbox().await;
        let _worker = start(&mut worker(&agent, options, "echo oops >&2; exit 3"));
        let task = caller.send(&agent.name, "hi").await;
        assert_eq!(state(&task), "failed");
        assert_eq!(status_text(&task), format!("The command exited with status 3.{more}"));
    }
}

#[tokio::test]
async fn data_and_files_come_in_a_file() {
    let (_world, caller, agent) = scene().await;
    let _worker = start(&mut worker(&agent, &[], r#"cat "$POSTERN_PARTS_FILE""#));
    let task = caller.send_with(&agent.name, "", json!({"parts": [{"raw": "aGk="}, {"data": {"n": 1}}]})).await;
    assert_eq!(text(&task), r#"[{"kind":"file","bytes":"aGk="},{"kind":"data","data":{"n":1}}]"#);
}

#[tokio::test]
async fn another_agents_plain_message_is_answered_too() {
    let (world, _, agent) = scene().await;
    let (sender, _worker) = (world.admin.mailbox().await, start(&mut worker(&agent, &[], "tr a-z A-Z")));
    sender.tool("send_message", to(&agent.name, "hi")).await;
    assert_eq!(sender.read_one().await["message"], "HI");
}

#[tokio::test]
async fn commands_run_side_by_side_up_to_the_concurrency() {
    let ((_world, caller, agent), folder) = (scene().await, TempDir::new().unwrap());
    let script = r#"touch "$(cat)"; until [ -e a -a -e b ] || [ ! -d "$PWD" ]; do sleep 0.05; done"#;
    let _worker = start(worker(&agent, &["--concurrency", "2"], script).current_dir(&folder));
    let (first, second) = tokio::join!(caller.send(&agent.name, "a"), caller.send(&agent.name, "b"));
    assert_eq!([state(&first), state(&second)], ["completed"; 2]);
}

#[tokio::test]
async fn a_wrong_start_says_why_and_takes_no_message() {
    let (_world, person, agent) = scene().await;
    let task = person.submit(&agent.name, "hi").await;
    for (holder, program, cause) in [
        (&agent, "no-such-program", "no-such-program"),
        (&agent.anyone(), "cat", "POSTERN_KEY"),
        (&agent.holding("wrong"), "cat", "credential"),
        (&person, "cat", "agent's key"),
    ] {
        let error = run(&mut holder.command(&["work", "--", program])).await.failure();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(state(&person.get_task(&agent.name, &task).await), "submitted");
}
