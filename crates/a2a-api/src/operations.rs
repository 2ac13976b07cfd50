//! The A2A operations, the same for every door, binding and generation.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue};
use postern_budget::{Claim, Held};
use postern_domain::TargetKind;
use postern_inbound::{Permit, Refusal, Room};
use postern_protocol::{
    DEDUP_EXTENSION, Error, ErrorKind, Message, Metadata, Reply, Request, SendRequest, StreamEvent, Task, TaskPage,
    TaskQuery, Version,
};
use postern_tasks::{Accepted, Submission, TaskHandle};

use crate::{
    A2aServices,
    checks::CallerAccess,
    failure::CallError,
    fusion, grid, history,
    streams::{self, Events},
};

/// A request that has passed the door.
pub struct A2aCall<'a> {
    pub services: &'a A2aServices,
    pub access: CallerAccess,
    pub is_fusion: bool,
    pub version: Version,
    pub headers: &'a HeaderMap,
    pub room: Option<&'a Room>,
    pub hops: u32,
    /// Those asked for.
    pub extensions: Vec<String>,
}

/// What an operation gives its binding to write.
pub struct OperationResult {
    pub outcome: ResultBody,
    pub replayed: bool,
    /// Those activated.
    pub extensions: Vec<String>,
}

impl OperationResult {
    /// What it says outside its body.
    pub fn headers(&self, version: Version) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self.replayed {
            headers.insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        if !self.extensions.is_empty()
            && let Ok(activated) = self.extensions.join(", ").parse()
        {
            headers.insert(version.extensions_header(), activated);
        }
        headers
    }
}

/// An operation's one reply, or its stream of events.
pub enum ResultBody {
    /// With the claim on the memory of its content.
    Reply(Box<Reply>, Option<Claim>),
    Events(Events),
}

impl From<Reply> for ResultBody {
    fn from(reply: Reply) -> Self {
        Self::Reply(Box::new(reply), None)
    }
}

impl From<Held<Reply>> for ResultBody {
    fn from(reply: Held<Reply>) -> Self {
        Self::Reply(Box::new(reply.value), Some(reply.claim))
    }
}

