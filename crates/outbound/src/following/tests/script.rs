//! The notation of the tables: `seconds heard | stored | next step`, one exchange on each line.
//!
//! Heard are `task`, `status` and `shown` (the reply to a get) with a state, `chunk`, `whole` and `message` with a text,
//! `end`, `silence` and `interjection`. In place of a state, `end` and `shown` take a fault: a JSON-RPC code, an HTTP
//! status, `broken` or `garbled`. Details follow as `says=`, `id=` (the message's), `out=`, `history=`, `task=` and `at=`.
//! In texts, `_` is a space and `LONG` stands for 300 bytes.

use std::{collections::HashMap, time::Duration};

use http::StatusCode;
use postern_domain::Timestamp;
use postern_egress::EgressError;
use postern_protocol::{
    Artifact, ArtifactUpdate, ErrorKind, Message, Metadata, Part, StatusUpdate, StreamEvent, Task, TaskState,
    TaskStatus, client::RemoteError, text_of,
};

use crate::{
    client::RemoteTask,
    fault::RemoteFault,
    following::{Follower, FollowerInput, FollowingTerms, NextStep, Question, Record, Start},
};

/// A 1.0 remote that streams.
pub(super) const STREAMS: FollowingTerms = FollowingTerms {
    is_streamed: true,
    may_subscribe: true,
    ends_failed_tasks: true,
    is_signed: false,
    has_artifacts: false,
    hides_progress: false,
    deliver: Duration::from_secs(120),
    first_reply: Duration::from_secs(600),
};
/// A 0.3 remote that streams.
pub(super) const LEGACY: FollowingTerms = FollowingTerms { may_subscribe: false, ends_failed_tasks: false, ..STREAMS };
pub(super) const POLLED: FollowingTerms = FollowingTerms { is_streamed: false, may_subscribe: false, ..STREAMS };

/// Follows a task's first message.
#[track_caller]
pub(super) fn first_turn(terms: FollowingTerms, table: &str) {
    check(Follower::new(Start::Reply, RemoteTask::default(), None, terms), table);
}

/// Follows a task that has asked `which?`, with the id `q`, at second 100 of the remote's clock.
#[track_caller]
pub(super) fn after_question(start: Start, terms: FollowingTerms, table: &str) {
    let question =
        Question { message: Some(Message::agent_text("q", "which?")), asked_at: time("100"), may_be_reworded: false };
    check(Follower::new(start, RemoteTask { id: "t".into(), context_id: "c".into() }, Some(question), terms), table);
}

#[track_caller]
fn check(mut follower: Follower, table: &str) {
    for line in table.trim().lines() {
        let [input, stored, next] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (seconds, input) = input.split_once(' ').unwrap();
        follower.hear(heard(input.trim()), Duration::from_secs_f64(seconds.parse().unwrap()));
        let records = Vec::from_iter(follower.take_records().iter().map(describe_record)).join("; ");
        // What follows an ending is never done, so a row leaves it out.
        let step = if next.is_empty() { String::new() } else { describe_step(follower.step()) };
        assert_eq!((records.as_str(), step.as_str()), (stored, next), "{line}");
    }
}

