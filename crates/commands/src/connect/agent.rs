//! The local A2A server. Whatever a request says, it goes to the origin on the command line.

use std::{
    io::{self, Write},
    sync::Mutex,
    time::Duration,
};

use anyhow::Context;
use hyper::{Request, Response, body::Incoming};
use postern_domain::Clock;
use postern_egress::tunnel::UNDELIVERED;
use postern_server::environment::variable;
use quick_cache::sync::{Cache, GuardResult};
use reqwest::{
    Body, Method, StatusCode,
    header::{ACCEPT_ENCODING, AUTHORIZATION, HOST, HeaderMap, HeaderValue},
    redirect::Policy,
};
use tokio_util::task::TaskTracker;
use url::{Position, Url};

use crate::terminal::plain;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// Shorter than common servers wait: a request that crosses with the closing of its connection is in doubt.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_millis(1500);
const REMEMBERED_TASKS: usize = 10_000;

/// The local A2A server that a connector passes calls on to.
pub struct LocalAgent {
    url: Url,
    http: reqwest::Client,
    /// Those that have had their line.
    shown_tasks: Cache<HeaderValue, ()>,
    /// The requests whose replies have not begun.
    unanswered: TaskTracker,
    /// Why the latest request got no connection, if it did not.
    failure: Mutex<Option<String>>,
}

impl LocalAgent {
    pub fn new(url: Url) -> anyhow::Result<Self> {
        // A server that compresses a stream holds its events back.
        let mut headers = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]);
        if let Some(token) = variable("POSTERN_AGENT_TOKEN") {
            let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
            let mut value = value.context("POSTERN_AGENT_TOKEN holds characters that a header cannot")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let builder = reqwest::Client::builder()
            .user_agent(concat!("postern/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .no_proxy()
            .redirect(Policy::none())
            .retry(reqwest::retry::never())
            .http1_only()
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT);
        let http = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()?;
        let unanswered = TaskTracker::new();
        unanswered.close();
        Ok(Self { url, http, shown_tasks: Cache::new(REMEMBERED_TASKS), unanswered, failure: Mutex::default() })
    }

    /// The URL without its query, which may hold a key.
    pub fn shown_url(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    /// An error breaks the request off, which leaves it in doubt.
    pub async fn forward(&self, request: Request<Incoming>) -> Result<Response<Body>, reqwest::Error> {
        let (mut head, body) = request.into_parts();
        if !matches!(head.method, Method::GET | Method::POST) {
            return Ok(undelivered());
        }
        let mut url = self.url.clone();
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());
        head.headers.remove(HOST);
        self.show_task(&head.headers);

        let request = self.http.request(head.method, url).headers(head.headers).body(Body::wrap(body));
        match self.unanswered.track_future(request.send()).await {
            Ok(response) => {
                self.note_failure(None);
                let mut response = Response::from(response);
                response.headers_mut().remove(UNDELIVERED);
                Ok(response)
            }
            Err(error) if error.is_connect() => {
                self.note_failure(Some(anyhow::Error::from(error).root_cause().to_string()));
                Ok(undelivered())
            }
            Err(error) => Err(error),
        }
    }

    pub fn last_failure(&self) -> Option<String> {
        self.failure.lock().ok()?.clone()
    }

    pub fn owes_replies(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub async fn until_replied(&self) {
        self.unanswered.wait().await;
    }

    /// Prints one line with its time. An agent keeps serving though nobody reads them.
    pub fn say(&self, line: &str) {
        _ = writeln!(io::stdout(), "{} {}", Clock::system().now().format("%F %TZ"), plain(line));
    }

    fn show_task(&self, headers: &HeaderMap) {
        let Some(task) = headers.get("postern-task") else { return };
        // Copied, since the value itself would keep the buffer that it was read into.
        let Ok(task) = HeaderValue::from_bytes(task.as_bytes()) else { return };
        if let GuardResult::Guard(unshown) = self.shown_tasks.get_value_or_guard(&task, None) {
            _ = unshown.insert(());
            let text = |name| String::from_utf8_lossy(headers.get(name).map_or(b"?", HeaderValue::as_bytes));
            self.say(&format!("Task {} from {}", text("postern-task"), text("postern-caller")));
        }
    }

    /// Says so when the agent goes down.
    fn note_failure(&self, failure: Option<String>) {
        let Ok(mut last) = self.failure.lock() else { return };
        if let (None, Some(cause)) = (&*last, &failure) {
            eprintln!("cannot reach {}: {cause}", self.shown_url());
        }
        *last = failure;
    }
}

fn undelivered() -> Response<Body> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::BAD_GATEWAY;
    response.headers_mut().insert(UNDELIVERED, HeaderValue::from_static("true"));
    response
}
