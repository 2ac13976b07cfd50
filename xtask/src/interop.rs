//! tests/interop and the environments that it needs.

use std::{fs, path::PathBuf};

use crate::shell::{Run, cargo, command, root, target_dir};

const FOLDER: &str = "tests/interop";

pub fn test(arguments: &[String]) -> anyhow::Result<()> {
    let (current, legacy) = (python("current")?, python("legacy")?);
    command("npm", &["ci", "--prefix", FOLDER, "--no-audit", "--no-fund"]).run()?;
    // Built as `cargo test` builds it, so that nothing compiles twice.
    cargo(&["test", "--workspace", "--test", "integration", "--no-run"]).run()?;
    command(current, &["-m", "pytest", FOLDER])
        .args(arguments)
        .env("INTEROP_POSTERN", target_dir().join("debug/postern"))
        .env("INTEROP_LEGACY_PYTHON", legacy)
        .run()
}

pub fn lint() -> anyhow::Result<()> {
    let (current, legacy) = (python("current")?, python("legacy")?);
    command(&current, &["-m", "ruff", "format", "--check"]).run()?;
    command(&current, &["-m", "ruff", "check"]).run()?;
    // Each file is checked against the generation of the SDK that it runs on.
    for (interpreter, files) in [
        (&current, ["gateway.py", "peers/aauth_peer.py", "peers/agent.py", "peers/client.py"].as_slice()),
        (&legacy, ["peers/legacy_agent.py", "peers/legacy_client.py"].as_slice()),
    ] {
        let mut mypy = command(&current, &["-m", "mypy", "--python-executable"]);
        mypy.arg(interpreter).args(files).current_dir(root().join(FOLDER)).run()?;
    }
    Ok(())
}

/// The interpreter of a virtual environment that holds exactly `requirements/<name>.txt`.
fn python(name: &str) -> anyhow::Result<PathBuf> {
    let environment = target_dir().join("interop").join(name);
    let (interpreter, installed) = (environment.join("bin/python"), environment.join("requirements.txt"));
    let wanted = root().join(FOLDER).join(format!("requirements/{name}.txt"));
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        command("python3", &["-m", "venv", "--clear"]).arg(&environment).run()?;
        command(&interpreter, &["-m", "pip", "install", "--quiet", "--no-deps", "--requirement"]).arg(&wanted).run()?;
        fs::copy(wanted, installed)?;
    }
    Ok(interpreter)
}
