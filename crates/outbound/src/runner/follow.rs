//! Follows a task at its remote: on the send's own stream while that lasts, then by subscribing or polling.
//!
//! A2A has no replay, so whatever a broken stream lost is recovered from a snapshot of the whole task.

use std::time::Duration;

use http::StatusCode;
use postern_protocol::{StreamEvent, Task, TaskState, TaskStatus, Version};
use postern_tasks::Released;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Job,
    feed::Feed,
    last_word::LastWord,
    snapshot::{AnsweredQuestion, lift_from_history},
    task_id_of,
};
use crate::{
    Blocked,
    client::Reply,
    fault::{Fault, FaultKind},
    link::Link,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// After this long without an event, a stream may be stuck: ask whether the task has ended behind its back.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(30);
/// A proxy may answer 404 for this long while the agent behind it restarts.
const PROXY_RESTART: Duration = Duration::from_secs(10);

pub(super) struct Follower<'a> {
    job: &'a Job<'a>,
    link: Link,
    /// Empty if the remote named no task, which is fine as long as it need not be asked about it.
    task_id: String,
    /// Until the remote shows that it has taken in the answer.
    question: Option<AnsweredQuestion>,
    feed: Option<Feed>,
    /// The last event of a subscription, which is stored only after one more look at the task: the official servers
    /// may repeat a chunk that the subscription's opening snapshot already held.
    held_ending: Option<StreamEvent>,
    last_word: Option<Box<LastWord>>,
    may_subscribe: bool,
    failing_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Send,
    Subscription,
}

