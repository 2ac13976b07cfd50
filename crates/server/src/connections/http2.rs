//! Serving one HTTP/2 connection, whose requests reach the doors just as those of HTTP/1.1 do.

use std::{
    convert::Infallible,
    pin::{Pin, pin},
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::{
    Request, StatusCode,
    body::{Frame, Incoming, SizeHint},
    header::{COOKIE, HOST, HeaderValue, RETRY_AFTER},
    server::conn::http2,
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use postern_budget::SMALL_BYTES;
use tokio::{
    sync::{oneshot, watch},
    time::{sleep, timeout},
};

use super::{BUFFER_BYTES, HEAD_TIMEOUT, QUIET, SILENCE, socket::LentSocket};
use crate::reply_guard::holding_until_sent;

/// A client that wants more at once waits, or opens another connection.
const STREAMS: u32 = 1000;
/// What a client may send on a stream that is not being read, as on a connection of HTTP/1.1.
const STREAM_WINDOW: u32 = BUFFER_BYTES as u32;
/// No less than all its streams', or those that wait for memory would starve the ones that could free some.
const CONNECTION_WINDOW: u32 = STREAMS * STREAM_WINDOW;
/// As under HTTP/1.1. The pieces of a cookie count as one.
const MAX_HEADERS: usize = 100;
/// Joining copies the pieces, each of which may have cost its sender one byte.
const MAX_SPLIT_COOKIE_BYTES: usize = 16 * 1024;
/// Inside the idle limits of load balancers, since a gRPC stream has no other way to fill a silence.
const PING_INTERVAL: Duration = Duration::from_secs(20);
/// How long a refusal waits for the rest of its request.
const DISCARD_PATIENCE: Duration = Duration::from_secs(5);

/// Serves until the client leaves, the connection has been idle for too long, or `leave` resolves and all is answered.
pub(crate) async fn serve(
    socket: LentSocket,
    app: impl Fn(Request<Body>) -> BoxFuture<'static, Response>,
    leave: impl Future<Output = ()>,
) {
    let streams = Streams::default();
    let service = service_fn({
        let streams = streams.clone();
        move |request: Request<Incoming>| {
            let (back, unread) = oneshot::channel();
            let begun = streams.open().ok_or(StatusCode::SERVICE_UNAVAILABLE).and_then(|open| {
                Ok((open, app(as_in_http1(request)?.map(|body| Body::new(LentBody(Some((body, back))))))))
            });
            async move {
                let (open, response) = match begun {
                    Ok((open, response)) => (open, response.await),
                    Err(status) => return Ok(refusal(status)),
                };
                // A gRPC client reads its status regardless, and may be waiting for it before it ends its request.
                if !response.headers().contains_key("grpc-status") {
                    discard_rest(unread).await;
                }
                // A refusal counts in nobody's share, so it must not keep the connection for a client that never reads.
                let is_small = response.body().size_hint().exact().is_some_and(|length| length <= SMALL_BYTES as u64);
                Ok::<_, Infallible>(if is_small { response } else { holding_until_sent(response, open) })
            }
        }
    });
    let connection = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .max_concurrent_streams(STREAMS)
        // A client that cancels all its calls at once is no attacker.
        .max_pending_accept_reset_streams(STREAMS as usize)
        .max_header_list_size(BUFFER_BYTES as u32)
        .max_send_buf_size(BUFFER_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(STREAM_WINDOW)
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(SILENCE)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        () = leave => {}
        () = streams.idle_for(HEAD_TIMEOUT) => {}
    }
    connection.as_mut().graceful_shutdown();
    // That takes new streams until the client confirms, which it may never do.
    let ending = async {
        sleep(QUIET).await;
        streams.close();
        streams.idle_for(QUIET).await;
    };
    tokio::select! {
        _ = connection => {}
        () = ending => {}
    }
}

fn refusal(status: StatusCode) -> Response {
    let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(RETRY_AFTER, "1")]);
    (status, retry_after, ()).into_response()
}

/// HTTP/2 has `:authority` in place of `Host`, and may split `Cookie` (RFC 9113, 8.3.1 and 8.2.3).
fn as_in_http1<B>(mut request: Request<B>) -> Result<Request<B>, StatusCode> {
    let cookies: Vec<_> = request.headers().get_all(COOKIE).iter().map(HeaderValue::as_bytes).collect();
    let (is_split, bytes) = (cookies.len() > 1, cookies.iter().map(|piece| piece.len() + 2).sum::<usize>());
    if request.headers().len() - cookies.len() > MAX_HEADERS || (is_split && bytes > MAX_SPLIT_COOKIE_BYTES) {
        return Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE);
    }
    if is_split && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..])) {
        request.headers_mut().insert(COOKIE, joined);
    }
    if let Some(Ok(host)) = request.uri().authority().map(|authority| authority.as_str().parse()) {
        request.headers_mut().insert(HOST, host);
    }
    Ok(request)
}

/// A request's body, which goes back to its connection when the door drops it.
struct LentBody(Option<(Incoming, oneshot::Sender<Incoming>)>);

impl HttpBody for LentBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.0.as_mut().map_or(Poll::Ready(None), |(body, _)| Pin::new(body).poll_frame(context))
    }

    fn is_end_stream(&self) -> bool {
        self.0.as_ref().is_none_or(|(body, _)| body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map(|(body, _)| body.size_hint()).unwrap_or_default()
    }
}

impl Drop for LentBody {
    fn drop(&mut self) {
        if let Some((body, back)) = self.0.take().filter(|(body, _)| !body.is_end_stream()) {
            back.send(body).ok();
        }
    }
}

/// A reply to a request that is still arriving resets its stream, and curl then reports that in place of the reply.
async fn discard_rest(mut unread: oneshot::Receiver<Incoming>) {
    if let Ok(mut body) = unread.try_recv() {
        _ = timeout(DISCARD_PATIENCE, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    }
}

/// Counts a connection's open streams.
#[derive(Clone, Default)]
struct Streams(watch::Sender<StreamCount>);

#[derive(Default)]
struct StreamCount {
    open: usize,
    takes_no_more: bool,
}

/// Keeps its connection from counting as idle.
struct OpenStream(Streams);

impl Streams {
    /// `None` once it is closed.
    fn open(&self) -> Option<OpenStream> {
        let is_taken = self.0.send_if_modified(|count| {
            count.open += usize::from(!count.takes_no_more);
            !count.takes_no_more
        });
        is_taken.then(|| OpenStream(self.clone()))
    }

    fn close(&self) {
        self.0.send_modify(|count| count.takes_no_more = true);
    }

    async fn idle_for(&self, time: Duration) {
        let mut count = self.0.subscribe();
        while count.wait_for(|count| count.open == 0).await.is_ok() && timeout(time, count.changed()).await.is_ok() {}
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| count.open -= 1);
    }
}
