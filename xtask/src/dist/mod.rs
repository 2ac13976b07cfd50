//! What a release offers to people without Rust: an archive and a Python wheel, each tried once it is made.

mod notices;
mod wheel;

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{self, Path, PathBuf},
    process::Stdio,
};

use anyhow::ensure;
use tempfile::TempDir;

use crate::shell::{Run, cargo, command, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Args {
    /// Package this binary, in place of a new build with the `dist` profile
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(OS == "linux", "only Linux builds are packaged; elsewhere, use `cargo install`");
        let binary = match self.binary {
            Some(given) => path::absolute(given)?,
            None => {
                cargo(&["build", "--locked", "--profile", "dist", "--package", "postern"]).run()?;
                target_dir().join("dist/postern")
            }
        };
        let found = command(&binary, &["--version"]).read()?;
        ensure!(found == format!("postern {VERSION}\n"), "this is {VERSION}, but the binary is {}", found.trim());

        let name = format!("postern-{VERSION}-{ARCH}-{OS}");
        let (scratch, dist) = (TempDir::new()?, target_dir().join("dist"));
        let contents = scratch.path().join(&name);
        gather(&binary, &contents)?;

        fs::create_dir_all(&dist)?;
        // Earlier packages go, and cargo's own files beside them stay.
        command("find", &[]).arg(&dist).args(["-maxdepth", "1", "-name", "postern*-*.*", "-delete"]).run()?;
        let archive = dist.join(format!("{name}.tar.gz"));
        command("tar", &["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"])
            .arg(&archive)
            .arg(&name)
            .current_dir(&scratch)
            .run()?;
        let wheel = wheel::build(&contents, &dist)?;

        try_out(&format!("{name}/postern"), |home| {
            command("tar", &["--extract", "--file"]).arg(&archive).current_dir(home).run()
        })?;
        try_out("bin/postern", |home| wheel::install(&wheel, home))?;

        let packages = [&archive, &wheel].into_iter().filter_map(|package| package.file_name());
        let sums = command("sha256sum", &[]).args(packages).current_dir(&dist).read()?;
        fs::write(dist.join("SHA256SUMS"), &sums)?;
        print!("In {}, each with a working demo:\n{sums}", dist.display());
        Ok(())
    }
}

/// Fills the archive's one folder.
fn gather(binary: &Path, folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder.join("completions"))?;
    command("install", &["--mode=755"]).arg(binary).arg(folder.join("postern")).run()?;
    let files = [
        "README.md",
        "LICENSE-APACHE",
        "LICENSE-MIT",
        "docs",
        "deploy/compose/nginx.conf",
        "deploy/helm",
        "deploy/monitoring",
        "deploy/systemd",
    ];
    command("cp", &["--recursive", "--parents"]).args(files).arg(folder).run()?;
    fs::write(folder.join("LICENSE-THIRD-PARTY"), notices::of_dependencies()?)?;
    for (shell, file) in [("bash", "postern.bash"), ("fish", "postern.fish"), ("zsh", "_postern")] {
        fs::write(folder.join("completions").join(file), command(binary, &["completions", shell]).read()?)?;
    }
    Ok(())
}

/// Runs the demo as a new user would: in an empty folder, with none of this shell's variables.
fn try_out(program: &str, install: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let home = TempDir::new()?;
    install(home.path())?;
    let mut demo = command(home.path().join(program), &["demo", "--once"]);
    demo.current_dir(&home).env_clear().env("PATH", "/usr/bin:/bin").stdout(Stdio::null()).run()
}