impl A2aCall<'_> {
    pub async fn perform(self, request: Request) -> Result<OperationResult, CallError> {
        if !matches!(request, Request::Send(_) | Request::Stream(_)) {
            self.release_body();
        }
        let outcome = match request {
            Request::Send(send) => return self.send(*send).await,
            Request::Stream(send) => return self.stream(*send).await,
            Request::GetTask { task_id, history_length } => {
                let task = self.open(&task_id).await?;
                task.check_at_remote().await;
                task.poll(history_length).await?.map(|task| Reply::Task(self.show(task))).into()
            }
            Request::ListTasks(query) => Reply::Tasks(Box::pin(self.list(&query)).await?).into(),
            Request::Cancel { task_id } => Box::pin(self.cancel(&task_id, Metadata::new())).await?,
            Request::CancelWithMetadata { task_id, metadata } => Box::pin(self.cancel(&task_id, metadata)).await?,
            Request::Subscribe { task_id } => {
                let permit = self.permit_for_task(&task_id).await?;
                let subscription = self.services.ledger.open(&permit, &task_id).await?.subscribe()?;
                ResultBody::Events(self.show_events(streams::guarded(subscription, self.services.gate.clone(), permit)))
            }
            Request::CreatePushConfig { task_id, config } => {
                let config = self.open(&task_id).await?.set_webhook(config, self.version).await?;
                Reply::PushConfig { task_id, config }.into()
            }
            Request::GetPushConfig { task_id, config_id } => {
                let config = self.open(&task_id).await?.webhook(config_id.as_deref()).await?;
                Reply::PushConfig { task_id, config }.into()
            }
            Request::ListPushConfigs { task_id } => {
                let configs = self.open(&task_id).await?.webhooks().await?;
                Reply::PushConfigs { task_id, configs }.into()
            }
            Request::DeletePushConfig { task_id, config_id } => {
                self.open(&task_id).await?.delete_webhook(&config_id).await?;
                Reply::Deleted.into()
            }
            Request::GetExtendedCard => {
                let kind = match self.version {
                    Version::V1 => ErrorKind::UnsupportedOperation,
                    Version::V03 => ErrorKind::ExtendedAgentCardNotConfigured,
                };
                return Err(Error::new(kind, "this agent has no extended card").into());
            }
        };
        Ok(OperationResult { outcome, replayed: false, extensions: Vec::new() })
    }

    async fn send(&self, send: SendRequest) -> Result<OperationResult, CallError> {
        let (patience, history_length) = (self.patience(send.blocking), send.history_length);
        let may_read_history = !self.is_fusion && history::may_be_all_that_is_read(&send);
        let holds_task = send.message.task_id.is_some();
        let (permit, submission) = self.prepare(send).await?;
        let accepted = self.services.ledger.send(&permit, submission).await?;
        self.release_body();
        let task = &accepted.task;

        let mut is_bare_reply = false;
        if let Some(limit) = patience {
            if limit.is_zero() || self.wait(&permit, task.wait(limit)).await? != Some(true) {
                // A runner that has only just been started goes first: if it answers at once, that saves a commit.
                tokio::task::yield_now().await;
                task.stop_waiting().await?;
            } else if holds_task {
                task.require_taken()?;
            } else {
                is_bare_reply = task.is_bare_reply();
            }
        }
        let event = task.show(history_length).await?.map(|mut task| {
            if let Some(message) = task.status.message.take_if(|_| is_bare_reply) {
                return StreamEvent::Message(Message { task_id: None, ..message });
            }
            let mut task = self.show(task);
            // A remote's history is its own affair.
            if may_read_history && matches!(permit.target().kind, TargetKind::Mailbox | TargetKind::Echo) {
                history::add_outcome(&mut task);
            }
            StreamEvent::Task(task)
        });
        Ok(self.answer(&permit, &accepted, event.map(Reply::Event).into()))
    }

    async fn cancel(&self, task_id: &str, metadata: Metadata) -> Result<ResultBody, CallError> {
        let permit = self.permit_for_task(task_id).await?;
        let task = self.services.ledger.open(&permit, task_id).await?;
        self.wait(&permit, task.cancel_with(metadata)).await?.transpose()?;
        Ok(task.show(None).await?.map(Reply::Task).into())
    }

    /// Call it before the reply is claimed, which might otherwise wait for the request's own memory.
    fn release_body(&self) {
        self.room.inspect(|room| room.release_body());
    }

    /// Awaits `wait` for as long as `permit` holds. `None` if the caller's token runs out first.
    async fn wait<T>(&self, permit: &Permit, wait: impl Future<Output = T>) -> Result<Option<T>, Refusal> {
        match self.services.gate.while_permitted(permit, wait).await {
            Err(_) if self.services.gate.has_outlived_token(permit.authenticated()) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// How long a send waits before it returns its task as `working`. `None` returns the task just as it is.
    fn patience(&self, blocking: Option<bool>) -> Option<Duration> {
        let timeouts = self.services.ledger.timeouts();
        match blocking {
            _ if self.is_fusion => Some(Duration::ZERO),
            Some(true) => Some(timeouts.blocking_wait),
            Some(false) => None,
            None => Some(timeouts.send_wait),
        }
    }

    async fn stream(&self, send: SendRequest) -> Result<OperationResult, CallError> {
        let history_length = send.history_length;
        let (permit, submission) = self.prepare(send).await?;
        let (accepted, subscription) = self.services.ledger.send_streaming(&permit, submission, history_length).await?;
        self.release_body();

        let mut events = self.show_events(streams::guarded(subscription, self.services.gate.clone(), permit.clone()));
        if accepted.replayed && self.version == Version::V03 {
            events = streams::with_final_status(events);
        }
        if !self.extensions.is_empty() && matches!(permit.target().kind, TargetKind::Remote | TargetKind::Endpoint) {
            events = streams::once_agent_has_spoken(events).await;
        }
        Ok(self.answer(&permit, &accepted, ResultBody::Events(events)))
    }

    async fn prepare(&self, send: SendRequest) -> Result<(Permit, Submission), CallError> {
        let SendRequest { mut message, metadata, accepted_output_modes, push_config, .. } = send;
        let permit = match &self.access {
            CallerAccess::Target(permit) => permit.clone(),
            CallerAccess::Grid(who) => Box::pin(grid::admit_to_recipient(self.services, who, &mut message)).await?,
        };
        let submission = Submission {
            message,
            metadata,
            accepted_output_modes,
            extensions: self.extensions.clone(),
            headers: self.headers.clone(),
            hops: self.hops,
            label: None,
            parent: None,
            webhook: push_config.map(|config| (config, self.version)),
            refuse_if_blocked: false,
        };
        Ok((permit, submission))
    }

    fn answer(&self, permit: &Permit, accepted: &Accepted, outcome: ResultBody) -> OperationResult {
        let by_agent = accepted.task.activated_extensions();
        let is_active =
            |uri: &&String| if *uri == DEDUP_EXTENSION { permit.deduplicates() } else { by_agent.contains(uri) };
        let extensions = self.extensions.iter().filter(is_active).cloned().collect();
        OperationResult { outcome, replayed: accepted.replayed, extensions }
    }

    async fn list(&self, query: &TaskQuery) -> Result<TaskPage, CallError> {
        let mut page = match &self.access {
            CallerAccess::Target(permit) => self.services.ledger.list(permit, query).await?,
            CallerAccess::Grid(who) => grid::list(self.services, who, query).await?,
        };
        if query.include_artifacts {
            page.tasks = page.tasks.into_iter().map(|task| self.show(task)).collect();
        }
        Ok(page)
    }

    async fn open(&self, task_id: &str) -> Result<TaskHandle, CallError> {
        Ok(self.services.ledger.open(&self.permit_for_task(task_id).await?, task_id).await?)
    }

    async fn permit_for_task(&self, task_id: &str) -> Result<Permit, CallError> {
        match &self.access {
            CallerAccess::Target(permit) => Ok(permit.clone()),
            CallerAccess::Grid(who) => Box::pin(grid::admit_to_task(self.services, who, task_id)).await,
        }
    }

    fn show(&self, task: Task) -> Task {
        if self.is_fusion { fusion::with_answer_in_artifacts(task) } else { task }
    }

    fn show_events(&self, events: Events) -> Events {
        if self.is_fusion { fusion::with_answer_as_artifact_update(events) } else { events }
    }
}
