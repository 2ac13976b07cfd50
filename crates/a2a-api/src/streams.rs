//! A subscription as the stream that a caller gets.

use std::time::Duration;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use postern_inbound::{Gate, Permit};
use postern_protocol::{Error, Metadata, StatusUpdate, StreamEvent};
use postern_tasks::Subscription;

use crate::failure::{lost_access, protocol_error};

/// A task's events, as a stream for its caller. An error is the last item.
pub type Events = BoxStream<'static, Result<StreamEvent, Error>>;

/// Below the 5 seconds after which the Python clients, by default, give up on a response.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// Ends with an error as soon as the permit stops holding, even while events keep coming. A token that runs out
/// only closes the stream, which the caller then opens again.
pub fn guarded(subscription: Subscription, gate: Gate, permit: Permit) -> Events {
    stream::unfold(Some((subscription, gate, permit)), async |state| {
        let (mut subscription, gate, mut permit) = state?;
        let event = match gate.next_permitted(&mut permit, subscription.next()).await {
            Ok(event) => event.transpose()?.map_err(protocol_error),
            Err(_) if gate.has_outlived_token(permit.authenticated()) => return None,
            Err(refusal) => Err(lost_access(refusal)),
        };
        let state = event.is_ok().then_some((subscription, gate, permit));
        Some((event, state))
    })
    .fuse()
    .boxed()
}

/// A retry whose turn is already over gets the task alone, but 0.3 clients look for a status marked `final`.
pub fn with_final_status(events: Events) -> Events {
    let followed = |event| {
        let last = match &event {
            Ok(StreamEvent::Task(task)) if task.status.state.is_settled() => Some(StreamEvent::Status(StatusUpdate {
                task_id: task.id.clone(),
                context_id: task.context_id.clone(),
                status: task.status.clone(),
                metadata: Metadata::new(),
            })),
            _ => None,
        };
        stream::iter([event].into_iter().chain(last.map(Ok)))
    };
    events.flat_map(followed).boxed()
}

/// Waits a moment for the event after our own opening one, since only the agent's reply says which extensions it has
/// activated, and those go in a header.
pub async fn once_agent_has_spoken(mut events: Events) -> Events {
    let opening = events.next().await;
    let first = tokio::time::timeout(LONGEST_HOLD, events.next()).await.ok().flatten();
    stream::iter(opening.into_iter().chain(first)).chain(events).boxed()
}
