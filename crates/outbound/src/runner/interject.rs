//! Forwards a caller's messages to a task that is at work, while the task goes on being followed.

use postern_budget::Held;
use postern_protocol::{Message, StreamEvent};
use postern_tasks::Released;

use super::{RemoteJob, connector::is_silent, deliver::on_the_wire};
use crate::{
    client::A2aClient,
    fault::{FaultKind, RemoteFault},
};

impl RemoteJob<'_> {
    pub(super) async fn forward_interjections(&self, first: &A2aClient) -> Result<(), Released> {
        loop {
            self.run.interjection_received().await;
            // Boxed, since every run keeps this future and few get such a message.
            Box::pin(self.interject(first)).await?;
        }
    }

    /// One attempt, whose outcome the caller is waiting for.
    async fn interject(&self, first: &A2aClient) -> Result<(), Released> {
        let outgoing = self.run.outgoing().await?;
        let client = match self.open_registration().await {
            Ok(_) => self.client_at_origin_of(first).await,
            Err(blocked) => return self.refuse_message(&blocked.into()).await,
        };
        if is_silent(&client.link.known).await {
            return self
                .refuse_message(&RemoteFault::new(FaultKind::Unavailable, "its connector does not answer"))
                .await;
        }
        let prepare = || async {
            let token = client.link.fetch_token().await?;
            self.run.mark_interjection().await?;
            self.interjected.notify_one();
            Ok(token)
        };
        let sent = on_the_wire(&outgoing.message, &outgoing.request);
        let outcome = client.send_unstreamed(sent, self.run.timeouts().first_reply, prepare).await;
        if !self.run.is_held() {
            return Err(Released);
        }
        self.record(outcome.as_ref().map(drop));
        drop(outgoing);
        let Held { value: reply, claim: _until_stored } = match outcome {
            Ok(reply) => reply.first,
            Err(fault) => return self.refuse_message(&fault).await,
        };
        self.run.settle_interjection().await?;
        match reply {
            StreamEvent::Message(_) => self.run.report(vec![reply]).await,
            // An open task is left to the follower, whose stream may still bring the chunks that it holds.
            StreamEvent::Task(task) if !task.status.state.is_terminal() => Ok(()),
            StreamEvent::Task(task) if task.id == self.remote_task().id => self.report_ending(task).await,
            // The remote has made another task of the message, whose answer is then a reply to it.
            StreamEvent::Task(task) => {
                let reply = Message { parts: task.answer_parts().cloned().collect(), ..Message::default() };
                self.run.report(vec![StreamEvent::Message(reply)]).await
            }
            _ => Ok(()),
        }
    }

    async fn refuse_message(&self, fault: &RemoteFault) -> Result<(), Released> {
        self.run.refuse_message(fault.refusal(false)).await
    }
}
