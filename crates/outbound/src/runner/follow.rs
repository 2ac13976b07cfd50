//! Runs the [`Follower`]: makes its requests, waits its pauses and stores its records.

use postern_budget::{Claim, Held, without_stalling};
use postern_domain::SendMode;
use postern_protocol::{TaskState, Version};
use postern_tasks::{Released, SendOutcome};
use tokio::time::{Instant, sleep_until};

use super::{RemoteJob, feed::Feed};
use crate::{
    Blocked,
    client::{A2aClient, RemoteReply},
    dialect::SendStyle,
    fault::RemoteFault,
    following::{Follower, FollowerInput, FollowingTerms, NextStep, Record, Start},
};

const MEASURE_AFTER_BYTES: usize = 64 * 1024;

/// One run's following of its task.
struct Watch<'a> {
    job: &'a RemoteJob<'a>,
    client: A2aClient,
    follower: Follower,
    began: Instant,
    feed: Option<Feed>,
    /// For what has been heard, until it is stored.
    claims: Vec<Claim>,
    /// For what the follower keeps of that, which is measured once enough has been heard since the last time.
    kept: Claim,
    unmeasured_bytes: usize,
    sent_as: Option<SendStyle>,
}

impl RemoteJob<'_> {
    /// Follows the task at its remote. Without a `reply`, the remote has had the message for some time.
    pub(super) async fn follow(&self, client: A2aClient, reply: Option<RemoteReply>) -> Result<(), Released> {
        let start = if reply.is_some() { Start::Reply } else { Start::Stored(self.run.state()) };
        let terms = self.terms(&client, reply.as_ref());
        let mut watch = Box::new(Watch {
            job: self,
            client: client.clone(),
            follower: Follower::new(start, self.remote_task(), self.question(), terms),
            began: Instant::now(),
            feed: None,
            claims: Vec::new(),
            kept: self.memory.empty_claim(),
            unmeasured_bytes: 0,
            sent_as: reply.as_ref().and_then(|reply| reply.sent_as),
        });
        let heard = reply.map(|reply| watch.open(reply)).unwrap_or_default();
        let outcome = tokio::select! {
            biased;
            outcome = watch.run(heard) => outcome,
            outcome = self.forward_cancellation(&client) => outcome,
            outcome = self.forward_interjections(&client) => outcome,
        };
        // The caller's next message may need the memory, long before the remote closes its stream.
        let feed = watch.feed.take();
        drop(watch);
        if let Some(feed) = feed {
            feed.drain().await;
        }
        outcome
    }

    fn terms(&self, client: &A2aClient, reply: Option<&RemoteReply>) -> FollowingTerms {
        let (dialect, timeouts) = (client.link.known.dialect(), self.run.timeouts());
        let is_current = dialect.route.version == Version::V1;
        FollowingTerms {
            is_streamed: reply.is_some_and(|reply| reply.rest.is_some()),
            // The official 0.3 server opens a subscription with no snapshot, and stores each chunk again.
            may_subscribe: is_current && dialect.send == SendStyle::Stream,
            ends_failed_tasks: is_current,
            is_signed: client.link.signing.is_some(),
            has_artifacts: self.run.has_artifacts(),
            hides_progress: self.run.shows_only_answers(),
            deliver: timeouts.deliver,
            first_reply: timeouts.first_reply,
        }
    }
}

