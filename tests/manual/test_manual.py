"""The README's commands and code work as written, and the manual's links lead somewhere."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from s3_rig import PATIENCE, PROGRAMS, ROOT, reserve_ports, run

README = ROOT / "README.md"
DEFAULT_PORT = 7600
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

# `make` only looks its target up. On a busy machine, status may call a node silent for a moment.
STAND_INS = f"""
make() {{ grep -q "^$1:" {shlex.quote(str(ROOT))}/tests/tests.mk; }}
shoal() {{
    until command shoal "$@"; do [[ $1 == status && $SECONDS -lt {PATIENCE:.0f} ]] || return; done
}}
"""


def readme_as_script(port: int) -> str:
    """Its blocks in order, on other ports."""
    lines = [STAND_INS]
    for language, code in BLOCK.findall(README.read_text()):
        code = code.replace("shoal up ", f"shoal up --port {port} ")
        code = re.sub(
            r"(?<=127\.0\.0\.1:)\d+", lambda found: str(int(found[0]) - DEFAULT_PORT + port), code
        )
        lines.append({"sh": code, "python": shlex.join([sys.executable, "-c", code])}[language])
    return "\n".join(lines)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each that stays in the project."""
    found = re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class Manual(unittest.TestCase):
    def test_readme_works_as_written(self) -> None:
        checkout = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (checkout / "build").symlink_to(PROGRAMS.parent)
        run("cp", "-r", ROOT / "docs", checkout)
        down = [str(PROGRAMS / "shoal"), "down"]
        self.addCleanup(lambda: subprocess.run(down, cwd=checkout, capture_output=True))

        # If `shoal up` fails, the next commands must not go to a cluster that is not this test's.
        environment = {**os.environ, "SHOAL_CONFIG": str(checkout / "shoal-local/client.conf")}
        script = readme_as_script(reserve_ports()[0])
        output = run("bash", "-ec", script, cwd=checkout, env=environment).decode()

        self.assertRegex(output, r"(?m) operations\.md$")
        self.assertIn((ROOT / "docs/formats.md").read_text(), output)
        self.assertIn("Your data is safe", output)
        self.assertRegex(output, r"'ok': True.*\nHello\n")
        self.assertRegex(output, r"(?m) 5 hello\.txt$")
        run(PROGRAMS / "shoal", "status", env=environment, status=2)

    def test_every_link_leads_somewhere(self) -> None:
        for page in PAGES:
            for file, anchor in links(page):
                with self.subTest(page=page.name, file=file.name, anchor=anchor):
                    self.assertTrue(file.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(file))

    def test_readme_lists_every_page(self) -> None:
        listed = {file for file, _ in links(README)}
        self.assertEqual(set((ROOT / "docs").glob("*.md")) - listed, set())
