//! Bringing an outcome back to an agent that did not wait for it: a second task, in that agent's mailbox, which is
//! stored in the same commit as the outcome.

use std::time::Duration;

use postern_domain::{Target, TargetId, TargetKind, TaskId};
use postern_protocol::{Content, Message, Outcome, Part, Task};
use postern_store::ledger::{Origin, TaskFacts};
use serde_json::json;

use super::{Draft, TaskChange};
use crate::{
    event::{Entry, SendDetails},
    progress::{OwedAnswer, Progress},
    transcript::{Needs, Transcript},
};

/// Lets a sender whose wait is just ending say so, before its answer is posted behind its back.
const WAITER_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Answer {
    pub facts: TaskFacts,
    pub change: Box<TaskChange>,
}

impl Draft<'_> {
    /// The outcome of this turn goes to `mailbox`, unless its sender takes it within `wait`.
    pub fn owe_answer(&mut self, mailbox: TargetId, wait: Duration) {
        let not_before = if wait.is_zero() { self.now } else { self.now + wait + WAITER_GRACE };
        self.progress().answer = Some(OwedAnswer { mailbox, not_before });
    }

    /// The sender stops waiting. True if it takes the outcome with it; otherwise it will find that in its mailbox.
    pub fn collect_answer(&mut self) -> bool {
        let has_come = self.state().is_settled();
        self.progress().answer.take_if(|_| has_come);
        self.forward_answer();
        has_come
    }

    pub fn forward_answer(&mut self) {
        if let Some(answer) = &mut self.change.progress.answer {
            answer.not_before = self.now;
        }
    }

    pub(super) fn post_answer_if_due(&mut self) {
        let (now, progress) = (self.now, &mut self.change.progress);
        let is_due = progress.answer_due().is_some_and(|due| due <= now);
        let Some(owed) = progress.answer.take_if(|_| is_due) else { return };

        let asked = self.facts;
        // Only an agent has a mailbox to be owed an answer in.
        let Some(asker) = asked.calling_agent() else { return };
        let facts = TaskFacts {
            id: TaskId::generate(),
            tenant: asked.tenant,
            caller: asked.target.id.to_string().into(),
            caller_name: format!("@{}", asked.target.name),
            target: Target { id: owed.mailbox, name: asker.name.as_str().into(), kind: TargetKind::Mailbox },
            context_id: asked.context_id.clone(),
            origin: Origin::Answer,
            in_reply_to: Some(asked.id),
            created_at: now,
        };
        let mut outcome = self.transcript.clone();
        outcome.apply(Entry { at: now, events: self.change.events.clone() });
        let message = Message {
            parts: outcome_parts(&outcome.snapshot(Needs { history_length: Some(1), artifacts: true })),
            ..Message::default()
        };
        let request = SendDetails { outcome: Some(self.state()), ..SendDetails::default() };

        let transcript = Transcript::new(&facts);
        let mut draft = Draft::new(&facts, &transcript, Progress::new(now), now, self.timeouts, self.replica);
        draft.receive(message, request, false).expect("a new task takes its first message");
        let change = Box::new(draft.finish());
        self.change.answer = Some(Answer { facts, change });
    }
}

/// A letter has one text, so earlier output travels as data.
fn outcome_parts(task: &Task) -> Vec<Part> {
    let Outcome { text, earlier_text, attachments } = task.outcome();
    let earlier = earlier_text.map(|text| Content::Data(json!({"earlier_output": text}).into()).into());
    [Part::text(text)].into_iter().chain(attachments.into_iter().cloned()).chain(earlier).collect()
}