fn heard(input: &str) -> FollowerInput {
    let mut words = input.split_whitespace();
    let (kind, subject) = (words.next().unwrap(), words.next().unwrap_or_default());
    let details: HashMap<_, _> = words.map(|word| word.split_once('=').unwrap()).collect();
    let (task_id, context_id) = (details.get("task").unwrap_or(&"t").to_string(), "c".to_owned());
    let said = |words: &str| Message::agent_text(*details.get("id").unwrap_or(&words), text(words));
    let artifact =
        |words| Artifact { artifact_id: "a".into(), parts: vec![Part::text(text(words))], ..Artifact::default() };
    let status = TaskState::ALL.into_iter().find(|state| state.as_str() == subject).map(|state| TaskStatus {
        state,
        message: details.get("says").map(|words| said(words)),
        timestamp: details.get("at").and_then(|at| time(at)),
    });
    let metadata = Metadata::new();
    let task = |status| Task {
        id: task_id.clone(),
        context_id: context_id.clone(),
        status,
        artifacts: details.get("out").copied().map(artifact).into_iter().collect(),
        history: details.get("history").into_iter().flat_map(|list| list.split(',')).map(said).collect(),
        metadata: Metadata::new(),
    };
    match (kind, status) {
        ("task", Some(status)) => FollowerInput::Event(StreamEvent::Task(task(status))),
        ("status", Some(status)) => {
            FollowerInput::Event(StreamEvent::Status(StatusUpdate { task_id, context_id, status, metadata }))
        }
        ("chunk" | "whole", _) => {
            let (artifact, append, last_chunk) = (artifact(subject), kind == "chunk", false);
            FollowerInput::Event(StreamEvent::Artifact(ArtifactUpdate {
                task_id,
                context_id,
                artifact,
                append,
                last_chunk,
                metadata,
            }))
        }
        ("message", _) => {
            let task_id = details.get("task").map(|id| id.to_string());
            FollowerInput::Event(StreamEvent::Message(Message { task_id, ..said(subject) }))
        }
        ("shown", status) => FollowerInput::Task(status.map(task).ok_or_else(|| fault(subject))),
        ("end", _) => FollowerInput::End((!subject.is_empty()).then(|| fault(subject))),
        ("silence", _) => FollowerInput::Silence,
        ("interjection", _) => FollowerInput::Interjection,
        _ => panic!("{input}"),
    }
}

fn fault(word: &str) -> RemoteFault {
    match word.parse::<i64>() {
        Ok(code @ ..0) => {
            let error = RemoteError { kind: ErrorKind::from_code(code), code, message: "oops".into() };
            RemoteFault::answered(StatusCode::OK, None, Some(error))
        }
        Ok(status) => RemoteFault::answered(StatusCode::from_u16(status as u16).unwrap(), None, None),
        Err(_) if word == "garbled" => EgressError::Malformed.into(),
        Err(_) => EgressError::Broken.into(),
    }
}

fn time(seconds: &str) -> Option<Timestamp> {
    Timestamp::from_timestamp(seconds.parse().ok()?, 0)
}

fn text(words: &str) -> String {
    words.replace('_', " ").replace("LONG", &"tide ".repeat(60))
}

fn words(parts: &[Part]) -> String {
    let text = text_of(parts);
    if text.contains("oops") { "oops".into() } else { text.replace(&"tide ".repeat(60), "LONG").replace(' ', "_") }
}

fn describe_record(record: &Record) -> String {
    match record {
        Record::Events(events) => Vec::from_iter(events.iter().map(describe_event)).join(", "),
        Record::LostContact(_) => "lost contact".into(),
        Record::Remark(message) => format!("remark {}", words(&message.parts)),
        Record::Refusal(_) => "refusal".into(),
        Record::StillWaiting => "still waiting".into(),
        Record::HungUp => "hung up".into(),
        Record::LostTrack { was_ever_shown: true, .. } => "lost track".into(),
        Record::LostTrack { was_ever_shown: false, .. } => "never shown".into(),
    }
}

fn describe_event(event: &StreamEvent) -> String {
    let describe_status = |status: &TaskStatus| {
        let says = status.message.iter().map(|message| format!(" says={}", words(&message.parts)));
        status.state.as_str().to_owned() + &String::from_iter(says)
    };
    match event {
        StreamEvent::Task(task) => {
            let list = |name: &str, items: Vec<String>| match items.is_empty() {
                true => String::new(),
                false => format!(" {name}={}", items.join(",")),
            };
            let out = list("out", task.artifacts.iter().map(|artifact| words(&artifact.parts)).collect());
            let history = list("history", task.history.iter().map(|message| words(&message.parts)).collect());
            format!("{}{out}{history}", describe_status(&task.status))
        }
        StreamEvent::Status(update) => describe_status(&update.status),
        StreamEvent::Artifact(update) => {
            format!("{} {}", if update.append { "chunk" } else { "whole" }, words(&update.artifact.parts))
        }
        StreamEvent::Message(message) => format!("message {}", words(&message.parts)),
    }
}

fn describe_step(step: NextStep) -> String {
    let (name, at) = match step {
        NextStep::Read { until } => ("read", until),
        NextStep::Get { at, .. } => ("get", at),
        NextStep::Subscribe { at } => ("subscribe", at),
    };
    format!("{name} {}", (at.as_secs_f64() * 100.0).round() / 100.0)
}
