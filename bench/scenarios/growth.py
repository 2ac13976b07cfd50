"""The same requests with a hundred times the tasks, and with a thousand times the tenants."""

import asyncio
from dataclasses import dataclass

from ..console import time_pages
from ..lab import Lab, Server
from ..load import Workload, gets, in_rounds, sends, wrk
from ..postern import TENANT_BY_KEY, Postern
from ..report import figure, table
from ..wire import COMPLETED, QUESTION, Caller, message, rpc

HELD = 1_000


@dataclass(frozen=True)
class Site:
    postern: Postern
    senders: list[Caller]
    holder: Caller
    held: list[tuple[Caller, str]]

    def workload(self, kind: str) -> Workload:
        server = self.postern.server
        listing = Workload(server, lambda: [(self.holder, rpc("ListTasks", {}))], [COMPLETED, f'"totalSize":{HELD}'])
        return {"get": gets(server, self.held), "list": listing, "send": sends(server, *self.senders)}[kind]


async def run(lab: Lab) -> None:
    upstream = await lab.canned_agent()
    sites = {
        "10,000 tasks": await site(lab, upstream, tasks=10_000, tenants=1),
        "1,000 tenants": await site(lab, upstream, tasks=10_000, tenants=1_000),
        "1,000,000 tasks": await site(lab, upstream, tasks=1_000_000, tenants=1),
    }
    largest = sites["1,000,000 tasks"]
    database = largest.postern.folder / "postern-data/postern.db"
    figure("database with a million tasks", database.stat().st_size / 1e6, "MB")
    # Sends come last and are brief, since they add to what is stored.
    for kind, seconds in [("get", lab.seconds), ("list", lab.seconds), ("send", 1)]:
        cpu = table(kind, await in_rounds({name: site.workload(kind) for name, site in sites.items()}, 32, seconds))
        for name in list(sites)[1:]:
            figure(f"{kind} with {name}, over the first", cpu[name] / cpu["10,000 tasks"], "x", at_most=1.5)
    await time_pages(largest.postern, largest.held[0][1])


async def site(lab: Lab, upstream: Server, tasks: int, tenants: int) -> Site:
    """Fills a server by real sends, with one caller's thousand tasks spread evenly among the others."""
    postern = await Postern.start(lab, None, **TENANT_BY_KEY)
    senders = [await postern.front(upstream)]
    senders += [await (await postern.tenant(f"t{number}")).front(upstream) for number in range(1, tenants)]
    holder, stored, held = await postern.member(), HELD, list[tuple[Caller, str]]()
    while len(held) < HELD:
        stored += (await wrk(sends(postern.server, *senders), 256, 1)).good
        due = min(HELD, HELD * stored // tasks) - len(held)
        replies = await asyncio.gather(*(holder.call("SendMessage", message(QUESTION)) for _ in range(due)))
        held += [(holder, reply["task"]["id"]) for reply in replies]
    return Site(postern, senders, holder, held)
