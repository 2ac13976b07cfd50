"""How long the console's pages take."""

import time
from statistics import median

from .postern import Postern
from .report import figure

PAGES = [
    "",
    "?period=month",
    "/tasks",
    "/tasks?agent=agent",
    "/tasks?state=failed",
    "/tasks?direction=outbound",  # this and the next match nothing, which is the worst case
    "/tasks?actor=nobody@example.com",
    "/tasks/{task}",
    "/agents/agent",
]


async def time_pages(postern: Postern, task: str) -> None:
    http, console = postern.lab.http, f"{postern.server.origin}/console"
    link = (await postern.create("users/admin@localhost/invitation"))["url"]
    form = {"token": link.rpartition("token=")[2], "new_password": "a password for the benchmark"}
    async with http.post(f"{console}/join", data=form, allow_redirects=False) as joined:
        headers = {"Cookie": "; ".join(f"{name}={cookie.value}" for name, cookie in joined.cookies.items())}
    for page in PAGES:
        times = []
        for _ in range(9):
            began = time.perf_counter()
            async with http.get(console + page.format(task=task), headers=headers, allow_redirects=False) as reply:
                assert reply.status == 200 and await reply.read(), f"{page}: {reply.status}"
            times.append((time.perf_counter() - began) * 1e3)
        figure(f"/console{page}", median(times), "ms", at_most=100)