impl Watch<'_> {
    async fn run(&mut self, mut heard: Vec<FollowerInput>) -> Result<(), Released> {
        loop {
            let now = self.began.elapsed();
            let bytes = self.claims.iter().map(Claim::amount).sum();
            without_stalling(bytes, || heard.into_iter().for_each(|heard| self.follower.hear(heard, now)));
            for record in self.follower.take_records() {
                self.store(record).await?;
            }
            self.claims = Vec::new();
            self.unmeasured_bytes += bytes;
            if self.unmeasured_bytes >= MEASURE_AFTER_BYTES {
                self.kept.resize(self.follower.kept_bytes());
                self.unmeasured_bytes = 0;
            }
            heard = match self.follower.step() {
                NextStep::Read { until } => self.read(self.began + until).await,
                // Boxed, so that a run that is only reading its stream keeps no room for a call.
                step => Box::pin(self.ask(step)).await?,
            };
        }
    }

    fn open(&mut self, reply: RemoteReply) -> Vec<FollowerInput> {
        self.feed = reply.rest.map(Feed::new);
        let end = self.feed.is_none().then_some(FollowerInput::End(None));
        [FollowerInput::Event(self.keep_claim(reply.first))].into_iter().chain(end).collect()
    }

    fn keep_claim<T>(&mut self, said: Held<T>) -> T {
        self.claims.push(said.claim);
        said.value
    }

    async fn read(&mut self, until: Instant) -> Vec<FollowerInput> {
        let Some(feed) = &mut self.feed else { return vec![FollowerInput::End(None)] };
        let batch = tokio::select! {
            biased;
            () = self.job.interjected.notified() => return vec![FollowerInput::Interjection],
            batch = feed.batch() => batch,
            () = self.job.memory.sleep_until(until) => return vec![FollowerInput::Silence],
        };
        if batch.is_empty() {
            return vec![FollowerInput::End(None)];
        }
        let hear = |read| match read {
            Ok(event) => FollowerInput::Event(self.keep_claim(event)),
            Err(fault) => FollowerInput::End(Some(fault)),
        };
        batch.into_iter().map(hear).collect()
    }

    async fn ask(&mut self, step: NextStep) -> Result<Vec<FollowerInput>, Released> {
        let (NextStep::Get { at, .. } | NextStep::Subscribe { at } | NextStep::Read { until: at }) = step;
        if !matches!(step, NextStep::Get { keeps_stream: true, .. }) {
            self.feed = None;
        }
        sleep_until(self.began + at).await;
        self.relink().await?;
        if let NextStep::Subscribe { .. } = step {
            let reply = self.client.subscribe(self.follower.task()).await;
            self.job.save_session();
            return Ok(reply.map_or_else(|fault| vec![FollowerInput::End(Some(fault))], |reply| self.open(reply)));
        }
        let shown = self.client.get(self.follower.task()).await;
        // A remote that answers so is well. Whether the task is lost is for the follower to say.
        let is_unwell = |fault: &&RemoteFault| fault.may_pass() || fault.error.is_none();
        self.job.record(shown.as_ref().err().filter(is_unwell).map_or(Ok(()), Err));
        Ok(vec![FollowerInput::Task(shown.map(|task| self.keep_claim(task)))])
    }

    /// Picks up a changed credential, but not another origin: the task is not there.
    async fn relink(&mut self) -> Result<(), Released> {
        match self.job.client_to_follow_with().await? {
            Ok(client) if client.link.has_origin_of(&self.client.link) => self.client = client,
            Ok(_) | Err(Blocked::Gone | Blocked::BackendRemoved | Blocked::Store(_)) => {}
            Err(_) if self.job.run.state() == TaskState::InputRequired => {}
            Err(blocked) => return Err(self.job.lose_track(&blocked.into()).await),
        }
        Ok(())
    }

    async fn store(&self, record: Record) -> Result<(), Released> {
        let run = self.job.run;
        match record {
            Record::Events(events) => run.report(events).await,
            Record::LostContact(reason) => Box::pin(run.lose_contact(&reason)).await,
            Record::Remark(message) => Box::pin(run.remark(*message)).await,
            Record::Refusal(refused) => Box::pin(run.refuse_answer(refused)).await,
            Record::StillWaiting => Box::pin(run.still_waiting()).await,
            Record::HungUp => Box::pin(run.hung_up()).await,
            Record::LostTrack { fault, was_ever_shown } => Err(Box::pin(self.lose_track(&fault, was_ever_shown)).await),
        }
    }

    async fn lose_track(&self, fault: &RemoteFault, was_ever_shown: bool) -> Released {
        self.job.record(Err(fault));
        let cannot_be_polled = !was_ever_shown && (fault.is_unknown_task() || fault.is_unsupported());
        if !(cannot_be_polled && self.sent_as == Some(SendStyle::Poll)) {
            return self.job.lose_track(fault).await;
        }
        let known = &self.client.link.known;
        let advice = if known.remote.options.send == SendMode::Auto {
            known.learn(|learnt| learnt.dialect.send = SendStyle::Blocking);
            "Later messages will wait for their answers; `send: blocking` on the remote makes that last"
        } else {
            "It needs `send: blocking`"
        };
        let reason =
            format!("The agent got the message, but has forgotten the task or never shows one: {fault}. {advice}.");
        self.job.give_up(SendOutcome::Delivered, &reason, fault).await
    }
}
