//! Development tasks that need more than cargo: `cargo xtask --help`.

mod bench;
mod browser;
mod chaos;
mod dist;
mod frameworks;
mod fuzz;
mod interop;
mod postgres;
mod python;
mod shell;

use std::process::Command;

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
    /// Load two replicas while they, PostgreSQL and the remotes fail, and check that nothing is lost or doubled
    Chaos(chaos::Options),
    /// Run tests/interop: the official SDKs against a debug build, or `TEST_POSTERN`. Needs Python 3.11 and Node.js 20
    Interop {
        /// For pytest
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Run tests/frameworks: agent frameworks, called directly and through Postern. Needs Python 3.11 and Node.js 20
    Frameworks(frameworks::Args),
    /// Lint the console's script, and run tests/browser. Needs Chromium and Node.js 20
    Browser {
        /// For Playwright
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Write this version's databases to tests/formats, for every later build to open. The last step before a release
    RecordFormat,
    /// Measure a release build beside nginx. Needs Linux, wrk, nginx and Python 3.11
    #[command(disable_help_flag = true)]
    Bench {
        /// For the benchmark; try --help
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the Python code with ruff and mypy
    LintPython,
    /// Run tests/deploy: the files of deploy/ and the release workflow. docs/deploy.md says what it needs
    TestDeploy {
        /// For pytest
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Make the archive and the Python wheel in target/dist, and run the demo from each. Needs Python 3.11
    Dist(dist::Args),
    /// Fuzz the parsers. Needs cargo-fuzz and a C++ compiler
    Fuzz(fuzz::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::TestPostgres { arguments } => test_on_postgres(&arguments),
        Task::RecordFormat => {
            let (postgres, mut record) = (Postgres::start()?, integration_tests());
            record.arg("the_present_format_can_be_recorded").env("TEST_RECORD_FORMAT", "1");
            record.env_remove("TEST_POSTGRES_URL").run()?;
            record.env("TEST_POSTGRES_URL", postgres.url()).run()
        }
        Task::Chaos(options) => chaos::run(options),
        Task::Interop { arguments } => interop::test(&arguments),
        Task::Frameworks(args) => args.run(),
        Task::Browser { arguments } => browser::test(&arguments),
        Task::Bench { arguments } => bench::run(&arguments),
        Task::LintPython => python::lint(),
        Task::TestDeploy { arguments } => {
            let mut pytest = python::pytest("tests/deploy", &arguments)?;
            let postgres = Postgres::start()?;
            pytest.env("TEST_POSTGRES_URL", postgres.url()).run()
        }
        Task::Dist(args) => args.run(),
        Task::Fuzz(args) => args.run(),
    }
}

/// Also runs the tests that are ignored for want of PostgreSQL, unless `arguments` say which ignored ones to run.
fn test_on_postgres(arguments: &[String]) -> anyhow::Result<()> {
    let postgres = Postgres::start()?;
    let run =
        |more: &[&str]| integration_tests().args(arguments).args(more).env("TEST_POSTGRES_URL", postgres.url()).run();
    run(&[])?;
    if arguments.iter().any(|argument| matches!(argument.as_str(), "--ignored" | "--include-ignored")) {
        return Ok(());
    }
    // These need Pebble, or a search model.
    run(&["--ignored", "--skip", "transport::acme::", "--skip", "catalog::model::"])
}

fn integration_tests() -> Command {
    shell::cargo(&["test", "--workspace", "--test", "integration", "--"])
}
