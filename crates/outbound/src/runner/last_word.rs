//! A message or an error in a stream may be an agent's last word, or only news. What follows it tells which.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use postern_protocol::{Message, Metadata, StatusUpdate, StreamEvent, Task, TaskState, TaskStatus};
use tokio::time::{Instant, timeout};

use crate::{client::Reply, fault::Fault};

/// How long an agent has, after a message, to show that it is still at work.
const AFTER_A_MESSAGE: Duration = Duration::from_secs(3);

/// The end of a stream that did not end its task. The 0.3 SDK, for one, leaves such a task `working` for ever.
pub(super) struct LastWord {
    ending: TaskStatus,
    patience: Duration,
    /// The task, when it was first fetched afterwards.
    left_as: Option<(Task, Instant)>,
}

impl LastWord {
    pub(super) fn answer(message: Message) -> Box<Self> {
        Self::new(TaskState::Completed, message, AFTER_A_MESSAGE)
    }

    pub(super) fn error(fault: &Fault, patience: Duration) -> Box<Self> {
        Self::new(TaskState::Failed, Message::agent_text("", format!("The agent stopped: {fault}.")), patience)
    }

    fn new(state: TaskState, message: Message, patience: Duration) -> Box<Self> {
        Box::new(Self {
            ending: TaskStatus { state, message: Some(message), timestamp: None },
            patience,
            left_as: None,
        })
    }

    /// Ends a task that has stood still for long enough. False once the task has moved on, and so overruled the word.
    pub(super) fn settle(&mut self, task: &mut Task) -> bool {
        if task.status.state == self.ending.state && task.status.message.is_none() {
            task.status.message.clone_from(&self.ending.message);
        }
        let (left_as, since) = self.left_as.get_or_insert_with(|| (task.clone(), Instant::now()));
        let stands_still = left_as == task && !task.status.state.is_settled();
        if stands_still && since.elapsed() >= self.patience {
            task.status = self.ending.clone();
        }
        stands_still
    }
}

/// A first message is the whole answer, unless it names a task and its stream goes on.
pub(super) async fn past_a_greeting(mut reply: Reply) -> Reply {
    if let StreamEvent::Message(message @ Message { task_id: Some(task_id), .. }) = &reply.first
        && let Some(rest) = &mut reply.rest
        && let Ok(Some(Ok(next))) = timeout(AFTER_A_MESSAGE, rest.next()).await
    {
        reply.first = StreamEvent::Status(StatusUpdate {
            task_id: task_id.clone(),
            context_id: message.context_id.clone().unwrap_or_default(),
            status: TaskStatus { state: TaskState::Working, message: Some(message.clone()), timestamp: None },
            metadata: Metadata::new(),
        });
        reply.rest = reply.rest.map(|rest| stream::iter([Ok(next)]).chain(rest).boxed());
    }
    reply
}
