//! A wheel that holds the binary as a script, and no Python.

use std::{
    env::consts::ARCH,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use tempfile::TempDir;

use super::VERSION;
use crate::{
    python,
    shell::{Run, command},
};

const TOOLS: &str = "xtask/requirements/dist.txt";
/// On PyPI, `postern` is another project's.
const NAME: &str = "postern_gateway";
const LICENSE: &str = env!("CARGO_PKG_LICENSE");
const LICENSE_FILES: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "LICENSE-THIRD-PARTY"];

/// Makes a wheel in `dist` from the archive's `contents`.
pub fn build(contents: &Path, dist: &Path) -> anyhow::Result<PathBuf> {
    let (tree, packed) = (TempDir::new()?, TempDir::new()?);
    let scripts = tree.path().join(format!("{NAME}-{VERSION}.data/scripts"));
    let info = tree.path().join(format!("{NAME}-{VERSION}.dist-info"));
    for (files, folder) in [(&["postern"][..], scripts), (&LICENSE_FILES, info.join("licenses"))] {
        fs::create_dir_all(&folder)?;
        command("cp", files).arg(folder).current_dir(contents).run()?;
    }
    fs::write(info.join("METADATA"), metadata(&fs::read_to_string(contents.join("README.md"))?))?;
    let tag = format!("py3-none-linux_{ARCH}");
    fs::write(
        info.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;

    let python = python::environment(TOOLS)?;
    command(&python, &["-m", "wheel", "pack", "--dest-dir"]).args([packed.path(), tree.path()]).run()?;
    // Names the oldest glibc that the binary runs on, and fails if it needs a library that not every Linux has.
    command(&python, &["-m", "auditwheel", "repair", "--patcher=none", "--wheel-dir"])
        .args([dist, &wheel_in(packed.path())?])
        .run()?;
    wheel_in(dist)
}

/// Into a new virtual environment.
pub fn install(wheel: &Path, folder: &Path) -> anyhow::Result<()> {
    command("python3", &["-m", "venv"]).arg(folder).run()?;
    command(folder.join("bin/pip"), &["install", "--quiet", "--no-index"]).arg(wheel).run()
}

fn metadata(readme: &str) -> String {
    let license_files = LICENSE_FILES.map(|file| format!("License-File: {file}\n")).concat();
    format!(
        "Metadata-Version: 2.4\n\
         Name: {NAME}\n\
         Version: {VERSION}\n\
         Summary: A self-hosted, multi-tenant gateway for the A2A protocol\n\
         License-Expression: {LICENSE}\n\
         {license_files}\
         Description-Content-Type: text/markdown\n\
         \n\
         {readme}"
    )
}

fn wheel_in(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension() == Some("whl".as_ref())).context("no wheel was made")
}
