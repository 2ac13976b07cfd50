//! A caller who sees one job through. Whenever it cannot tell whether a message arrived, it sends that again.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use tokio::time::{sleep, timeout};

use super::{
    balancer::{Call, PATIENCE, QuotaSpent},
    history::{Story, View},
    plan::{Job, Manner, Route},
    tenant::Tenant,
};

const TASK_NOT_FOUND: i64 = -32001;
const NOT_CANCELABLE: i64 = -32002;
const IN_DOUBT: &str = "may have reached the agent";
const FIRST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(3);
/// About half of the tasks have ended by then.
const SECOND_THOUGHTS: Duration = Duration::from_millis(300);
/// A slow reader lets its stream lie for so long, and then rests after each piece of it.
const SLOW_START: Duration = Duration::from_secs(2);
const SLOW_PAUSE: Duration = Duration::from_millis(100);
const MESSAGE_ID_CHARACTERS: usize = 32;

pub struct Client<'a> {
    tenant: &'a Tenant,
    job: Job,
    /// The task as the client now holds it.
    task: View,
    told: Vec<View>,
    doubts_its_answer: bool,
}

impl<'a> Client<'a> {
    pub async fn perform(tenant: &'a Tenant, job: Job) -> Story {
        let mut client = Self { tenant, job, task: View::default(), told: Vec::new(), doubts_its_answer: false };
        let outcome = timeout(PATIENCE, client.send_and_follow()).await.context("the task does not end").flatten();
        let Self { told, doubts_its_answer, .. } = client;
        let may_be_refused = job.route == Route::Rationed && told.is_empty();
        let is_over_quota = may_be_refused && outcome.as_ref().is_err_and(anyhow::Error::is::<QuotaSpent>);
        let complaint = outcome.err().filter(|_| !is_over_quota).map(|error| format!("{error:#}"));
        Story { job, told, doubts_its_answer, is_over_quota, complaint, stored: Vec::new() }
    }

    /// Looks up every task that a client was told of.
    pub async fn audit(tenant: &Tenant, mut story: Story) -> anyhow::Result<Story> {
        let mut ids: Vec<_> = story.told.iter().map(|view| &view.id).collect();
        ids.sort();
        ids.dedup();
        for id in ids {
            let reply = tenant
                .balancer
                .json(tenant.a2a(story.job.route, "GetTask", json!({"id": id, "historyLength": 0})))
                .await?;
            if reply["error"]["code"] != TASK_NOT_FOUND {
                story.stored.push(view_in(&reply)?.abridged());
            }
        }
        Ok(story)
    }

    async fn send_and_follow(&mut self) -> anyhow::Result<()> {
        if !self.job.asks {
            return self.take_turn(message(&self.job.order())).await;
        }
        self.take_turn(message(&self.job.question())).await?;
        if self.task.has_ended() {
            return Ok(());
        }
        let mut answer = message(&self.job.order());
        answer["taskId"] = self.task.id.clone().into();
        if let Err(error) = self.take_turn(answer).await {
            // A waiting send is told of the doubt by an error.
            if !error.to_string().contains(IN_DOUBT) {
                return Err(error);
            }
            self.doubts_its_answer = true;
        }
        self.doubts_its_answer |= self.task.reason.contains(IN_DOUBT);
        // Another answer might run twice.
        if !self.task.has_ended() && self.doubts_its_answer {
            self.cancel().await?;
            self.poll_until(View::has_ended).await?;
        }
        Ok(())
    }

    /// The task may have ended, or its agent may refuse.
    async fn cancel(&mut self) -> anyhow::Result<()> {
        let reply = self.tenant.balancer.json(self.about_task("CancelTask")).await?;
        if reply["error"]["code"] == NOT_CANCELABLE { Ok(()) } else { self.hear(&reply) }
    }

    /// Returns once the task has ended or asks its question.
    async fn take_turn(&mut self, mut message: Value) -> anyhow::Result<()> {
        if self.job.route == Route::Approved {
            // It tells the approver which job this is.
            message["contextId"] = self.job.number.to_string().into();
        }
        let returns_at_once = self.job.manner != Manner::Block;
        let params = json!({"message": message, "configuration": {"returnImmediately": returns_at_once}});
        let (balancer, send) = (&self.tenant.balancer, self.call("SendMessage", params));
        match self.job.manner {
            Manner::Block | Manner::Poll => self.hear(&balancer.json(send).await?)?,
            Manner::SendTwice => {
                let (first, second) = tokio::try_join!(balancer.json(send.clone().on(0)), balancer.json(send.on(1)))?;
                self.hear(&first)?;
                self.hear(&second)?;
            }
            Manner::Cancel => {
                self.hear(&balancer.json(send).await?)?;
                sleep(SECOND_THOUGHTS).await;
                self.cancel().await?;
            }
            Manner::Stream | Manner::StreamSlowly => {
                // A plain send then finds the task, or says why the message is refused.
                if !self.listen(self.call("SendStreamingMessage", json!({"message": message}))).await? {
                    self.hear(&balancer.json(send).await?)?;
                }
                while !self.task.is_settled() && self.listen(self.about_task("SubscribeToTask")).await? {}
            }
        }
        self.poll_until(View::is_settled).await
    }

    /// Reads a stream for as long as it lasts. False if it held no event, as for a task that has ended.
    async fn listen(&mut self, call: Call<'_>) -> anyhow::Result<bool> {
        let mut pieces = self.tenant.balancer.open(call).await?.bytes_stream().boxed();
        if self.job.manner == Manner::StreamSlowly {
            sleep(SLOW_START).await;
            pieces = pieces.then(|piece| sleep(SLOW_PAUSE).map(|()| piece)).boxed();
        }
        let mut events = SseByteStream::new(pieces);
        let mut has_heard = false;
        while let Some(Ok(event)) = events.next().await {
            let Some(data) = event.data else { continue };
            let reply: Value = serde_json::from_str(&data)?;
            let Some(event) = reply.get("result") else { break };
            self.task.apply(event);
            self.note();
            has_heard = true;
            if self.task.is_settled() {
                break;
            }
        }
        Ok(has_heard)
    }

    async fn poll_until(&mut self, is_reached: fn(&View) -> bool) -> anyhow::Result<()> {
        let mut pause = FIRST_POLL;
        while !is_reached(&self.task) {
            sleep(pause).await;
            pause = SLOWEST_POLL.min(pause * 2);
            self.hear(&self.tenant.balancer.json(self.about_task("GetTask")).await?)?;
        }
        Ok(())
    }

    fn hear(&mut self, reply: &Value) -> anyhow::Result<()> {
        self.task = view_in(reply)?;
        self.note();
        Ok(())
    }

    fn note(&mut self) {
        let view = self.task.abridged();
        if self.told.last() != Some(&view) {
            self.told.push(view);
        }
    }

    fn about_task(&self, method: &str) -> Call<'a> {
        self.call(method, json!({"id": self.task.id}))
    }

    fn call(&self, method: &str, params: Value) -> Call<'a> {
        self.tenant.a2a(self.job.route, method, params)
    }
}

/// No two messages begin with the same words, so those serve as the id too.
pub fn message(words: &str) -> Value {
    json!({"messageId": format!("{words:.MESSAGE_ID_CHARACTERS$}"), "role": "ROLE_USER", "parts": [{"text": words}]})
}

fn view_in(reply: &Value) -> anyhow::Result<View> {
    let result = &reply["result"];
    let view = View::of(result.get("task").unwrap_or(result));
    ensure!(!view.id.is_empty(), "no task in {:.300}", reply.to_string());
    Ok(view)
}
