//! The runner of every remote's tasks: deliver the message, then follow the task until the ledger takes it back.

mod backend;
mod cancel;
mod connector;
mod context;
mod deliver;
mod feed;
mod follow;
mod interject;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use async_trait::async_trait;
use http::{HeaderName, HeaderValue};
use postern_budget::Allowance;
use postern_domain::{AgentName, Target, TargetKind};
use postern_inbound::{Permit, Refusal};
use postern_protocol::{Task, TaskState};
use postern_tasks::{CallingAgent, Delivery, Released, Run, Runner, SendDetails, SendOutcome, TaskError};
use secrecy::ExposeSecret;
use tokio::sync::Notify;

pub(crate) use self::context::ContextHabits;
use crate::{
    Blocked, Outbound,
    client::{A2aClient, RemoteSession, RemoteTask},
    fault::RemoteFault,
    following::{Question, ending_of},
    registration::RegisteredRemote,
};

const HOPS: HeaderName = HeaderName::from_static("postern-hops");
const CONTEXT: HeaderName = HeaderName::from_static("postern-context");
const CALLER: HeaderName = HeaderName::from_static("postern-caller");
const TASK: HeaderName = HeaderName::from_static("postern-task");
const ON_BEHALF_OF: HeaderName = HeaderName::from_static("postern-on-behalf-of");

#[async_trait]
impl Runner for Outbound {
    async fn run(&self, run: &Run) -> Result<(), Released> {
        let job = RemoteJob::new(self, run);
        let delivered = match run.delivery() {
            Delivery::Delivered => None,
            _ => Box::pin(job.deliver()).await?,
        };
        match delivered {
            Some((client, reply)) => job.follow(client, Some(reply)).await,
            None => job.follow(Box::pin(job.resume()).await?, None).await,
        }
    }

    fn can_send_at_once(&self, target: &Target) -> bool {
        let cached = self.0.known_remotes.get(&target.id);
        // The choice of a backend is stored with the mark.
        cached.is_some_and(|(_, known)| {
            let has_one_backend = known.backends.is_empty() && !known.needs_connector();
            has_one_backend && known.remote.card.is_some() && !known.lacks_token(&self.0.clock)
        })
    }

    async fn check(&self, permit: &Permit) -> Result<(), TaskError> {
        Outbound::check(self, permit).await.map_err(|blocked| match blocked {
            Blocked::Off(off) => Refusal::Off(off).into(),
            Blocked::Gone | Blocked::BackendRemoved => Refusal::EndpointNotFound.into(),
            Blocked::Forbidden(_) => TaskError::AddressForbidden,
            Blocked::Signing(_) => TaskError::CannotSign(blocked.to_string()),
            Blocked::Store(error) => error.into(),
        })
    }
}

/// One run, and what its requests have in common.
struct RemoteJob<'a> {
    outbound: &'a Outbound,
    run: &'a Run,
    calling_agent: Option<CallingAgent>,
    session: Arc<RemoteSession>,
    /// For all that the remote says.
    memory: Allowance,
    /// Tells the follower that a message is being sent beside its stream.
    interjected: Notify,
    /// No backend knows the message's context yet, so any may have it.
    opens_context: AtomicBool,
}

impl<'a> RemoteJob<'a> {
    fn new(outbound: &'a Outbound, run: &'a Run) -> Self {
        let (session, memory) = (Arc::new(RemoteSession::new(run.context_key())), run.allowance_for_replies());
        Self {
            outbound,
            run,
            calling_agent: run.facts().calling_agent(),
            session,
            memory,
            interjected: Notify::new(),
            opens_context: AtomicBool::new(false),
        }
    }

    fn calling_agent_name(&self) -> Option<&AgentName> {
        self.calling_agent.as_ref().map(|agent| &agent.name)
    }

    async fn registration(&self) -> Result<RegisteredRemote, Blocked> {
        let facts = self.run.facts();
        self.at_backend(self.outbound.registration(facts.tenant, &facts.target).await?).await
    }

    /// The registration, if it lets a message be sent.
    async fn open_registration(&self) -> Result<RegisteredRemote, Blocked> {
        let registration = self.registration().await?;
        self.outbound.require_open(&registration, self.calling_agent_name())?;
        if let Some(agent) = &self.calling_agent {
            // Nothing is sent, or signed, in the name of an agent that has been deleted.
            self.outbound.0.directory.agent_by_id(self.run.facts().tenant, agent.id).await?.ok_or(Blocked::Gone)?;
        }
        Ok(registration)
    }

