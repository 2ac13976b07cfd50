"""deploy/Dockerfile without an engine: its build's files, and its commands with a folder in place of `/`."""

import json
import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from gateway import BINARY, bearer
from server import ROOT, run, serving
from stack import free_address

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")


def instructions(name):
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)


def test_the_build_is_given_each_manifest_and_every_file_that_one_names():
    lines = (ROOT / "deploy/Dockerfile.dockerignore").read_text().splitlines()
    given = [ROOT / line[1:] for line in lines if line.startswith("!")]
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]

    needed = [ROOT / "Cargo.toml", ROOT / "Cargo.lock"]
    for manifest in (found for member in workspace["members"] for found in ROOT.glob(f"{member}/Cargo.toml")):
        package = tomllib.loads(manifest.read_text())
        targets = [target for kind in ["bin", "test", "bench", "example"] for target in package.get(kind, [])]
        needed += [manifest, *(manifest.parent / target["path"] for target in targets if "path" in target)]

    assert [file for file in needed if not any(file.resolve().is_relative_to(it.resolve()) for it in given)] == []
    assert instructions("FROM")[0].startswith(f"rust:{workspace['package']['rust-version']}-")


@pytest.mark.skipif("POSTERN_TEST_MODEL_DIR" not in os.environ, reason="needs the search model")
def test_the_images_command_is_healthy_and_searches_with_its_model(tmp_path):
    address = free_address()

    def moved(text):
        text = re.sub(r"(?<![\w/])/(fetched|usr/share/postern|var/lib/postern)", rf"{tmp_path}/\1", text)
        return re.sub(r"[\d.]+:7700", address, text)

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/postern").symlink_to(BINARY)
    variables = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
    # With the model in place, the fetch checks its files and downloads nothing.
    model = Path(os.environ["POSTERN_TEST_MODEL_DIR"]).with_name("all-mpnet-base-v2")
    shutil.copytree(model, tmp_path / "fetched/models" / model.name)
    [fetch] = [step for step in instructions("RUN") if "model fetch" in step]
    run("sh", "-c", moved(fetch), env=variables, cwd=tmp_path)
    [copy] = [step for step in instructions("COPY") if "models" in step]
    os.renames(*moved(copy).split()[1:])

    variables |= dict(pair.split("=") for step in instructions("ENV") for pair in shlex.split(moved(step)))
    command = json.loads(instructions("ENTRYPOINT")[0]) + json.loads(instructions("CMD")[0])
    with serving(command, address, env=variables, cwd=tmp_path) as server:
        run(*json.loads(moved(instructions("HEALTHCHECK")[0]).split("CMD")[1]), env=variables)
        server.admin_token = (tmp_path / "var/lib/postern/admin.token").read_text().strip()
        assert server.answers_a_call()
        key = bearer(server.admin_key())
        found = server.request("POST", "/a2a/v1/agents/search", headers=key, json={"query": "repeats me"})
        assert found.json()["mode"] == "hybrid"
