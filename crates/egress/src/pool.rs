//! A pool of HTTP/1.1 connections, and the three ways in which one is dialled.
//!
//! This is hyper's own client, which follows no redirect and sends nothing twice. On HTTP/2, a send would queue unseen
//! behind long streams once the server's limit on streams is reached.

use std::{
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http::{
    HeaderMap, HeaderValue, Request, Uri,
    header::{ACCEPT, ACCEPT_ENCODING, PROXY_AUTHORIZATION, USER_AGENT},
};
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::{
            Client,
            connect::{dns::GaiResolver, proxy::Tunnel},
        },
        proxy::matcher::Intercept,
    },
    rt::{TokioExecutor, TokioTimer},
};
use rustls::ClientConfig;
use tokio::time::timeout;
use tower::{BoxError, Service, ServiceExt, util::BoxCloneSyncService};
use tower_http::decompression::Decompression;

use crate::{
    EgressError,
    guard::GuardedResolver,
    response::{UnreadResponse, boxed},
    socket::{CONNECT_TIMEOUT, Socket, tcp},
};

const POSTERN: HeaderValue = HeaderValue::from_static(concat!("postern/", env!("CARGO_PKG_VERSION")));
/// Shorter than common servers wait (Gunicorn 2 s; Uvicorn and Node 5 s). A request that crosses with the server's
/// closing of an idle connection cannot be told from one that arrived and was lost.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// A connection's byte stream. The outer TLS is the server's, and the inner a proxy's.
type Stream = MaybeHttpsStream<MaybeHttpsStream<Socket>>;

/// Connections that were all dialled in the same way.
pub(crate) struct Pool(Client<Dialer, Full<Bytes>>);

/// Opens a pool's connections. Behind an `Arc`, because hyper clones it for every request.
#[derive(Clone)]
struct Dialer(Arc<BoxCloneSyncService<Uri, Stream, BoxError>>);

impl Pool {
    pub(crate) fn plain(resolver: GuardedResolver) -> Self {
        let without_tls = |socket| MaybeHttpsStream::Http(MaybeHttpsStream::Http(socket));
        Self::of(tcp(resolver).map_response(without_tls).map_err(BoxError::from))
    }

    pub(crate) fn secure(resolver: GuardedResolver, tls: ClientConfig) -> Self {
        Self::of(HttpsConnector::from((tcp(resolver).map_response(MaybeHttpsStream::Http), tls)))
    }

    pub(crate) fn proxied(proxy: &Intercept, tls: ClientConfig) -> Self {
        let mut headers = HeaderMap::from_iter([(USER_AGENT, POSTERN)]);
        headers.extend(proxy.basic_auth().map(|password| (PROXY_AUTHORIZATION, password.clone())));
        let to_proxy = HttpsConnector::from((tcp(GaiResolver::new()), tls.clone()));
        Self::of(HttpsConnector::from((Tunnel::new(proxy.uri().clone(), to_proxy).with_headers(headers), tls)))
    }

    fn of(
        dial: impl Service<Uri, Response = Stream, Error = BoxError, Future: Send> + Clone + Send + Sync + 'static,
    ) -> Self {
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        Self(client.build(Dialer(Arc::new(BoxCloneSyncService::new(dial)))))
    }

    /// Not `async`, or hyper's client would be compiled again in each crate that awaits a request.
    pub(crate) fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> impl Future<Output = Result<UnreadResponse, EgressError>> {
        let headers = request.headers_mut();
        headers.entry(USER_AGENT).or_insert(POSTERN);
        headers.entry(ACCEPT).or_insert(const { HeaderValue::from_static("*/*") });
        // A server that compresses a stream holds its events back. What comes compressed anyway is still decoded.
        headers.entry(ACCEPT_ENCODING).or_insert(const { HeaderValue::from_static("identity") });
        Decompression::new(&self.0)
            .call(request)
            .map_ok(|response| response.map(boxed))
            .map_err(|error| EgressError::of_request(&error, error.is_connect()))
    }
}

impl Service<Uri> for Dialer {
    type Response = Stream;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Stream, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, origin: Uri) -> Self::Future {
        let dialling = timeout(CONNECT_TIMEOUT, BoxCloneSyncService::clone(&self.0).oneshot(origin));
        dialling.map(|outcome| outcome?).boxed()
    }
}
