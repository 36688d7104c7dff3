"""Draws rows of the benchmark's tables as SVG: a pair of bars each, Shoal's and its rival's."""

import re
from html import escape
from typing import Sequence

from figures import Row

WIDTH, TOP, ROW, BAR = 860, 44, 40, 14
BARS_LEFT, BARS_WIDTH = 270, 380
OURS, THEIRS, INK = "#1769aa", "#a8b0b8", "#1f2328"


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _largest_multiple(cell: str) -> float:
    return max(float(found.replace(",", "")) for found in re.findall(r"(\d[\d,.]*)×", cell))


def _row(row: Row, y: int) -> list[str]:
    # Lengths follow the ratio that is judged, so a bar passes its mark just when the target is met.
    ratio, goal = _largest_multiple(row["Ratio"]), _largest_multiple(row["Target"])
    unit = BARS_WIDTH / max(ratio, goal, 1)
    ours, theirs = f"{row['Shoal']} ({row['Ratio']})", row["Compared with"]
    return [
        _text(BARS_LEFT - 10, y + BAR + 4, row["Measure"], "end"),
        _box(BARS_LEFT, y, ratio * unit, BAR, OURS),
        _box(BARS_LEFT, y + BAR + 1, unit, BAR, THEIRS),
        _box(BARS_LEFT + goal * unit - 1, y - 3, 2, BAR + 4, INK),
        _text(BARS_LEFT + max(ratio, goal) * unit + 6, y + BAR - 3, ours),
        _text(BARS_LEFT + unit + 6, y + 2 * BAR - 2, theirs),
    ]


def draw(rows: Sequence[Row]) -> str:
    """Leaves out those with no rival or no target."""
    shown = [row for row in rows if row.get("Ratio") and row.get("Target")]
    height = TOP + ROW * len(shown)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">',
        _box(0, 0, WIDTH, height, "white"),
        _text(
            BARS_LEFT, 22, "Blue is Shoal, and the mark is its target. Each row has its own scale."
        ),
    ]
    for index, row in enumerate(shown):
        lines += _row(row, TOP + ROW * index)
    return "\n".join([*lines, "</svg>\n"])
