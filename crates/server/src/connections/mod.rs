//! Accepting connections, and draining them at the end. `axum::serve` can neither time out a silent client nor
//! stop waiting for an endless stream.

mod http2;
mod opening;
mod socket;

use std::{
    convert::Infallible,
    future::ready,
    io, iter, mem,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    body::Body,
    extract::ConnectInfo,
    response::{IntoResponse, Response},
    serve::Listener,
};
use futures_util::{FutureExt, future::Either};
use hyper::{
    Request, StatusCode,
    body::Incoming,
    header::{CONNECTION, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use postern_tls::Acceptor;
use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    opening::Opened,
    socket::{LentSocket, Socket},
};
use crate::front::is_health_check;

/// For a request's head to arrive. It also ends idle connections, so it outlasts load balancers' usual 60 s.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// The most that a connection buffers each way, and so the largest head.
const BUFFER_BYTES: usize = 128 * 1024;
/// A connection is not closed as idle before its first request has had this long to arrive.
const FIRST_REQUEST: Duration = Duration::from_secs(1);
/// How long a client may read nothing, or leave a ping unanswered.
const SILENCE: Duration = Duration::from_secs(120);
/// How long a client may go on sending a body that has been refused.
const LINGER: Duration = Duration::from_secs(10);
/// At a stop, idle connections are closed once none has been used for this long, or else after the longer time.
const QUIET: Duration = Duration::from_secs(1);
const LONGEST_LEAVE: Duration = Duration::from_secs(5);
/// Every client of a replica that has died arrives at once.
const BACKLOG: u32 = 4096;

/// Accepts and serves the server's connections, up to a limit.
pub(crate) struct Connections {
    tls: Option<Acceptor>,
    places: Arc<Semaphore>,
    open: TaskTracker,
    last_replies: Arc<LastReplies>,
    draining: CancellationToken,
}

/// The state in which, once the port is closed, each reply tells its client that it is the connection's last. HTTP/2
/// says so at once.
#[derive(Default)]
struct LastReplies {
    have_begun: AtomicBool,
    begin: CancellationToken,
    sent: Notify,
}

impl Connections {
    pub(crate) fn new(limit: usize, tls: Option<Acceptor>) -> Self {
        Self {
            tls,
            places: Semaphore::new(limit).into(),
            open: TaskTracker::new(),
            last_replies: Arc::default(),
            draining: CancellationToken::new(),
        }
    }

    /// Accepts connections, and serves each with `app`. Dropping the future leaves the connections open.
    pub(crate) async fn accept<F>(
        &self,
        listener: &mut TcpListener,
        app: impl Fn(Request<Body>) -> F + Clone + Send + Sync + 'static,
    ) -> Infallible
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let mut closing = self.draining.child_token();
        loop {
            // axum's `accept` waits out errors, such as having no file descriptor left.
            let (socket, peer) = Listener::accept(listener).await;
            if self.places.available_permits() == 0 {
                // No tenant's requests can fill every place, so closing the idle connections makes room.
                mem::replace(&mut closing, self.draining.child_token()).cancel();
            }
            let place = self.places.clone().acquire_owned().await.expect("this semaphore is never closed");
            self.open.spawn(self.accepted(peer, &closing).serve(socket, place, app.clone()));
        }
    }

    /// Closes the port. Takes the connections that the kernel has already accepted, which would otherwise be reset with
    /// their requests.
    pub(crate) fn close_port<F>(
        &self,
        listener: TcpListener,
        app: impl Fn(Request<Body>) -> F + Clone + Send + Sync + 'static,
    ) where
        F: Future<Output = Response> + Send + 'static,
    {
        let waiting: Vec<_> = match listener.into_std() {
            Ok(listener) => iter::from_fn(|| listener.accept().ok()).take(BACKLOG as usize).collect(),
            Err(_) => Vec::new(),
        };
        self.last_replies.have_begun.store(true, Ordering::Relaxed);
        self.last_replies.begin.cancel();
        for (socket, peer) in waiting {
            if let Ok(socket) = socket.set_nonblocking(true).and_then(|()| TcpStream::from_std(socket))
                && let Ok(place) = self.places.clone().try_acquire_owned()
            {
                self.open.spawn(self.accepted(peer, &self.draining).serve(socket, place, app.clone()));
            }
        }
        self.open.close();
    }

    /// Goes on serving while idle connections are being used up. Closing one just as a proxy writes a request to it
    /// gives that caller a 502.
    pub(crate) async fn wait_for_proxies(&self) {
        let quiet = async { while timeout(QUIET, self.last_replies.sent.notified()).await.is_ok() {} };
        tokio::select! {
            () = quiet => {}
            _ = self.wait(LONGEST_LEAVE) => {}
        }
    }

    /// Has each connection close once it has answered the request in hand.
    pub(crate) fn stop_taking_requests(&self) {
        self.draining.cancel();
    }

    /// Waits for every connection to close, after the port has. Returns how many have not.
    pub(crate) async fn wait(&self, patience: Duration) -> usize {
        _ = timeout(patience, self.open.wait()).await;
        self.open.len()
    }

    fn accepted(&self, peer: SocketAddr, closing: &CancellationToken) -> AcceptedConnection {
        let (tls, last_replies) = (self.tls.clone(), self.last_replies.clone());
        AcceptedConnection { peer, tls, last_replies, closing: closing.child_token() }
    }
}

