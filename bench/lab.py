"""Starts what is measured: each server on a free loopback port, in a folder of its own."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template

from aiohttp import ClientError, ClientSession

from .process import Process, free_port
from .wire import ANSWER, CARD

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Server:
    name: str
    child: subprocess.Popen[bytes]
    origin: str
    ready_after_ms: float

    @property
    def process(self) -> Process:
        return Process(self.child.pid)

    def stop(self) -> None:
        self.child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(20)
        self.kill()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()


@dataclass(frozen=True)
class Lab:
    """Whatever is started here is stopped when `stack` closes."""

    http: ClientSession
    stack: ExitStack
    seconds: int  # of each load
    peers: list[str]

    def folder(self) -> Path:
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="postern-bench-")))

    async def start(self, name: str, command: list[str], folder: Path, ready: str, **env: str) -> Server:
        """Runs `command` with its `{port}` filled in, and waits until it answers at the path `ready`."""
        port = env.get("PORT") or free_port()
        command = [word.replace("{port}", str(port)) for word in command]
        env |= {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        began, origin = time.perf_counter(), f"http://127.0.0.1:{port}"
        child = spawn(command, folder, env)
        self.stack.callback(Server(name, child, origin, 0).stop)
        while not await self.answers(origin + ready):
            waited = time.perf_counter() - began
            assert child.poll() is None and waited < 180, f"{name} did not start:\n{(folder / 'log').read_text()}"
            await asyncio.sleep(max(0.002, waited / 50))
        return Server(name, child, origin, (time.perf_counter() - began) * 1e3)

    async def answers(self, url: str) -> bool:
        with suppress(ClientError):
            async with self.http.get(url) as reply:
                return reply.ok
        return False

    async def canned_agent(self) -> Server:
        """Answers every send at once, for about 16 µs."""
        return await self.nginx("upstream", ANSWER=ANSWER)

    async def proxy(self, upstream: Server) -> Server:
        return await self.nginx("proxy", UPSTREAM=upstream.origin.rpartition(":")[2])

    async def scripted_agent(self) -> Server:
        command = [sys.executable, str(HERE / "scripted_agent.py"), "{port}"]
        return await self.start("scripted agent", command, self.folder(), CARD)

    async def nginx(self, site: str, **values: str) -> Server:
        folder, port = self.folder(), str(free_port())
        template = Template((HERE / f"nginx/{site}.conf").read_text())
        (folder / "site.conf").write_text(template.safe_substitute(values, PORT=port))
        (folder / "nginx.conf").write_text((HERE / "nginx/nginx.conf").read_text())
        return await self.start("nginx", ["nginx", "-p", str(folder), "-c", "nginx.conf"], folder, CARD, PORT=port)


def spawn(command: list[str], folder: Path, env: dict[str, str]) -> subprocess.Popen[bytes]:
    with (folder / "log").open("a") as log:
        return subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
