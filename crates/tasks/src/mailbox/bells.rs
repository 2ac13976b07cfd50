//! Waking a mailbox's waiting readers, so that an idle one costs nothing.

use std::{ops::Deref, sync::Arc};

use dashmap::DashMap;
use postern_domain::TargetId;
use tokio::sync::{Mutex, Notify};

/// A bell for each mailbox that someone in this process is reading.
#[derive(Default)]
pub(crate) struct Bells(DashMap<TargetId, Arc<Bell>>);

#[derive(Default)]
pub(crate) struct Bell {
    pub rung: Notify,
    /// Readers that took turns at the same messages would only undo each other's work.
    pub readers: Mutex<()>,
    /// Only the first in line answers the bell, so that a message costs the same however many readers wait.
    pub line: Mutex<()>,
}

/// Keeps a bell in place.
pub(crate) struct Listening<'a> {
    bells: &'a Bells,
    mailbox: TargetId,
    bell: Option<Arc<Bell>>,
}

impl Bells {
    pub fn of(&self, mailbox: TargetId) -> Listening<'_> {
        Listening { bells: self, mailbox, bell: Some(self.0.entry(mailbox).or_default().clone()) }
    }

    pub fn ring(&self, mailbox: TargetId) {
        if let Some(bell) = self.0.get(&mailbox) {
            bell.rung.notify_waiters();
        }
    }

    pub fn awaited(&self) -> Vec<TargetId> {
        self.0.iter().map(|bell| *bell.key()).collect()
    }
}

impl Deref for Listening<'_> {
    type Target = Bell;

    fn deref(&self) -> &Bell {
        self.bell.as_ref().expect("taken only when dropped")
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.bell = None;
        self.bells.0.remove_if(&self.mailbox, |_, bell| Arc::strong_count(bell) == 1);
    }
}
