//! Requests over a connection that the other side, a connector, has opened. They travel as HTTP/2 with the connector
//! as the server, and name only a path: which origin that is at, the connector alone decides.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Method, Uri};
use http_body_util::Full;
use hyper::{
    body::Incoming,
    client::conn::http2::{Builder, SendRequest},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::{io::DuplexStream, sync::Semaphore};
use tokio_util::sync::CancellationToken;
use url::{Origin, Position, Url};

use crate::{
    EgressError, EgressRequest, Forbidden, Unreachable,
    response::{UnreadResponse, boxed},
};

/// Requests in flight through one connector, streams included.
const CALLS: u32 = 1_000;
/// With room for notices, and for calls that have just been given up, so that no call ever queues unseen.
pub const STREAMS: u32 = 2 * CALLS;
/// The most of one body that is on its way and has not been read.
pub const STREAM_WINDOW: u32 = 128 * 1024;
/// Never the limit, so that a reply which waits for memory holds up no other.
pub const CONNECTION_WINDOW: u32 = STREAMS * STREAM_WINDOW;
pub const HEAD_BYTES: u32 = 128 * 1024;

/// The host of a request that is for the connector itself.
pub const CONNECTOR_HOST: &str = "connector";
/// Marks the connector's own reply to a request that it has certainly not passed on.
pub const UNDELIVERED: HeaderName = HeaderName::from_static("postern-undelivered");

/// The way through one connector.
#[derive(Clone)]
pub struct Tunnel(Arc<TunnelState>);

/// What the clones of a tunnel share.
struct TunnelState {
    sender: SendRequest<Full<Bytes>>,
    /// The agent's, as its connector reaches it.
    origin: Origin,
    calls: Arc<Semaphore>,
    closed: CancellationToken,
}

impl Tunnel {
    /// Opens a tunnel over `pipe`. `agent` is the URL that the connector says it serves. The tunnel lasts until `pipe`
    /// is closed.
    pub async fn open(pipe: DuplexStream, agent: &Url) -> Result<Self, EgressError> {
        let handshake = Builder::new(TokioExecutor::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_concurrent_reset_streams(CALLS as usize)
            .max_header_list_size(HEAD_BYTES)
            .handshake(TokioIo::new(pipe));
        let (sender, dispatch) = handshake.await.map_err(|_| Unreachable::ConnectorAway)?;
        let closed = CancellationToken::new();
        let closing = closed.clone().drop_guard();
        tokio::spawn(async move {
            _ = dispatch.await;
            drop(closing);
        });
        let calls = Semaphore::new(CALLS as usize).into();
        Ok(Self(Arc::new(TunnelState { sender, origin: agent.origin(), calls, closed })))
    }

    /// Whether the tunnel takes no new request, though earlier ones may still be answered.
    pub fn is_closed(&self) -> bool {
        self.0.closed.is_cancelled()
    }

    pub async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    /// Gives the connector a notice, and waits until it has that. An empty one only proves that it is there.
    pub async fn tell(&self, notice: Bytes) -> Result<(), EgressError> {
        let mut request = http::Request::new(Full::new(notice));
        (*request.method_mut(), *request.uri_mut()) = (Method::POST, uri(CONNECTOR_HOST, "/")?);
        self.exchange(request).await.map(drop).inspect_err(|_| self.0.closed.cancel())
    }

    pub(crate) async fn carry(&self, request: EgressRequest) -> Result<UnreadResponse, EgressError> {
        let EgressRequest { method, url, headers, body, .. } = request;
        if url.origin() != self.0.origin {
            return Err(Forbidden::Url("be at the origin that the connector serves").into());
        }
        let call = self.0.calls.clone().try_acquire_owned().map_err(|_| Unreachable::ConnectorBusy)?;
        let mut request = http::Request::new(Full::new(body));
        *request.uri_mut() = uri("agent", &url[Position::BeforePath..Position::AfterQuery])?;
        (*request.method_mut(), *request.headers_mut()) = (method, headers);

        let mut response = self.exchange(request).await?;
        if response.headers().contains_key(UNDELIVERED) {
            return Err(Unreachable::BeyondConnector.into());
        }
        response.extensions_mut().insert(Arc::new(call));
        Ok(response.map(boxed))
    }

    async fn exchange(&self, request: http::Request<Full<Bytes>>) -> Result<http::Response<Incoming>, EgressError> {
        self.0.sender.clone().try_send_request(request).await.map_err(|error| match error.message() {
            Some(_unsent) => Unreachable::ConnectorAway.into(),
            None => EgressError::Broken,
        })
    }
}

fn uri(host: &str, path: &str) -> Result<Uri, Forbidden> {
    format!("http://{host}{path}").parse().map_err(|_| Forbidden::Url("have a valid path"))
}
