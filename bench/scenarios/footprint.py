"""Starting, idling, holding streams open, and passing files on."""

import asyncio
import base64
import os
import resource
import time
from contextlib import AsyncExitStack, aclosing
from statistics import median

from ..lab import Lab, Server
from ..load import ROUNDS
from ..postern import Postern
from ..report import figure, spread
from ..wire import COMPLETED, Caller, message

# Each takes two of the server's open files.
OPEN_STREAMS = min(10_000, (resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 200) // 200 * 100)


async def run(lab: Lab) -> None:
    agent, postern = await lab.scripted_agent(), await Postern.start(lab)
    figure("ready, first start", postern.server.ready_after_ms, "ms", at_most=200)
    restarts = []
    for _ in range(ROUNDS):
        postern.server.stop()
        postern = await Postern.start(lab, postern.folder)
        restarts.append(postern.server.ready_after_ms)
    spread("ready, later starts", restarts, "ms", at_most=200)

    caller, process = await postern.front(agent), postern.server.process
    await caller.call("SendMessage", message("0 0"))
    figure("idle, share of a core", 100 * await process.share_of_a_core(20), "%", at_most=0.5)
    figure("idle, memory", process.resident_mb(), "MB", at_most=30)
    figure("of which mapped files", process.mapped_files_mb(), "MB")

    async with AsyncExitStack() as streams:
        for _ in range(OPEN_STREAMS // 100):
            await asyncio.gather(*(hold_open(caller, streams) for _ in range(100)))
        figure(
            f"{OPEN_STREAMS:,} streams open to the agent, share of a core", 100 * await process.share_of_a_core(10), "%"
        )
        figure("their memory, at its peak", process.peak_mb(), "MB", at_most=400 * OPEN_STREAMS / 10_000)
        postern.server.kill()

    small, large = [await pass_file(lab, agent, megabytes) for megabytes in (1, 10)]
    figure("time for a 10 MB file part, over a 1 MB one's", large[0] / small[0], "x", at_most=12)
    figure("memory for a 10 MB file part, over a 1 MB one's", large[1] / small[1], "x", at_most=12)


async def hold_open(caller: Caller, streams: AsyncExitStack) -> None:
    events = await streams.enter_async_context(aclosing(caller.stream(message("hold"))))
    while "statusUpdate" not in await anext(events):
        pass


async def pass_file(lab: Lab, agent: Server, megabytes: int) -> tuple[float, float]:
    """Milliseconds for a send, and the megabytes by which the first raises a new server's peak."""
    postern = await Postern.start(lab)
    caller, process = await postern.front(agent), postern.server.process
    await caller.call("SendMessage", message("0 0"))
    part, idle = {"raw": base64.b64encode(os.urandom(megabytes * 10**6)).decode()}, process.peak_mb()
    times, peaks = [], []
    for _ in range(5):
        began = time.perf_counter()
        reply = await caller.call("SendMessage", message("0 0", part))
        times.append((time.perf_counter() - began) * 1e3)
        peaks.append(process.peak_mb() - idle)
        assert reply["task"]["status"]["state"] == COMPLETED, reply["task"]["status"]
    spread(f"a {megabytes} MB file part, time", times, "ms")
    figure(f"a {megabytes} MB file part, memory", peaks[0], "MB")
    return median(times), peaks[0]
