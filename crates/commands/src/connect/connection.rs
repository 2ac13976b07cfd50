//! One connection to the server: opening its WebSocket, and answering the requests that come through that.

use std::{io, pin::pin, sync::Arc, time::Duration};

use anyhow::anyhow;
use http_body_util::{BodyExt, Limited};
use hyper::{Request, Response, body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use postern_connector::{
    socket::{self, Role},
    wire::{Notice, PATH, PROTOCOL},
};
use postern_egress::tunnel::{CONNECTION_WINDOW, CONNECTOR_HOST, HEAD_BYTES, STREAM_WINDOW, STREAMS};
use postern_inbound::Problem;
use reqwest::{
    Body, Method, StatusCode, Upgraded,
    header::{
        CONNECTION, CONTENT_TYPE, HeaderName, HeaderValue, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL,
        SEC_WEBSOCKET_VERSION, UPGRADE,
    },
};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use super::agent::LocalAgent;
use crate::client::{self, Client};

const DIAL_TIMEOUT: Duration = Duration::from_secs(15);
const NOTICE_BYTES: usize = 64 * 1024;
/// More than a server sends on one connection.
const NOTICES: usize = 8;

/// Why no connection was opened.
pub enum DialError {
    /// The server does not take the key.
    Key(anyhow::Error),
    /// Whatever is at that URL does not take the request.
    Request(anyhow::Error),
    Passing(anyhow::Error),
}

pub async fn dial(server: &Client, hello: (HeaderName, HeaderValue)) -> Result<Upgraded, DialError> {
    let request = (server.request(Method::GET, PATH))
        .header(CONNECTION, "upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_VERSION, "13")
        .header(SEC_WEBSOCKET_KEY, socket::generate_key())
        .header(SEC_WEBSOCKET_PROTOCOL, PROTOCOL)
        .header(hello.0, hello.1);
    let dialled = async {
        let no_answer = |error| DialError::Passing(client::no_answer(error));
        let response = request.send().await.map_err(no_answer)?;
        let status = response.status();
        if status == StatusCode::SWITCHING_PROTOCOLS {
            return response.upgrade().await.map_err(no_answer);
        }
        // A proxy's own 403 says nothing about the key.
        let is_posterns = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == Problem::MEDIA_TYPE);
        let not_postern = || anyhow!("{} is not a Postern server that takes connectors", server.base());
        let error = client::accepted(response).await.err().unwrap_or_else(not_postern);
        Err(match status.as_u16() {
            401 | 403 if is_posterns => DialError::Key(error),
            408 | 429 | 500.. => DialError::Passing(error),
            _ => DialError::Request(error),
        })
    };
    let silent = |_| Err(DialError::Passing(anyhow!("no answer from {} in time", server.base())));
    timeout(DIAL_TIMEOUT, dialled).await.unwrap_or_else(silent)
}

/// The future serves the connection to its end. After `stopping` it takes no new request.
pub fn serve(
    upgraded: Upgraded,
    agent: Arc<LocalAgent>,
    stopping: CancellationToken,
) -> (mpsc::Receiver<Notice>, impl Future<Output = io::Result<()>>) {
    let ((pipe, relay), (notices, received)) = (socket::open(upgraded, Role::Client), mpsc::channel(NOTICES));
    let service = service_fn(move |request: Request<Incoming>| {
        let (agent, notices) = (agent.clone(), notices.clone());
        async move {
            match request.uri().host() {
                Some(CONNECTOR_HOST) => Ok(take_notice(request.into_body(), &notices).await),
                _ => agent.forward(request).await,
            }
        }
    });
    let connection = http2::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_concurrent_streams(STREAMS)
        .max_pending_accept_reset_streams(STREAMS as usize)
        .max_local_error_reset_streams(None)
        .max_header_list_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(pipe), service);
    let answer = async move {
        let mut connection = pin!(connection);
        if stopping.run_until_cancelled(&mut connection).await.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    };
    (received, async { tokio::join!(relay, answer).0 })
}

/// One that is empty, or of a later release, is only acknowledged.
async fn take_notice(body: Incoming, notices: &mpsc::Sender<Notice>) -> Response<Body> {
    if let Ok(body) = Limited::new(body, NOTICE_BYTES).collect().await
        && let Ok(notice) = serde_json::from_slice(&body.to_bytes())
    {
        _ = notices.try_send(notice);
    }
    Response::default()
}
