"""deploy/systemd without a service manager: the unit as systemd reads it, and its command outside its sandbox."""

import re
import shlex
import stat
import subprocess

import pytest
from gateway import BINARY
from server import ROOT, serving
from stack import free_address


@pytest.fixture
def installed(tmp_path):
    """The unit and its settings, with their paths in `tmp_path`; and the server's address."""
    address = free_address()
    moves = {
        "/usr/local/bin/postern": BINARY,
        "/etc/postern": str(tmp_path),
        "/var/lib/postern": str(tmp_path / "state"),
        "127.0.0.1:7700": address,
    }
    for file in (ROOT / "deploy/systemd").iterdir():
        (tmp_path / file.name).write_text(re.sub("|".join(moves), lambda old: moves[old[0]], file.read_text()))
    return tmp_path / "postern.service", address


def test_systemd_finds_no_fault_in_the_unit(installed):
    unit, _ = installed
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False)

    # An unknown setting is only a warning.
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


def test_the_units_command_serves_and_keeps_its_state_over_a_restart(installed):
    unit, address = installed
    settings = dict(re.findall(r"^(\w+)=(.*)", unit.read_text(), re.MULTILINE))
    command, state = shlex.split(settings["ExecStart"]), unit.with_name("state")
    options = {"env": {}, "cwd": "/", "umask": int(settings["UMask"], 8)}
    state.mkdir(int(settings["StateDirectoryMode"], 8))

    with serving(command, address, **options) as server:
        server.admin_token = (state / "admin.token").read_text().strip()
        agent, key = server.expose(type="echo"), server.admin_key()
    with serving(command, address, **options) as server:
        assert b"echo: hello" in server.send(agent.name, key).read()

    assert {stat.S_IMODE(file.stat().st_mode) for file in state.iterdir()} == {0o600}
