//! A connection's stream, with or without TLS, and its place under the limit on connections.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    sync::{OwnedSemaphorePermit, oneshot},
};

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub struct Socket {
    pub transport: Box<dyn Transport>,
    /// In here, so that a connection still counts once it has been upgraded.
    pub _place: OwnedSemaphorePermit,
}

/// A socket that goes back to its lender when it is dropped. hyper must own one to upgrade it, and never returns it.
pub struct Lent(Option<(Socket, oneshot::Sender<Socket>)>);

impl Socket {
    pub fn lend(self) -> (Lent, oneshot::Receiver<Self>) {
        let (back, returned) = oneshot::channel();
        (Lent(Some((self, back))), returned)
    }
}

impl Lent {
    fn transport(&mut self) -> Pin<&mut dyn Transport> {
        Pin::new(&mut *self.0.as_mut().expect("it is taken only by the drop").0.transport)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some((socket, back)) = self.0.take() {
            back.send(socket).ok();
        }
    }
}

impl AsyncRead for Lent {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.transport().poll_read(context, into)
    }
}

impl AsyncWrite for Lent {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.transport().poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.transport().poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.as_ref().is_some_and(|(socket, _)| socket.transport.is_write_vectored())
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.transport().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.transport().poll_shutdown(context)
    }
}
