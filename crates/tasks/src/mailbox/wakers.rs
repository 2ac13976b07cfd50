//! Waking a mailbox's waiting readers, so that an idle one costs nothing.

use std::{ops::Deref, sync::Arc};

use dashmap::DashMap;
use postern_domain::TargetId;
use tokio::sync::{Mutex, Notify};

/// A waker for each mailbox that someone in this process is reading.
#[derive(Default)]
pub(crate) struct MailboxWakers(DashMap<TargetId, Arc<MailboxWaker>>);

/// What the readers of one mailbox wait on.
#[derive(Default)]
pub(crate) struct MailboxWaker {
    pub new_mail: Notify,
    /// Held while reading: two readers of the same messages would only undo each other's work.
    pub readers: Mutex<()>,
    /// The queue of waiting readers. Only the first is woken, so that a message costs the same however many wait.
    pub line: Mutex<()>,
}

/// A handle to a waker, which is removed when its last handle is dropped.
pub(crate) struct WakerGuard<'a> {
    wakers: &'a MailboxWakers,
    mailbox: TargetId,
    waker: Option<Arc<MailboxWaker>>,
}

impl MailboxWakers {
    pub fn of(&self, mailbox: TargetId) -> WakerGuard<'_> {
        WakerGuard { wakers: self, mailbox, waker: Some(self.0.entry(mailbox).or_default().clone()) }
    }

    pub fn wake(&self, mailbox: TargetId) {
        if let Some(waker) = self.0.get(&mailbox) {
            waker.new_mail.notify_waiters();
        }
    }

    pub fn awaited(&self) -> Vec<TargetId> {
        self.0.iter().map(|waker| *waker.key()).collect()
    }
}

impl Deref for WakerGuard<'_> {
    type Target = MailboxWaker;

    fn deref(&self) -> &MailboxWaker {
        self.waker.as_ref().expect("taken only when dropped")
    }
}

impl Drop for WakerGuard<'_> {
    fn drop(&mut self) {
        self.waker = None;
        self.wakers.0.remove_if(&self.mailbox, |_, waker| Arc::strong_count(waker) == 1);
    }
}
