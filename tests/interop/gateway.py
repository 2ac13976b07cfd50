"""One `postern serve` on loopback, and the little of its API that setting up a test takes."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
Json = dict[str, Any]

BINARY = os.environ["TEST_POSTERN"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("POSTERN_")}


def eventually(probe: Callable[[], T]) -> T:
    """The probe's first true value. pytest-timeout ends a wait that would last for ever."""
    while not (value := probe()):
        time.sleep(0.02)
    return value


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


@contextmanager
def connector(server: str, key: str, url: str, **variables: str) -> Iterator[None]:
    """`postern connect` for the agent at `url`, from when it says that it is connected."""
    environment = ENVIRONMENT | {"POSTERN_URL": server, "POSTERN_KEY": key} | variables
    with subprocess.Popen([BINARY, "connect", url], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout and "Connected" in process.stdout.readline()
            process.stdout.close()
            yield
        finally:
            process.kill()


@dataclass(frozen=True)
class Agent:
    name: str
    card_url: str


class Api:
    """One tenant's doors, and its admin's token."""

    http: httpx.Client
    admin_token: str

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self.http.request(method, path, **options)

    def manage(self, method: str, path: str, **body: Any) -> Json:
        response = self.request(method, f"/api/v1{path}", headers=bearer(self.admin_token), json=body)
        assert response.is_success, response.text
        return dict(response.json())

    def expose(self, **fields: Any) -> Agent:
        agent = self.manage("POST", "/agents", name=f"agent-{uuid.uuid4().hex[:8]}", exposed=True, **fields)
        return Agent(agent["name"], agent["card_url"])

    def admin_key(self) -> str:
        return str(self.manage("POST", "/keys", user="admin@localhost")["key"])

    def agent_key(self, agent: Agent) -> str:
        return str(self.manage("POST", "/keys", agent=agent.name)["key"])

    def tool(self, key: str, name: str, **arguments: Any) -> Json:
        """Calls an MCP tool, which must succeed."""
        headers = bearer(key) | {"Accept": "application/json, text/event-stream"}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        result = self.request("POST", "/mcp/v1/grid", headers=headers, json=call).json()["result"]
        assert not result.get("isError"), json.dumps(result)
        return dict(result["structuredContent"])


class Gateway(Api):
    def __init__(self, folder: Path, config: str = "") -> None:
        self._folder, self.data_dir = folder, folder / "postern-data"
        (folder / "postern.toml").write_text(config)
        self.start("127.0.0.1:0")

    def start(self, address: str) -> None:
        url_file = self.data_dir / "server.url"
        url_file.unlink(missing_ok=True)
        command = [BINARY, "serve", "--config", "postern.toml", "--listen", address, "--allow-network", "loopback"]
        self._process = subprocess.Popen(command, cwd=self._folder, env=ENVIRONMENT)
        eventually(lambda: url_file.exists() or self._process.poll() is not None)
        self.url = url_file.read_text().strip().removesuffix("/")
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.admin_token = (self.data_dir / "admin.token").read_text().strip()

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def crash_and_restart(self) -> None:
        self.kill()
        self.start(self.url.removeprefix("http://"))
