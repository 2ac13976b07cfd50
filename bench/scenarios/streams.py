"""What a relayed chunk costs, and how long it takes."""

import asyncio
import time
from statistics import median

from ..lab import Lab
from ..load import ROUNDS
from ..postern import Postern
from ..report import figure, spread
from ..wire import Caller, message


async def run(lab: Lab) -> None:
    postern = await Postern.start(lab)
    caller = await postern.front(await lab.scripted_agent())

    async def relay(streams: int, chunks: int, pause: float) -> tuple[float, float]:
        """CPU µs per chunk, and the median ms from the agent to the caller."""
        before = await postern.server.process.settled_cpu_seconds()
        answers = await asyncio.gather(*(delays(caller, chunks, pause) for _ in range(streams)))
        cpu = await postern.server.process.settled_cpu_seconds() - before
        return cpu * 1e6 / (streams * chunks), median(delay for answer in answers for delay in answer) * 1e3

    await relay(100, 20, 0)
    flat_out = [await relay(100, 500, 0) for _ in range(ROUNDS)]
    spread("CPU per chunk, 100 streams flat out", (cpu for cpu, _ in flat_out), "µs", at_most=80)
    paced = [await relay(100, 200, 0.02) for _ in range(ROUNDS)]
    spread("CPU per chunk, 100 streams of 50 a second", (cpu for cpu, _ in paced), "µs", at_most=80)
    spread("their median delay", (delay for _, delay in paced), "ms", at_most=5)
    spread("median delay on one such stream", [(await relay(1, 100, 0.02))[1] for _ in range(ROUNDS)], "ms", at_most=5)

    short = median([(await relay(1, 1_000, 0))[0] for _ in range(3 * ROUNDS)])
    long = median([(await relay(1, 10_000, 0))[0] for _ in range(ROUNDS)])
    figure("CPU of a 10,000-chunk answer, over a 1,000-chunk one's", 10 * long / short, "x", at_most=12)


async def delays(caller: Caller, chunks: int, pause: float) -> list[float]:
    seen = []
    async for event in caller.stream(message(f"{chunks - 1} {pause}")):
        if update := event.get("artifactUpdate"):
            seen.append(time.monotonic() - float(update["artifact"]["parts"][0]["text"]))
    assert len(seen) == chunks, f"{len(seen)} of {chunks} chunks arrived"
    return seen
