"""Draws figures as SVG: a pair of bars for each, Shoal's and its rival's."""

from html import escape
from statistics import median
from typing import Sequence

from figures import Figure, number

WIDTH, TOP, ROW, BAR = 860, 44, 40, 14
BARS_LEFT, BARS_WIDTH = 270, 380
OURS, THEIRS, INK = "#1769aa", "#a8b0b8", "#1f2328"


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _row(figure: Figure, y: int) -> list[str]:
    # Lengths follow the ratio that is judged, so a bar passes its mark just when the target is met.
    goal = max(target.bound for target in figure.targets)
    unit = BARS_WIDTH / max(figure.judged, goal, 1)
    ours = f"{number(median(figure.samples))} {figure.unit} ({number(figure.judged)}×)"
    theirs = f"{figure.rival}: {number(median(figure.rival_samples))}"
    return [
        _text(BARS_LEFT - 10, y + BAR + 4, figure.name, "end"),
        _box(BARS_LEFT, y, figure.judged * unit, BAR, OURS),
        _box(BARS_LEFT, y + BAR + 1, unit, BAR, THEIRS),
        _box(BARS_LEFT + goal * unit - 1, y - 3, 2, BAR + 4, INK),
        _text(BARS_LEFT + max(figure.judged, goal) * unit + 6, y + BAR - 3, ours),
        _text(BARS_LEFT + unit + 6, y + 2 * BAR - 2, theirs),
    ]


def draw(figures: Sequence[Figure]) -> str:
    """Leaves out those with no rival or no target."""
    shown = [figure for figure in figures if figure.rival and figure.targets]
    height = TOP + ROW * len(shown)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">',
        _box(0, 0, WIDTH, height, "white"),
        _text(
            BARS_LEFT, 22, "Blue is Shoal, and the mark is its target. Each row has its own scale."
        ),
    ]
    for index, figure in enumerate(shown):
        lines += _row(figure, TOP + ROW * index)
    return "\n".join([*lines, "</svg>\n"])
