//! tests/interop: the official SDKs against a debug build.

use crate::{
    python::{self, LEGACY},
    shell::{Run, command},
};

const FOLDER: &str = "tests/interop";

pub fn test(arguments: &[String]) -> anyhow::Result<()> {
    command("npm", &["ci", "--prefix", FOLDER, "--no-audit", "--no-fund"]).run()?;
    python::pytest(FOLDER, arguments)?.env("TEST_LEGACY_PYTHON", python::environment(LEGACY)?).run()
}
