//! Reads a stream ahead of the ledger, so that whatever arrives during one commit shares the next.

use std::sync::Arc;

use futures_util::StreamExt;
use postern_budget::Held;
use postern_protocol::StreamEvent;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::{client::EventStream, fault::RemoteFault};

/// Beyond so many events, or claims of so many bytes, the remote waits for us.
const READ_AHEAD: usize = 256;
const READ_AHEAD_BYTES: usize = 2 * 1024 * 1024;

type Read = Result<Held<StreamEvent>, RemoteFault>;

/// Reads a remote's stream of events ahead of the runner.
pub(super) struct Feed {
    /// Boxed, because even an idle channel keeps room for 32.
    events: mpsc::Receiver<Box<(Read, OwnedSemaphorePermit)>>,
    _reader: AbortOnDropHandle<()>,
}

impl Feed {
    pub(super) fn new(mut stream: EventStream) -> Self {
        let (sender, events) = mpsc::channel(READ_AHEAD);
        let reader = tokio::spawn(async move {
            let room = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
            while let Some(event) = stream.next().await
                && let Ok(permit) = room.clone().acquire_many_owned(bytes_ahead(&event) as u32).await
                && sender.send(Box::new((event, permit))).await.is_ok()
            {}
        });
        Self { events, _reader: AbortOnDropHandle::new(reader) }
    }

    /// All that has arrived, once something has. Empty when the stream has ended.
    pub(super) async fn batch(&mut self) -> Vec<Read> {
        let mut batch = Vec::new();
        self.events.recv_many(&mut batch, READ_AHEAD).await;
        batch.into_iter().map(|queued| queued.0).collect()
    }

    /// Reads the stream to its end, since only then can its connection be used again.
    pub(super) async fn drain(mut self) {
        while self.events.recv().await.is_some() {}
    }
}

/// An event that is beyond its caller's share is the only one in the queue.
fn bytes_ahead(event: &Read) -> usize {
    match event {
        Ok(event) if event.claim.is_overdrawn() => READ_AHEAD_BYTES,
        Ok(event) => event.claim.amount().min(READ_AHEAD_BYTES),
        Err(_) => 0,
    }
}
