//! `postern tenant`.

use clap::Subcommand;
use ipnet::IpNet;
use postern_domain::{Email, PublicUrl, TenantName};
use reqwest::Method;
use serde_json::json;

use super::{
    RunAction,
    api::{ManagementApi, given},
    output::{Fields, Printer, cell, record},
};

const FIELDS: Fields =
    &[("Name", "/name"), ("Public URL", "/public_url"), ("Networks", "/allow_networks"), ("Added", "/created_at")];

#[derive(Subcommand)]
pub enum Action {
    /// Create a tenant and its first admin, whose manage token is shown once
    Add {
        name: TenantName,
        /// Where callers reach it. Its host name picks the tenant
        #[arg(long, value_name = "URL")]
        public_url: PublicUrl,
        /// Its first admin
        #[arg(long, value_name = "EMAIL")]
        admin_email: Email,
        /// A private network that its remotes may use; repeat for more
        #[arg(long = "allow-network", value_name = "CIDR")]
        networks: Vec<IpNet>,
    },
    /// List the tenants
    List,
    /// Show a tenant
    Show { name: TenantName },
    /// Change a tenant's address or networks
    Update {
        name: TenantName,
        /// Where callers reach it
        #[arg(long, value_name = "URL")]
        public_url: Option<PublicUrl>,
        /// The private networks that its remotes may use, replacing the present ones; with no value, none
        #[arg(long = "allow-network", value_name = "CIDR", num_args = 0..)]
        networks: Option<Vec<IpNet>>,
    },
    /// Delete a tenant with its people, keys, agents and endpoints
    Remove { name: TenantName },
}

impl RunAction for Action {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer> {
        Ok(match self {
            Self::Add { name, public_url, admin_email, networks } => {
                let new = json!({"name": name, "public_url": public_url, "admin_email": admin_email, "allow_networks": networks});
                let tenant = api.send(Method::POST, "/tenants", &new).await?;
                let (details, token) = (record(FIELDS, &tenant), cell(&tenant["admin_token"]));
                Printer::new(
                    format!("{details}\n\nThe manage token of {admin_email}, shown only this once:\n\n  {token}"),
                    tenant,
                )
            }
            Self::List => Printer::list(FIELDS, api.all("/tenants").await?),
            Self::Show { name } => Printer::record(FIELDS, api.get(&path(&name)).await?),
            Self::Update { name, public_url, networks } => {
                let changes = given(json!({"public_url": public_url, "allow_networks": networks}));
                Printer::record(FIELDS, api.send(Method::PATCH, &path(&name), &changes).await?)
            }
            Self::Remove { name } => api.delete(&path(&name)).await.map(|()| Printer::removed(name))?,
        })
    }
}

fn path(name: &TenantName) -> String {
    format!("/tenants/{name}")
}
