"""A forwarded send and a read of a finished task, beside nginx and the peers."""

import asyncio
import os
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from .. import chart
from ..lab import HERE, Lab
from ..load import Load, gets, in_rounds, sends, wrk
from ..peers import PEERS, STORING
from ..postern import Postern
from ..report import figure, table
from ..wire import COMPLETED, Caller


async def run(lab: Lab) -> None:
    upstream, postern = await lab.canned_agent(), await Postern.start(lab)
    proxy, caller = await lab.proxy(upstream), await postern.front(upstream)
    ours = {"nginx": sends(proxy, Caller(lab.http, proxy.origin, "/")), "postern": sends(postern.server, caller)}
    workloads = ours | {name: await PEERS[name](lab, upstream) for name in lab.peers}

    busy = await in_rounds(workloads, 32, lab.seconds)
    cpu = table("send, 32 connections", busy)
    figure("CPU per send, over nginx's", cpu["postern"] / cpu["nginx"], "x", at_most=8)
    if storing := [rate(busy[name]) for name in STORING if name in busy]:
        figure("throughput, over the fastest peer that stores", rate(busy["postern"]) / max(storing), "x", at_least=30)
    if set(lab.peers) == set(PEERS):
        chart.draw(HERE.parent / "docs/images/cpu-per-send.svg", cpu)

    alone = await in_rounds(ours, 1, lab.seconds)
    cpu = table("send, 1 connection", alone)
    figure("CPU per send, over nginx's", cpu["postern"] / cpu["nginx"], "x", at_most=10)
    fsync, latency = fsync_ms(postern.folder), {name: median(load.p50_ms for load in alone[name]) for name in alone}
    figure("one fsync", fsync, "ms")
    extra = latency["postern"] - latency["nginx"] - 2 * fsync
    figure("median latency above nginx's and two fsyncs", extra, "ms", at_most=1)

    tasks = [(caller, task) for task in await newest_tasks(caller, 10_000)]
    reads = {"nginx's hop": ours["nginx"], "postern": gets(postern.server, tasks)}
    cpu = table(f"get of {len(tasks):,} in turn, 32 connections", await in_rounds(reads, 32, lab.seconds))
    figure("CPU per GetTask, over nginx's", cpu["postern"] / cpu["nginx's hop"], "x", at_most=6)

    figure("acknowledged tasks missing after kill -9 under load", await lost_in_a_crash(postern), "", at_most=0)


def rate(rounds: list[Load]) -> float:
    return median(load.rate for load in rounds)


def fsync_ms(folder: Path) -> float:
    """Of a page written in place, as a commit to a reused write-ahead log is."""
    times = []
    with (folder / "fsync").open("wb", buffering=0) as file:
        for _ in range(300):
            os.pwrite(file.fileno(), os.urandom(4096), 0)
            began = time.perf_counter()
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    return median(times) * 1e3


async def newest_tasks(caller: Caller, count: int) -> list[str]:
    tasks: list[str] = []
    query = {"pageSize": 100, "status": COMPLETED, "historyLength": 0}
    while len(tasks) < count:
        page = await caller.call("ListTasks", query)
        tasks += [task["id"] for task in page["tasks"]]
        if not page["nextPageToken"]:
            break
        query["pageToken"] = page["nextPageToken"]
    return tasks[:count]


async def lost_in_a_crash(postern: Postern) -> int:
    """The kill comes under load, since an idle server would have had time to write what it had put off."""
    caller = await postern.member()
    asyncio.get_running_loop().call_later(0.8, postern.server.kill)
    acknowledged = (await wrk(sends(postern.server, caller), 32, 1, may_fail=True)).good
    caller = replace(caller, origin=(await Postern.start(postern.lab, postern.folder)).server.origin)
    stored = int((await caller.call("ListTasks", {"status": COMPLETED, "pageSize": 1}))["totalSize"])
    return max(0, acknowledged - stored)
