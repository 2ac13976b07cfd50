//! The remote agents: one A2A 1.0 server with a path for each route and backend, and moods in which it misbehaves.

use std::{collections::HashMap, io, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{StreamExt, future::ready, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::broadcast,
    time::{Instant, sleep},
};

use super::{
    history::{Witness, text, words},
    plan::{Order, Route},
};

const MOST_CHUNKS: usize = 5;
const CHUNK_PAUSE: Duration = Duration::from_millis(120);
/// Of a flaky remote's replies and events, this share is replaced by a broken connection.
const FLAKINESS: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    /// Turns everything away with 503.
    Busy,
    /// Does the work, but hangs up before replies and in mid-stream.
    Flaky,
}

#[derive(Clone)]
pub struct Remotes(Arc<Inner>);

struct Inner {
    origin: String,
    witness: Arc<Witness>,
    mood: Mutex<Option<Mood>>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    by_id: HashMap<String, Task>,
    id_by_message: HashMap<(usize, String), String>,
}

struct Task {
    id: String,
    /// No other knows of it.
    backend: usize,
    state: &'static str,
    answer: Vec<Value>,
    history: Vec<Value>,
    /// Gone once the turn is over, which ends its streams.
    events: Option<broadcast::Sender<Value>>,
}

impl Remotes {
    pub async fn start(witness: Arc<Witness>) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let remotes = Self(Arc::new(Inner { origin, witness, mood: Mutex::default(), tasks: Mutex::default() }));
        let mut app = Router::new();
        let routes = [Route::Streaming, Route::Polled, Route::Deduplicating, Route::Endpoint, Route::Connected];
        for route in routes.into_iter().chain(Route::CONTROLLED) {
            for backend in 0..route.backends() {
                let (path, card) = (path(route, backend), Json(card(route, &remotes.backend_url(route, backend))));
                let rpc =
                    move |State(remotes): State<Self>, Json(request)| ready(remotes.answer(route, backend, &request));
                app = app.route(&format!("{path}/.well-known/agent-card.json"), get(card)).route(&path, post(rpc));
            }
        }
        let app = app.layer(DefaultBodyLimit::disable()).with_state(remotes.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(remotes)
    }

    pub fn url(&self, route: Route) -> String {
        self.backend_url(route, 0)
    }

    pub fn backend_url(&self, route: Route, backend: usize) -> String {
        format!("{}{}", self.0.origin, path(route, backend))
    }

    pub async fn behave(&self, mood: Mood, duration: Duration) {
        *self.0.mood.lock() = Some(mood);
        sleep(duration).await;
        *self.0.mood.lock() = None;
    }

