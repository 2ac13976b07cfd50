"""The release workflow without GitHub: actionlint, and the steps that need no engine and no account."""

import shutil
import subprocess
import tomllib

import yaml
from server import ROOT, run

WORKFLOW = ROOT / ".github/workflows/release.yaml"
JOBS = yaml.safe_load(WORKFLOW.read_text())["jobs"]
PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
IMAGE = "registry.test/acme/postern"


def step(job, name):
    """The step whose name starts with `name`, as a command."""
    [script] = [step["run"] for step in JOBS[job]["steps"] if step.get("name", "").startswith(name)]
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def test_actionlint_finds_no_fault():
    run("actionlint", WORKFLOW)


def test_it_builds_with_the_projects_rust():
    assert JOBS["packages"]["env"]["RUSTUP_TOOLCHAIN"] == PACKAGE["rust-version"]


def test_only_the_tag_of_this_version_is_released(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGE", IMAGE)
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))

    for tag, status in [("v99.0.0", 1), (f"v{PACKAGE['version']}", 0)]:
        monkeypatch.setenv("GITHUB_REF_NAME", tag)
        assert subprocess.run(step("version", "Check the tag"), cwd=ROOT, check=False).returncode == status

    assert (tmp_path / "output").read_text() == f"version={PACKAGE['version']}\n"


def test_the_released_chart_names_the_released_image(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGE", IMAGE)
    shutil.copytree(ROOT / "deploy/helm", tmp_path / "deploy/helm")

    run(*step("publish", "Package the chart"), cwd=tmp_path)

    [chart] = (tmp_path / "dist").iterdir()
    assert f'image: "{IMAGE}:{PACKAGE["version"]}"' in run("helm", "template", chart)
