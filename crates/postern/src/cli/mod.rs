//! The command line.

pub mod client;
mod serve;
pub mod terminal;

use std::io;

use clap::{CommandFactory, Parser, Subcommand};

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
    /// Run the server
    Serve(serve::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Serve(args) => args.run().await,
            Command::Completions { shell } => {
                clap_complete::generate(shell, &mut Self::command(), "postern", &mut io::stdout());
                Ok(())
            }
        }
    }
}
