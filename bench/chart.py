"""The chart in docs/performance.md."""

from math import log10
from pathlib import Path

from .report import digits

LABEL, DECADE, ROW = 130, 120, 34


def draw(path: Path, cpu_us: dict[str, float]) -> None:
    def x(value: float) -> float:
        return round(LABEL + (log10(value) - 1) * DECADE, 1)

    bottom = 44 + ROW * len(cpu_us)
    marks = ['<text x="16" y="26" font-weight="600">CPU per blocking send at 32 connections, µs (log scale)</text>']
    for tick in (10**power for power in range(1, 6)):
        marks.append(f'<path d="M{x(tick)} 40V{bottom}" stroke="#d8dde3"/>')
        marks.append(f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle" fill="#66707a">{tick:,}</text>')
    for row, (name, cost) in enumerate(sorted(cpu_us.items(), key=lambda item: item[1])):
        y, fill = 48 + ROW * row, "#2f5fe0" if name == "postern" else "#9aa4af"
        marks.append(f'<text x="{LABEL - 10}" y="{y + 16}" text-anchor="end">{name}</text>')
        marks.append(f'<rect x="{LABEL}" y="{y}" width="{x(cost) - LABEL:.1f}" height="22" fill="{fill}"/>')
        marks.append(f'<text x="{x(cost) + 6:.1f}" y="{y + 16}">{digits(cost)}</text>')
    size = f'width="660" height="{bottom + 32}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="#1c2228">'
    path.write_text("\n".join([head, f'<rect {size} fill="#fff"/>', *marks, "</svg>\n"]))
