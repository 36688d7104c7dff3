"""Puts the benchmark's results between the markers of a page, and draws the chart beside it."""

import re
import sys
from pathlib import Path
from typing import Mapping

import chart
from figures import Report, load_reports, parse_table, table

CHARTED = ("small", "grid", "s3")


class PageError(Exception):
    pass


def split_at_block(page: str, name: str) -> list[str]:
    """What comes before the block's text, the text, and what comes after."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    parts = re.split(f"(?<={begin})(.*?)(?={end})", page, flags=re.DOTALL)
    if len(parts) != 3:
        raise PageError(f"the page needs {begin} and {end}, once")
    return parts


def replace_block(page: str, name: str, text: str) -> str:
    before, _, after = split_at_block(page, name)
    return f"{before}\n{text}\n{after}"


def update(path: Path, reports: Mapping[str, Report]) -> list[str]:
    """Rewrites the sections that were measured in full, and names them. The rest stay as they are.

    The chart is drawn from the page's own tables, so it agrees with them whichever were rewritten.
    """
    measured = {name: report for name, report in reports.items() if report.effort >= 1}
    if not measured:
        raise PageError("there are no results: run `make bench`, with an EFFORT of 1 or more")
    page = path.read_text()
    for name, report in measured.items():
        source = f"Measured on {report.date}, on {report.hardware}."
        text = "\n".join([table(report.figures), "", source, *report.notes])
        page = replace_block(page, name, text)

    image = path.with_suffix(".svg")
    page = replace_block(page, "chart", f"![The rates below, as bars]({image.name})")
    rows = [row for name in CHARTED for row in parse_table(split_at_block(page, name)[1])]
    image.write_text(chart.draw(rows))
    path.write_text(page)
    return list(measured)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: page.py RESULTS PAGE")
    try:
        print("Rewrote:", ", ".join(update(Path(sys.argv[2]), load_reports(Path(sys.argv[1])))))
    except PageError as error:
        sys.exit(f"{sys.argv[2]}: {error}")