    fn answer(&self, route: Route, backend: usize, request: &Value) -> Response {
        if *self.0.mood.lock() == Some(Mood::Busy) {
            return (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "1")]).into_response();
        }
        let (method, params, mut tasks) = (text(&request["method"]), &request["params"], self.0.tasks.lock());
        let id = match params.get("message") {
            Some(message) => self.receive(&mut tasks, route, backend, message),
            None => text(&params["id"]),
        };
        let reply = |member: &str, value| json!({"jsonrpc": "2.0", "id": request["id"], member: value});
        let error = |code: i32| reply("error", json!({"code": code, "message": "no"}));
        let body = match (method.as_str(), tasks.by_id.get_mut(&id).filter(|task| task.backend == backend)) {
            (_, None) => error(-32001),
            ("SendMessage", Some(task)) => reply("result", json!({"task": task.snapshot()})),
            ("GetTask", Some(task)) => reply("result", task.snapshot()),
            ("CancelTask", Some(task)) if task.state == "COMPLETED" => error(-32002),
            ("CancelTask", Some(task)) => {
                task.settle("CANCELED");
                reply("result", task.snapshot())
            }
            ("SendStreamingMessage" | "SubscribeToTask", Some(task)) => {
                return self.stream(task, request["id"].clone());
            }
            _ => error(-32601),
        };
        let body = Body::from_stream(stream::iter([self.unless_flaky(body.to_string())]));
        ([(header::CONTENT_TYPE, "application/json")], body).into_response()
    }

    fn stream(&self, task: &Task, request_id: Value) -> Response {
        let later = stream::unfold(task.events.as_ref().map(broadcast::Sender::subscribe), async |mut events| {
            Some((events.as_mut()?.recv().await.ok()?, events))
        });
        let remotes = self.clone();
        let frames = stream::iter([json!({"task": task.snapshot()})]).chain(later).map(move |event| {
            remotes.unless_flaky(format!("data: {}\n\n", json!({"jsonrpc": "2.0", "id": request_id, "result": event})))
        });
        ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(frames)).into_response()
    }

    fn unless_flaky(&self, bytes: String) -> io::Result<String> {
        let breaks = *self.0.mood.lock() == Some(Mood::Flaky) && rand::random_bool(FLAKINESS);
        if breaks { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(bytes) }
    }

    /// Sets to work on a message, and returns its task's id.
    fn receive(&self, tasks: &mut Tasks, route: Route, backend: usize, message: &Value) -> String {
        let message_id = (backend, text(&message["messageId"]));
        if let Some(id) = tasks.id_by_message.get(&message_id).filter(|_| route.deduplicates()) {
            return id.clone();
        }
        let id = message.get("taskId").map_or_else(|| tasks.by_id.len().to_string(), text);
        tasks.id_by_message.insert(message_id, id.clone());
        let task = tasks.by_id.entry(id.clone()).or_insert_with(|| Task::new(id.clone(), backend));
        // Without its words, which may be many megabytes.
        task.history.push(json!({"messageId": message["messageId"], "role": "ROLE_USER", "parts": [{"text": "..."}]}));
        (task.state, task.events) = ("WORKING", Some(broadcast::Sender::new(MOST_CHUNKS + 1)));
        if let Some(order) = Order::read(&words(message)) {
            self.0.witness.delivered(&order, None);
            tokio::spawn(self.clone().work(id.clone(), route, order));
        }
        id
    }

    async fn work(self, id: String, route: Route, order: Order) -> Option<()> {
        let (asks, began) = (order.asks, Instant::now());
        let chunks =
            if asks { Vec::new() } else { self.0.witness.produce(&order, rand::random_range(1..=MOST_CHUNKS)) };
        for chunk in chunks {
            self.advance(&id, |task| if route == Route::Endpoint { task.restate(&chunk) } else { task.append(&chunk) })
                .await?;
        }
        let end_turn = |task: &mut Task| {
            self.0.witness.worked(order.job, began..Instant::now());
            task.settle(if asks { "INPUT_REQUIRED" } else { "COMPLETED" });
        };
        self.advance(&id, end_turn).await
    }

    /// `None` if the task has been canceled.
    async fn advance(&self, id: &str, step: impl FnOnce(&mut Task)) -> Option<()> {
        sleep(CHUNK_PAUSE).await;
        self.0.tasks.lock().by_id.get_mut(id).filter(|task| task.state == "WORKING").map(step)
    }
}

impl Task {
    fn new(id: String, backend: usize) -> Self {
        Self { id, backend, state: "SUBMITTED", answer: Vec::new(), history: Vec::new(), events: None }
    }

    fn snapshot(&self) -> Value {
        let artifacts = Vec::from_iter((!self.answer.is_empty()).then(|| artifact(&self.answer)));
        json!({
            "id": self.id,
            "contextId": self.id,
            "status": self.status(),
            "artifacts": artifacts,
            "history": self.history,
        })
    }

    fn status(&self) -> Value {
        let mut status = json!({"state": format!("TASK_STATE_{}", self.state)});
        if self.state == "INPUT_REQUIRED" {
            status["message"] = json!({"messageId": "question", "role": "ROLE_AGENT", "parts": [{"text": "Sure?"}]});
        }
        status
    }

    fn append(&mut self, chunk: &str) {
        let part = [json!({"text": chunk})];
        self.publish("artifactUpdate", json!({"artifact": artifact(&part), "append": !self.answer.is_empty()}));
        self.answer.extend(part);
    }

    /// Sends the whole answer so far again, with `chunk` at its end.
    fn restate(&mut self, chunk: &str) {
        self.answer =
            vec![json!({"text": self.answer.first().map_or_else(String::new, |part| text(&part["text"])) + chunk})];
        self.publish("artifactUpdate", json!({"artifact": artifact(&self.answer)}));
    }

    fn settle(&mut self, state: &'static str) {
        self.state = state;
        self.publish("statusUpdate", json!({"status": self.status()}));
        self.events = None;
    }

    fn publish(&self, kind: &str, mut update: Value) {
        (update["taskId"], update["contextId"]) = (json!(self.id), json!(self.id));
        if let Some(events) = &self.events {
            _ = events.send(json!({kind: update}));
        }
    }
}

fn path(route: Route, backend: usize) -> String {
    format!("/{}-{backend}", route.name())
}

fn artifact(parts: &[Value]) -> Value {
    json!({"artifactId": "answer", "parts": parts})
}

fn card(route: Route, url: &str) -> Value {
    let promise = json!({"uri": "urn:postern:dedup:1", "params": {"window_seconds": 3600}});
    let extensions = Vec::from_iter(route.deduplicates().then_some(promise));
    json!({
        "name": route.name(),
        "description": "Answers in chunks",
        "version": "1",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": route != Route::Polled, "extensions": extensions},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [],
    })
}
