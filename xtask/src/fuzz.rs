//! fuzz/: each target under cargo-fuzz, for a while.

use std::fs;

use clap::ValueEnum;

use crate::shell::{Run, cargo, root};

#[derive(clap::Args)]
pub struct Args {
    /// Without any, each in turn
    targets: Vec<Target>,
    /// For each target
    #[arg(long, default_value_t = 120)]
    seconds: u32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Target {
    Request,
    Reply,
    Card,
    Signature,
    Token,
    Template,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let targets = if self.targets.is_empty() { Target::value_variants() } else { &self.targets };
        for target in targets {
            let name = format!("{target:?}").to_lowercase();
            // New inputs go to the first folder, which git ignores.
            let (corpus, seeds) = (format!("fuzz/corpus/{name}"), format!("fuzz/seeds/{name}"));
            fs::create_dir_all(root().join(&corpus))?;
            // A sanitizer needs a nightly compiler, and the workspace forbids the unsafe code that it would watch.
            cargo(&["fuzz", "run", "--dev", "--sanitizer=none", "--features=libfuzzer", &name, &corpus, &seeds, "--"])
                .args(["-dict=fuzz/tokens.dict", "-timeout=10", &format!("-max_total_time={}", self.seconds)])
                .env("CARGO_PROFILE_DEV_OPT_LEVEL", "1")
                .run()?;
        }
        Ok(())
    }
}
