"""What limits and quotas cost, how soon a freed slot is refilled, and what a long queue takes."""

import asyncio
import time
from dataclasses import replace
from statistics import median

from ..lab import Lab, Server
from ..load import Workload, counted_id, in_rounds, sends, wrk
from ..postern import Postern
from ..report import figure, table
from ..wire import QUESTION, Json, message, rpc

NEVER_REACHED = 1_000_000_000
REFILLS = 100
SHORT_QUEUE, LONG_QUEUE = 100, 100_000
AT_ONCE = {"configuration": {"returnImmediately": True}}


async def run(lab: Lab) -> None:
    upstream, postern = await lab.canned_agent(), await Postern.start(lab)
    plain, limited = await postern.front(upstream), await postern.front(upstream, "limited")
    await postern.update("agents/limited", max_concurrent=NEVER_REACHED, rules=[{"tasks_per_day": NEVER_REACHED}])
    workloads = {"plain": sends(postern.server, plain), "limit and quota": sends(postern.server, limited)}
    cpu = table("send, 32 connections", await in_rounds(workloads, 32, lab.seconds))
    figure(
        "CPU per send with a limit and a quota, over a plain one's",
        cpu["limit and quota"] / cpu["plain"],
        "x",
        at_most=1.5,
    )
    figure(
        "from freeing a slot to the next task's arrival, median", await refill_ms(postern, postern), "ms", at_most=10
    )
    await long_queue(await Postern.start(lab), upstream)


async def refill_ms(freeing: Postern, reading: Postern) -> float:
    """A mailbox with one slot: from the start of the reply that frees it until a waiting reader has the next task."""
    sender, replier = await freeing.mailbox("sender"), await freeing.mailbox("busy")
    reader = replace(replier, origin=reading.server.origin)
    await freeing.update("agents/busy", max_concurrent=1, exposed=True)
    for _ in range(REFILLS + 1):
        await replace(sender, path="/a2a/busy").call("SendMessage", message(QUESTION) | AT_ONCE)
    [letter], times = (await reader.tool("read_messages", wait_seconds=50))["messages"], []
    for _ in range(REFILLS):
        waiting = asyncio.create_task(reader.tool("read_messages", wait_seconds=50))
        await asyncio.sleep(0.02)
        began = time.perf_counter()
        replying = asyncio.create_task(replier.tool("reply", message_id=letter["message_id"], message="Done"))
        [letter] = (await waiting)["messages"]
        times.append((time.perf_counter() - began) * 1e3)
        await replying
    return median(times)


async def long_queue(postern: Postern, upstream: Server) -> None:
    caller, process = await postern.front(upstream), postern.server.process
    await postern.update("agents/agent", max_concurrent=1, max_queued=NEVER_REACHED)
    await wrk(sends(postern.server, caller), 32, 2)
    short = []
    for _ in range(5):
        await postern.update("agents/agent", paused=True)
        for _ in range(SHORT_QUEUE):
            await caller.call("SendMessage", message(QUESTION) | AT_ONCE)
        short.append(await cpu_us_to_take_one(postern))

    await process.settled_cpu_seconds()
    before = process.resident_mb()
    fill = Workload(postern.server, lambda: [(caller, send_at_once(counted_id()))], ["TASK_STATE_SUBMITTED"])
    while await queued(postern) < LONG_QUEUE:
        await wrk(fill, 32, 2)
    await process.settled_cpu_seconds()
    figure(f"memory that {await queued(postern):,} waiting tasks add", process.resident_mb() - before, "MB", at_most=50)
    long = [await cpu_us_to_take_one(postern) for _ in range(5)]
    figure(f"CPU to take and run the next of {SHORT_QUEUE}", median(short), "µs")
    figure("the same in the long queue, over that", median(long) / median(short), "x", at_most=1.5)


def send_at_once(message_id: str) -> Json:
    return rpc("SendMessage", message(QUESTION, message_id=message_id) | AT_ONCE)


async def cpu_us_to_take_one(postern: Postern) -> float:
    """Lets a paused agent work until it has taken as many tasks as the short queue holds. Resuming is not counted."""
    process = postern.server.process
    await process.settled_cpu_seconds()
    await postern.update("agents/agent", paused=False)
    length, before = await queued(postern), process.cpu_seconds()
    while await queued(postern) > max(0, length - SHORT_QUEUE):
        await asyncio.sleep(0.02)
    left, after = await queued(postern), process.cpu_seconds()
    await postern.update("agents/agent", paused=True)
    return (after - before) * 1e6 / (length - left)


async def queued(postern: Postern) -> int:
    return int((await postern.manage("GET", "agents/agent"))["queue"]["queued"])
