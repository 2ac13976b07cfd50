"""How soon a waiting MCP reader hears of a message, and what waiting costs."""

import asyncio
import time
from statistics import median

from ..lab import Lab
from ..postern import Postern
from ..report import figure
from ..wire import QUESTION

IDLE_READERS = 1_000


async def run(lab: Lab) -> None:
    postern = await Postern.start(lab)
    sender, reader = await postern.mailbox("sender"), await postern.mailbox("reader")
    times = []
    for _ in range(200):
        waiting = asyncio.create_task(reader.tool("read_messages", wait_seconds=50))
        await asyncio.sleep(0.02)
        began = time.perf_counter()
        sending = asyncio.create_task(sender.tool("send_message", to="@reader", message=QUESTION))
        assert [letter["message"] for letter in (await waiting)["messages"]] == [QUESTION]
        times.append((time.perf_counter() - began) * 1e3)
        await sending
    figure("from a send to its waiting reader, median", median(times), "ms", at_most=10)

    async def poll_for_ever(number: int) -> None:
        # Spread out, as real readers are, so that each second sees its share of polls end and begin.
        await readers[number].tool("read_messages", wait_seconds=1 + number % 50)
        while True:
            await readers[number].tool("read_messages", wait_seconds=50)

    readers = [await postern.mailbox(f"idle{number}") for number in range(IDLE_READERS)]
    polls = [asyncio.create_task(poll_for_ever(number)) for number in range(IDLE_READERS)]
    await asyncio.sleep(3)
    share = await postern.server.process.share_of_a_core(20)
    for poll in polls:
        assert poll.cancel(), poll.exception()
    await asyncio.wait(polls)
    figure(f"{IDLE_READERS:,} idle long polls, each renewed every 50 s, share of a core", 100 * share, "%", at_most=2)
