"""What the benchmark found: figures, their targets, and the file that keeps them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, Literal, Sequence

HEADINGS = ("Measure", "Shoal", "Compared with", "Ratio", "Target", "Met")

Row = dict[str, str]  # of a table, by heading


def number(value: float) -> str:
    """Three figures are more than the noise leaves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


@dataclass(frozen=True)
class Target:
    relation: Literal["≥", "≤", "<"]
    bound: float

    def is_met_by(self, value: float) -> bool:
        holds = {"≥": value >= self.bound, "≤": value <= self.bound, "<": value < self.bound}
        return holds[self.relation]


@dataclass
class Figure:
    """One sample a round. With a `rival`, the targets apply to the ratio."""

    name: str
    unit: str
    samples: list[float]
    targets: Sequence[Target] = ()
    rival: str = ""
    rival_samples: list[float] = field(default_factory=list)

    @property
    def judged(self) -> float:
        """Each round is divided by its own rival, so that a drift between rounds cancels."""
        if not self.rival:
            return median(self.samples)
        return median(a / b for a, b in zip(self.samples, self.rival_samples, strict=True))

    @property
    def verdicts(self) -> list[bool]:
        return [target.is_met_by(self.judged) for target in self.targets]

    def cells(self) -> list[str]:
        unit = "×" if self.rival else f" {self.unit}"
        return [
            self.name,
            f"{number(median(self.samples))} {self.unit}",
            f"{self.rival}: {number(median(self.rival_samples))}" if self.rival else "",
            f"{number(self.judged)}×" if self.rival else "",
            ", ".join(f"{each.relation} {number(each.bound)}{unit}" for each in self.targets),
            ", ".join("yes" if met else "NO" for met in self.verdicts),
        ]


@dataclass
class Report:
    """One run of one section."""

    date: str
    hardware: str
    effort: float
    figures: list[Figure]
    notes: list[str]


def table(figures: Sequence[Figure]) -> str:
    """Markdown that also lines up in a terminal, without the columns that nothing fills."""
    rows = [figure.cells() for figure in figures]
    columns = [[heading, *cells] for heading, *cells in zip(HEADINGS, *rows) if any(cells)]
    for column in columns:
        width = max(map(len, column))
        column.insert(1, "-" * width)
        column[:] = [cell.ljust(width) for cell in column]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns))


def parse_table(text: str) -> list[Row]:
    """The rows of what table() wrote. Other lines are passed over."""
    lines = [line[1:-1].split("|") for line in text.splitlines() if line.startswith("|")]
    return [dict(zip(map(str.strip, lines[0]), map(str.strip, cells))) for cells in lines[2:]]


def _figure(stored: dict[str, Any]) -> Figure:
    stored["targets"] = [Target(**each) for each in stored["targets"]]
    return Figure(**stored)


def _report(stored: dict[str, Any]) -> Report:
    stored["figures"] = [_figure(each) for each in stored["figures"]]
    return Report(**stored)


def load_reports(path: Path) -> dict[str, Report]:
    stored = json.loads(path.read_text()) if path.exists() else {}
    return {section: _report(report) for section, report in stored.items()}


def save_report(path: Path, section: str, report: Report) -> None:
    """Keeps the other sections' latest runs."""
    reports = {**load_reports(path), section: report}
    path.write_text(json.dumps({name: asdict(each) for name, each in reports.items()}, indent=1))
