//! Reading a remote's whole task for what it means, where agents and SDKs do not say it plainly.

use std::time::Duration;

use postern_domain::Timestamp;
use postern_protocol::{Message, Role, Task, TaskStatus};
use postern_tasks::Run;
use tokio::time::Instant;

/// How long a question that looks the same is taken for the old one, if no timestamp tells.
const SHORT_GRACE: Duration = Duration::from_secs(5);

/// Some agents leave their answer, or their question, only in the history.
pub(super) fn lift_from_history(task: &mut Task) {
    let state = task.status.state;
    let is_mute = state.is_interrupted() || (state.is_terminal() && task.artifacts.is_empty());
    if is_mute && task.status.message.is_none() {
        task.status.message = task.history.pop_if(|last| last.role == Role::Agent);
    }
}

/// The official servers reply to an answer with the task as it was, still waiting for that answer.
pub(super) struct AnsweredQuestion {
    question: Option<Message>,
    /// By the remote's clock.
    asked_at: Option<Timestamp>,
    noticed: Instant,
    long_grace: Duration,
}

impl AnsweredQuestion {
    pub(super) fn of(run: &Run) -> Self {
        Self {
            question: run.answered_question(),
            asked_at: run.asked_at(),
            noticed: Instant::now(),
            long_grace: run.timeouts().first_reply,
        }
    }

    /// An agent may also ask the same thing again, so the benefit of the doubt runs out.
    pub(super) fn is_still_shown(&self, status: &TaskStatus) -> bool {
        // Some servers move the question to the history as soon as it is answered.
        let looks_the_same = status.message.as_ref().is_none_or(|shown| {
            self.question.as_ref().is_some_and(|asked| {
                shown.parts == asked.parts && (shown.message_id.is_empty() || shown.message_id == asked.message_id)
            })
        });
        let is_untouched =
            status.timestamp.zip(self.asked_at).is_some_and(|(now, then)| (now - then).num_milliseconds() == 0);
        let grace = if is_untouched { self.long_grace } else { SHORT_GRACE };
        status.state.is_interrupted() && looks_the_same && self.noticed.elapsed() < grace
    }
}
