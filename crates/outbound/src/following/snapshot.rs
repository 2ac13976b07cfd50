//! Reading a remote's whole task for what it means, where agents and SDKs do not say it plainly.

use std::time::Duration;

use postern_domain::Timestamp;
use postern_protocol::{Message, Role, Task, TaskStatus, text_of};

use super::pacing::restates;

/// How long a question that looks the same is taken for the old one, if no timestamp tells.
const SHORT_GRACE: Duration = Duration::from_secs(5);

/// The remote's latest question, as it is stored.
#[derive(Clone, Debug, Default)]
pub(crate) struct Question {
    pub(crate) message: Option<Message>,
    /// By the remote's clock.
    pub(crate) asked_at: Option<Timestamp>,
    /// A check may have changed its parts, so only its id tells it apart.
    pub(crate) may_be_reworded: bool,
}

impl Question {
    /// Whether `status` may be this question. Some servers move a question to the history as soon as it is answered.
    pub(crate) fn is_shown_by(&self, status: &TaskStatus) -> bool {
        let is_the_same = |shown: &Message| self.has_parts_of(shown) && self.may_have_id_of(shown);
        status.state.is_interrupted() && status.message.as_ref().is_none_or(is_the_same)
    }

    /// The official servers reply to an answer with the task as it was, still waiting for that answer. But an agent may
    /// also ask the same thing again, so the benefit of the doubt runs out.
    pub(super) fn is_stale_in(&self, status: &TaskStatus, since_answer: Duration, long_grace: Duration) -> bool {
        let is_untouched = self.age_of(status) == Some(0);
        self.is_shown_by(status) && since_answer < if is_untouched { long_grace } else { SHORT_GRACE }
    }

    /// Whether the task has gone on without an answer. A store that lags behind its stream shows no such thing.
    pub(super) fn is_overtaken_by(&self, status: &TaskStatus) -> bool {
        let is_newer = self.age_of(status).map(|age| age > 0);
        let asks_otherwise = || status.message.as_ref().is_some_and(|shown| !self.has_parts_of(shown));
        match status.state {
            state if state.is_terminal() => true,
            state if state.is_interrupted() => is_newer != Some(false) && asks_otherwise(),
            _ => is_newer == Some(true),
        }
    }

    fn has_parts_of(&self, other: &Message) -> bool {
        match &self.message {
            Some(_) if self.may_be_reworded => self.may_have_id_of(other),
            asked => asked.as_ref().is_some_and(|asked| asked.parts == other.parts),
        }
    }

    fn may_have_id_of(&self, other: &Message) -> bool {
        self.message.as_ref().is_some_and(|asked| other.message_id.is_empty() || other.message_id == asked.message_id)
    }

    /// By how many milliseconds `status` follows the question.
    fn age_of(&self, status: &TaskStatus) -> Option<i64> {
        status.timestamp.zip(self.asked_at).map(|(now, then)| (now - then).num_milliseconds())
    }
}

/// Leaves in the history only what the agent has said since the caller's latest message, less what it went on to restate.
pub(super) fn keep_this_turn(task: &mut Task, answered: Option<&Question>) {
    let answered_id = answered.and_then(|question| question.message.as_ref()).map(|message| &message.message_id);
    let mut kept: Vec<Message> = Vec::new();
    // The text of the latest message that is kept, and whether that has proved to be the last of a series.
    let (mut later, mut is_series) = (String::new(), false);
    for message in task.history.drain(..).rev().take_while(|message| message.role == Role::Agent) {
        let text = text_of(&message.parts);
        let is_only_text = message.parts.iter().all(|part| part.as_text().is_some());
        if is_only_text && (restates(&text, &later) || (is_series && later.starts_with(&text))) {
            is_series = true;
        } else if Some(&message.message_id) != answered_id {
            (later, is_series) = (text, false);
            kept.push(message);
        }
    }
    kept.reverse();
    task.history = kept;
}

/// Whether a status gives no question, answer or reason.
pub(super) fn is_mute(status: &TaskStatus) -> bool {
    let mut parts = status.message.iter().flat_map(|message| &message.parts);
    parts.all(|part| part.as_text().is_some_and(|text| text.trim().is_empty()))
}
