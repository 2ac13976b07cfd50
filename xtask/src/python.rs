//! Python: virtual environments, pytest and the linters.

use std::{fs, path::PathBuf, process::Command};

use crate::{
    bench, frameworks,
    shell::{Run, binary_under_test, command, root, target_dir},
};

/// The official SDKs, pytest, ruff, mypy and uv.
pub const CURRENT: &str = "tests/interop/requirements/current.txt";
/// The last SDK for A2A 0.3, which has the same package name as its successor.
pub const LEGACY: &str = "tests/interop/requirements/legacy.txt";

/// The interpreter of a virtual environment that holds exactly what a requirements file lists.
pub fn environment(requirements: &str) -> anyhow::Result<PathBuf> {
    let folder = target_dir().join("python").join(requirements.replace('/', "-")).with_extension("");
    let (interpreter, installed) = (folder.join("bin/python"), folder.join("requirements.txt"));
    let wanted = root().join(requirements);
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        command("python3", &["-m", "venv", "--clear"]).arg(&folder).run()?;
        let install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--requirement"];
        command(&interpreter, &install).arg(&wanted).run()?;
        fs::copy(wanted, installed)?;
    }
    Ok(interpreter)
}

/// pytest on one folder, whose tests find the binary in `TEST_POSTERN`.
pub fn pytest(folder: &str, arguments: &[String]) -> anyhow::Result<Command> {
    let mut pytest = command(environment(CURRENT)?, &["-m", "pytest", folder]);
    pytest.args(arguments).env("TEST_POSTERN", binary_under_test()?);
    // Packages are installed uncompiled, and each peer would compile its SDK again.
    pytest.env_remove("PYTHONDONTWRITEBYTECODE");
    Ok(pytest)
}

pub fn lint() -> anyhow::Result<()> {
    let (current, legacy) = (environment(CURRENT)?, environment(LEGACY)?);
    command(&current, &["-m", "ruff", "format", "--check"]).run()?;
    command(&current, &["-m", "ruff", "check"]).run()?;
    // Each file is checked against the generation of the SDK that it runs on.
    let on_current = ["gateway.py", "peers/aauth_peer.py", "peers/agent.py", "peers/client.py", "peers/clouds.py"];
    let on_legacy = ["peers/legacy_agent.py", "peers/legacy_client.py"];
    for (interpreter, files) in [(&current, &on_current[..]), (&legacy, &on_legacy[..])] {
        let mut mypy = command(&current, &["-m", "mypy", "--python-executable"]);
        mypy.arg(interpreter).args(files).current_dir(root().join("tests/interop")).run()?;
    }
    frameworks::check_types()?;
    command(&current, &["-m", "mypy", "--strict", "bench/sdk_server.py", "examples", "tests/browser/mcp_client.py"])
        .run()?;
    let rest_of_bench = ["-m", "mypy", "--strict", "bench", "--exclude", "sdk_server", "--python-executable"];
    command(&current, &rest_of_bench).arg(environment(bench::REQUIREMENTS)?).run()
}
