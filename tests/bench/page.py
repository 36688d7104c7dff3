"""Puts the benchmark's results between the markers of a page, and draws the chart beside it."""

import re
import sys
from pathlib import Path
from typing import Mapping

import chart
from figures import Report, load_reports, table

CHARTED = ("small", "grid")


class PageError(Exception):
    pass


def replace_block(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    pattern = f"{re.escape(begin)}.*?{re.escape(end)}"
    page, count = re.subn(pattern, lambda _: f"{begin}\n{text}\n{end}", page, flags=re.DOTALL)
    if count != 1:
        raise PageError(f"the page needs {begin} and {end}, once")
    return page


def update(path: Path, reports: Mapping[str, Report]) -> None:
    """A section that has no report keeps what the page says. A refusal changes nothing."""
    if not reports:
        raise PageError("there are no results: run `make bench`")
    page = path.read_text()
    for name, report in reports.items():
        if report.effort < 1:
            raise PageError(f"`{name}` was only tried, with a low EFFORT: run it in full")
        source = f"Measured on {report.date}, on {report.hardware}."
        text = "\n".join([table(report.figures), "", source, *report.notes])
        page = replace_block(page, name, text)

    charted = [reports[name] for name in CHARTED if name in reports]
    if 0 < len(charted) < len(CHARTED):
        raise PageError(f"the chart needs both of {' and '.join(CHARTED)}: run the other too")
    if charted:
        image = path.with_suffix(".svg")
        page = replace_block(page, "chart", f"![The rates below, as bars]({image.name})")
        image.write_text(chart.draw([figure for each in charted for figure in each.figures]))
    path.write_text(page)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: page.py RESULTS PAGE")
    try:
        update(Path(sys.argv[2]), load_reports(Path(sys.argv[1])))
    except PageError as error:
        sys.exit(f"{sys.argv[2]}: {error}")
