//! A scripted HTTP peer (a remote agent, a webhook, a key server) for what no well-behaved SDK can be made to do.

mod exchange;
mod wire;

use std::{collections::HashMap, io, sync::Arc};

use axum::{body::Body, response::Response};
pub use exchange::{Feed, Held, Reply, Request};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;
pub use wire::{CARD_PATH, asking, card, chunk, completes, legacy_card, said, status, status_saying, task};

use super::{Port, patiently};

/// Answers a GET from its documents, if it has one there, and any other request from its script.
/// It begins with the card of a 1.0 agent that does not stream.
pub struct Mock {
    /// The origin, with no closing `/`.
    pub url: String,
    peer: Arc<Peer>,
    held: tokio::sync::Mutex<mpsc::UnboundedReceiver<Held>>,
    _server: AbortOnDropHandle<()>,
    _port: Port,
}

struct Peer {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    documents: Mutex<HashMap<String, Reply>>,
    requests: Mutex<Vec<Request>>,
    held: mpsc::UnboundedSender<Held>,
}

impl Mock {
    pub async fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::on(Port::reserve(), script).await
    }

    /// For a peer that comes up at an address that was refusing connections.
    pub async fn on(port: Port, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (sender, held) = mpsc::unbounded_channel();
        let documents = Mutex::new([(CARD_PATH.into(), Reply::json(card(&port.url(), false)))].into());
        let peer = Arc::new(Peer { script: Box::new(script), documents, requests: Mutex::default(), held: sender });
        let listener = TcpListener::bind(port.address).await.unwrap();
        let server = AbortOnDropHandle::new(tokio::spawn(peer.clone().accept(listener)));
        Self { url: port.url(), peer, held: held.into(), _server: server, _port: port }
    }

    /// Publishes the card of a 1.0 agent that streams.
    pub fn streaming(self) -> Self {
        self.serve(CARD_PATH, Reply::json(card(&self.url, true)));
        self
    }

    /// Publishes the card of a 0.3 agent.
    pub fn legacy(self, streaming: bool) -> Self {
        self.serve(CARD_PATH, Reply::json(legacy_card(&self.url, streaming)));
        self
    }

    /// Answers GETs of `path` (with its query, if any) with `reply` from now on.
    pub fn serve(&self, path: &str, reply: Reply) {
        self.peer.documents.lock().insert(path.into(), reply);
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.peer.requests.lock().clone()
    }

    pub fn posts(&self) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.method == "POST").collect()
    }

    /// The requests that sent a message, in either generation.
    pub fn sends(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_send).collect()
    }

    /// The next request that got [`Reply::Hold`].
    pub async fn held(&self) -> Held {
        patiently(self.held.lock().await.recv()).await.unwrap()
    }
}

impl Peer {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let (socket, _) = listener.accept().await.unwrap();
            socket.set_nodelay(true).unwrap();
            let peer = self.clone();
            let service = service_fn(move |request| peer.clone().answer(request));
            connections.spawn(http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service));
        }
    }

    /// An error closes the connection without a word.
    async fn answer(self: Arc<Self>, request: hyper::Request<Incoming>) -> io::Result<Response> {
        let (head, body) = request.into_parts();
        let bytes = axum::body::to_bytes(Body::new(body), usize::MAX).await.map_err(io::Error::other)?;
        let request = Request::new(head, bytes);
        self.requests.lock().push(request.clone());
        let response = match self.reply_to(&request) {
            Reply::Hold => {
                let (answer, answered) = oneshot::channel();
                self.held.send(Held::new(request, answer)).ok();
                answered.await.ok().flatten()
            }
            reply => reply.into_response(),
        };
        response.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
    }

    fn reply_to(&self, request: &Request) -> Reply {
        match self.documents.lock().get(&request.path) {
            Some(document) if request.method == "GET" => return document.clone(),
            // HTTP+JSON reads tasks with GET; any other GET is a search for a document that is not here.
            _ if request.method == "GET" && !request.path.contains("/tasks") => return Reply::status(404, json!({})),
            _ => {}
        }
        (self.script)(request)
    }
}

/// One event of a stream, as bytes.
pub fn sse(data: &Value) -> String {
    format!("data: {data}\n\n")
}
