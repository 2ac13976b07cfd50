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

/// A connection's stream, with or without TLS.
pub(crate) trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ByteStream for T {}

/// A connection's stream, and its place under the limit on connections.
pub(crate) struct Socket {
    pub(crate) transport: Box<dyn ByteStream>,
    /// In here, so that a connection still counts once it has been upgraded.
    pub(crate) _place: OwnedSemaphorePermit,
}

/// A socket that goes back to its lender when it is dropped. hyper must own one to upgrade it, and never returns it.
pub(crate) struct LentSocket(Option<(Socket, oneshot::Sender<Socket>)>);

impl Socket {
    pub(crate) fn lend(self) -> (LentSocket, oneshot::Receiver<Self>) {
        let (back, returned) = oneshot::channel();
        (LentSocket(Some((self, back))), returned)
    }
}

impl LentSocket {
    fn transport(&mut self) -> Pin<&mut dyn ByteStream> {
        Pin::new(&mut *self.0.as_mut().expect("it is taken only by the drop").0.transport)
    }
}

impl Drop for LentSocket {
    fn drop(&mut self) {
        if let Some((socket, back)) = self.0.take() {
            back.send(socket).ok();
        }
    }
}

impl AsyncRead for LentSocket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.transport().poll_read(context, into)
    }
}

impl AsyncWrite for LentSocket {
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
