"""Forwarded sends on PostgreSQL, what each asks of the database, and a slot freed on another replica."""

import base64
import os
import subprocess
from pathlib import Path
from statistics import median

from ..lab import Lab
from ..load import ROUNDS, Load, measure, sends, wrk
from ..postern import Postern
from ..process import Process
from ..report import figure, table
from .control import refill_ms

TOTALS = """
    SELECT (SELECT sum(calls) FROM pg_stat_statements), pg_snapshot_xmax(pg_current_snapshot()),
           pg_current_wal_insert_lsn() - '0/0', (SELECT count(*) FROM task)
"""


async def run(lab: Lab) -> None:
    psql("CREATE EXTENSION pg_stat_statements")
    master_key = base64.b64encode(os.urandom(32)).decode()
    shared = {"POSTERN_DATABASE_URL": os.environ["BENCH_POSTGRES_URL"], "POSTERN_MASTER_KEY": master_key}
    postern = await Postern.start(lab, None, **shared)
    workload = sends(postern.server, await postern.front(await lab.canned_agent()))
    database = Process(int(Path(psql("SHOW data_directory"), "postmaster.pid").read_text().split()[0]))
    await wrk(workload, 32, 2)
    for connections in (32, 256):
        before = totals(database)
        loads: list[Load] = [await measure(workload, connections, lab.seconds) for _ in range(ROUNDS)]
        *used, tasks = (now - then for now, then in zip(totals(database), before, strict=True))
        table(f"send, {connections} connections", {"postern": loads})
        figure("tasks a second", median(load.rate for load in loads), "", at_least=1_500)
        names = [("PostgreSQL's CPU", "µs"), ("statements", ""), ("commits", ""), ("write-ahead log", "B")]
        for (name, unit), amount in zip(names, used, strict=True):
            figure(f"{name} per task", amount / tasks, unit)

    refill = await refill_ms(postern, await Postern.start(lab, postern.folder, **shared))
    figure("from freeing a slot to the next task's arrival at another replica", refill, "ms", at_most=100)


def totals(database: Process) -> list[float]:
    return [database.cpu_seconds() * 1e6, *map(float, psql(TOTALS).split("|"))]


def psql(statement: str) -> str:
    command = ["psql", os.environ["BENCH_POSTGRES_URL"], "--no-psqlrc", "--no-align", "--tuples-only", "--command"]
    return subprocess.check_output([*command, statement], text=True).strip()
