//! The command line: the commands that run a server, and those that talk to one.

mod call;
pub mod client;
mod connect;
mod data;
mod demo;
mod doctor;
mod manage;
mod model;
mod serve;
mod share;
pub mod terminal;
mod work;

use std::io::{self, Write};

use clap::{CommandFactory, Parser, Subcommand};

pub use self::manage::Drift;

/// A self-hosted gateway for the A2A protocol: gives any agent a public address, decides who may call it, and never
/// loses a task on the way.
#[derive(Parser)]
#[command(name = "postern", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start two servers in a temporary folder, and show what they do
    Demo(demo::Args),
    /// Run the server
    Serve(serve::Args),
    /// Run the server in front of one A2A agent, and print what a partner needs to call it
    Share(share::Args),
    /// Send a message to an agent, and show the answer as it comes
    Call(call::Args),
    /// Make a command an agent: run it for each message in that agent's mailbox
    Work(work::Args),
    /// Make an A2A server on this machine or network a `connected` agent, with outbound connections only
    Connect(connect::Args),
    #[command(flatten)]
    Manage(Box<manage::Command>),
    #[command(flatten)]
    Data(data::Command),
    /// Check the configuration, the database, the public URL, signing and each remote
    Doctor(doctor::Args),
    /// Download the model that finds agents by meaning
    #[command(subcommand)]
    Model(model::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Demo(args) => args.run().await,
            Command::Serve(args) => args.run().await,
            Command::Share(args) => args.run().await,
            Command::Call(args) => args.run().await,
            Command::Work(args) => args.run().await,
            Command::Connect(args) => args.run().await,
            Command::Manage(command) => command.run().await,
            Command::Data(command) => command.run().await,
            Command::Doctor(args) => args.run().await,
            Command::Model(command) => command.run().await,
            Command::Completions { shell } => {
                // Through a buffer, because the generator panics when a write fails.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "postern", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_commands_options_clash() {
        super::Cli::command().debug_assert();
    }
}
