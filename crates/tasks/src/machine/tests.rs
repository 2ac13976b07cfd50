//! Whatever callers, agents, crashes and time do, in whatever order, the state machine keeps its promises.

use std::{collections::HashMap, time::Duration};

use chrono::DateTime;
use postern_domain::{ReplicaId, Target, TargetId, TargetKind, TaskId, TenantId, Timestamp};
use postern_protocol::{
    Artifact, ArtifactUpdate, Message, Metadata, Part, StatusUpdate, StreamEvent, Task, TaskState, TaskStatus, text_of,
};
use postern_store::ledger::{Origin, TaskFacts};
use proptest::{
    prelude::{Just, Strategy, any, prop},
    prop_assert, prop_assert_eq, prop_oneof, proptest,
    test_runner::{Config, RngSeed},
};

use super::{Draft, MailboxReply, ReplyState, SendOutcome, TaskChange};
use crate::{Delivery, Entry, Event, SendDetails, TaskError, Timeouts, progress::Progress, transcript::Transcript};

const TIMEOUTS: Timeouts = Timeouts {
    send_wait: Duration::from_secs(25),
    blocking_wait: Duration::from_secs(600),
    deliver: Duration::from_secs(120),
    first_reply: Duration::from_secs(600),
    task: Duration::from_secs(1000),
};

/// Long enough to be stored as a splice of its own beginning.
const LONG: &str = match str::from_utf8(&[b'z'; 300]) {
    Ok(text) => text,
    Err(_) => unreachable!(),
};

/// A task and its stored entries, without a database.
struct Bench {
    facts: TaskFacts,
    progress: Progress,
    transcript: Transcript,
    /// The same, as it is kept when memory is short.
    without_content: Transcript,
    stored: Vec<String>,
    /// What a subscriber that keeps up has been sent.
    streamed: Vec<StreamEvent>,
    /// Messages to a working task, which begin no turn.
    interjections: usize,
    answers: Vec<TaskFacts>,
    now: Timestamp,
}

/// All that a change stores, less the messages' ids, some of which are random.
fn without_new_ids(change: &TaskChange) -> (Progress, String) {
    let events = serde_json::to_string(&(&change.events, change.answer.as_ref().map(|answer| &answer.change.events)));
    let after_id = |piece: &str| piece.split_once('"').unwrap_or_default().1.to_owned();
    let rest = events.unwrap().split(r#""messageId":""#).map(after_id).collect();
    (change.progress.clone(), rest)
}

impl Bench {
    fn sent_to(kind: TargetKind) -> Self {
        let now = DateTime::from_timestamp(1_800_000_000, 0).unwrap();
        let facts = TaskFacts {
            id: TaskId::generate(),
            tenant: TenantId::generate(),
            caller: uuid::Uuid::max().to_string().into(),
            caller_name: "@caller".into(),
            target: Target { id: TargetId::generate(), name: "agent".into(), kind },
            context_id: "c1".into(),
            origin: Origin::Mcp,
            in_reply_to: None,
            created_at: now,
        };
        let (progress, transcript) = (Progress::new(now), Transcript::new(&facts));
        let mut without_content = transcript.clone();
        without_content.drop_content();
        let mut bench = Self {
            without_content,
            facts,
            progress,
            transcript,
            stored: Vec::new(),
            streamed: Vec::new(),
            interjections: 0,
            answers: Vec::new(),
            now,
        };
        bench.take(Step::Send);
        bench
    }

    /// Also checks that a draft which misses no dropped content comes out as it does with all of it.
    fn change(&mut self, change: impl Fn(&mut Draft) -> Result<(), TaskError>) {
        let replica = ReplicaId::generate();
        let [whole, partial] = [&self.transcript, &self.without_content].map(|transcript| {
            let mut draft = Draft::new(&self.facts, transcript, self.progress.clone(), self.now, &TIMEOUTS, replica);
            change(&mut draft).ok().map(|()| draft.finish())
        });
        if !self.without_content.was_missed() {
            assert_eq!(partial.as_ref().map(without_new_ids), whole.as_ref().map(without_new_ids));
        }
        let Some(change) = whole else { return };
        self.progress = serde_json::from_str(&serde_json::to_string(&change.progress).unwrap()).unwrap();
        assert_eq!(self.progress, change.progress);
        self.answers.extend(change.answer.map(|answer| answer.facts));
        if !change.events.is_empty() {
            let entry = Entry { at: self.now, events: change.events };
            self.stored.push(serde_json::to_string(&entry).unwrap());
            let is_message = |event: &&Event| matches!(event, Event::Received { .. });
            let was_working = self.transcript.turns() > 0 && !self.transcript.task().status.state.is_interrupted();
            self.interjections += entry.events.iter().filter(is_message).filter(|_| was_working).count();
            self.without_content.apply(entry.clone());
            self.streamed.extend(self.transcript.apply_and_expand(entry).into_updates(&self.facts, false));
        }
    }

    /// Runners and takeovers are fenced: they act only on a held task.
    fn as_holder(&mut self, change: impl Fn(&mut Draft)) {
        if self.progress.holder.is_some() {
            self.change(|draft| {
                change(draft);
                Ok(())
            });
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Send => self.change(|draft| {
                draft.receive(
                    Message { parts: vec![Part::text("hi")], ..Message::default() },
                    SendDetails::default(),
                    true,
                )?;
                draft.owe_answer(uuid::Uuid::max().into(), Duration::ZERO);
                Ok(())
            }),
            Step::Cancel => self.change(|draft| draft.request_cancel(None)),
            Step::Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                self.change(|draft| {
                    draft.expire();
                    Ok(())
                });
            }
            Step::Crash => self.as_holder(|draft| draft.take_over()),
            Step::Mark => self.as_holder(|draft| draft.mark_sending()),
            Step::ClearMark => self.as_holder(|draft| draft.clear_mark(Some("refused"))),
            Step::Fail(failure) => self.as_holder(|draft| draft.fail(failure, "gave up")),
            Step::Check => self.change(|draft| {
                draft.check_at_remote();
                Ok(())
            }),
            Step::SettleInterjection => self.as_holder(|draft| draft.settle_interjection()),
            Step::RefuseCancel => self.as_holder(|draft| draft.refuse_cancel()),
            Step::Report(events) => {
                self.as_holder(|draft| events.iter().cloned().for_each(|event| draft.report(event)))
            }
            Step::Read => self.change(|draft| {
                draft.read(60, false);
                Ok(())
            }),
            Step::Reply(state, text) => {
                let parts: Vec<_> = text.into_iter().map(Part::text).collect();
                self.change(|draft| draft.reply(MailboxReply { state, parts: parts.clone(), lease: None, seq: None }));
            }
        }
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.stored.iter().map(|body| serde_json::from_str(body).unwrap())
    }

    fn updates(&self) -> Vec<StreamEvent> {
        self.entries().flat_map(|entry| entry.into_updates(&self.facts, false)).collect()
    }

    fn answer(&self) -> String {
        self.transcript.task().answer()
    }
}