impl LastReplies {
    fn mark(&self, mut response: Response) -> Response {
        if self.have_begun.load(Ordering::Relaxed) && response.status() != StatusCode::SWITCHING_PROTOCOLS {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            self.sent.notify_one();
        }
        response
    }
}

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// One connection, from its first byte to its end. Its errors are its client's doing, and not worth a line in the log.
struct AcceptedConnection {
    peer: SocketAddr,
    tls: Option<Acceptor>,
    last_replies: Arc<LastReplies>,
    /// Tells it to end once it has answered what it has in hand.
    closing: CancellationToken,
}

impl AcceptedConnection {
    async fn serve<F>(self, socket: TcpStream, place: OwnedSemaphorePermit, app: impl Fn(Request<Body>) -> F)
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let opened = tokio::select! {
            biased;
            opened = opening::open(socket, self.peer, self.tls.as_ref()) => opened,
            () = after_first_request(self.closing.cancelled()) => None,
        };
        let Some(Opened { transport, is_http2, lacks_tls }) = opened else { return };
        let (socket, mut returned) = Socket { transport, _place: place }.lend();

        let peer = self.peer;
        let app = move |mut request: Request<Body>| {
            if lacks_tls && !is_health_check(request.uri().path()) {
                return Either::Right(ready(
                    (StatusCode::BAD_REQUEST, "this port speaks TLS; use https://\n").into_response(),
                ));
            }
            request.extensions_mut().insert(ConnectInfo(peer));
            Either::Left(app(request))
        };
        if is_http2 {
            let leave = after_first_request(self.closing.run_until_cancelled(self.last_replies.begin.cancelled()));
            // Boxed, so that a connection of HTTP/1.1 keeps no room for it.
            Box::pin(http2::serve(socket, move |request| app(request).boxed(), leave)).await;
        } else {
            self.serve_http1(socket, app).await;
        }

        // An upgraded connection has a new owner, who closes it.
        let Ok(Socket { mut transport, _place }) = returned.try_recv() else { return };
        // Closing with bytes unread resets the connection. A proxy would answer 502 in place of our refusal, and take
        // this replica for dead.
        _ = timeout(LINGER, transport.shutdown()).await;
        let mut discard = async |patience| _ = timeout(patience, copy(&mut transport, &mut sink())).await;
        // A client of HTTP/2 writes while it reads the last reply.
        if self.closing.run_until_cancelled(discard(LINGER)).await.is_none() && is_http2 {
            discard(QUIET).await;
        }
    }

    async fn serve_http1<F>(&self, socket: LentSocket, app: impl Fn(Request<Body>) -> F)
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (opened, last_replies) = (Instant::now(), &*self.last_replies);
        let service = service_fn(move |request: Request<Incoming>| {
            app(request.map(Body::new)).map(|response| Ok::<_, Infallible>(last_replies.mark(response)))
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(socket), service)
            .with_upgrades();
        if self.closing.run_until_cancelled(&mut connection).await.is_none()
            && timeout_at(opened + FIRST_REQUEST, &mut connection).await.is_err()
        {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await.ok();
        }
    }
}

/// Resolves with `event`, but not before a first request has had time to arrive.
async fn after_first_request(event: impl Future) {
    let earliest = Instant::now() + FIRST_REQUEST;
    event.await;
    sleep_until(earliest).await;
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::{http::StatusCode, response::IntoResponse};
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
        sync::mpsc,
    };

    use super::{Connections, listen};

    #[tokio::test]
    async fn a_refusal_reaches_a_client_that_is_still_sending() {
        let mut listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let app = |_| async { StatusCode::PAYLOAD_TOO_LARGE.into_response() };
        tokio::spawn(async move { Connections::new(2, None).accept(&mut listener, app).await });

        // More than the kernel's buffers hold.
        let body = vec![b'x'; 32 << 20];
        let head = format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n", body.len());
        client.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();

        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");
    }

    #[tokio::test]
    async fn an_upgraded_connection_keeps_its_place_and_holds_up_no_stop() {
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n").await.unwrap();
        let (connections, (upgrades, mut upgrade)) = (Connections::new(1, None), mpsc::unbounded_channel());
        connections.close_port(listener, move |request| {
            upgrades.send(hyper::upgrade::on(request)).unwrap();
            async { StatusCode::SWITCHING_PROTOCOLS.into_response() }
        });

        let upgraded = upgrade.recv().await.unwrap().await.unwrap();
        assert_eq!(connections.wait(Duration::from_secs(60)).await, 0);
        assert_eq!(connections.places.available_permits(), 0);
        drop(upgraded);
        assert_eq!(connections.places.available_permits(), 1);
    }

    #[tokio::test]
    async fn a_connection_that_waits_as_the_port_closes_gets_one_last_reply() {
        let listener = listen("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = listener.local_addr().unwrap();
        let mut client = TcpStream::connect(address).await.unwrap();

        Connections::new(2, None).close_port(listener, |_| async { StatusCode::OK.into_response() });

        assert!(TcpStream::connect(address).await.is_err());
        client.write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").await.unwrap();
        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 200") && reply.contains("connection: close"), "{reply}");
    }
}
