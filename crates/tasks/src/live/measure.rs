//! What a stored change means for the metrics. Only the process that stored it counts it.

use postern_telemetry::meters;

use super::{Live, NO_REVISION};
use crate::progress::Progress;

impl Live {
    /// Records the metrics of a change. Call it before `next` is shown.
    pub(super) fn measure(&self, next: &Progress) {
        let kind = self.facts.target.kind;
        let (revision, state, holder) = self.read(|last| (last.revision, last.progress.state, last.progress.holder));
        if revision == NO_REVISION {
            meters::task_accepted(kind);
        }
        if holder.zip(next.holder).is_some_and(|(last, next)| last != next && next == self.ledger.0.replica) {
            meters::task_taken_over();
        }
        if next.state.is_terminal() && !state.is_terminal() {
            let took = (next.status_at - self.facts.created_at).to_std().unwrap_or_default();
            meters::task_ended(kind, next.state.as_str(), took, next.possibly_delivered());
            self.ledger.statistics().count(&self.facts, next);
        }
    }
}
