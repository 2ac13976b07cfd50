"""Memory, and bystanders' latency, under one caller's heaviest use. Writes 25 GB; BENCH_CROWD=1 makes it a tenth."""

import asyncio
import json
import os
import sys
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from statistics import quantiles

from ..lab import HERE, Lab, Server
from ..load import sends, wrk
from ..postern import TENANT_BY_KEY, Postern
from ..process import kernel_tcp_mb
from ..report import figure
from ..wire import CARD, COMPLETED, Caller, Json, message, rpc

CROWD = int(os.environ.get("BENCH_CROWD", "10"))
MIB = 1 << 20
QUIET = {"configuration": {"returnImmediately": True, "historyLength": 0}}
Statuses = Counter[int]


@dataclass(frozen=True)
class Scene:
    """A new server with the default limits on memory, and one caller of a heavy agent."""

    postern: Postern
    heavy: Server
    caller: Caller
    bystanders: dict[str, Caller]

    def at(self, agent: str) -> Caller:
        return replace(self.caller, path=f"/a2a/{agent}")

    @asynccontextmanager
    async def measured(self, title: str) -> AsyncIterator[None]:
        print(f"  {title}", flush=True)
        began, watchers = time.perf_counter(), {who: await watch(caller) for who, caller in self.bystanders.items()}
        yield
        figure("  time", time.perf_counter() - began, "s")
        for who, watcher in watchers.items():
            seen = json.loads((await watcher.communicate(b"\n"))[0])
            p99 = quantiles(seen["times_ms"], n=100, method="inclusive")[-1]
            figure(f"  99th percentile of {len(seen['times_ms'])} requests {who}", p99, "ms", at_most=250)
            assert not seen["failures"], f"{seen['failures']} requests {who} failed"
        figure("  peak memory", self.postern.server.process.peak_mb(), "MB", at_most=2147)


async def run(lab: Lab) -> None:
    wanted = os.environ.get("BENCH_LOADS", "").split()
    for load in (lists, answers, streams, unread, uploads, empty_parts, pollers, open_tasks, hanging_token_server):
        if load.__name__ in wanted or not wanted:
            with ExitStack() as stack:
                await load(await start(replace(lab, stack=stack)))


async def start(lab: Lab) -> Scene:
    heavy = await lab.start("heavy agent", [sys.executable, str(HERE / "heavy_agent.py"), "{port}"], lab.folder(), CARD)
    postern = await Postern.start(lab, None, POSTERN_TIMEOUTS__DELIVER_SECONDS="20", **TENANT_BY_KEY)
    other = await postern.tenant("other")
    for tenant in (postern, other):
        await tenant.create("agents", name="echo", type="echo", exposed=True)
    bystanders = {"in its tenant": await postern.member("echo"), "in another": await other.member("echo")}
    return Scene(postern, heavy, await postern.front(heavy), bystanders)


async def lists(scene: Scene) -> None:
    caller, text = scene.at("echo"), "x" * 4 * MIB
    for _ in range(50):
        await caller.call("SendMessage", message(text) | {"configuration": {"historyLength": 0}})
    body = encoded("ListTasks", {"includeArtifacts": True})
    async with scene.measured(f"{6 * CROWD} lists at once over 50 tasks of 8 MiB"):
        report(await at_once(6 * CROWD, lambda: post(caller, body)))


async def answers(scene: Scene) -> None:
    def send() -> Awaitable[int]:
        return post(scene.caller, encoded("SendMessage", message("answer 4")))

    async with scene.measured(f"{200 * CROWD} sends at once that wait for answers of 4 MiB"):
        await assert_completed(scene.caller, report(await at_once(200 * CROWD, send)))


async def streams(scene: Scene) -> None:
    def send() -> Awaitable[int]:
        return post(scene.caller, encoded("SendStreamingMessage", message("stream 55")))

    async with scene.measured(f"{20 * CROWD} streams of 55 MiB"):
        await assert_completed(scene.caller, report(await at_once(20 * CROWD, send)))


async def unread(scene: Scene) -> None:
    caller = scene.at("echo")
    task = (await caller.call("SendMessage", message("x" * MIB)))["task"]
    url, body = caller.origin + caller.path, rpc("GetTask", {"id": task["id"]})
    title = f"{200 * CROWD} gets of a task of 2 MiB, whose replies are not read"
    async with scene.measured(title), AsyncExitStack() as stack:
        requests = (caller.http.post(url, json=body, headers=caller.headers()) for _ in range(200 * CROWD))
        replies = await asyncio.gather(*map(stack.enter_async_context, requests))
        report(Statuses(reply.status for reply in replies))
        figure("  the kernel's memory for TCP, at both ends", kernel_tcp_mb(), "MB")
        await asyncio.sleep(5)


