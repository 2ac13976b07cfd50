//! Accepting a message: as a new task, as a later message to a task, or as a retry of either.

use std::{sync::Arc, time::Duration};

use http::HeaderMap;
use postern_domain::{TargetId, TargetKind, TaskId};
use postern_inbound::{Door, Permit};
use postern_protocol::{Message, Metadata, PushConfig, TaskState, Version};
use postern_store::ledger::{NewWebhook, Origin, RetryKeys, TaskFacts};
use postern_telemetry::spans;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{
    Chain, Delivery, Ledger, Subscription, TaskError, TaskHandle,
    checks::CheckedMessage,
    event::SendDetails,
    live::{Committed, Live, Persistence},
    machine::{Conditions, Draft},
    retry,
    subscription::Listener,
};

/// How long a message to a working task waits for its turn, and then for the remote to take or refuse it.
const INTERJECTION_WAIT: Duration = Duration::from_secs(5);

/// A message and what came with it. The message's `task_id` and `context_id` are Postern's, as the caller knows them.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub message: Message,
    /// The request's own, beside the message's.
    pub metadata: Metadata,
    pub accepted_output_modes: Vec<String>,
    pub extensions: Vec<String>,
    /// All of the request's. Only those that the remote's `forward_headers` names are kept.
    pub headers: HeaderMap,
    pub hops: u32,
    /// Stands in for the message's id in recognising a retry, and refuses other words while the first may still run.
    pub label: Option<String>,
    /// The id of the sender's own task that this one is for. It comes before the one in `headers`.
    pub parent: Option<String>,
    /// With the generation in which its notifications are to be written.
    pub webhook: Option<(PushConfig, Version)>,
    /// A call that the runner would not make is an error at once, and not a task that fails.
    pub refuse_if_blocked: bool,
}

/// The task of an accepted message, and whether that was a retry.
pub struct Accepted {
    pub task: TaskHandle,
    /// The message was a retry, and this is its first attempt's task.
    pub replayed: bool,
}

/// How a message in a thread differs from an A2A send.
#[derive(Clone, Copy, Default)]
pub(crate) struct ThreadTerms {
    pub done_once_read: bool,
    /// The sender's mailbox, and how long the sender waits before it wants the answer there.
    pub answer_to: Option<(TargetId, Duration)>,
    pub in_reply_to: Option<TaskId>,
    /// What came of the message that this one replies to.
    pub outcome: Option<TaskState>,
}

/// A submission that has passed its checks.
struct Intake {
    message: Message,
    request: SendDetails,
    keys: RetryKeys,
    terms: ThreadTerms,
    conditions: Option<Conditions>,
    chain: Option<Chain>,
    /// Why a check has stopped the message.
    denial: Option<String>,
    webhook: Option<(PushConfig, Version)>,
    /// The caller streams, and must miss nothing that follows its message.
    listens: bool,
}

/// What a later message has added to its task.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Added {
    /// It was a retry.
    Nothing,
    Answer,
    Interjection,
}

/// A message that a task has taken. A listener is there if the message was new and its caller streams.
type Taken = (Accepted, Option<Listener>);

impl Ledger {
    /// Returns once the message is on disk. From then on it does not depend on the caller or on this process.
    pub async fn send(&self, permit: &Permit, submission: Submission) -> Result<Accepted, TaskError> {
        self.submit(permit, submission, ThreadTerms::default()).await
    }

    /// The same, with a stream that opens with the task and ends when the agent's turn does.
    pub async fn send_streaming(
        &self,
        permit: &Permit,
        submission: Submission,
        history_length: Option<usize>,
    ) -> Result<(Accepted, Subscription), TaskError> {
        let (accepted, listener) = self.take(permit, submission, ThreadTerms::default(), true).await?;
        let subscription = match listener {
            Some(listener) => listener.since_message(history_length),
            None => Listener::new(accepted.task.live.clone()).rest_of_turn(history_length),
        };
        Ok((accepted, subscription))
    }

    pub(crate) async fn submit(
        &self,
        permit: &Permit,
        submission: Submission,
        terms: ThreadTerms,
    ) -> Result<Accepted, TaskError> {
        Ok(self.take(permit, submission, terms, false).await?.0)
    }

