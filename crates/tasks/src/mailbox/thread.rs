//! Messages by alias. Two parties keep one thread, which is one context, until one of them starts another.
//! Beside that main thread are side threads: those that a sender names, and one for each of a person's keys.

use std::time::Duration;

use http::HeaderMap;
use postern_domain::{CallerId, Principal, TargetId, TaskId};
use postern_inbound::Permit;
use postern_protocol::{Message, Metadata, Part, TaskState, extensions_asked_for};
use postern_store::ledger::TaskFacts;
use uuid::Uuid;

use crate::{
    Ledger, Submission, TaskError, TaskHandle, live::Persistence, progress::Progress, replicas::upgrade::SIDE_THREADS,
    retry::digest, submit::ThreadTerms,
};

/// How far back in a thread a question may be, and still be what the next message answers.
const OPEN_QUESTION_DEPTH: u32 = 32;

/// A message to send in a thread.
pub struct ThreadMessage {
    /// Makes a repeat join the first attempt, as an A2A message's id does.
    pub id: Option<String>,
    pub parts: Vec<Part>,
    pub metadata: Metadata,
    /// These two are as in a [`Submission`].
    pub headers: HeaderMap,
    pub parent: Option<String>,
    pub thread: Thread,
    /// How long the sender will wait for the answer, through [`TaskHandle::collect`].
    pub wait: Duration,
}

/// Which thread a message is sent in.
#[derive(Clone, Debug)]
pub enum Thread {
    Latest,
    New,
    /// The sender's thread of this name, which `is_new` starts again.
    Named {
        name: String,
        is_new: bool,
    },
    Reply {
        context_id: String,
        message: TaskId,
        /// What that message was itself a reply to.
        original: Option<TaskId>,
        state: TaskState,
    },
}

/// A side thread. The ids of its contexts begin alike, which is how the store finds the latest.
struct SideThread {
    first_context: Uuid,
}

impl SideThread {
    /// Sets a side thread's contexts apart from the main thread's.
    const MARK: u8 = 0xff;
    /// What all its contexts have in common: this many bytes, which are spelled in so many characters.
    const SHARED_BYTES: usize = 10;
    const SHARED_CHARACTERS: usize = 23;

    /// None for an agent's main thread. A person's clients know nothing of each other, so each key or grant has its own.
    fn of(permit: &Permit, name: Option<&str>) -> Option<Self> {
        let who = permit.authenticated();
        if name.is_none() && matches!(who.caller().principal, Principal::Agent { .. }) {
            return None;
        }
        let key = who.connection().filter(|_| name.is_none());
        let mut bytes = digest(&(who.caller().id(), permit.target().id, name, key)).into_bytes();
        bytes[0] = Self::MARK;
        Some(Self { first_context: Uuid::from_bytes(bytes) })
    }

    fn prefix(&self) -> String {
        self.first_context.to_string()[..Self::SHARED_CHARACTERS].into()
    }

    fn new_context(&self) -> Uuid {
        let mut bytes = Uuid::new_v4().into_bytes();
        bytes[..Self::SHARED_BYTES].copy_from_slice(&self.first_context.as_bytes()[..Self::SHARED_BYTES]);
        Uuid::from_bytes(bytes)
    }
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
    /// The former name of [`Self::send_in_thread`].
    #[deprecated(note = "use `send_in_thread`")]
    pub async fn converse(&self, permit: &Permit, sending: ThreadMessage) -> Result<TaskHandle, TaskError> {
        self.send_in_thread(permit, sending).await
    }

