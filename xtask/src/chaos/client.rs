//! A caller who sees one job through. Whenever it cannot tell whether a message arrived, it sends that again.

use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::StreamExt;
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use tokio::time::{sleep, timeout};

use super::{
    balancer::{Call, PATIENCE},
    history::{Story, View},
    plan::{Job, Manner},
    tenant::Tenant,
};

const TASK_NOT_FOUND: i64 = -32001;
const NOT_CANCELABLE: i64 = -32002;
const FIRST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(3);
/// About half of the tasks have ended by then.
const SECOND_THOUGHTS: Duration = Duration::from_millis(300);

pub struct Client<'a> {
    tenant: &'a Tenant,
    job: Job,
    /// The task as the client now holds it.
    task: View,
    told: Vec<View>,
}

impl<'a> Client<'a> {
    pub async fn perform(tenant: &'a Tenant, job: Job) -> Story {
        let mut client = Self { tenant, job, task: View::default(), told: Vec::new() };
        let outcome = timeout(PATIENCE, client.converse()).await.context("the task does not end").flatten();
        Story { job, told: client.told, complaint: outcome.err().map(|error| format!("{error:#}")), stored: Vec::new() }
    }

    /// Looks up every task that a client was told of.
    pub async fn audit(tenant: &Tenant, mut story: Story) -> anyhow::Result<Story> {
        let mut ids: Vec<_> = story.told.iter().map(|view| &view.id).collect();
        ids.sort();
        ids.dedup();
        for id in ids {
            let reply = tenant.balancer.json(tenant.a2a(story.job.route, "GetTask", json!({"id": id}))).await?;
            if reply["error"]["code"] != TASK_NOT_FOUND {
                story.stored.push(view_in(&reply)?);
            }
        }
        Ok(story)
    }

    async fn converse(&mut self) -> anyhow::Result<()> {
        if !self.job.asks {
            return self.take_turn(message(&self.job.order())).await;
        }
        self.take_turn(message(&self.job.question())).await?;
        if self.task.has_ended() {
            return Ok(());
        }
        let mut answer = message(&self.job.order());
        answer["taskId"] = self.task.id.clone().into();
        self.take_turn(answer).await
    }

    /// Returns once the task has ended or asks its question.
    async fn take_turn(&mut self, message: Value) -> anyhow::Result<()> {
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
                let reply = balancer.json(self.about_task("CancelTask")).await?;
                if reply["error"]["code"] != NOT_CANCELABLE {
                    self.hear(&reply)?;
                }
            }
            Manner::Stream => {
                // A plain send then finds the task, or says why the message is refused.
                if !self.listen(self.call("SendStreamingMessage", json!({"message": message}))).await? {
                    self.hear(&balancer.json(send).await?)?;
                }
                while !self.task.is_settled() && self.listen(self.about_task("SubscribeToTask")).await? {}
            }
        }
        self.poll().await
    }

    /// Reads a stream for as long as it lasts. False if it held no event, as for a task that has ended.
    async fn listen(&mut self, call: Call<'_>) -> anyhow::Result<bool> {
        let mut events = SseByteStream::new(self.tenant.balancer.open(call).await?.bytes_stream());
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

    async fn poll(&mut self) -> anyhow::Result<()> {
        let mut pause = FIRST_POLL;
        while !self.task.is_settled() {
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
        if self.told.last() != Some(&self.task) {
            self.told.push(self.task.clone());
        }
    }

    fn about_task(&self, method: &str) -> Call<'a> {
        self.call(method, json!({"id": self.task.id}))
    }

    fn call(&self, method: &str, params: Value) -> Call<'a> {
        self.tenant.a2a(self.job.route, method, params)
    }
}

/// No two messages have the same words, so these serve as the id too.
pub fn message(words: &str) -> Value {
    json!({"messageId": words, "role": "ROLE_USER", "parts": [{"text": words}]})
}

fn view_in(reply: &Value) -> anyhow::Result<View> {
    let result = &reply["result"];
    let view = View::of(result.get("task").unwrap_or(result));
    ensure!(!view.id.is_empty(), "no task in {reply}");
    Ok(view)
}
