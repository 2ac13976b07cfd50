//! A message or an error at the end of a stream may be an agent's last word, or only news. What follows tells which.

use std::time::Duration;

use postern_protocol::{Message, Task, TaskState, TaskStatus};
use postern_tasks::FollowUpRefusal;

use crate::fault::RemoteFault;

/// The end of a stream that did not end its task. The 0.3 SDK, for one, leaves such a task `working` for ever.
pub(super) struct LastWord {
    pub(super) ending: TaskStatus,
    /// If it is an error: what it means for a task that turns out to wait on its old question.
    pub(super) refusal: Option<FollowUpRefusal>,
    /// How long the agent has to show that it is still at work.
    patience: Duration,
    /// The task when it was first fetched afterwards, and the time of that.
    left_as: Option<(Task, Duration)>,
}

impl LastWord {
    /// An ending that completes the task. Without a message, the answer is what has been stored.
    pub(super) fn answer(message: Option<Message>, patience: Duration) -> Box<Self> {
        Self::new(TaskState::Completed, message, None, patience)
    }

    pub(super) fn error(fault: &RemoteFault, patience: Duration) -> Box<Self> {
        Self::new(TaskState::Failed, Some(reason(fault)), Some(fault.refusal(false)), patience)
    }

    fn new(
        state: TaskState,
        message: Option<Message>,
        refusal: Option<FollowUpRefusal>,
        patience: Duration,
    ) -> Box<Self> {
        Box::new(Self { ending: TaskStatus { state, message, timestamp: None }, refusal, patience, left_as: None })
    }

    /// Ends a task that has stood still for long enough. False once the task has moved on, and so overruled the word.
    pub(super) fn settle(&mut self, task: &mut Task, now: Duration) -> bool {
        if task.status.state == self.ending.state && task.status.message.is_none() {
            task.status.message.clone_from(&self.ending.message);
        }
        let (left_as, since) = self.left_as.get_or_insert_with(|| (task.clone(), now));
        let stands_still = left_as == task && !task.status.state.is_settled();
        if stands_still && now - *since >= self.patience {
            task.status = self.ending.clone();
        }
        stands_still
    }
}

/// An agent's error, as the status message of its failed task.
pub(crate) fn reason(fault: &RemoteFault) -> Message {
    Message::agent_text("", format!("The agent stopped: {fault}."))
}