    async fn take(
        &self,
        permit: &Permit,
        submission: Submission,
        terms: ThreadTerms,
        listens: bool,
    ) -> Result<Taken, TaskError> {
        if self.0.draining.is_cancelled() {
            return Err(TaskError::ShuttingDown);
        }
        self.require_room(permit.caller())?;
        self.require_storage(permit.authenticated().tenant()).await?;
        let recipient = self.apply_send_rules(permit, &submission).await?;
        let Submission {
            mut message,
            mut metadata,
            accepted_output_modes,
            extensions,
            headers,
            hops,
            label,
            parent,
            webhook,
            ..
        } = submission;
        message.task_id.take_if(|id| id.is_empty());
        message.context_id.take_if(|id| id.is_empty());
        if let Some((config, _)) = &webhook {
            Box::pin(self.check_webhook(permit.caller().tenant, config)).await?;
        }

        let (tenant, caller) = (permit.authenticated().tenant(), &permit.caller().principal);
        let mut ruling = recipient.as_ref().map(|recipient| recipient.ruling(tenant, caller)).unwrap_or_default();
        let mut keys = retry::keys(permit, &message, label.as_deref());
        let chain = match message.task_id {
            Some(_) => Ok(None),
            None => self.chain_for(permit, parent.as_deref(), &headers).await,
        };
        // The parent may have ended since the first attempt.
        if chain.is_err()
            && let Some(accepted) = Box::pin(self.join_first_attempt(permit, keys, &webhook)).await?
        {
            return Ok((accepted, None));
        }
        let chain = chain?;
        let mut checked = CheckedMessage::default();
        if !ruling.checks.is_empty() {
            keys.message = keys.message.map(|key| self.digest_of_unchecked(key));
            // A retry is not checked again.
            if message.task_id.is_none()
                && let Some(accepted) = Box::pin(self.join_first_attempt(permit, keys, &webhook)).await?
            {
                return Ok((accepted, None));
            }
            checked = Box::pin(self.check_message(permit, &ruling.checks, &mut message, &mut metadata)).await?;
        }
        let CheckedMessage { needs_approval, denial, answer_checks } = checked;
        ruling.needs_approval |= needs_approval;
        let has_queue = self.0.queues.is_busy(permit.target().id);
        let conditions = match &recipient {
            Some(recipient) => recipient.conditions(&ruling, has_queue, self.is_away(tenant.id, recipient).await?),
            None => None,
        };

        let request = SendDetails {
            metadata,
            accepted_output_modes,
            extensions,
            headers: recipient.as_ref().map(|recipient| recipient.forwarded(&headers)).unwrap_or_default(),
            hops,
            by_agent_key: permit.holds_agent_key(),
            names_context: message.context_id.is_some(),
            retry_key: keys.message.filter(|_| message.task_id.is_some()),
            outcome: terms.outcome,
            trace: permit.authenticated().trace().cloned(),
            answers_only: ruling.answers_only,
            groups: recipient.as_ref().map(|recipient| recipient.told_groups(caller)).unwrap_or_default(),
            answer_checks,
        };
        let span = spans::store_message(request.trace.as_ref(), permit.target());
        let parent = chain.as_ref().map(|chain| chain.parent);
        let intake = Arc::new(Intake { message, request, keys, terms, conditions, chain, denial, webhook, listens });
        let taken = match &intake.message.task_id {
            Some(task_id) => self.follow_up(Box::pin(self.open(permit, task_id)).await?.live, intake).await,
            None => self.begin(permit, intake).await,
        };
        taken.inspect(|(accepted, _)| spans::name_task(&span, accepted.task.facts().id, parent))
    }

    /// Tries the insert first, so that a message that is no retry costs no read.
    async fn begin(&self, permit: &Permit, intake: Arc<Intake>) -> Result<Taken, TaskError> {
        loop {
            let live = self.register(self.new_facts(permit, &intake));
            let listener = intake.listens.then(|| Listener::new(live.clone()));
            let (first, webhook) = (intake.clone(), intake.sealed_webhook(&live));
            let stored = live.create(move |draft| {
                draft.change.keys = first.keys;
                draft.progress().chain = first.chain.clone().map(Box::new);
                first.hand_to(draft, &webhook)
            });
            let refusal = match stored.await {
                Ok(Committed::Stored) => {
                    return Ok((Accepted { task: TaskHandle::new(live), replayed: false }, listener));
                }
                Ok(Committed::RetryKeyTaken) => None,
                Err(full @ (TaskError::MailboxFull(_) | TaskError::MailboxShareUsed(_))) => Some(full),
                Err(limit @ (TaskError::QueueFull(_) | TaskError::QuotaSpent { .. })) => Some(limit),
                Err(error) => return Err(error),
            };
            if let Some(accepted) = Box::pin(self.join_first_attempt(permit, intake.keys, &intake.webhook)).await? {
                return Ok((accepted, None));
            }
            if let Some(refusal) = refusal {
                // A door notes a full mailbox, as it does every error of its protocol.
                if !matches!(refusal, TaskError::MailboxFull(_) | TaskError::MailboxShareUsed(_)) {
                    let (who, target) = (permit.authenticated(), Some(&*permit.target().name));
                    self.0.services.gate.record_refused_call(who, target, &refusal.to_string());
                }
                return Err(refusal);
            }
        }
    }

    /// The task that a retry joins, which gets the retry's webhook if it has none.
    async fn join_first_attempt(
        &self,
        permit: &Permit,
        keys: RetryKeys,
        webhook: &Option<(PushConfig, Version)>,
    ) -> Result<Option<Accepted>, TaskError> {
        let Some(task) = self.first_attempt(permit, keys).await?.map(TaskHandle::new) else { return Ok(None) };
        if let Some((config, version)) = webhook.clone()
            && !task.live.read(|state| state.progress.has_webhooks)
        {
            task.set_webhook(config, version).await?;
        }
        Ok(Some(Accepted { task, replayed: true }))
    }

