//! Accepting connections, and draining them at the end. `axum::serve` can neither time out a silent client nor
//! stop waiting for an endless stream.

use std::{net::SocketAddr, pin::pin, time::Duration};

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

/// For requests in flight to finish; less than the 10 s that `docker stop` allows. Tasks outlive their connections.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn serve(mut listener: TcpListener, app: Router, stop: impl Future<Output = ()>) {
    let (connections, draining) = (TaskTracker::new(), CancellationToken::new());
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            // axum's `accept` waits out errors, such as having no file descriptor left.
            (socket, peer) = Listener::accept(&mut listener) => {
                connections.spawn(converse(socket, peer, app.clone(), draining.child_token()));
            }
            () = &mut stop => break,
        }
    }
    drop(listener);
    draining.cancel();
    connections.close();
    if timeout(DRAIN_TIMEOUT, connections.wait()).await.is_err() {
        tracing::info!(connections = connections.len(), "closing connections that are still busy");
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
