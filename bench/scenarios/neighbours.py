"""A quiet tenant's latency beside one that misbehaves."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack, aclosing
from statistics import quantiles

from ..lab import Lab
from ..load import Workload, sends, wrk
from ..postern import TENANT_BY_KEY, Postern
from ..report import figure
from ..wire import COMPLETED, QUESTION, Caller, message

SECONDS = 8


async def run(lab: Lab) -> None:
    canned, scripted = await lab.canned_agent(), await lab.scripted_agent()
    postern = await Postern.start(lab, None, **TENANT_BY_KEY)
    quiet, other = await postern.front(canned), await postern.tenant("other")
    flooding, streaming = await other.front(canned), await other.front(scripted, "scripted")

    async def beside(trouble: str, troublemaker: Coroutine[None, None, object]) -> None:
        making = asyncio.create_task(troublemaker)
        times = await send_times_ms(quiet)
        p99 = quantiles(times, n=100, method="inclusive")[-1]
        figure(f"99th percentile of a send beside {trouble}", p99, "ms", at_most=250)
        # One client sends in turn, so a long stall is only one of its samples.
        figure("the slowest", max(times), "ms")
        await making

    await beside("nothing", asyncio.sleep(0))
    await beside("20 readers that stop in a 10,000-chunk answer", stall(streaming, "10000 0", 20))
    await beside("2,000 sends to a remote that hangs", stall(streaming, "hang", 2_000))
    await beside("a flood on 1,000 connections", flood(sends(postern.server, flooding)))


async def send_times_ms(caller: Caller) -> list[float]:
    times, end = [], time.perf_counter() + SECONDS
    while (began := time.perf_counter()) < end:
        reply = await caller.call("SendMessage", message(QUESTION))
        times.append((time.perf_counter() - began) * 1e3)
        assert reply["task"]["status"]["state"] == COMPLETED, reply
        await asyncio.sleep(0.01)
    return times


async def stall(caller: Caller, order: str, count: int) -> None:
    """Opens streams and reads no more than their first event."""
    async with AsyncExitStack() as streams:
        for _ in range(count):
            await anext(await streams.enter_async_context(aclosing(caller.stream(message(order)))))
        await asyncio.sleep(SECONDS)


async def flood(workload: Workload) -> None:
    await wrk(workload, 1_000, SECONDS, may_fail=True)
