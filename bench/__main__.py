"""Measures a release build, and prints each figure beside its target."""

import argparse
import asyncio
import resource
import shutil
import signal
import sys
from contextlib import ExitStack

from aiohttp import ClientSession, ClientTimeout, TCPConnector

from .lab import Lab
from .peers import PEERS
from .scenarios import (
    bounds,
    connectors,
    control,
    conversations,
    footprint,
    growth,
    identity,
    mailbox,
    neighbours,
    postgres,
    search,
    send,
    streams,
)

SCENARIOS = {
    scenario.__name__.rpartition(".")[2]: scenario
    for scenario in (
        send,
        streams,
        connectors,
        conversations,
        footprint,
        mailbox,
        neighbours,
        bounds,
        control,
        identity,
        search,
        growth,
        postgres,
    )
}


def arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<12}{scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        "cargo xtask bench", description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("scenarios", nargs="*", default=["send"], help="those below, or all (default: send)")
    parser.add_argument("--peers", type=lambda names: names.split(","), default=[], metavar=",".join(PEERS))
    parser.add_argument("--seconds", type=int, choices=range(1, 61), default=4, metavar="1..60", help="of each load")
    given = parser.parse_args()
    if given.scenarios == ["all"]:
        given.scenarios = list(SCENARIOS)
    if unknown := (set(given.scenarios) - set(SCENARIOS)) | (set(given.peers) - set(PEERS)):
        parser.error(f"no such scenario or peer: {', '.join(unknown)}")
    if not (shutil.which("wrk") and (shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"))):
        parser.error("wrk and nginx are needed. On Debian: apt-get install wrk nginx-light")
    return given


async def main(given: argparse.Namespace) -> None:
    for name in given.scenarios:
        print(f"\n{name}: {SCENARIOS[name].__doc__}", flush=True)
        async with ClientSession(connector=TCPConnector(limit=0), timeout=ClientTimeout(total=600)) as http:
            with ExitStack() as stack:
                await SCENARIOS[name].run(Lab(http, stack, given.seconds, given.peers))


signal.signal(signal.SIGTERM, lambda *_: sys.exit("bench: stopped"))  # so that the servers are stopped too
_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
asyncio.run(main(arguments()))
