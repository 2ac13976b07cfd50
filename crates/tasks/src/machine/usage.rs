//! What a task has used: its agent's time, and the bytes of its messages and its answer.

use std::collections::HashMap;

use postern_domain::TargetKind;
use postern_protocol::{Content, Part};
use postern_store::ledger::{Origin, TaskUsage};

use super::Draft;
use crate::{event::Event, progress::Delivery};

impl Draft<'_> {
    /// Notes the time of a turn that this change ends, and the usage of a task that it ends.
    pub(super) fn count_usage(&mut self) {
        let (before, after) = (self.transcript.state(), self.state());
        for event in &self.change.events {
            if let Event::Received { message, .. } = event {
                self.change.progress.bytes_in += bytes(&message.parts);
            }
        }
        if before.is_terminal() || !after.is_settled() || self.facts.origin == Origin::Answer {
            return;
        }
        let turn_ms = if before.is_settled() { 0 } else { self.turn_ms() };
        let working_ms = self.progress().worked_ms + turn_ms;
        if after.is_terminal() {
            self.change.usage =
                Some(TaskUsage { working_ms, bytes_in: self.change.progress.bytes_in, bytes_out: self.bytes_out() });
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

    /// The artifacts as this change leaves them, and the agent's last words.
    fn bytes_out(&self) -> i64 {
        let held = self.transcript.artifact_ids().filter_map(|id| self.transcript.artifact(id));
        let mut artifacts: HashMap<_, _> =
            held.map(|artifact| (&artifact.artifact_id, bytes(&artifact.parts))).collect();
        let mut last_words = 0;
        for event in &self.change.events {
            match event {
                Event::Artifact { artifact, append, .. } => {
                    let size = artifacts.entry(&artifact.artifact_id).or_default();
                    *size = bytes(&artifact.parts) + if *append { *size } else { 0 };
                }
                Event::Withdrawn(ids) => artifacts.retain(|id, _| !ids.contains(*id)),
                // A reason that Postern gives is no content of the agent's.
                Event::Status { message, .. } if self.change.is_content => {
                    last_words = message.as_ref().map_or(0, |message| bytes(&message.parts));
                }
                _ => {}
            }
        }
        artifacts.into_values().sum::<i64>() + last_words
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
