//! Accepting connections, and draining them at the end. `axum::serve` can neither time out a silent client nor
//! stop waiting for an endless stream.

use std::{convert::Infallible, io, mem, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use axum::{body::Body, extract::ConnectInfo, response::Response, serve::Listener};
use futures_util::FutureExt;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// For a request's head to arrive. It also ends idle connections, so it outlasts load balancers' usual 60 s.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// The most that a connection buffers each way, and so the largest head.
const BUFFER_BYTES: usize = 128 * 1024;
/// A connection is not closed as idle before its first request has had this long to arrive.
const FIRST_REQUEST: Duration = Duration::from_secs(1);
/// How long a client may go on sending a body that has been refused.
const LINGER: Duration = Duration::from_secs(10);
/// Every client of a replica that has died arrives at once.
const BACKLOG: u32 = 4096;

pub struct Connections {
    places: Arc<Semaphore>,
    open: TaskTracker,
    draining: CancellationToken,
}

impl Connections {
    pub fn new(limit: usize) -> Self {
        Self { places: Semaphore::new(limit).into(), open: TaskTracker::new(), draining: CancellationToken::new() }
    }

    /// Dropping the future closes the listener, and leaves the connections open.
    pub async fn accept<F>(
        &self,
        mut listener: TcpListener,
        app: impl Fn(Request<Body>) -> F + Clone + Send + Sync + 'static,
    ) -> Infallible
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let mut closing = self.draining.child_token();
        loop {
            // axum's `accept` waits out errors, such as having no file descriptor left.
            let (socket, peer) = Listener::accept(&mut listener).await;
            if self.places.available_permits() == 0 {
                // No tenant's requests can fill every place, so closing the idle connections makes room.
                mem::replace(&mut closing, self.draining.child_token()).cancel();
            }
            let place = self.places.clone().acquire_owned().await.expect("this semaphore is never closed");
            self.open.spawn(converse(socket, peer, app.clone(), closing.child_token(), place));
        }
    }

    /// Each connection closes once it has answered the request in hand.
    pub fn stop_taking_requests(&self) {
        self.draining.cancel();
        self.open.close();
    }

    pub async fn wait(&self, patience: Duration) {
        if timeout(patience, self.open.wait()).await.is_err() {
            tracing::info!(connections = self.open.len(), "closing connections that are still busy");
        }
    }
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// A connection's errors are its client's doing, and not worth a line in the log.
async fn converse<F: Future<Output = Response> + Send + 'static>(
    mut socket: TcpStream,
    peer: SocketAddr,
    app: impl Fn(Request<Body>) -> F,
    closing: CancellationToken,
    _place: OwnedSemaphorePermit,
) {
    let opened = Instant::now();
    // Without this, a small event waits for the acknowledgement of the one before it.
    socket.set_nodelay(true).ok();
    // The kernel drops a client that has stopped reading, or has vanished.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(Duration::from_secs(120))).ok();
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        // Boxed, so that a connection that is idle or streaming keeps no room for it.
        app(request.map(Body::new)).map(Ok::<_, Infallible>).boxed()
    });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(&mut socket), service);
    if closing.run_until_cancelled(&mut connection).await.is_none()
        && timeout_at(opened + FIRST_REQUEST, &mut connection).await.is_err()
    {
        Pin::new(&mut connection).graceful_shutdown();
        (&mut connection).await.ok();
    }
    drop(connection);
    // Closing with bytes unread resets the connection. A proxy would answer 502 in place of our refusal, and take
    // this replica for dead.
    socket.shutdown().await.ok();
    closing.run_until_cancelled(timeout(LINGER, copy(&mut socket, &mut sink()))).await;
}

#[cfg(test)]
mod tests {
    use axum::{http::StatusCode, response::IntoResponse};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::{Connections, listen};

    #[tokio::test]
    async fn a_refusal_reaches_a_client_that_is_still_sending() {
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let app = |_| async { StatusCode::PAYLOAD_TOO_LARGE.into_response() };
        tokio::spawn(async move { Connections::new(2).accept(listener, app).await });

        // More than the kernel's buffers hold.
        let body = vec![b'x'; 32 << 20];
        let head = format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n", body.len());
        client.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();

        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");
    }
}
