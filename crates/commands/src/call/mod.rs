//! `postern call`: sends one message and shows the answer as it comes.

mod answer;
mod file;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, ensure};
use futures_util::TryStreamExt;
use postern_domain::{AgentName, TaskId};
use postern_protocol::{
    AgentCard, Binding, Interface, Message, Metadata, Part, Version,
    client::{Call, Outgoing, Route},
};
use postern_server::environment::variable;
use postern_tasks::PARENT_TASK_HEADER;
use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use sse_stream::SseByteStream;
use url::Url;
use uuid::Uuid;

use self::answer::AnswerPrinter;
use super::{
    client::{self, Refused},
    terminal::plain,
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(
    after_help = "The call key comes from POSTERN_KEY. A name is looked up at POSTERN_URL, or else at the local server."
)]
pub struct Args {
    /// The name of an agent or, with an agent's key, of an endpoint; or the URL of any agent's card
    agent: String,
    /// The message
    #[arg(allow_hyphen_values = true, required_unless_present = "files")]
    text: Option<String>,
    /// Send this file with it; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// The name is an endpoint's, even if an agent has it too
    #[arg(long)]
    endpoint: bool,
    /// Answer the question that this task asked
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Continue the conversation of this name, or begin it
    #[arg(long, value_name = "ID")]
    context: Option<String>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let text = self.text.clone().map(|text| Ok(Part::text(text)));
        let message = Message {
            message_id: Uuid::new_v4().to_string(),
            parts: text.into_iter().chain(self.files.iter().map(|path| file::part(path))).collect::<Result<_, _>>()?,
            task_id: self.task.clone(),
            context_id: self.context.clone(),
            ..Message::default()
        };
        let mut answer = AnswerPrinter::to(&message);
        let outcome = self.deliver(&message, &mut answer).await;
        answer.end_line()?;
        // Errors quote the agent.
        outcome.map_err(|error| anyhow!(plain(&format!("{error:#}"))))?;
        answer.conclude()
    }

    async fn deliver(&self, message: &Message, answer: &mut AnswerPrinter) -> anyhow::Result<()> {
        if self.agent.contains("://") {
            let card_url = self.agent.parse().context("the card's URL is not valid")?;
            return Callee::behind_card(&card_url).await?.send_and_follow(message, answer).await;
        }
        let name: AgentName = self.agent.parse()?;
        let endpoint = Callee::at(&format!("v1/endpoints/{name}"))?;
        if self.endpoint {
            return endpoint.send_and_follow(message, answer).await;
        }
        let no_agent = match Callee::at(name.as_str())?.send_and_follow(message, answer).await {
            Err(error) if refusal_status(&error) == Some(404) && answer.has_not_begun() => error,
            outcome => return outcome,
        };
        match endpoint.send_and_follow(message, answer).await {
            // There is no such endpoint either, or none for this key.
            Err(error) if matches!(refusal_status(&error), Some(403 | 404)) && answer.has_not_begun() => Err(no_agent),
            outcome => outcome,
        }
    }
}

fn parent_task() -> Option<TaskId> {
    variable("POSTERN_TASK_ID")?.parse().ok()
}

fn refusal_status(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refused>().map(|refused| refused.status)
}

struct Callee {
    http: reqwest::Client,
    route: Route,
    key: Option<SecretString>,
    /// The task that `postern work` runs this command for.
    parent: Option<TaskId>,
    streams: bool,
}

impl Callee {
    /// `door` is below the server's `/a2a/`.
    fn at(door: &str) -> anyhow::Result<Self> {
        let url = format!("{}/a2a/{door}", client::server_url()?.as_str().trim_end_matches('/')).parse()?;
        let (http, key) = (client::http(&url)?, Some(client::call_key()?));
        let route = Route { url, binding: Binding::JsonRpc, version: Version::V1, tenant: None };
        Ok(Self { http, route, key, parent: parent_task(), streams: true })
    }

    async fn behind_card(card_url: &Url) -> anyhow::Result<Self> {
        let card = client::send(client::http(card_url)?.get(card_url.clone())).await?.bytes().await?;
        let card = AgentCard::read(&card).with_context(|| format!("{card_url} is not an agent card"))?;
        // HTTP+JSON 0.3 comes last, since it cannot say all that the others can.
        let is_rest_v03 = |one: &Interface| (one.binding, one.version) == (Binding::HttpJson, Some(Version::V03));
        let interface = card
            .interfaces
            .into_iter()
            .min_by_key(is_rest_v03)
            .context("the card offers neither JSON-RPC nor HTTP+JSON")?;
        let url = card_url.join(&interface.url).context("the card's address is not a URL")?;
        let key = client::call_key().ok();
        ensure!(
            key.is_none() || url.origin() == card_url.origin(),
            "the card points to {url}, and POSTERN_KEY goes only to the server that you name: give the card's URL there"
        );
        let version = interface.version.unwrap_or(Version::V03);
        let http = client::http(&url)?;
        // A task's id means nothing at another server.
        let parent = parent_task().filter(|_| client::server_url().is_ok_and(|own| own.origin() == url.origin()));
        let route = Route { url, binding: interface.binding, version, tenant: interface.tenant };
        Ok(Self { http, route, key, parent, streams: card.capabilities.streaming })
    }

    /// Sends `message`, and polls for whatever the reply left open.
    async fn send_and_follow(&self, message: &Message, answer: &mut AnswerPrinter) -> anyhow::Result<()> {
        let outgoing = Outgoing { message, metadata: &Metadata::new(), accepted_output_modes: &[] };
        self.call(if self.streams { Call::Stream(outgoing) } else { Call::Send(outgoing) }, answer).await?;
        while let Some(id) = answer.open_task() {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.call(Call::Get(&id), answer).await.with_context(|| format!("lost sight of task {id}"))?;
        }
        Ok(())
    }

    async fn call(&self, call: Call<'_>, answer: &mut AnswerPrinter) -> anyhow::Result<()> {
        let encoded = call.encode(&self.route);
        let mut request = self.http.request(encoded.method, encoded.url).headers(encoded.headers).body(encoded.body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        if let Some(parent) = self.parent {
            // The command may call with another key than the agent's, or go on after its task has ended.
            request = request.header(PARENT_TASK_HEADER, format!("{parent}; optional"));
        }
        let response = client::send(request).await?;
        if !response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return answer.apply(self.route.read_reply(&response.bytes().await?)?);
        }
        let mut events = SseByteStream::new(response.bytes_stream());
        // A stream that breaks is no different from one that ends early: polling takes over.
        while let Ok(Some(event)) = events.try_next().await {
            if let Some(data) = event.data.filter(|data| !data.is_empty()) {
                answer.apply(self.route.read_reply(data.as_bytes())?)?;
            }
        }
        Ok(())
    }
}
