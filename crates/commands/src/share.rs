//! `postern share`: from a running agent to a card URL and a key, in one command.

use anyhow::{Context, ensure};
use ipnet::IpNet;
use postern_domain::{AgentName, Clock};
use postern_server::{Config, Server, config::local_url};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{
    client::{self, Client},
    serve::{self, next_stop_signal, stop_signal},
    terminal::plain,
};

#[derive(clap::Args)]
pub struct Args {
    /// Your A2A agent: its address, its origin or its card
    #[arg(value_parser = http_url)]
    agent_url: Url,
    /// The agent's name in its public URL
    #[arg(long, default_value = "agent")]
    name: AgentName,
    #[command(flatten)]
    server: serve::Args,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    client::http_url(text).ok_or("expected an http or https URL, such as http://127.0.0.1:9999")
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut config = self.server.into_config()?;
        let _traces = config.log.install_with_traces()?;
        let addresses = self.agent_url.socket_addrs(|| None).context("cannot find the agent's host")?;
        config.egress.allow_networks.extend(addresses.iter().map(|address| IpNet::from(address.ip())));

        let stop = stop_signal()?;
        let server = Server::start(&config, Clock::system()).await?;
        let admin = operator(&config, &server)?;
        let awaits_certificate = server.awaits_certificate();
        let sharing = async {
            let invitation = share(&admin, &self.name, &self.agent_url).await?;
            invitation.print();
            if awaits_certificate {
                eprintln!(
                    "\nnote: that URL works once the log says `got a certificate`. If an order fails, the log says why."
                );
            }
            stop.await;
            Ok(())
        };
        server.serve(sharing, next_stop_signal()).await?
    }
}

fn operator(config: &Config, server: &Server) -> anyhow::Result<Client> {
    Client::new(local_url(server.address())?, client::admin_token(config)?)
}

/// Exposes the agent to a guest of its own. A second run finds both, and only makes another key.
async fn share(admin: &Client, name: &AgentName, url: &Url) -> anyhow::Result<PartnerInstructions> {
    let guest = format!("{name}-guest@localhost");
    let path = format!("/agents/{name}");
    if let Some(agent) = find(admin, &path).await? {
        let known = agent["remote"]["url"].as_str().and_then(client::http_url);
        ensure!(known.as_ref() == Some(url), "another agent is already called {name}: choose a name with --name");
    } else {
        let agent = json!({"name": name, "type": "a2a", "remote": {"url": url}, "allow_list": ["tenant"]});
        let created = admin.manage(Method::POST, "/agents", agent).await?;
        for warning in created["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            eprintln!("warning: {}", plain(warning));
        }
    }
    if find(admin, &format!("/users/{guest}")).await?.is_none() {
        admin.manage(Method::POST, "/users", json!({"email": guest, "role": "guest"})).await?;
    }
    admin.manage(Method::PATCH, &format!("{path}/allow-list"), json!({"add": [guest]})).await?;
    let agent = admin.manage(Method::PATCH, &path, json!({"exposed": true})).await?;
    let key = admin.manage(Method::POST, "/keys", json!({"user": guest, "label": "postern share"})).await?;
    Ok(PartnerInstructions {
        card_url: client::text(&agent, "card_url")?.parse()?,
        key: client::text(&key, "key")?.into(),
    })
}

async fn find(admin: &Client, path: &str) -> anyhow::Result<Option<Value>> {
    let response = admin.request(Method::GET, &format!("/api/v1{path}")).send().await?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    Ok(Some(client::accepted(response).await?.json().await?))
}

struct PartnerInstructions {
    card_url: Url,
    key: String,
}

impl PartnerInstructions {
    fn print(&self) {
        let Self { card_url, key } = self;
        println!(
            "
Send your partner these two lines. The key is not shown again.

  Agent card  {card_url}
  Bearer key  {key}

Try it yourself:

  POSTERN_KEY={key} postern call {card_url} hello

Serving until Ctrl-C. The same command shares the agent again, and this key keeps working."
        );
        if client::is_loopback(card_url) {
            eprintln!(
                "\nwarning: that URL is a loopback address, which only this machine can reach. \
                 Give this machine's public URL as --public-url, with --tls; or that of a proxy or a tunnel in front."
            );
        }
    }
}
