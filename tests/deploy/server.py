"""The real binary, started with the command and the variables that a deployment's file gives it."""

import contextlib
import subprocess
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from gateway import Api, bearer
from stack import wait_for_port, wait_for_success

ROOT = Path(__file__).parents[2]


def run(*command: str | Path, **options: Any) -> str:
    """What a program prints. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)


class Server(Api):
    def __init__(self, address: str) -> None:
        self.http = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60)

    def send(self, agent: str, key: str, method: str = "SendMessage") -> httpx.Response:
        """The reply's body is not read yet, so a stream stays open."""
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": "hello"}]}
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
        return self.http.send(
            self.http.build_request("POST", f"/a2a/{agent}", headers=bearer(key), json=call), stream=True
        )

    def answers_a_call(self) -> bool:
        return b"echo: hello" in self.send(self.expose(type="echo").name, self.admin_key()).read()


@contextlib.contextmanager
def serving(command: list[str], address: str, **options: Any) -> Iterator[Server]:
    """Runs a server, which must in the end take SIGTERM as a request to stop. `options` are for `Popen`."""
    with subprocess.Popen(command, **options) as process:
        try:
            wait_for_port(address, process)
            wait_for_success(f"http://{address}/readyz")
            server = Server(address)
            with contextlib.closing(server.http):
                yield server
        finally:
            process.terminate()
    assert process.returncode == 0
