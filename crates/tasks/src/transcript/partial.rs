//! Transcripts that lack some of their content: because memory is short, or because a reply needs no more.
//!
//! Whoever shows content asks [`Transcript::size_of`] first. The state machine does not ask: it is told afterwards, by
//! [`Transcript::was_missed`], that it has looked at something that is not there, and its draft is made again.

use std::{iter, sync::atomic::Ordering::Relaxed};

use postern_budget::SMALL_BYTES;
use postern_protocol::{Artifact, Measured, Metadata, Size};
use postern_store::ledger::{Omissions, TaskFacts};

use super::Transcript;

/// What a reader wants of a task, beside its status.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// The newest so many messages, or all of them.
    pub history_length: Option<usize>,
    pub artifacts: bool,
}

/// What a transcript has left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Lacks {
    /// Also the metadata of requests.
    pub history: bool,
    /// All of each but its id.
    pub artifacts: bool,
    /// The status's message, and the task's metadata.
    pub status: bool,
}

impl Needs {
    pub const ALL: Self = Self { history_length: None, artifacts: true };
    /// The caller's latest message is among these.
    pub const MESSAGES: Self = Self { history_length: None, artifacts: false };
    pub const ANSWER: Self = Self { history_length: Some(0), artifacts: true };

    pub fn may_omit(self) -> Omissions {
        Omissions { history: self.history_length == Some(0), artifacts: !self.artifacts }
    }
}

impl Transcript {
    /// An empty one that will keep no more than `needs`.
    pub fn keeping(facts: &TaskFacts, needs: Needs) -> Self {
        let Omissions { history, artifacts } = needs.may_omit();
        Self { lacks: Lacks { history, artifacts, status: false }, ..Self::new(facts) }
    }

    pub fn is_whole(&self) -> bool {
        self.lacks == Lacks::default()
    }

    /// Frees all that is large, and keeps what is needed to follow the task: its ids, counts and question.
    pub fn drop_content(&mut self) {
        self.missed.get_or_insert_default();
        if !self.lacks.history {
            self.task.history = Vec::new();
            self.requests.iter_mut().for_each(|request| request.metadata = Metadata::new());
        }
        if !self.lacks.artifacts {
            self.task.artifacts.iter_mut().for_each(only_id);
            self.withheld = Vec::new();
        }
        let status = self.lacks.status || self.status_size().in_memory() > SMALL_BYTES;
        if status {
            (self.task.status.message, self.task.metadata, self.long_progress) = (None, Metadata::new(), Vec::new());
        }
        self.lacks = Lacks { history: true, artifacts: true, status };
    }

    /// Whether anything that was dropped has been asked for since the last call.
    pub fn was_missed(&self) -> bool {
        self.missed.as_ref().is_some_and(|missed| missed.swap(false, Relaxed))
    }

    pub(super) fn miss_if(&self, is_lacking: bool) {
        if is_lacking && let Some(missed) = &self.missed {
            missed.store(true, Relaxed);
        }
    }

    /// The size of a copy of what `needs` asks for. Nothing if some of that is lacking.
    pub fn size_of(&self, needs: Needs) -> Option<Size> {
        let (Omissions { history: omits_history, artifacts: omits_artifacts }, lacks) = (needs.may_omit(), self.lacks);
        if lacks.status || (lacks.history && !omits_history) || (lacks.artifacts && !omits_artifacts) {
            return None;
        }
        let request = self.requests.last().filter(|_| !omits_history).map(|request| request.metadata.size());
        let artifacts = needs.artifacts.then(|| self.task.artifacts.size());
        let status = self.task.status.message.size() + self.task.metadata.size();
        let history = self.newest_messages(needs.history_length).size();
        Some(iter::once(status + history).chain(request).chain(artifacts).sum())
    }

    /// The size of all that it holds.
    pub fn size(&self) -> Size {
        let question = self.question.as_ref().map(|question| question.message.size()).unwrap_or_default();
        let reason = self.refusal.as_ref().map(|refusal| refusal.reason.size()).unwrap_or_default();
        let rest = self.requests.size() + self.withheld.size() + self.cancel_metadata.size() + question + reason;
        self.task.size() + self.long_progress.size() + rest
    }

    fn status_size(&self) -> Size {
        self.task.status.message.size() + self.task.metadata.size() + self.long_progress.size()
    }
}

pub(super) fn only_id(artifact: &mut Artifact) {
    *artifact = Artifact { artifact_id: std::mem::take(&mut artifact.artifact_id), ..Artifact::default() };
}
