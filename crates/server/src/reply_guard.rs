//! Keeping a value alive until a reply has been sent.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::{Body, Bytes, HttpBody},
    response::Response,
};
use hyper::body::{Frame, SizeHint};

/// Keeps `held` until the last byte of the reply has left. HTTP/2 takes a reply long before its client makes room.
pub(crate) fn holding_until_sent(response: Response, held: impl Send + Sync + 'static) -> Response {
    response.map(|body| Body::new(Holding { content: body, held: Arc::new(held) }))
}

/// A body, or one of its frames, with the value that must outlive it.
struct Holding<T> {
    content: T,
    held: Arc<dyn Send + Sync>,
}

impl HttpBody for Holding<Body> {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.content).poll_frame(context);
        frame.map_ok(|frame| frame.map_data(|content| Bytes::from_owner(Holding { content, held: self.held.clone() })))
    }

    fn is_end_stream(&self) -> bool {
        self.content.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.content.size_hint()
    }
}

impl AsRef<[u8]> for Holding<Bytes> {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}
