"""Printing figures, each beside its target."""

from collections.abc import Iterable
from statistics import median

from .load import Load


def figure(what: str, value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:,g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:,g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {what:<66}{digits(value):>9} {unit:<4} {verdict}".rstrip(), flush=True)


def spread(what: str, values: Iterable[float], unit: str, *, at_most: float | None = None) -> float:
    """Prints the median with the range, and returns it."""
    ordered = sorted(values)
    figure(f"{what} ({digits(ordered[0])} to {digits(ordered[-1])})", median(ordered), unit, at_most=at_most)
    return median(ordered)


def table(title: str, loads: dict[str, list[Load]]) -> dict[str, float]:
    """Prints the medians over the rounds, and returns those of CPU."""
    line = "  {:<34}{:>10}{:>22}{:>10}{:>10}{:>10}".format
    print(line(title, "CPU µs", "range", "per s", "p50 ms", "p99 ms"))
    cpu = {}
    for name, rounds in loads.items():
        costs = sorted(load.cpu_us for load in rounds)
        cpu[name] = median(costs)
        rest = map(median, zip(*((load.rate, load.p50_ms, load.p99_ms) for load in rounds), strict=True))
        print(line(f"  {name}", digits(cpu[name]), f"{digits(costs[0])} to {digits(costs[-1])}", *map(digits, rest)))
    return cpu


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
