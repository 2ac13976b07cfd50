"""Servers and peers, each stopped by the fixture that started it. `cargo xtask interop` sets the variables."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from gateway import Gateway

PEERS = Path(__file__).parent / "peers"
LEGACY_PYTHON = os.environ["TEST_LEGACY_PYTHON"]

AGENTS = {
    "agent-1.0": [sys.executable, PEERS / "agent.py", "JSONRPC"],
    "agent-1.0-http-json": [sys.executable, PEERS / "agent.py", "HTTP+JSON"],
    "agent-0.3": [LEGACY_PYTHON, PEERS / "legacy_agent.py"],
    "agent-0.3-http-json": [LEGACY_PYTHON, PEERS / "legacy_agent.py", "HTTP+JSON"],
    "agent-javascript": ["node", PEERS / "agent.mjs"],
}
CLIENTS = {
    "python-1.x": [sys.executable, PEERS / "client.py", "JSONRPC"],
    "python-1.x-http-json": [sys.executable, PEERS / "client.py", "HTTP+JSON"],
    "python-0.3": [LEGACY_PYTHON, PEERS / "legacy_client.py"],
    "javascript": ["node", PEERS / "client.mjs", "JSONRPC"],
    "javascript-http-json": ["node", PEERS / "client.mjs", "HTTP+JSON"],
}


@pytest.fixture(scope="session")
def gateway(tmp_path_factory) -> Iterator[Gateway]:
    started = Gateway(tmp_path_factory.mktemp("gateway"))
    yield started
    started.kill()


@pytest.fixture(scope="session", params=AGENTS)
def agent_url(request) -> Iterator[str]:
    """Each official server in turn, running the script of peers/serving.py."""
    with subprocess.Popen(AGENTS[request.param], stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


@pytest.fixture(params=CLIENTS)
def client_command(request) -> list[str | Path]:
    """Each official client in turn; it takes a card URL and a key."""
    return CLIENTS[request.param]
