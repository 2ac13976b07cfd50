//! The commands that manage a running server. Each is a thin client of the management API.

mod agent;
mod agent_text;
mod api;
mod apply;
mod browse;
mod check;
mod controls;
mod endpoint;
mod history;
mod key;
mod oauth;
mod output;
mod remote;
mod search;
mod settings;
mod sign_in;
mod task;
mod tenant;
mod usage;
mod user;

use clap::{Args, Subcommand};
use postern_domain::TenantName;

use self::output::Printer;
pub use self::{api::ManagementApi, apply::Drift};

#[derive(Subcommand)]
pub enum Command {
    /// Add agents, expose them and decide who may call them
    Agent(CommandGroup<agent::Action>),
    /// Make and revoke call keys and manage tokens
    Key(CommandGroup<key::Action>),
    /// Add people and set their roles
    User(CommandGroup<user::Action>),
    /// Register OAuth clients, for hosted callers that need an id and a secret
    OauthClient(CommandGroup<oauth::ClientAction>),
    /// List and end what people have granted to OAuth clients
    Grant(CommandGroup<oauth::GrantAction>),
    /// Let people sign in through an OpenID Connect provider
    SignIn(CommandGroup<sign_in::Action>),
    /// Register the partners that agents may call
    Endpoint(CommandGroup<endpoint::Action>),
    /// Register the services that rules can have check messages and answers
    Check(CommandGroup<check::Action>),
    /// Show the tenant's settings, or change those named
    Settings(SingleCommand<settings::Changes>),
    /// List or rotate the keys that sign cards and requests
    SigningKey(CommandGroup<settings::SigningKeyAction>),
    /// Create and change tenants (the operator only)
    Tenant(CommandGroup<tenant::Action>),
    /// Make settings, people, agents, endpoints and tenants match a YAML file
    Apply(SingleCommand<apply::Apply>),
    /// Look into tasks, and approve or cancel them
    Task(CommandGroup<task::Action>),
    /// Sum up tasks, working time and bytes, by caller, agent, day or month
    Usage(SingleCommand<usage::Usage>),
    /// Show who changed what, newest first
    Audit(SingleCommand<history::Audit>),
    /// Show recently refused calls and their exact causes
    Refusals(SingleCommand<history::Refusals>),
}

/// A command with subcommands.
#[derive(Args)]
pub struct CommandGroup<A: Subcommand> {
    #[command(subcommand)]
    action: A,
    #[command(flatten)]
    options: Options,
}

/// A command without subcommands.
#[derive(Args)]
pub struct SingleCommand<A: Args> {
    #[command(flatten)]
    action: A,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Common options", about = None)]
struct Options {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
    /// Act as an admin of this tenant (the operator only)
    #[arg(long, global = true, value_name = "NAME")]
    tenant: Option<TenantName>,
}

/// A management command that can be run.
trait RunAction {
    async fn run(self, api: &ManagementApi) -> anyhow::Result<Printer>;
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Agent(command) => command.options.run(command.action).await,
            Self::Key(command) => command.options.run(command.action).await,
            Self::User(command) => command.options.run(command.action).await,
            Self::OauthClient(command) => command.options.run(command.action).await,
            Self::Grant(command) => command.options.run(command.action).await,
            Self::SignIn(command) => command.options.run(command.action).await,
            Self::Endpoint(command) => command.options.run(command.action).await,
            Self::Check(command) => command.options.run(command.action).await,
            Self::Settings(command) => command.options.run(command.action).await,
            Self::SigningKey(command) => command.options.run(command.action).await,
            Self::Tenant(command) => command.options.run(command.action).await,
            Self::Apply(command) => command.options.run(command.action).await,
            Self::Task(command) => command.options.run(command.action).await,
            Self::Usage(command) => command.options.run(command.action).await,
            Self::Audit(command) => command.options.run(command.action).await,
            Self::Refusals(command) => command.options.run(command.action).await,
        }
    }
}

impl Options {
    async fn run(self, action: impl RunAction) -> anyhow::Result<()> {
        action.run(&ManagementApi::new(self.tenant)).await?.print(self.json)
    }
}