async def uploads(scene: Scene) -> None:
    caller, body = scene.at("echo"), encoded("SendMessage", message("x" * 15 * MIB, message_id="<id>") | QUIET)
    async with scene.measured(f"{4 * CROWD} messages of 15 MiB at once"):
        await assert_completed(caller, report(await at_once(4 * CROWD, lambda: post(caller, with_new_id(body)))))
    await asyncio.sleep(15)
    figure("  memory 15 s later", scene.postern.server.process.resident_mb(), "MB")


async def empty_parts(scene: Scene) -> None:
    body = encoded("SendMessage", message("", *[{"text": ""}] * 1_380_000))
    async with scene.measured(f"{4 * CROWD} messages of 16 MiB of empty parts, each refused as invalid"):
        report(await at_once(4 * CROWD, lambda: post(scene.at("echo"), body)))


async def pollers(scene: Scene) -> None:
    caller, stored = scene.at("echo"), 0
    while stored < 170_000:
        stored += (await wrk(replace(sends(scene.postern.server, caller), wanted=[]), 32, 5)).good
    bodies, statuses = [encoded("ListTasks", params) for params in ({}, {"status": "TASK_STATE_WORKING"})], Statuses()

    async def poll() -> int:
        while time.perf_counter() < end:
            statuses.update([await post(caller, body) for body in bodies])
        return 0

    async with scene.measured(f"{64 * CROWD} pollers of lists over {stored:,} tasks, with no limit on their rate"):
        end = time.perf_counter() + 10
        await at_once(64 * CROWD, poll)
        report(statuses)


async def open_tasks(scene: Scene) -> None:
    body = encoded("SendMessage", message("x" * 15 * MIB, message_id="<id>") | QUIET)
    async with scene.measured(f"{26 * CROWD} tasks of 15 MiB that stay open, sent one after another"):
        report(Statuses([await post(scene.caller, with_new_id(body)) for _ in range(26 * CROWD)]))
    scene.postern.server.kill()
    postern = await Postern.start(scene.postern.lab, scene.postern.folder, **TENANT_BY_KEY)
    bystanders = {who: replace(caller, origin=postern.server.origin) for who, caller in scene.bystanders.items()}
    async with replace(scene, postern=postern, bystanders=bystanders).measured("the same tasks after kill -9"):
        await asyncio.sleep(5)


async def hanging_token_server(scene: Scene) -> None:
    auth = {"type": "oauth2", "token_url": f"{scene.heavy.origin}/token", "client_id": "a", "client_secret": "b"}
    remote = {"url": scene.heavy.origin, "auth": auth}
    await scene.postern.create("agents", name="guarded", type="a2a", remote=remote, exposed=True)
    async with scene.measured(f"{50 * CROWD} sends whose token server hangs, with 20 s to deliver"):
        caller = scene.at("guarded")
        sent = await asyncio.gather(*(caller.call("SendMessage", message("hi")) for _ in range(50 * CROWD)))
        assert all(reply["task"]["status"]["state"] == "TASK_STATE_FAILED" for reply in sent)
        assert not any(reply["task"].get("metadata") for reply in sent), "none may be possibly delivered"


async def watch(caller: Caller) -> asyncio.subprocess.Process:
    command = [sys.executable, "-m", "bench.bystander", caller.origin + caller.path, caller.key]
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(*command, cwd=HERE.parent, stdin=pipe, stdout=pipe)


def encoded(method: str, params: Json) -> bytes:
    return json.dumps(rpc(method, params), separators=(",", ":")).encode()


def with_new_id(body: bytes) -> bytes:
    return body.replace(b"<id>", uuid.uuid4().hex.encode(), 1)


async def post(caller: Caller, body: bytes) -> int:
    """Reads and drops the reply, and returns its status."""

    async def pieces() -> AsyncIterator[memoryview]:
        for start in range(0, len(body), MIB):
            yield memoryview(body)[start : start + MIB]

    headers = caller.headers() | {"Content-Type": "application/json", "Content-Length": str(len(body))}
    async with caller.http.post(caller.origin + caller.path, data=pieces(), headers=headers) as reply:
        async for _ in reply.content.iter_any():
            pass
        return reply.status


async def at_once(count: int, request: Callable[[], Awaitable[int]]) -> Statuses:
    return Statuses(await asyncio.gather(*(request() for _ in range(count))))


def report(statuses: Statuses) -> int:
    """Returns how many were accepted."""
    assert set(statuses) <= {200, 429}, statuses
    print(f"    {statuses[200]:,} answered, {statuses[429]:,} refused with 429", flush=True)
    return statuses[200]


async def assert_completed(caller: Caller, count: int) -> None:
    async def total(state: str) -> int:
        page = await caller.call("ListTasks", {"status": state, "pageSize": 1, "historyLength": 0})
        return int(page.get("totalSize", 0))

    while await total("TASK_STATE_SUBMITTED") + await total("TASK_STATE_WORKING"):
        await asyncio.sleep(0.5)
    assert await total(COMPLETED) == count, f"of {count} accepted tasks, {await total(COMPLETED)} completed"
