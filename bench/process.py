"""A server under measurement: its CPU time and memory, with those of its children."""

import asyncio
import mmap
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Process:
    pid: int

    def family(self) -> list[psutil.Process]:
        parent = psutil.Process(self.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """User and system time, from the scheduler's clock, which counts nanoseconds and not ticks."""
        total = 0.0
        for member in self.family():
            with suppress(OSError):  # it has just ended
                total += process_clock(member.pid)
        return total

    async def settled_cpu_seconds(self) -> float:
        """The same, once the work in flight has ended."""
        now = self.cpu_seconds()
        for _ in range(100):
            await asyncio.sleep(0.1)
            before, now = now, self.cpu_seconds()
            if now - before < 0.003:
                break
        return now

    async def share_of_a_core(self, seconds: float) -> float:
        before = await self.settled_cpu_seconds()
        await asyncio.sleep(seconds)
        return (self.cpu_seconds() - before) / seconds

    def resident_mb(self) -> float:
        return max(member.memory_info().rss for member in self.family()) / 1e6

    def mapped_files_mb(self) -> float:
        """The part of what is resident that the kernel can drop and read again, which is mostly code."""
        return psutil.Process(self.pid).memory_info().shared / 1e6

    def peak_mb(self) -> float:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status["VmHWM"].removesuffix("kB")) * 1024 / 1e6


def process_clock(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives on Linux


def kernel_tcp_mb() -> float:
    """The buffers of all this machine's TCP sockets."""
    sockets = dict(line.split(":") for line in Path("/proc/net/sockstat").read_text().splitlines())
    return int(sockets["TCP"].split()[-1]) * mmap.PAGESIZE / 1e6


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port
