//! What clients of the Fusion AI API expect beyond A2A. They read an answer from `artifacts` and nowhere else.

mod response;

use futures_util::{StreamExt, stream};
use postern_protocol::{Artifact, ArtifactUpdate, Metadata, StreamEvent, Task, TaskState, TaskStatus};
pub use response::reshape;
use serde_json::{Value, json};

use crate::streams::Events;

/// Adds the members that a card had in A2A 0.1.
pub fn complete_card(card: &mut Value) {
    card["authentication"] = json!({"schemes": ["Bearer"], "credentials": null});
    card["capabilities"]["stateTransitionHistory"] = json!(false);
    card["documentationUrl"] = card["documentationUrl"].take();
}

pub fn with_answer_in_artifacts(mut task: Task) -> Task {
    if task.artifacts.is_empty() {
        task.artifacts.extend(answer_in(&task.status));
    }
    task
}

pub fn with_answer_as_artifact_update(events: Events) -> Events {
    let mut has_artifacts = false;
    let shown = move |event| {
        let mut answer = None;
        let event = match event {
            Ok(StreamEvent::Task(task)) => {
                let task = with_answer_in_artifacts(task);
                has_artifacts = !task.artifacts.is_empty();
                Ok(StreamEvent::Task(task))
            }
            Ok(StreamEvent::Artifact(_)) => {
                has_artifacts = true;
                event
            }
            Ok(StreamEvent::Status(ref update)) if !has_artifacts => {
                answer = answer_in(&update.status).map(|artifact| ArtifactUpdate {
                    task_id: update.task_id.clone(),
                    context_id: update.context_id.clone(),
                    artifact,
                    append: false,
                    last_chunk: true,
                    metadata: Metadata::new(),
                });
                event
            }
            _ => event,
        };
        stream::iter(answer.map(StreamEvent::Artifact).map(Ok).into_iter().chain([event]))
    };
    events.flat_map(shown).boxed()
}

fn answer_in(status: &TaskStatus) -> Option<Artifact> {
    let message = status.message.as_ref().filter(|_| status.state == TaskState::Completed)?;
    Some(Artifact { artifact_id: message.message_id.clone(), parts: message.parts.clone(), ..Artifact::default() })
}
