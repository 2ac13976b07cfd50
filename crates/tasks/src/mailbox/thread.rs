//! Messages by alias. Two parties keep one thread, which is one context, until one of them starts another.

use std::time::Duration;

use postern_domain::{CallerId, Principal, TargetId, TaskId};
use postern_inbound::Permit;
use postern_protocol::{Message, Part, TaskState};
use postern_store::ledger::TaskFacts;
use uuid::Uuid;

use crate::{
    Ledger, Submission, TaskError, TaskHandle, live::Persistence, progress::Progress, retry::digest, submit::Terms,
};

/// How far back in a thread a question may be, and still be what the next message answers.
const OPEN_QUESTION_DEPTH: u32 = 32;

pub struct Note {
    /// Makes a repeat join the first attempt, as an A2A message's id does.
    pub id: Option<String>,
    pub parts: Vec<Part>,
    pub thread: Thread,
    /// How long the sender will wait for the answer, through [`TaskHandle::collect`].
    pub wait: Duration,
}

#[derive(Clone, Debug)]
pub enum Thread {
    Latest,
    New,
    Reply {
        context_id: String,
        message: TaskId,
        /// What that message was itself a reply to.
        original: Option<TaskId>,
        state: TaskState,
    },
}

impl Thread {
    pub(super) fn replying_to(message: &TaskFacts, state: TaskState) -> Self {
        Self::Reply {
            context_id: message.context_id.clone(),
            message: message.id,
            original: message.in_reply_to,
            state,
        }
    }
}

impl Ledger {
    /// Sends a message in a thread: as the answer to the recipient's open question if it has one, else as a new task.
    /// An agent that does not wait finds the outcome in its mailbox.
    pub async fn converse(&self, permit: &Permit, note: Note) -> Result<TaskHandle, TaskError> {
        let own_mailbox = match permit.caller().principal {
            Principal::Agent { id, .. } => Some(TargetId::from(id)),
            _ => None,
        };
        // The first reply is the answer. What follows it is conversation.
        let outcome = if let Thread::Reply { original: None, state, .. } = note.thread { Some(state) } else { None };
        let (context_id, in_reply_to, asker) = match note.thread {
            Thread::Latest => (self.latest_thread(permit, own_mailbox).await?, None, None),
            Thread::New => (Uuid::now_v7().to_string(), None, None),
            Thread::Reply { context_id, message, original, .. } => (context_id, Some(message), original),
        };
        let terms = Terms {
            // A sender without a mailbox can get a reply only on the task itself.
            done_once_read: note.wait.is_zero() && own_mailbox.is_some(),
            answer_to: own_mailbox.map(|mailbox| (mailbox, note.wait)),
            in_reply_to,
            outcome,
        };
        let send = async |task_id: Option<TaskId>| {
            let message = Message {
                message_id: note.id.clone().unwrap_or_default(),
                parts: note.parts.clone(),
                context_id: Some(context_id.clone()),
                task_id: task_id.map(|id| id.to_string()),
                ..Message::default()
            };
            Ok(self.submit(permit, Submission { message, ..Submission::default() }, terms).await?.task)
        };
        match send(self.open_question(permit, &context_id, asker).await?).await {
            // The question was answered or withdrawn meanwhile.
            Err(TaskError::Busy | TaskError::Ended(_)) => send(None).await,
            sent => sent,
        }
    }

    async fn latest_thread(&self, permit: &Permit, own_mailbox: Option<TargetId>) -> Result<String, TaskError> {
        let store = self.store().tenant(permit.caller().tenant);
        let (sender, recipient) = (permit.caller().id(), CallerId::from(permit.target().id.to_string()));
        let sent = store.latest_in_thread(&sender, permit.target().id).await?;
        let received = match own_mailbox {
            Some(mailbox) => store.latest_in_thread(&recipient, mailbox).await?,
            None => None,
        };
        let latest = sent.into_iter().chain(received).max_by_key(|row| row.facts.id);
        Ok(latest.map(|row| row.facts.context_id).unwrap_or_else(|| {
            // Derived, so that two first messages sent at once still share their thread.
            let mut pair = [sender.as_str(), recipient.as_str()];
            pair.sort_unstable();
            digest(&pair).to_string()
        }))
    }

    /// The task in this thread that waits for the sender: `preferred` if that one does, else the newest.
    async fn open_question(
        &self,
        permit: &Permit,
        context_id: &str,
        preferred: Option<TaskId>,
    ) -> Result<Option<TaskId>, TaskError> {
        let (caller, target) = (permit.caller(), Some(permit.target().id));
        let store = self.store().tenant(caller.tenant);
        let mut waiting = Vec::new();
        for row in store.context_tasks(&caller.id(), context_id, target, None, OPEN_QUESTION_DEPTH).await? {
            if Progress::read(&row)?.state.is_interrupted() {
                waiting.push(row.facts.id);
            }
        }
        Ok(preferred.filter(|id| waiting.contains(id)).or(waiting.first().copied()))
    }
}

impl TaskHandle {
    /// Ends the wait for a [`Note`]'s outcome. True if it has come, and so will not be posted to the sender's mailbox.
    pub async fn collect(&self) -> Result<bool, TaskError> {
        self.live.change(Persistence::Once, |draft| Ok(draft.collect_answer())).await
    }

    /// Ends that wait for a sender who has gone: the outcome goes to its mailbox, even if it has already come.
    pub async fn forward_answer(&self) -> Result<(), TaskError> {
        let forwarded = self.live.change(Persistence::Once, |draft| {
            draft.forward_answer();
            Ok(())
        });
        forwarded.await
    }
}