    async fn follow_up(&self, live: Arc<Live>, intake: Arc<Intake>) -> Result<Taken, TaskError> {
        if intake.message.context_id.as_ref().is_some_and(|context| *context != live.facts.context_id) {
            return Err(TaskError::invalid("message.contextId", "is not the context of the task that taskId names"));
        }
        let listener = intake.listens.then(|| Listener::new(live.clone()));
        let mut outcome = intake.add_to(&live).await;
        if matches!(outcome, Err(TaskError::Busy)) && is_remote(live.facts.target.kind) {
            let has_turn = live.until(|state| {
                let progress = &state.progress;
                progress.takes_interjection() || progress.state.is_settled() || progress.cancel_by.is_some()
            });
            _ = timeout(INTERJECTION_WAIT, has_turn).await;
            outcome = intake.add_to(&live).await;
        }
        let (added, task) = (outcome?, TaskHandle::new(live));
        if added == Added::Interjection {
            task.until_interjection_is_taken().await?;
        }
        let replayed = added == Added::Nothing;
        Ok((Accepted { task, replayed }, listener.filter(|_| !replayed)))
    }

    fn new_facts(&self, permit: &Permit, intake: &Intake) -> TaskFacts {
        let caller = permit.caller();
        TaskFacts {
            id: TaskId::generate(),
            tenant: caller.tenant,
            caller: caller.id(),
            caller_name: caller.to_string(),
            target: permit.target().clone(),
            context_id: intake.message.context_id.clone().unwrap_or_else(|| Uuid::now_v7().to_string()),
            origin: match permit.door() {
                Door::Agent => Origin::AgentDoor,
                Door::Grid => Origin::GridDoor,
                Door::Endpoint => Origin::EndpointDoor,
                Door::Mcp => Origin::Mcp,
            },
            in_reply_to: intake.terms.in_reply_to,
            created_at: self.clock().now(),
        }
    }
}

fn is_remote(kind: TargetKind) -> bool {
    matches!(kind, TargetKind::Remote | TargetKind::Endpoint)
}

impl TaskHandle {
    /// Fails if the remote refuses the message at once, or the task moves on before it can be sent.
    async fn until_interjection_is_taken(&self) -> Result<(), TaskError> {
        let decided =
            self.live.until(|state| state.progress.remote.interjection.is_none() || state.progress.state.ends_stream());
        _ = timeout(INTERJECTION_WAIT, decided).await;
        match self.live.read(|state| (state.progress.remote.interjection, state.progress.state)) {
            (Some(Delivery::Unsent), state) if state.is_terminal() => Err(TaskError::Ended(state)),
            (Some(Delivery::Unsent), TaskState::InputRequired) => Err(TaskError::Busy),
            _ => self.require_taken(),
        }
    }
}

impl Intake {
    async fn add_to(self: &Arc<Self>, live: &Arc<Live>) -> Result<Added, TaskError> {
        let (intake, webhook) = (self.clone(), self.sealed_webhook(live));
        let added = live.change(Persistence::Once, move |draft| {
            // While the task waits, even the same words are an answer: it may have asked the same thing twice. But an
            // answer that may have arrived is not sent again.
            let is_answer = draft.state().is_interrupted();
            let repeats =
                |key| if is_answer { draft.transcript.is_in_doubt(key) } else { draft.transcript.has_received(key) };
            let is_retry = intake.keys.message.is_some_and(repeats) && draft.change.progress.accepts_retries(draft.now);
            if is_retry {
                return Ok(Added::Nothing);
            }
            intake.hand_to(draft, &webhook)?;
            Ok(if is_answer { Added::Answer } else { Added::Interjection })
        });
        added.await
    }

    fn sealed_webhook(&self, live: &Live) -> Option<NewWebhook> {
        self.webhook.clone().map(|(config, version)| live.seal_webhook(config, version))
    }

    fn hand_to(&self, draft: &mut Draft, webhook: &Option<NewWebhook>) -> Result<(), TaskError> {
        let (message, request) = (self.message.clone(), self.request.clone());
        // A reply to a message that was done once read is a message of its own, and would not be checked as an answer.
        let expects_reply = !self.terms.done_once_read || !request.answer_checks.is_empty();
        match &self.denial {
            Some(reason) => draft.receive_stopped(message, request, reason)?,
            None => draft.receive_under(self.conditions.as_ref(), message, request, expects_reply)?,
        }
        draft.change.new_webhook = webhook.clone();
        draft.progress().answer = None;
        if let Some((mailbox, wait)) = self.terms.answer_to {
            draft.owe_answer(mailbox, wait);
        }
        Ok(())
    }
}