impl<'a> Follower<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        link: Link,
        task_id: Option<String>,
        question: Option<AnsweredQuestion>,
    ) -> Self {
        let task_id = task_id.unwrap_or_default();
        Self {
            job,
            link,
            task_id,
            question,
            feed: None,
            held_ending: None,
            last_word: None,
            may_subscribe: true,
            failing_since: None,
        }
    }

    pub(super) async fn follow(mut self, reply: Option<Reply>) -> Result<(), Released> {
        let (job, link, task_id) = (self.job, self.link.clone(), self.task_id.clone());
        let outcome = tokio::select! {
            biased;
            outcome = self.watch(reply) => outcome,
            outcome = job.forward_cancellation(&link, &task_id), if !task_id.is_empty() => outcome,
        };
        if let Some(feed) = self.feed {
            feed.drain().await;
        }
        outcome
    }

    async fn watch(&mut self, reply: Option<Reply>) -> Result<(), Released> {
        if let Some(reply) = reply {
            self.relay(reply, Source::Send).await?;
        }
        Box::pin(self.heal()).await
    }

    /// Follows a task that the send's own reply or stream did not see to its end.
    async fn heal(&mut self) -> Result<(), Released> {
        if self.task_id.is_empty() {
            return Err(self.job.lose_track(&self.link.garbled("reply", &"its task has no id")).await);
        }
        let began = Instant::now();
        loop {
            // The news is then late by no more than an eighth of the time that the task has taken.
            sleep((began.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            self.relink().await?;
            self.subscribe().await?;
            self.poll().await?;
        }
    }

    /// Picks up a changed credential, but not another origin: the task is not there.
    async fn relink(&mut self) -> Result<(), Released> {
        match self.job.current_link().await {
            Ok(link) if link.has_origin_of(&self.link) => self.link = link,
            Ok(_) | Err(Blocked::Gone | Blocked::Store(_)) => {}
            Err(blocked) => return Err(self.job.lose_track(&blocked.into()).await),
        }
        Ok(())
    }

    /// Never in 0.3, whose official server opens with no snapshot and stores each chunk again.
    async fn subscribe(&mut self) -> Result<(), Released> {
        let dialect = self.link.peer.dialect();
        let has_ended = self.held_ending.is_some() || self.last_word.is_some();
        if has_ended || !(self.may_subscribe && dialect.streams && dialect.version == Version::V1) {
            return Ok(());
        }
        match self.link.subscribe(&self.task_id).await {
            Ok(reply @ Reply { first: StreamEvent::Task(_), .. }) => self.relay(reply, Source::Subscription).await?,
            Err(fault) if fault.may_pass() || self.is_signature_refused(&fault) => {}
            _ => self.may_subscribe = false,
        }
        Ok(())
    }

    async fn poll(&mut self) -> Result<(), Released> {
        let outcome = self.link.get(&self.task_id).await;
        self.job.record(outcome.as_ref().map(drop));
        let outcome = match outcome {
            Err(fault) if self.is_worth_waiting_out(&fault) => {
                self.lose_contact(&fault).await?;
                sleep(fault.retry_after.unwrap_or_default()).await;
                return Ok(());
            }
            outcome => outcome.map(|mut task| {
                self.last_word.take_if(|word| !word.settle(&mut task));
                self.interpret(StreamEvent::Task(task))
            }),
        };
        self.failing_since = None;
        let event = match (outcome, self.held_ending.take()) {
            (Ok(snapshot), Some(_)) if ends_turn(&snapshot) => snapshot,
            (_, Some(ending)) => ending,
            (Ok(snapshot), None) => snapshot,
            (Err(fault), None) => return Err(self.job.lose_track(&fault).await),
        };
        self.job.run.report(vec![event]).await
    }

    /// Reports a reply, and its stream for as long as that lasts.
    async fn relay(&mut self, reply: Reply, source: Source) -> Result<(), Released> {
        self.feed = reply.rest.map(Feed::new);
        let mut batch = vec![Ok(reply.first)];
        while !batch.is_empty() && self.take_in(batch, source).await? {
            batch = self.next_batch().await;
        }
        self.feed = None;
        Ok(())
    }

    async fn next_batch(&mut self) -> Vec<Result<StreamEvent, Fault>> {
        while let Some(feed) = &mut self.feed {
            if let Ok(batch) = timeout(SUSPICIOUS_SILENCE, feed.batch()).await {
                return batch;
            }
            let has_ended = |task: Task| task.status.state.is_terminal() || self.asks_anew(&task.status);
            if self.link.get(&self.task_id).await.map_or_else(|fault| fault.is_unknown_task(), has_ended) {
                break;
            }
        }
        Vec::new()
    }

    /// Stores a batch in one commit, and says whether its stream is worth reading on.
    async fn take_in(&mut self, batch: Vec<Result<StreamEvent, Fault>>, source: Source) -> Result<bool, Released> {
        let (mut events, mut ending, mut fault) = (Vec::with_capacity(batch.len()), None, None);
        for item in batch {
            match item.map(|event| self.is_ours(&event).then(|| self.interpret(event))) {
                Ok(None) => continue,
                Ok(Some(event)) if !ends_turn(&event) => {
                    events.push(event);
                    continue;
                }
                Ok(last) => ending = last,
                Err(broken) => fault = Some(broken),
            }
            break;
        }
        let goes_on = ending.is_none() && fault.is_none();
        match ending {
            Some(ending) if source == Source::Subscription => self.held_ending = Some(ending),
            Some(ending) => events.push(Box::pin(self.with_its_words(ending, &events)).await),
            None => {}
        }
        self.last_word = match (&fault, events.last()) {
            (Some(fault), _) if fault.is_from_the_agent() => {
                Some(LastWord::error(fault, self.job.run.timeouts().deliver))
            }
            (None, Some(StreamEvent::Message(last))) if !self.task_id.is_empty() => {
                Some(LastWord::answer(last.clone()))
            }
            _ => None,
        };
        if !events.is_empty() {
            self.job.run.report(events).await?;
        }
        match fault {
            Some(fault) if fault.kind == FaultKind::Garbled => return Err(self.job.lose_track(&fault).await),
            Some(fault) => self.lose_contact(&fault).await?,
            None => {}
        }
        Ok(goes_on)
    }

    /// An agent that delegates may pass on the events of other tasks.
    fn is_ours(&self, event: &StreamEvent) -> bool {
        self.task_id.is_empty() || task_id_of(event).is_none_or(|id| id == self.task_id)
    }

    fn interpret(&mut self, mut event: StreamEvent) -> StreamEvent {
        match &mut event {
            StreamEvent::Task(task) => {
                lift_from_history(task);
                self.question.take_if(|question| !question.is_still_shown(&task.status));
                if self.question.is_some() {
                    task.status = TaskStatus { state: TaskState::Working, message: None, timestamp: None };
                }
            }
            StreamEvent::Status(_) => self.question = None,
            StreamEvent::Message(_) | StreamEvent::Artifact(_) => {}
        }
        event
    }

    fn asks_anew(&self, status: &TaskStatus) -> bool {
        status.state == TaskState::InputRequired
            && !self.question.as_ref().is_some_and(|old| old.is_still_shown(status))
    }

    /// A stream that ends with neither an answer nor a question may have left it in the task's history.
    async fn with_its_words(&mut self, ending: StreamEvent, unstored: &[StreamEvent]) -> StreamEvent {
        let StreamEvent::Status(update) = &ending else { return ending };
        let has_artifacts =
            || self.job.run.has_artifacts() || unstored.iter().any(|event| matches!(event, StreamEvent::Artifact(_)));
        let is_mute = update.status.message.is_none()
            && match update.status.state {
                TaskState::Completed => !has_artifacts(),
                state => state == TaskState::InputRequired,
            };
        if is_mute
            && let Ok(task) = self.link.get(&self.task_id).await
            && task.status.state == update.status.state
        {
            return self.interpret(StreamEvent::Task(task));
        }
        ending
    }

    /// An outage may end at any time, but an agent that keeps answering with an error means it.
    fn is_worth_waiting_out(&self, fault: &Fault) -> bool {
        let failing_for = self.failing_since.map_or(Duration::ZERO, |since| since.elapsed());
        if fault.is_wrong_path() {
            failing_for <= PROXY_RESTART
        } else if self.is_signature_refused(fault) || (fault.may_pass() && fault.is_from_the_agent()) {
            failing_for <= self.job.run.timeouts().deliver
        } else {
            fault.may_pass()
        }
    }

    /// It took the same identity for the send, so it probably cannot fetch our keys just now.
    fn is_signature_refused(&self, fault: &Fault) -> bool {
        self.link.signing.is_some() && fault.status == Some(StatusCode::UNAUTHORIZED)
    }

    /// Noted once for each outage, since a note is a commit.
    async fn lose_contact(&mut self, fault: &Fault) -> Result<(), Released> {
        if self.failing_since.is_none() {
            self.failing_since = Some(Instant::now());
            self.job.run.lose_contact(&fault.reason).await?;
        }
        Ok(())
    }
}

/// A task that waits for authorisation is not done with: it may resume with no new message.
fn ends_turn(event: &StreamEvent) -> bool {
    let state = match event {
        StreamEvent::Task(task) => task.status.state,
        StreamEvent::Status(update) => update.status.state,
        StreamEvent::Message(_) | StreamEvent::Artifact(_) => return false,
    };
    state.is_terminal() || state == TaskState::InputRequired
}