    /// Sends a message in a thread: as the answer to the recipient's open question if it has one, else as a new task.
    /// An agent that does not wait finds the outcome in its mailbox.
    pub async fn send_in_thread(&self, permit: &Permit, sending: ThreadMessage) -> Result<TaskHandle, TaskError> {
        let own_mailbox = match permit.caller().principal {
            Principal::Agent { id, .. } => Some(TargetId::from(id)),
            _ => None,
        };
        // The first reply is the answer. What follows it is conversation.
        let outcome = if let Thread::Reply { original: None, state, .. } = sending.thread { Some(state) } else { None };
        let side_threads = self.store().compatibility().require(SIDE_THREADS);
        if let Thread::Named { .. } = sending.thread {
            side_threads.map_err(|pending| TaskError::invalid("thread", pending))?;
        }
        let side_thread = |name: Option<&str>| SideThread::of(permit, name).filter(|_| side_threads.is_ok());
        let context = async |name: Option<&str>, is_new| match (side_thread(name), is_new) {
            (Some(side), false) => self.latest_side_context(permit, &side).await,
            (Some(side), true) => Ok(side.new_context().to_string()),
            (None, false) => self.latest_main_context(permit, own_mailbox).await,
            (None, true) => Ok(Uuid::now_v7().to_string()),
        };
        let (context_id, in_reply_to, asker) = match sending.thread {
            Thread::Latest => (context(None, false).await?, None, None),
            Thread::New => (context(None, true).await?, None, None),
            Thread::Named { name, is_new } => (context(Some(&name), is_new).await?, None, None),
            Thread::Reply { context_id, message, original, .. } => (context_id, Some(message), original),
        };
        let terms = ThreadTerms {
            // A sender without a mailbox can get a reply only on the task itself.
            done_once_read: sending.wait.is_zero() && own_mailbox.is_some(),
            answer_to: own_mailbox.map(|mailbox| (mailbox, sending.wait)),
            in_reply_to,
            outcome,
        };
        let send = async |task_id: Option<TaskId>| {
            let message = Message {
                message_id: sending.id.clone().unwrap_or_default(),
                parts: sending.parts.clone(),
                metadata: sending.metadata.clone(),
                context_id: Some(context_id.clone()),
                task_id: task_id.map(|id| id.to_string()),
                ..Message::default()
            };
            let (headers, extensions) = (sending.headers.clone(), extensions_asked_for(&sending.headers));
            let submission =
                Submission { message, headers, extensions, parent: sending.parent.clone(), ..Submission::default() };
            Ok(self.submit(permit, submission, terms).await?.task)
        };
        match send(self.open_question(permit, &context_id, asker).await?).await {
            // The question was answered or withdrawn meanwhile.
            Err(TaskError::Busy | TaskError::Ended(_)) => send(None).await,
            sent => sent,
        }
    }

    async fn latest_side_context(&self, permit: &Permit, thread: &SideThread) -> Result<String, TaskError> {
        let store = self.store().tenant(permit.caller().tenant);
        let latest = store.latest_in_side_thread(&permit.caller().id(), permit.target().id, &thread.prefix()).await?;
        Ok(latest.map_or_else(|| thread.first_context.to_string(), |row| row.facts.context_id))
    }

    async fn latest_main_context(&self, permit: &Permit, own_mailbox: Option<TargetId>) -> Result<String, TaskError> {
        let store = self.store().tenant(permit.caller().tenant);
        let (sender, recipient) = (permit.caller().id(), CallerId::from(permit.target().id.to_string()));
        // Derived, so that two first messages sent at once still share their thread.
        let mut pair = [sender.as_str(), recipient.as_str()];
        pair.sort_unstable();
        let first_context = digest(&pair);
        let mut newest = Vec::new();
        for (from, to) in [(&sender, permit.target().id)].into_iter().chain(own_mailbox.map(|own| (&recipient, own))) {
            newest.extend(store.latest_in_thread(from, to).await?);
            // One first context in 256 begins with the mark by chance, and the store files it as a side thread's.
            if first_context.as_bytes()[0] == SideThread::MARK {
                newest.extend(store.latest_in_side_thread(from, to, &SideThread { first_context }.prefix()).await?);
            }
        }
        let latest = newest.into_iter().max_by_key(|row| row.facts.id);
        Ok(latest.map_or_else(|| first_context.to_string(), |row| row.facts.context_id))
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
            let (id, progress) = (row.facts.id, Progress::read(&row)?);
            let mut state = progress.state;
            if progress.may_check_at_remote(self.clock().now()) {
                let task = TaskHandle::new(self.load_row(row).await?);
                task.check_at_remote().await;
                state = task.state();
            }
            if state.is_interrupted() {
                waiting.push(id);
            }
        }
        Ok(preferred.filter(|id| waiting.contains(id)).or(waiting.first().copied()))
    }
}

impl TaskHandle {
    /// Ends the wait for a [`ThreadMessage`]'s outcome. True if it has come, and so will not be posted to the sender's
    /// mailbox.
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
