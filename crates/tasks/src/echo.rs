//! The runner of `echo` agents, which check the wiring.

use async_trait::async_trait;
use postern_protocol::{Artifact, Metadata, Part, StreamEvent, Task, TaskState, TaskStatus, text_of};

use crate::{Released, Run, Runner};

/// The runner of `echo` agents.
pub(crate) struct Echo;

#[async_trait]
impl Runner for Echo {
    async fn run(&self, run: &Run) -> Result<(), Released> {
        let answer = run.latest_message().await?.map(|(message, _)| format!("echo: {}", text_of(&message.parts)));
        let parts = vec![Part::text(answer.value)];
        let done = Task {
            id: String::new(),
            context_id: String::new(),
            status: TaskStatus { state: TaskState::Completed, message: None, timestamp: None },
            artifacts: vec![Artifact { artifact_id: "echo".into(), parts, ..Artifact::default() }],
            history: Vec::new(),
            metadata: Metadata::new(),
        };
        run.report(vec![StreamEvent::Task(done)]).await
    }
}
