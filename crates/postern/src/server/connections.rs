//! Accepting connections, and draining them at the end. `axum::serve` can neither time out a silent client nor
//! stop waiting for an endless stream.

use std::{convert::Infallible, net::SocketAddr, pin::pin, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::Service;

/// For a request's head to arrive. It also ends idle connections, so it outlasts load balancers' usual 60 s.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);

#[derive(Default)]
pub struct Connections {
    open: TaskTracker,
    draining: CancellationToken,
}

impl Connections {
    /// Dropping the future closes the listener, and leaves the connections open.
    pub async fn accept(&self, mut listener: TcpListener, app: Router) -> Infallible {
        loop {
            // axum's `accept` waits out errors, such as having no file descriptor left.
            let (socket, peer) = Listener::accept(&mut listener).await;
            self.open.spawn(converse(socket, peer, app.clone(), self.draining.child_token()));
        }
    }

    /// Closes each connection once it has answered the request in hand, and waits for that up to `patience`.
    pub async fn drain(&self, patience: Duration) {
        self.draining.cancel();
        self.open.close();
        if timeout(patience, self.open.wait()).await.is_err() {
            tracing::info!(connections = self.open.len(), "closing connections that are still busy");
        }
    }
}

/// A connection's errors are its client's doing, and not worth a line in the log.
async fn converse(socket: TcpStream, peer: SocketAddr, app: Router, draining: CancellationToken) {
    // Without this, a small event waits for the acknowledgement of the one before it.
    socket.set_nodelay(true).ok();
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        app.clone().call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .serve_connection(TokioIo::new(socket), service)
    );
    if draining.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
