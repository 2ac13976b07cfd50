//! tests/browser: the console in Chromium, against a debug build.

use crate::shell::{self, Run, command};

const FOLDER: &str = "tests/browser";

pub fn test(arguments: &[String]) -> anyhow::Result<()> {
    let npm = |task: &[&str]| command("npm", &[&["--prefix", FOLDER], task].concat());
    npm(&["ci", "--no-audit", "--no-fund"]).run()?;
    npm(&["run", "lint"]).run()?;
    npm(&["test", "--"]).args(arguments).env("TEST_POSTERN", shell::binary_under_test()?).run()
}
