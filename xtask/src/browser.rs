//! tests/browser: the console in Chromium, against a debug build.

use std::{
    env,
    path::{self, Path, PathBuf},
};

use crate::{
    postgres::Postgres,
    python,
    shell::{self, Run, command},
};

const FOLDER: &str = "tests/browser";
const MODEL_DIR: &str = "POSTERN_TEST_MODEL_DIR";

pub fn test(arguments: &[String]) -> anyhow::Result<()> {
    let npm = |task: &[&str]| command("npm", &[&["--prefix", FOLDER], task].concat());
    npm(&["ci", "--no-audit", "--no-fund"]).run()?;
    npm(&["run", "lint"]).run()?;

    let (binary, postgres) = (shell::binary_under_test()?, Postgres::start()?);
    npm(&["test", "--"])
        .args(arguments)
        .env(MODEL_DIR, search_model(&binary)?)
        .env("TEST_POSTERN", binary)
        .env("TEST_POSTGRES_URL", postgres.url())
        .env("TEST_PYTHON", python::environment(python::CURRENT)?)
        .run()
}

/// The folder that the variable names, or else one in the target folder that the small model is fetched into.
fn search_model(binary: &Path) -> anyhow::Result<PathBuf> {
    if let Some(given) = env::var_os(MODEL_DIR) {
        return Ok(path::absolute(given)?);
    }
    let data_dir = shell::target_dir().join("search");
    command(binary, &["model", "fetch", "--model", "all-MiniLM-L6-v2", "--data-dir"]).arg(&data_dir).run()?;
    Ok(data_dir.join("models/all-MiniLM-L6-v2"))
}
