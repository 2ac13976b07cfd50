//! Which backend a run talks to. A context stays with the one that began it, and only a message that opens a context,
//! and certainly has not arrived, goes to another.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use postern_tasks::Delivery;

use super::RemoteJob;
use crate::{
    Blocked,
    backends::{KnownBackend, choose},
    fault::{FaultKind, RemoteFault},
    registration::RegisteredRemote,
};

impl RemoteJob<'_> {
    /// Narrows `registration` to this run's backend, which it picks if the run has none.
    pub(super) async fn at_backend(&self, mut registration: RegisteredRemote) -> Result<RegisteredRemote, Blocked> {
        let whole = registration.known.clone();
        if whole.needs_connector() {
            // Without a connection it stays the whole agent's, by which nothing can be called.
            registration.known =
                self.connection().map_or(registration.known, |connection| connection.known_remote(&whole));
            return Ok(registration);
        }
        if whole.backends.is_empty() {
            // For the day that the remote gets a second. A task that it has already stays where it is.
            if self.run.delivery() != Delivery::Delivered {
                self.run.note_backend(Some(whole.backend_id));
            }
            return Ok(registration);
        }
        let known_backend = self.backend_among(&whole.backends)?;
        self.run.note_backend(Some(known_backend.id));
        registration.known = Box::pin(self.outbound.known_remote_at(&registration.tenant, &whole, known_backend)).await;
        Ok(registration)
    }

    /// Lets the message go to any backend. Call it before the first attempt, if the message is its context's first.
    pub(super) fn allow_any_backend(&self) {
        if !self.is_in_doubt() {
            self.opens_context.store(true, Relaxed);
            // Unless another replica has moved the task here for that connector.
            if self.connection().is_none() {
                self.run.note_backend(None);
            }
        }
    }

    /// Notes a failed send against its backend. True if the message may go to another, and one seems to be up.
    pub(super) async fn pass_over_backend(&self, fault: &RemoteFault) -> bool {
        let facts = self.run.facts();
        let Ok(RegisteredRemote { known, .. }) = self.outbound.registration(facts.tenant, &facts.target).await else {
            return false;
        };
        if known.needs_connector() && fault.kind == FaultKind::Unavailable {
            self.pass_over_connector();
        }
        let (now, tried) = (self.outbound.0.clock.now(), self.run.backend());
        let Some(failed) = known.backends.iter().find(|known_backend| Some(known_backend.id) == tried) else {
            return false;
        };
        if matches!(fault.kind, FaultKind::Unavailable | FaultKind::Lost) {
            failed.mark_down(now);
        }
        if fault.kind != FaultKind::Unavailable || !self.opens_context.load(Relaxed) || self.is_in_doubt() {
            return false;
        }
        self.run.note_backend(None);
        known.backends.iter().any(|known_backend| known_backend.takes_new_contexts(now))
    }

    fn backend_among<'a>(&self, backends: &'a [Arc<KnownBackend>]) -> Result<&'a Arc<KnownBackend>, Blocked> {
        let pinned = self.run.backend();
        let found = match backends.iter().find(|known_backend| Some(known_backend.id) == pinned) {
            Some(known_backend) => Some(known_backend),
            None if self.is_in_doubt() => None,
            // It began under a release that noted none.
            None if pinned.is_none() && !self.opens_context.load(Relaxed) => backends.first(),
            None if self.run.remote_task_id().is_some() => None,
            None => choose(backends, self.outbound.0.clock.now()),
        };
        found.ok_or(Blocked::BackendRemoved)
    }
}
