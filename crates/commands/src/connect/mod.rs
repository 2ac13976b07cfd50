//! `postern connect`: makes a local A2A server a `connected` agent, by keeping a connection to the Postern server open
//! and passing on the requests that come through it.

mod agent;
mod connection;
mod identity;

use std::{sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use postern_connector::wire::Notice;
use postern_domain::Backoff;
use reqwest::header::{HeaderName, HeaderValue};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use self::{agent::LocalAgent, connection::DialError};
use super::{
    client::{self, Client},
    serve::{next_stop_signal, stop_signal},
    terminal::plain,
};

const REDIALS: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(4) };
/// How long an agent that is started together with its connector has to come up.
const AGENT_START: Duration = Duration::from_secs(3);
/// At a stop, for the streams that are open. The server follows their tasks on when a connector is back.
const STREAM_GRACE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "\
Needs the agent's key in POSTERN_KEY, and POSTERN_URL unless the server is the local one. `postern agent add NAME --type \
connected` makes the agent and its key. If your A2A server wants a bearer token, put that in POSTERN_AGENT_TOKEN.")]
pub struct Args {
    /// Your A2A server: its address, its origin or its card. Requests go to this origin, and to no other
    #[arg(value_name = "URL", value_parser = http_url)]
    agent_url: Url,
    /// Shown in the console. A connector with the same name and URL takes up this one's tasks [default: this machine's]
    #[arg(long)]
    name: Option<String>,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    client::http_url(text).ok_or("expected an http or https URL, such as http://127.0.0.1:9999")
}

/// Keeps a connection to the server open, and dials again when it ends.
struct ConnectLoop {
    server: Client,
    hello: (HeaderName, HeaderValue),
    agent: Arc<LocalAgent>,
    /// One that a stopping server still uses lasts beside the next.
    connections: TaskTracker,
    stopping: CancellationToken,
}

/// What the user has been told so far.
#[derive(Default)]
struct Announced {
    has_connected: bool,
    /// The trouble since then, which is not repeated.
    trouble: Option<String>,
    agent_missing_since: Option<Instant>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let hello = identity::hello(self.name, self.agent_url.clone()).to_header().map_err(anyhow::Error::msg)?;
        let connector = ConnectLoop {
            server: Client::upgrading_caller()?,
            hello,
            agent: LocalAgent::new(self.agent_url)?.into(),
            connections: TaskTracker::new(),
            stopping: CancellationToken::new(),
        };
        let stop = stop_signal()?;
        tokio::select! {
            outcome = connector.stay_connected() => return outcome,
            () = stop => {}
        }
        tokio::select! {
            () = connector.finish() => Ok(()),
            () = next_stop_signal() => bail!("stopped with calls under way"),
        }
    }
}

impl ConnectLoop {
    /// Returns only with what trying again would not mend.
    async fn stay_connected(&self) -> anyhow::Result<()> {
        let (mut progress, mut failures) = (Announced::default(), 0_u32);
        loop {
            let trouble = self.connect_once(&mut progress).await?;
            failures = if progress.trouble.is_none() { 0 } else { failures.saturating_add(1) };
            if progress.trouble.as_ref() != Some(&trouble) {
                eprintln!("{}; still trying", plain(&trouble));
            }
            progress.trouble = Some(trouble);
            let pause = REDIALS.spread_pause(failures, &mut rand::rng());
            sleep(pause).await;
        }
    }

    /// Serves one connection for as long as it gets tasks, and says why that has ended.
    async fn connect_once(&self, progress: &mut Announced) -> anyhow::Result<String> {
        let upgraded = match connection::dial(&self.server, self.hello.clone()).await {
            Ok(upgraded) => upgraded,
            Err(DialError::Key(error)) => return Err(error),
            // A wrong URL at the start, but later a proxy whose server is restarting.
            Err(DialError::Request(error)) if !progress.has_connected => return Err(error),
            Err(DialError::Request(error) | DialError::Passing(error)) => return Ok(format!("{error:#}")),
        };
        let stopping = self.stopping.child_token();
        let (mut notices, serving) = connection::serve(upgraded, self.agent.clone(), stopping.clone());
        let mut serving = self.connections.spawn(serving);
        loop {
            let notice = tokio::select! {
                biased;
                Some(notice) = notices.recv() => notice,
                outcome = &mut serving => {
                    let cause = outcome?.err().map(|error| format!(": {error}")).unwrap_or_default();
                    return Ok(format!("the connection to {} has ended{cause}", self.server.base()));
                }
            };
            match notice {
                Notice::Welcome { agent, card_url, warnings } => {
                    self.agent.say(&format!("Connected {} as @{agent}. Its card: {card_url}", self.agent.shown_url()));
                    warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));
                    *progress = Announced { has_connected: true, ..Announced::default() };
                }
                Notice::NoAgent { reason } => {
                    let reason = self.agent.last_failure().unwrap_or(reason);
                    let trouble = format!("no A2A agent answers at {}: {reason}", self.agent.shown_url());
                    let since = progress.agent_missing_since.get_or_insert_with(Instant::now);
                    let gives_up = !progress.has_connected && since.elapsed() >= AGENT_START;
                    return if gives_up { Err(anyhow!(plain(&trouble))) } else { Ok(trouble) };
                }
                Notice::Leaving => {
                    stopping.cancel();
                    return Ok(format!("the server at {} is stopping", self.server.base()));
                }
            }
        }
    }

    /// A call that has had no reply yet would be left in doubt, so those are waited for.
    async fn finish(&self) {
        self.stopping.cancel();
        self.connections.close();
        while timeout(STREAM_GRACE, self.connections.wait()).await.is_err() && self.agent.owes_replies() {
            eprintln!("waiting for the agent's replies; Ctrl-C stops now");
            self.agent.until_replied().await;
        }
    }
}
