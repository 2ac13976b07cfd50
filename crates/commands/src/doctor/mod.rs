//! `postern doctor`: finds what would stop a call, and changes no setting and no task.

mod certificates;
mod report;
mod tenant;

use std::time::Duration;

use anyhow::{bail, ensure};
use postern_catalog::Model;
use postern_directory::{Directory, check_admin_token};
use postern_domain::{Clock, TenantName};
use postern_egress::Egress;
use postern_server::{Config, storage, traces::Traces};
use postern_store::{OpenError, Store};
use reqwest::StatusCode;
use url::Url;

use self::{
    report::{DoctorReport, Finding},
    tenant::TenantChecks,
};
use super::{
    client::{self, Client},
    manage::ManagementApi,
    serve,
};

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// Check only this tenant (the operator only)
    #[arg(long, value_name = "NAME")]
    tenant: Option<TenantName>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "As given to `postern serve`")]
    server: serve::Args,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut report = DoctorReport::new(self.json);
        self.examine(&mut report).await;
        report.finish()
    }

    /// Ends at a failure that leaves nothing more to check.
    async fn examine(self, report: &mut DoctorReport) -> Option<()> {
        let (config, egress, url) = report.require("configuration", configuration(self.server))?;
        report.add("configuration", Ok(Finding::ok("valid")));
        for warning in Traces::from_env().1 {
            report.add("traces", Ok(Finding::warning(warning)));
        }

        let readiness = report.require("server", ask_if_ready(&url).await);
        if let Some(reply) = &readiness {
            report.add("server", Ok(Finding::ok(format!("answers at {url}"))));
            certificates::examine_shown(reply, report);
        }
        // Also beside a running server, which may have started with other settings than the next will.
        if client::named_server().is_none() {
            report.add("database", configured_database(&config).await);
            certificates::examine(&config, report).await;
        }
        report.add("readiness", ready_to_write(readiness?).await);

        let client = report.require("manage token", Client::manager_of(&config))?;
        for tenant in report.require("manage token", tenants(&client, self.tenant).await)? {
            TenantChecks::new(&client, tenant, &egress).examine(report).await;
        }
        Some(())
    }
}

fn configuration(flags: serve::Args) -> anyhow::Result<(Config, Egress, Url)> {
    let config = flags.into_config()?;
    config.admin_token.as_ref().map(check_admin_token).transpose()?;
    Model::open(&config.search, &config.data_dir)?;
    let (egress, url) = (Egress::new(config.egress.clone())?, client::url_of(&config)?);
    Ok((config, egress, url))
}

async fn ask_if_ready(server: &Url) -> anyhow::Result<reqwest::Response> {
    let url = format!("{}/readyz", server.as_str().trim_end_matches('/'));
    let answer = client::http(server)?.get(url).timeout(PATIENCE).send().await.map_err(client::no_answer)?;
    ensure!(answer.headers().contains_key("request-id"), "what answers at {server} is not Postern");
    Ok(answer)
}

async fn ready_to_write(readiness: reqwest::Response) -> anyhow::Result<Finding> {
    match readiness.status() {
        StatusCode::OK => Ok(Finding::ok("the database takes the server's writes")),
        _ => bail!("{}; the server's log has the cause", readiness.text().await?.trim()),
    }
}

async fn configured_database(config: &Config) -> anyhow::Result<Finding> {
    let store = match Store::attach(&storage::database(config)).await {
        Ok(store) if store.is_set_up().await? => store,
        Ok(_) | Err(OpenError::Empty) => return Ok(Finding::warning("empty; the first start sets it up")),
        Err(mended_by_a_start @ (OpenError::Missing(_) | OpenError::Older)) => {
            return Ok(Finding::warning(mended_by_a_start.to_string()));
        }
        Err(error) => return Err(error.into()),
    };
    let master_key = storage::master_key(config, &store).await?;
    Directory::attach(store.clone(), master_key, Clock::system()).await?;
    store.close().await?;
    Ok(Finding::ok("opens, and the master key fits"))
}

/// The operator's token reaches every tenant. `None` is the token's own.
async fn tenants(client: &Client, only: Option<TenantName>) -> anyhow::Result<Vec<Option<TenantName>>> {
    let api = ManagementApi::at(client.clone(), only.clone());
    api.get("/settings").await?;
    match api.all("/tenants").await {
        Ok(all) if only.is_none() => {
            all.iter().map(|tenant| Ok(Some(client::text(tenant, "name")?.parse()?))).collect()
        }
        _ => Ok(vec![only]),
    }
}
