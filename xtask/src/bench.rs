//! The benchmarks in bench/, on a release build.

use std::{env, path};

use crate::{
    postgres::{Postgres, free_port},
    python,
    shell::{Run, cargo, command, target_dir},
};

pub const REQUIREMENTS: &str = "bench/requirements.txt";

/// `BENCH_POSTERN` names a binary to measure in place of a fresh build.
pub fn run(arguments: &[String]) -> anyhow::Result<()> {
    let binary = match env::var_os("BENCH_POSTERN") {
        Some(given) => path::absolute(given)?,
        None => {
            cargo(&["build", "--release", "--locked", "--package", "postern"]).run()?;
            target_dir().join("release/postern")
        }
    };
    let mut bench = command(python::environment(REQUIREMENTS)?, &["-m", "bench"]);
    bench.args(arguments).env("BENCH_POSTERN", binary).env("BENCH_PEERS", target_dir().join("python/peers"));
    if !arguments.iter().any(|scenario| scenario == "postgres" || scenario == "all") {
        return bench.run();
    }
    let postgres = Postgres::on(free_port()?, "-c fsync=on -c shared_preload_libraries=pg_stat_statements")?;
    bench.env("BENCH_POSTGRES_URL", postgres.url()).run()
}
