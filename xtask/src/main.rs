//! Development tasks that need more than cargo: `cargo xtask --help`.

mod interop;
mod postgres;
mod python;
mod shell;

use clap::Parser;

use crate::{postgres::Postgres, shell::Run};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Development tasks")]
enum Task {
    /// Run the integration tests on a private PostgreSQL server
    TestPostgres {
        /// For the test binary, such as a filter
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run tests/interop: the official SDKs against a debug build. Needs Python 3.11 and Node.js 20
    Interop {
        /// For pytest
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the Python code with ruff and mypy
    LintPython,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::TestPostgres { arguments } => {
            let postgres = Postgres::start()?;
            shell::cargo(&["test", "--workspace", "--test", "integration", "--"])
                .args(arguments)
                .env("TEST_POSTGRES_URL", postgres.url())
                .run()
        }
        Task::Interop { arguments } => interop::test(&arguments),
        Task::LintPython => python::lint(),
    }
}
