//! Running other programs from the workspace's root.

use std::{
    env,
    ffi::OsStr,
    path::{self, Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, ensure};

pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

pub fn command(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(root());
    command
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = command("cargo", arguments);
    // `cargo run` describes xtask in these. Build scripts that watch them would run again, and all be rebuilt.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    cargo
}

/// Built as `cargo test` builds it: `cargo build` picks other features, and would compile the dependencies again.
pub fn debug_binary() -> anyhow::Result<PathBuf> {
    cargo(&["test", "--workspace", "--test", "integration", "--no-run"]).run()?;
    Ok(target_dir().join("debug/postern"))
}

/// The one in `TEST_POSTERN`, or else a fresh debug build.
pub fn binary_under_test() -> anyhow::Result<PathBuf> {
    env::var_os("TEST_POSTERN").map_or_else(debug_binary, |given| Ok(path::absolute(given)?))
}

pub trait Run {
    /// Runs to the end, and fails unless the program succeeded.
    fn run(&mut self) -> anyhow::Result<()>;

    /// The same, for what the program prints.
    fn read(&mut self) -> anyhow::Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> anyhow::Result<()> {
        finish(self).map(drop)
    }

    fn read(&mut self) -> anyhow::Result<String> {
        Ok(String::from_utf8(finish(self.stdout(Stdio::piped()))?)?)
    }
}

fn finish(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command.spawn().and_then(Child::wait_with_output).with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", output.status);
    Ok(output.stdout)
}
