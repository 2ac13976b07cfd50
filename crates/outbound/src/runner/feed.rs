//! Reads a stream ahead of the ledger, so that whatever arrives during one commit shares the next.

use futures_util::StreamExt;
use postern_protocol::StreamEvent;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::{client::EventStream, fault::Fault};

/// Beyond this, the remote waits for us.
const READ_AHEAD: usize = 256;

pub(super) struct Feed {
    /// Boxed, because even an idle channel keeps room for 32.
    events: mpsc::Receiver<Box<Result<StreamEvent, Fault>>>,
    _reader: AbortOnDropHandle<()>,
}

impl Feed {
    pub(super) fn new(mut stream: EventStream) -> Self {
        let (sender, events) = mpsc::channel(READ_AHEAD);
        let reader = tokio::spawn(async move {
            while let Some(event) = stream.next().await
                && sender.send(Box::new(event)).await.is_ok()
            {}
        });
        Self { events, _reader: AbortOnDropHandle::new(reader) }
    }

    /// All that has arrived, once something has. Empty when the stream has ended.
    pub(super) async fn batch(&mut self) -> Vec<Result<StreamEvent, Fault>> {
        let mut batch = Vec::new();
        self.events.recv_many(&mut batch, READ_AHEAD).await;
        batch.into_iter().map(|event| *event).collect()
    }

    /// Only a connection that was read to its end can be used again.
    pub(super) async fn drain(mut self) {
        while self.events.recv().await.is_some() {}
    }
}
