//! The runner of `a2a` agents and endpoints: deliver the message, then follow the task until the ledger takes it back.

mod cancel;
mod deliver;
mod feed;
mod follow;
mod last_word;
mod snapshot;

use std::time::Duration;

use async_trait::async_trait;
use http::HeaderValue;
use postern_domain::{AgentName, TargetKind};
use postern_protocol::{StreamEvent, TaskState};
use postern_tasks::{Delivery, Failure, Released, Request, Run, Runner};
use postern_telemetry::TraceParent;

use self::{follow::Follower, last_word::past_a_greeting, snapshot::AnsweredQuestion};
use crate::{Blocked, Outbound, fault::Fault, link::Link, registration::Registration};

#[async_trait]
impl Runner for Outbound {
    async fn run(&self, run: &Run) -> Result<(), Released> {
        let job = Job::new(self, run);
        let known_id = run.remote_task_id();
        let (link, reply, is_follow_up) = if run.delivery() == Delivery::Delivered {
            let is_follow_up = run.state() == TaskState::Working && run.answered_question().is_some();
            (Box::pin(job.resume()).await?, None, is_follow_up)
        } else {
            let (link, reply) = Box::pin(job.deliver()).await?;
            (link, Some(Box::pin(past_a_greeting(reply)).await), known_id.is_some())
        };
        let task_id = reply.as_ref().and_then(|reply| task_id_of(&reply.first)).map(str::to_owned).or(known_id);
        let question = is_follow_up.then(|| AnsweredQuestion::of(run));
        Follower::new(&job, link, task_id, question).follow(reply).await
    }
}

/// One run, and what its requests have in common.
struct Job<'a> {
    outbound: &'a Outbound,
    run: &'a Run,
    /// The caller, if it is one of the tenant's agents.
    agent: Option<AgentName>,
    by_agent_key: bool,
    hops: u32,
    extensions: Vec<String>,
    trace: Option<TraceParent>,
}

impl<'a> Job<'a> {
    fn new(outbound: &'a Outbound, run: &'a Run) -> Self {
        let Request { by_agent_key, hops, extensions, trace, .. } = run.request();
        let agent = run.facts().caller_name.strip_prefix('@').and_then(|name| name.parse().ok());
        Self { outbound, run, agent, by_agent_key, hops, extensions, trace }
    }

    async fn registration(&self) -> Result<Registration, Blocked> {
        self.outbound.registration(self.run.facts().tenant, &self.run.facts().target).await
    }

    async fn link(&self, registration: &Registration) -> Result<Link, Blocked> {
        let facts = self.run.facts();
        let mut link = self.outbound.link(registration, self.agent.as_ref().filter(|_| self.by_agent_key)).await?;
        link.extensions.clone_from(&self.extensions);
        link.headers.insert("postern-hops", self.hops.saturating_add(1).into());
        if let Some(trace) = &self.trace {
            trace.write(&mut link.headers);
        }
        // Our own agents are told who calls. Another organisation's are not.
        if facts.target.kind == TargetKind::Remote
            && let Ok(caller) = HeaderValue::from_str(&facts.caller_name)
        {
            link.headers.insert("postern-caller", caller);
        }
        Ok(link)
    }

    async fn current_link(&self) -> Result<Link, Blocked> {
        self.link(&self.registration().await?).await
    }

    /// The way to a remote that already has the task.
    async fn resume(&self) -> Result<Link, Released> {
        loop {
            match self.current_link().await {
                Ok(link) => return Ok(link),
                Err(Blocked::Store(_)) => tokio::time::sleep(Duration::from_secs(1)).await,
                Err(blocked) => return Err(self.lose_track(&blocked.into()).await),
            }
        }
    }

    fn record(&self, outcome: Result<(), &Fault>) {
        let facts = self.run.facts();
        self.outbound.0.directory.record_contact(facts.tenant, facts.target.id, outcome.map_err(Fault::to_string));
    }

    async fn lose_track(&self, fault: &Fault) -> Released {
        let summary = if fault.is_unknown_task() {
            "The agent has forgotten the task"
        } else {
            "The agent got the message, but its task cannot be followed"
        };
        self.give_up(Failure::Delivered, summary, fault).await
    }

    async fn give_up(&self, failure: Failure, summary: &str, fault: &Fault) -> Released {
        tracing::info!(task = %self.run.facts().id, kind = ?fault.kind, status = ?fault.status, "{summary}");
        _ = Box::pin(self.run.fail(failure, &format!("{summary}: {fault}."))).await;
        Released
    }
}

fn task_id_of(event: &StreamEvent) -> Option<&str> {
    let id = match event {
        StreamEvent::Task(task) => &task.id,
        StreamEvent::Status(update) => &update.task_id,
        StreamEvent::Artifact(update) => &update.task_id,
        StreamEvent::Message(_) => return None,
    };
    Some(id.as_str()).filter(|id| !id.is_empty())
}
