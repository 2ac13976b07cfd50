"""Loading a server with wrk, which checks every reply."""

import asyncio
import json
import tempfile
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .lab import HERE, Server
from .wire import ANSWER, COMPLETED, QUESTION, Caller, Json, message, rpc

MOST_PER_SECOND = 150_000  # bounds a load in count as well as in time
ROUNDS = 3


@dataclass(frozen=True)
class Workload:
    server: Server
    # Called anew for each load, so that message ids never repeat.
    requests: Callable[[], Iterable[tuple[Caller, Json]]]
    wanted: list[str] = field(default_factory=lambda: [f'"{COMPLETED}"', ANSWER])  # in every reply
    version: str = "1.0"


@dataclass
class Load:
    sent: int
    good: int
    bad: int
    broken: int  # socket errors and timeouts
    seconds: float
    p50_ms: float
    p99_ms: float
    cpu_us: float = 0

    @property
    def rate(self) -> float:
        return self.good / self.seconds


def counted_id() -> str:
    return f"{str(uuid.uuid4())[:24]}%012d"


def sends(server: Server, *callers: Caller) -> Workload:
    def requests() -> Iterable[tuple[Caller, Json]]:
        return ((caller, rpc("SendMessage", message(QUESTION, message_id=counted_id()))) for caller in callers)

    return Workload(server, requests)


def gets(server: Server, tasks: list[tuple[Caller, str]]) -> Workload:
    return Workload(server, lambda: ((caller, rpc("GetTask", {"id": task})) for caller, task in tasks))


async def wrk(workload: Workload, connections: int, seconds: int, may_fail: bool = False) -> Load:
    name = workload.server.name
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{caller.key}\t{caller.path}\t{json.dumps(body)}\n" for caller, body in workload.requests())
        file.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", str(HERE / "load.lua")]
        options += ["-HContent-Type: application/json", f"-HA2A-Version: {workload.version}", workload.server.origin]
        script = [file.name, str(MOST_PER_SECOND * seconds), '"result"', *workload.wanted]
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec("wrk", *options, "--", *script, stdout=pipe, stderr=pipe)
        output, complaint = await child.communicate()
    assert child.returncode == 0, f"{name}: wrk failed: {complaint!r}"
    load = Load(**json.loads(output.splitlines()[-1]))
    assert may_fail or not load.bad, f"{name}: {load.bad} bad replies. The first: {complaint!r}"
    assert may_fail or not load.broken, f"{name}: {load.broken} socket errors or timeouts"
    assert load.good, f"{name}: no reply in {seconds} s"
    return load


async def measure(workload: Workload, connections: int, seconds: int) -> Load:
    process = workload.server.process
    before = await process.settled_cpu_seconds()
    load = await wrk(workload, connections, seconds)
    load.cpu_us = (await process.settled_cpu_seconds() - before) * 1e6 / load.sent  # those cut off cost CPU too
    return load


async def in_rounds(workloads: dict[str, Workload], connections: int, seconds: int) -> dict[str, list[Load]]:
    """Takes the workloads in turn, so that a machine's slow minute falls on all of them."""
    for workload in workloads.values():
        await wrk(workload, 4, 2)
    loads: dict[str, list[Load]] = {name: [] for name in workloads}
    for _ in range(ROUNDS):
        for name, workload in workloads.items():
            loads[name].append(await measure(workload, connections, seconds))
    return loads
