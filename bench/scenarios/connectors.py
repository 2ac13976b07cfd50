"""What a connector adds to a chunk's delay, and what idle connectors cost the server."""

import asyncio
import os
import secrets
from pathlib import Path
from statistics import median

from ..lab import Lab, Server, spawn
from ..load import ROUNDS
from ..postern import Postern
from ..report import figure, spread
from ..wire import Caller
from .streams import delays

# Each is a process of its own, so they need some gigabytes together.
IDLE_CONNECTORS = 1_000
STARTED_AT_ONCE = 50


async def run(lab: Lab) -> None:
    agent, postern = await lab.scripted_agent(), await Postern.start(lab)
    by_url = await postern.front(agent)
    by_connector = await postern.member(*await connect(postern, agent, 1))

    async def delay_ms(caller: Caller) -> float:
        return median(await delays(caller, 100, 0.02)) * 1e3

    rounds = [(await delay_ms(by_url), await delay_ms(by_connector)) for _ in range(ROUNDS)]
    direct = spread("median delay of a chunk, by URL", (first for first, _ in rounds), "ms")
    connected = spread("the same through a connector", (second for _, second in rounds), "ms")
    figure("added by the connector", connected - direct, "ms", at_most=5)
    postern.server.stop()

    postern = await Postern.start(lab)
    process = postern.server.process
    before = process.resident_mb()
    await connect(postern, agent, IDLE_CONNECTORS)
    share = 100 * await process.share_of_a_core(20)
    figure(f"{IDLE_CONNECTORS:,} idle connectors, each of its own agent, share of a core", share, "%", at_most=2)
    figure("the server's memory with them", process.resident_mb(), "MB")
    figure("memory that they add", process.resident_mb() - before, "MB", at_most=100)


async def connect(postern: Postern, remote: Server, count: int) -> list[str]:
    """Adds so many agents, and returns their names once each has a connector to `remote`."""
    names = [f"connected-{secrets.token_hex(4)}" for _ in range(count)]
    keys = []
    for name in names:
        await postern.create("agents", name=name, type="connected", exposed=True)
        keys.append((await postern.create("keys", agent=name))["key"])
    command, folder = [os.environ["BENCH_POSTERN"], "connect", remote.origin], postern.lab.folder()
    for started, key in enumerate(keys, 1):
        child = spawn(command, folder, {"POSTERN_URL": postern.server.origin, "POSTERN_KEY": key})
        postern.lab.stack.callback(Server("connector", child, "", 0).kill)
        if started % STARTED_AT_ONCE == 0 or started == count:
            await until_connected(folder / "log", started)
    return names


async def until_connected(log: Path, count: int) -> None:
    while (said := await asyncio.to_thread(log.read_text)).count("Connected") < count:
        assert "error:" not in said, said
        await asyncio.sleep(0.1)
