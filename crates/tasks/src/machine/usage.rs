//! What a task has used: its agent's time, and the bytes of its messages and its answer.

use std::collections::{HashMap, HashSet};

use postern_domain::TargetKind;
use postern_protocol::{Content, Part};
use postern_store::ledger::{Origin, TaskUsage};

use super::Draft;
use crate::{
    event::Event,
    progress::{Delivery, Progress},
};

impl Draft<'_> {
    /// Notes the time of a turn that this change ends, and the usage of a task that it ends.
    pub(super) fn count_usage(&mut self) {
        let (before, after) = (self.transcript.state(), self.state());
        for event in &self.change.events {
            if let Event::Received { message, .. } = event {
                self.change.progress.bytes_in += bytes(&message.parts);
            }
        }
        // A task that 0.1.0 began has artifacts that were never counted.
        self.change.progress.artifact_bytes = (self.change.progress.artifact_bytes + self.artifact_growth()).max(0);
        let resumes_unasked = before.is_interrupted() && !after.is_settled() && self.change.progress.turn_at < self.now;
        if resumes_unasked {
            self.progress().let_through_at = Some(self.now);
        }
        if before.is_terminal() || !after.is_settled() || self.facts.origin == Origin::Answer {
            return;
        }
        let turn_ms = if before.is_settled() { 0 } else { self.turn_ms() };
        let working_ms = self.progress().worked_ms + turn_ms;
        if after.is_terminal() {
            let Progress { bytes_in, artifact_bytes, .. } = self.change.progress;
            self.change.usage =
                Some(TaskUsage { working_ms, bytes_in, bytes_out: artifact_bytes + self.last_words_bytes() });
        } else {
            self.progress().worked_ms = working_ms;
        }
    }

    /// From when the agent was given the latest message. None of a wait counts, nor does a message that never arrived.
    fn turn_ms(&self) -> i64 {
        let progress = &self.change.progress;
        let given_at = match self.facts.target.kind {
            _ if progress.delivery == Delivery::Unsent => None,
            TargetKind::Mailbox => progress.mail.read_at,
            _ => Some(progress.let_through_at.unwrap_or(progress.turn_at)),
        };
        given_at.map_or(0, |given_at| (self.now - given_at).num_milliseconds().max(0))
    }

    /// How much this change adds to the artifacts. Looks only at those that it replaces, since the rest may not be loaded.
    fn artifact_growth(&self) -> i64 {
        let (mut written, mut replaced) = (HashMap::<&str, i64>::new(), HashSet::<&str>::new());
        for event in &self.change.events {
            match event {
                Event::Artifact { artifact, append: true, .. } => {
                    *written.entry(&artifact.artifact_id).or_default() += bytes(&artifact.parts);
                }
                Event::Artifact { artifact, .. } => {
                    written.insert(&artifact.artifact_id, bytes(&artifact.parts));
                    replaced.insert(&artifact.artifact_id);
                }
                Event::Withdrawn(ids) => {
                    written.retain(|id, _| !ids.contains(*id));
                    replaced.extend(ids.iter().map(String::as_str));
                }
                _ => {}
            }
        }
        let gone = replaced.into_iter().filter_map(|id| self.transcript.artifact(id));
        written.into_values().sum::<i64>() - gone.map(|artifact| bytes(&artifact.parts)).sum::<i64>()
    }

    /// A reason that Postern gives is no content of the agent's.
    fn last_words_bytes(&self) -> i64 {
        let ending = self.change.events.iter().rfind(|event| matches!(event, Event::Status { .. }));
        match ending {
            Some(Event::Status { message: Some(message), .. }) if self.change.is_content => bytes(&message.parts),
            _ => 0,
        }
    }
}

/// Of text in UTF-8, data as JSON, and files decoded.
fn bytes(parts: &[Part]) -> i64 {
    let size = |part: &Part| match &part.content {
        Content::Text(text) | Content::Url(text) => text.len(),
        Content::Bytes(base64) => base64.trim_end_matches('=').len() * 3 / 4,
        Content::Data(data) => data.as_str().len(),
    };
    parts.iter().map(size).sum::<usize>() as i64
}