    /// Calls with what came with the caller's latest message.
    async fn client(&self, registration: &RegisteredRemote) -> Result<A2aClient, Blocked> {
        let (facts, SendDetails { by_agent_key, hops, extensions, headers, trace, groups, .. }) =
            (self.run.facts(), self.run.request());
        let mut link = self.outbound.link(registration, self.calling_agent_name().filter(|_| by_agent_key)).await?;
        link.extensions = extensions;
        link.task = Some(facts.id);
        link.caller = self.outbound.caller_statement(registration, &facts.target, &facts.caller_name, groups).await?;
        for (name, value) in headers {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                link.headers.append(name, value);
            }
        }
        link.headers.insert(HOPS, hops.saturating_add(1).into());
        if let Some(trace) = &trace {
            trace.write(&mut link.headers);
        }
        // Our own agents are told who calls. Another organisation's are not.
        if facts.target.kind == TargetKind::Remote {
            link.headers.insert(CONTEXT, self.session.key().clone());
            for (name, value) in [
                (CALLER, Some(facts.caller_name.clone())),
                (TASK, Some(facts.id.to_string())),
                (ON_BEHALF_OF, self.run.on_behalf_of()),
            ] {
                if let Some(Ok(value)) = value.map(HeaderValue::try_from) {
                    link.headers.insert(name, value);
                }
            }
        }
        Ok(A2aClient { link: link.into(), session: self.session.clone(), memory: self.memory.clone() })
    }

    async fn current_client(&self) -> Result<A2aClient, Blocked> {
        self.client(&self.registration().await?).await
    }

    /// Picks up a changed credential, but not another origin: the task is not there.
    async fn client_at_origin_of(&self, first: &A2aClient) -> A2aClient {
        let current = self.current_client().await.ok().filter(|client| client.link.has_origin_of(&first.link));
        current.unwrap_or_else(|| first.clone())
    }

    /// The way to a remote that already has the task.
    async fn resume(&self) -> Result<A2aClient, Released> {
        self.restore_session();
        loop {
            match self.client_to_follow_with().await? {
                Ok(client) => return Ok(client),
                // Looking at a task that waits must not end it.
                Err(_) if self.run.state() == TaskState::InputRequired => self.run.still_waiting().await?,
                Err(Blocked::Store(_)) => {}
                Err(blocked) => return Err(self.lose_track(&self.fault_for(blocked).await?).await),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Empty until the remote has named one.
    fn remote_task(&self) -> RemoteTask {
        let (id, context_id) = (self.run.remote_task_id(), self.run.remote_context_id());
        RemoteTask { id: id.unwrap_or_default(), context_id: context_id.unwrap_or_default() }
    }

    /// The remote's latest question, if it has asked one.
    fn question(&self) -> Option<Question> {
        self.run.has_asked().then(|| Question {
            message: self.run.answered_question(),
            asked_at: self.run.asked_at(),
            may_be_reworded: self.run.has_answer_checks(),
        })
    }

    /// Stores a finished task that has come in reply to something other than the follower's own requests.
    async fn report_ending(&self, task: Task) -> Result<(), Released> {
        self.run.report(vec![ending_of(task, self.question().as_ref(), self.run.shows_only_answers())]).await
    }

    fn restore_session(&self) {
        if let Some(saved) = self.run.session() {
            self.session.restore(saved.expose_secret());
        }
    }

    fn save_session(&self) {
        if let Some(session) = self.session.unsaved() {
            self.run.note_session(&session);
        }
    }

    /// Notes how a request went.
    fn record(&self, outcome: Result<(), &RemoteFault>) {
        self.save_session();
        let facts = self.run.facts();
        self.outbound.0.directory.record_contact(
            facts.tenant,
            facts.target.id,
            outcome.map_err(RemoteFault::to_string),
        );
    }

    /// The fault that a blocked task fails with, unless a deletion has blocked it: that cancels it.
    async fn fault_for(&self, blocked: Blocked) -> Result<RemoteFault, Released> {
        if matches!(blocked, Blocked::Gone) {
            Box::pin(self.run.clear_mark(None)).await?;
            Box::pin(self.run.cancel_if_deleted()).await?;
        }
        Ok(blocked.into())
    }

    async fn lose_track(&self, fault: &RemoteFault) -> Released {
        let summary = if fault.is_unknown_task() {
            "The agent has forgotten the task"
        } else {
            "The agent got the message, but its task cannot be followed"
        };
        self.give_up(SendOutcome::Delivered, &format!("{summary}: {fault}."), fault).await
    }

    async fn give_up(&self, failure: SendOutcome, reason: &str, fault: &RemoteFault) -> Released {
        let (task, agent) = (self.run.facts().id, &self.run.facts().target.name);
        tracing::info!(%task, %agent, ?failure, kind = ?fault.kind, status = ?fault.status, "a call failed");
        _ = Box::pin(self.run.fail(failure, reason)).await;
        Released
    }
}
