"""Each framework's A2A client, calling agents behind Postern. It must show an answer exactly once."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from framework import Client
from gateway import BINARY, ENVIRONMENT
from model import REPLY
from serving import QUESTION
from table import CHOSEN

PEERS = Path(__file__).parents[1] / "interop/peers"
OFFICIAL_AGENTS = {
    "1.0": [sys.executable, PEERS / "agent.py", "JSONRPC"],
    "0.3": [os.environ["TEST_LEGACY_PYTHON"], PEERS / "legacy_agent.py"],
}
IN_TWO_PIECES = "printf 'It is sunny '; sleep 1; printf 'in Oslo today.'"
ASKS_FIRST = f"""
if [ ! -e "$POSTERN_TASK_ID" ]; then : >"$POSTERN_TASK_ID"; printf '{QUESTION}'; exit 10; fi
printf 'You chose %s.' "$(cat)"
"""


def each_client(modes_of: Callable[[Client], tuple[str, ...]]):
    rows = [row for row in CHOSEN if row.client]
    cases = [pytest.param(row, mode, id=f"{row.name}-{mode}") for row in rows for mode in modes_of(row.client)]
    return pytest.mark.parametrize(("framework", "mode"), cases)


@pytest.fixture(scope="module")
def official_urls() -> Iterator[dict[str, str]]:
    """An agent on the official SDK of each generation."""
    with ExitStack() as running:
        urls = {}
        for generation, command in OFFICIAL_AGENTS.items():
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            running.callback(process.kill)
            urls[generation] = process.stdout.readline().strip()
        yield urls


@pytest.fixture
def shown(framework, mode, model, key, tmp_path) -> Callable[..., str]:
    return lambda url, *turns: framework.run_client(model.url, tmp_path, url, key, mode, *turns)


@pytest.fixture
def command(framework, mode, gateway, tmp_path) -> Iterator[Callable[[str], str]]:
    """Makes a shell script an agent, and returns its URL."""

    def start(script: str) -> str:
        answers = framework.client.answers.get(mode)
        agent = gateway.expose(type="mcp", **({"answers": answers} if answers else {}))
        variables = ENVIRONMENT | {"POSTERN_URL": gateway.url, "POSTERN_KEY": gateway.agent_key(agent)}
        worker = subprocess.Popen([BINARY, "work", "--", "sh", "-c", script], cwd=tmp_path, env=variables)
        running.enter_context(worker)
        running.callback(worker.kill)
        return f"{gateway.url}/a2a/{agent.name}"

    with ExitStack() as running:
        yield start


@each_client(lambda client: client.modes)
def test_an_agent_on_the_official_sdk(framework, gateway, official_urls, shown):
    url = official_urls[framework.client.generation]
    agent = gateway.expose(type="a2a", remote={"url": url})

    assert shown(url, "hello") == "echo: hello"
    assert shown(f"{gateway.url}/a2a/{agent.name}", "hello") == "echo: hello"


@each_client(lambda client: client.modes)
def test_a_command_that_answers_in_two_pieces(command, shown):
    assert shown(command(IN_TWO_PIECES), "hello") == "It is sunny in Oslo today."


@each_client(lambda client: client.replies)
def test_a_command_that_asks_first(command, shown):
    assert shown(command(ASKS_FIRST), "ask", REPLY) == f"You chose {REPLY}."