#[derive(Clone, Debug)]
enum Step {
    Send,
    Cancel,
    Wait(u64),
    Crash,
    Mark,
    ClearMark,
    Fail(SendOutcome),
    Check,
    SettleInterjection,
    RefuseCancel,
    Report(Vec<StreamEvent>),
    Read,
    Reply(ReplyState, Option<&'static str>),
}

fn artifact(id: &str, chunks: &[&str]) -> Artifact {
    Artifact { artifact_id: id.into(), parts: chunks.iter().copied().map(Part::text).collect(), ..Artifact::default() }
}

fn status(state: TaskState) -> TaskStatus {
    TaskStatus { state, message: None, timestamp: None }
}

fn snapshot(state: TaskState, artifacts: Vec<Artifact>) -> StreamEvent {
    let (id, context_id) = ("remote-task".into(), "remote-context".into());
    StreamEvent::Task(Task {
        id,
        context_id,
        status: status(state),
        artifacts,
        history: vec![],
        metadata: Metadata::new(),
    })
}

fn chunk(artifact: Artifact, append: bool) -> StreamEvent {
    let (task_id, context_id, metadata) = ("remote-task".into(), "remote-context".into(), Metadata::new());
    StreamEvent::Artifact(ArtifactUpdate { task_id, context_id, artifact, append, last_chunk: false, metadata })
}

fn any_event() -> impl Strategy<Value = StreamEvent> {
    let state = || prop_oneof![4 => Just(TaskState::Working), 1 => prop::sample::select(&TaskState::ALL[..])];
    let any_artifact = || {
        let chunks = prop::collection::vec(prop::sample::select(vec!["x", " y", LONG, &LONG[..280]]), 0..3);
        (prop::sample::select(&["a", "b", ""][..]), chunks).prop_map(|(id, chunks)| artifact(id, &chunks))
    };
    let update = |state| {
        let (task_id, context_id) = ("remote-task".into(), "remote-context".into());
        StreamEvent::Status(StatusUpdate { task_id, context_id, status: status(state), metadata: Metadata::new() })
    };
    prop_oneof![
        3 => (state(), prop::collection::vec(any_artifact(), 0..3)).prop_map(|(state, all)| snapshot(state, all)),
        3 => (any_artifact(), any::<bool>()).prop_map(|(artifact, append)| chunk(artifact, append)),
        3 => state().prop_map(update),
        1 => Just(StreamEvent::Message(Message::agent_text("", "news"))),
    ]
}

fn any_step() -> impl Strategy<Value = Step> {
    let failures = &[SendOutcome::Undelivered, SendOutcome::Unconfirmed, SendOutcome::Delivered][..];
    let replies = &[ReplyState::Working, ReplyState::Working, ReplyState::InputRequired, ReplyState::Completed][..];
    let simple = vec![
        Step::Send,
        Step::Crash,
        Step::Mark,
        Step::ClearMark,
        Step::Check,
        Step::SettleInterjection,
        Step::RefuseCancel,
        Step::Read,
    ];
    prop_oneof![
        12 => prop::sample::select(simple),
        1 => Just(Step::Cancel),
        1 => prop::sample::select(failures).prop_map(Step::Fail),
        3 => (0..200_u64).prop_map(Step::Wait),
        6 => prop::collection::vec(any_event(), 1..4).prop_map(Step::Report),
        4 => (prop::sample::select(replies), prop::option::of(Just("x"))).prop_map(|(to, text)| Step::Reply(to, text)),
    ]
}

fn any_history() -> impl Strategy<Value = (TargetKind, Vec<Step>)> {
    (prop::sample::select(&[TargetKind::Remote, TargetKind::Mailbox][..]), prop::collection::vec(any_step(), 0..25))
}

fn after(kind: TargetKind, steps: impl IntoIterator<Item = Step>) -> Bench {
    let mut bench = Bench::sent_to(kind);
    steps.into_iter().for_each(|step| bench.take(step));
    bench
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_final_state_never_changes_and_an_open_task_is_never_forgotten((kind, steps) in any_history()) {
        let mut bench = Bench::sent_to(kind);
        for step in steps {
            let (before, entries) = (bench.progress.state, bench.stored.len());
            bench.take(step);
            let standing = bench.progress.standing(&TIMEOUTS);
            prop_assert_eq!(standing.state, bench.transcript.task().status.state);
            if before.is_terminal() {
                prop_assert_eq!((standing.state, bench.stored.len()), (before, entries));
            }
            if standing.state.is_terminal() {
                prop_assert_eq!((standing.due_at, standing.holder, standing.queued_at), (None, None, None));
            } else {
                let is_in_hand = standing.holder.is_some() || standing.queued_at.or(bench.progress.lease_ends()).is_some();
                prop_assert!(standing.due_at.is_some() && (is_in_hand || standing.state == TaskState::InputRequired));
            }
        }
        bench.take(Step::Wait(TIMEOUTS.task.as_secs()));
        prop_assert!(bench.progress.state.is_terminal());
    }

    #[test]
    fn a_send_that_may_have_arrived_never_counts_as_unsent_again(steps in prop::collection::vec(any_step(), 0..25)) {
        let mut bench = Bench::sent_to(TargetKind::Remote);
        for step in steps {
            let (before, turns) = (bench.progress.delivery, bench.transcript.turns());
            bench.take(step);
            if matches!(before, Delivery::InDoubt | Delivery::Delivered) && bench.transcript.turns() == turns {
                prop_assert!(matches!(bench.progress.delivery, Delivery::InDoubt | Delivery::Delivered));
            }
            let is_flagged = bench.transcript.task().metadata.contains_key("possibly_delivered");
            prop_assert_eq!(is_flagged, bench.progress.state.is_terminal() && bench.progress.possibly_delivered());
        }
    }

    #[test]
    fn a_restart_and_a_streaming_client_both_arrive_at_the_stored_task((kind, steps) in any_history()) {
        let bench = after(kind, steps);
        let mut reloaded = Transcript::new(&bench.facts);
        bench.entries().for_each(|entry| reloaded.apply(entry));
        prop_assert_eq!(reloaded.task(), bench.transcript.task());

        let stored = reloaded.task().artifacts.iter().map(|held| (held.artifact_id.clone(), text_of(&held.parts)));
        let stored: HashMap<_, _> = stored.collect();
        // One who reads the entries late skips restatements, and has them all only once the turn has ended.
        let late = bench.progress.state.is_terminal().then(|| bench.updates());
        for updates in late.iter().chain([&bench.streamed]) {
            let mut client = HashMap::<String, String>::new();
            for update in updates {
                if let StreamEvent::Artifact(ArtifactUpdate { artifact, append, .. }) = update {
                    prop_assert!(!artifact.parts.is_empty());
                    let so_far = if *append { client[&artifact.artifact_id].as_str() } else { "" };
                    client.insert(artifact.artifact_id.clone(), format!("{so_far}{}", text_of(&artifact.parts)));
                }
            }
            client.retain(|id, text| !text.is_empty() || stored.contains_key(id));
            prop_assert_eq!(&client, &stored);
        }
        prop_assert!(!bench.stored.concat().contains("remote-"), "the remote's ids stay out of the content");
    }

    #[test]
    fn every_turn_that_ends_posts_one_answer((kind, steps) in any_history()) {
        let bench = after(kind, steps.into_iter().chain([Step::Wait(TIMEOUTS.task.as_secs())]));
        prop_assert_eq!(bench.answers.len(), bench.transcript.turns() - bench.interjections);
        prop_assert!(bench.answers.iter().all(|answer| answer.in_reply_to == Some(bench.facts.id)));
    }
}

#[test]
fn polling_stores_only_what_is_new() {
    let poll = |state, chunks| Step::Report(vec![snapshot(state, vec![artifact("a", chunks)])]);
    let polls = [&["1"][..], &["1"], &["1", "2"], &["1", "2"]].map(|chunks| poll(TaskState::Working, chunks));
    let bench = after(TargetKind::Remote, polls.into_iter().chain([poll(TaskState::Completed, &["1", "2", "3"])]));

    let written = bench.updates().into_iter().filter_map(|update| match update {
        StreamEvent::Artifact(update) => Some((text_of(&update.artifact.parts), update.append)),
        _ => None,
    });
    assert_eq!(written.collect::<Vec<_>>(), [("1".into(), false), ("2".into(), true), ("123".into(), false)]);
}

#[test]
fn a_second_reader_replaces_the_first_ones_chunks_but_not_an_earlier_turns() {
    let chunk = |text| Step::Reply(ReplyState::Working, Some(text));
    let first_turn = [Step::Read, chunk("kept "), Step::Reply(ReplyState::InputRequired, Some("which?")), Step::Send];
    let second_turn = [Step::Read, chunk("lost "), Step::Wait(60), Step::Read, chunk("new ")];
    let done = [Step::Reply(ReplyState::Completed, Some("end"))];
    let bench = after(TargetKind::Mailbox, first_turn.into_iter().chain(second_turn).chain(done));
    assert_eq!(bench.answer(), "kept new end");
}

#[test]
fn chunks_before_a_wordless_question_are_the_question() {
    let asked =
        [Step::Read, Step::Reply(ReplyState::Working, Some("which?")), Step::Reply(ReplyState::InputRequired, None)];
    let mut bench = after(TargetKind::Mailbox, asked);
    assert_eq!(text_of(&bench.transcript.task().status.message.as_ref().unwrap().parts), "which?");

    [Step::Send, Step::Read, Step::Reply(ReplyState::Completed, Some("blue"))]
        .into_iter()
        .for_each(|step| bench.take(step));
    assert_eq!(bench.answer(), "blue");
}

#[test]
fn progress_is_superseded_and_its_restatements_are_stored_as_what_they_add() {
    let progress = |text: String| {
        let status = TaskStatus { message: Some(Message::agent_text("", text)), ..status(TaskState::Working) };
        let (task_id, context_id) = ("remote-task".into(), "remote-context".into());
        Step::Report(vec![StreamEvent::Status(StatusUpdate { task_id, context_id, status, metadata: Metadata::new() })])
    };
    let texts = Vec::from_iter((1..=100).flat_map(|times| [LONG.repeat(times), "using a tool".into()]));
    let bench = after(TargetKind::Remote, texts.iter().cloned().map(progress));

    let said = bench.streamed.iter().filter_map(|update| match update {
        StreamEvent::Status(update) => Some(text_of(&update.status.message.as_ref()?.parts)),
        _ => None,
    });
    assert!(Vec::from_iter(said) == texts);
    assert!(bench.stored.concat().len() < 100 * (LONG.len() + 650));
    assert_eq!(bench.transcript.task().history.len(), 1);
}

#[test]
fn statuses_that_were_stored_without_a_kind_are_history() {
    let mut transcript = Bench::sent_to(TargetKind::Remote).transcript;
    let piece =
        r#"{"status":{"state":"working","message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"ha"}]}}}"#;
    transcript.apply(serde_json::from_str(&format!(r#"{{"at":0,"events":[{piece},{piece},{piece}]}}"#)).unwrap());
    assert_eq!(Vec::from_iter(transcript.task().history.iter().map(|said| text_of(&said.parts))), ["hi", "ha", "ha"]);
}
