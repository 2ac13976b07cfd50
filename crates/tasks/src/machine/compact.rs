//! Storing a change's restatements as [`Splice`]s.
//!
//! A reader who comes late skips a spliced event, since a later one supersedes it. So that such a reader still ends up
//! with every artifact, one is written whole again before anything is appended to it, and when the turn ends.

use std::collections::HashMap;

use postern_protocol::{Artifact, Message, Part};

use crate::{
    event::{Event, StatusKind},
    splice::{Splice, is_worth_splicing},
    transcript::Transcript,
};

/// An artifact as the events so far have left it.
#[derive(Clone, Copy)]
struct WrittenArtifact<'a> {
    /// Absent if it has just been appended to.
    artifact: Option<&'a Artifact>,
    is_spliced: bool,
}

/// What to store in place of one event.
#[derive(Default)]
struct Replacement {
    written_first: Vec<Artifact>,
    splice: Option<Splice>,
}

/// Compacts `events`, which follow `transcript`, for storing.
pub(super) fn compact(events: Vec<Event>, transcript: &Transcript, may_splice: bool) -> Vec<Event> {
    let plans = plan(&events, transcript, may_splice);
    let mut stored = Vec::with_capacity(events.len());
    for (event, Replacement { written_first, splice }) in events.into_iter().zip(plans) {
        stored.extend(written_first.into_iter().map(Event::whole_artifact));
        stored.push(match splice {
            Some(splice) => spliced(event, splice),
            None => event,
        });
    }
    stored
}

fn plan(events: &[Event], transcript: &Transcript, may_splice: bool) -> Vec<Replacement> {
    let ends_turn = events.iter().any(|event| matches!(event, Event::Status { state, .. } if state.is_settled()));
    let mut latest_progress: Option<&[Part]> = None;
    let mut artifacts: HashMap<&str, WrittenArtifact> = transcript
        .spliced_artifacts()
        .map(|artifact| (&*artifact.artifact_id, WrittenArtifact { artifact: Some(artifact), is_spliced: true }))
        .collect();

    let mut plans = Vec::with_capacity(events.len());
    for (position, event) in events.iter().enumerate() {
        let mut plan = Replacement::default();
        match event {
            Event::Status { kind: StatusKind::Progress, message: Some(Message { parts, .. }), .. } => {
                let progress = latest_progress.unwrap_or_else(|| transcript.long_progress());
                plan.splice = Splice::between(progress, parts).filter(|splice| may_splice && splice.restates(progress));
                if is_worth_splicing(parts) {
                    latest_progress = Some(parts);
                }
            }
            Event::Status { state, .. } if state.is_settled() => {
                plan.written_first = artifacts.values_mut().filter_map(WrittenArtifact::write_whole).collect();
            }
            Event::Artifact { artifact, append: true, .. } => {
                let appended = WrittenArtifact { artifact: None, is_spliced: false };
                let mut earlier = artifacts.insert(&artifact.artifact_id, appended);
                plan.written_first.extend(earlier.as_mut().and_then(WrittenArtifact::write_whole));
            }
            Event::Artifact { artifact, .. } => {
                let id = &*artifact.artifact_id;
                let earlier = artifacts.get(id).map_or_else(|| transcript.artifact(id), |written| written.artifact);
                let is_final =
                    || ends_turn && !events[position + 1..].iter().any(|later| later.artifact_id() == Some(id));
                plan.splice = Splice::between(parts_of(earlier), &artifact.parts).filter(|_| may_splice && !is_final());
                artifacts.insert(id, WrittenArtifact { artifact: Some(artifact), is_spliced: plan.splice.is_some() });
            }
            Event::Withdrawn(ids) => {
                artifacts.extend(ids.iter().map(|id| (&**id, WrittenArtifact { artifact: None, is_spliced: false })));
            }
            _ => {}
        }
        plans.push(plan);
    }
    plans
}

impl WrittenArtifact<'_> {
    fn write_whole(&mut self) -> Option<Artifact> {
        std::mem::take(&mut self.is_spliced).then(|| self.artifact.cloned())?
    }
}

fn parts_of(artifact: Option<&Artifact>) -> &[Part] {
    artifact.map_or(&[], |artifact| &artifact.parts)
}

fn spliced(mut event: Event, difference: Splice) -> Event {
    match &mut event {
        Event::Status { message: Some(message), splice, .. } => {
            // The ids are the task's, and would take more room than the new words.
            (message.parts, message.task_id, message.context_id) = (Vec::new(), None, None);
            *splice = Some(Box::new(difference));
        }
        Event::Artifact { artifact, splice, .. } => {
            artifact.parts = Vec::new();
            *splice = Some(Box::new(difference));
        }
        _ => {}
    }
    event
}
