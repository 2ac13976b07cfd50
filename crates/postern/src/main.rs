//! The `postern` command.

use std::{
    io::{self, ErrorKind},
    process::ExitCode,
};

use clap::Parser;
use postern::cli::{Cli, Drift};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        // As in `postern task list | head`.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<Drift>() { ExitCode::from(Drift::EXIT_STATUS) } else { ExitCode::FAILURE }
        }
    }
}
