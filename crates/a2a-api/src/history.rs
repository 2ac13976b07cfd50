//! The answer in a task's history, for clients that look nowhere else.
//!
//! It is not stored there, since other clients show the history's last message and the artifacts too. Those are built on
//! the SDKs, which always say whether a send is to block.

use postern_protocol::{Message, Part, Role, SendRequest, Task};

/// Whether this is a 0.3 send that says nothing of how it is to be answered.
pub fn may_be_all_that_is_read(send: &SendRequest) -> bool {
    send.blocking.is_none() && send.history_length.is_none()
}

/// Ends the history of a settled task with the text of its answer, its question or the reason for its failure.
pub fn add_outcome(task: &mut Task) {
    let text = task.outcome().text;
    if !task.status.state.is_settled() || text.is_empty() {
        return;
    }
    let own_id = task.status.message.as_ref().map(|message| message.message_id.clone());
    task.history.push(Message {
        message_id: own_id.unwrap_or_else(|| format!("{}-answer", task.id)),
        role: Role::Agent,
        parts: vec![Part::text(text)],
        context_id: Some(task.context_id.clone()),
        task_id: Some(task.id.clone()),
        ..Message::default()
    });
}
