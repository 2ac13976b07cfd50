"""What an answer that is restated with each word costs, and a turn of a long conversation."""

import sqlite3
import time
import uuid
from contextlib import closing
from statistics import median

from ..lab import Lab
from ..postern import Postern
from ..report import figure
from ..wire import Caller, Json, message

WORDS = 6_000
TURNS = 500
SAMPLE = 50


async def run(lab: Lab) -> None:
    postern, agent = await Postern.start(lab), await lab.scripted_agent()
    caller = await postern.front(agent)

    order = f"restate {WORDS}"
    began = time.perf_counter()
    async for _ in Caller(lab.http, agent.origin, "/").stream(message(order)):
        pass
    direct, before = time.perf_counter() - began, stored_bytes(postern)
    seconds, task = await timed_send(caller, message(order))
    assert len(task["artifacts"][0]["parts"][0]["text"]) == 5 * WORDS, task["status"]
    figure(f"{WORDS:,} restated words: time, over a direct stream's", seconds / direct, "x", at_most=1.5)
    figure("the database's growth", (stored_bytes(postern) - before) / 1e3, "kB", at_most=1_000)

    for what, key, words in (("one task", "taskId", "ask"), ("one context", "contextId", "0 0")):
        times = await converse(caller, key, words)
        first, last = median(times[:SAMPLE]), median(times[-SAMPLE:])
        figure(f"one of the first {SAMPLE} turns of {what}", first * 1e3, "ms")
        figure(f"one of the last {SAMPLE} of {TURNS}, over that", last / first, "x", at_most=1.5)


async def converse(caller: Caller, key: str, words: str) -> list[float]:
    """The seconds that each turn takes. It asks for no history, which grows with the turns at any server."""
    times, ids = [], {"contextId": str(uuid.uuid4())}
    for _ in range(TURNS):
        params = {"message": message(words)["message"] | ids, "configuration": {"historyLength": 0}}
        seconds, task = await timed_send(caller, params)
        ids[key] = task["id" if key == "taskId" else key]
        times.append(seconds)
    return times


async def timed_send(caller: Caller, params: Json) -> tuple[float, Json]:
    began = time.perf_counter()
    result = await caller.call("SendMessage", params)
    return time.perf_counter() - began, result["task"]


def stored_bytes(postern: Postern) -> int:
    with closing(sqlite3.connect(postern.folder / "postern-data/postern.db")) as database:
        [(size,)] = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return int(size)
