"""The benchmark judges and reports truly, and its HTTP load notices a peer that cheats."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Callable
from xml.etree import ElementTree

import page
from figures import Figure, Report, Target, load_reports, save_report
from run_bench import SECTIONS

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHOAL_BUILD", PROJECT / "build"))


def report(rate: float, effort: float = 1) -> Report:
    figure = Figure("a < b", "files/s", [rate] * 3, [Target("≥", 2)], "peer", [100] * 3)
    return Report("2001-02-03", "a machine", effort, [figure], [])


class Judging(unittest.TestCase):
    def test_each_round_is_compared_with_its_own_rival(self) -> None:
        targets = [Target("≥", 2), Target("≥", 2.5)]
        figure = Figure("x", "s", [10, 30, 80], targets, "peer", [5, 10, 40])
        self.assertEqual(figure.cells(), ["x", "30 s", "peer: 10", "2×", "≥ 2×, ≥ 2.5×", "yes, NO"])

    def test_a_figure_with_no_rival_is_judged_by_its_median(self) -> None:
        figure = Figure("x", "ms", [1, 15, 99], [Target("<", 15), Target("≤", 15)])
        self.assertEqual(figure.verdicts, [False, True])


class Page(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.page = Path(shutil.copy(PROJECT / "docs" / "performance.md", folder.name))
        self.results = self.page.with_name("results.json")

    def test_a_new_run_replaces_only_its_own_section(self) -> None:
        for name in SECTIONS:
            save_report(self.results, name, report(777_000_000))
        page.update(self.page, load_reports(self.results))
        self.results.unlink()
        save_report(self.results, "grid", report(555_000_000))
        page.update(self.page, load_reports(self.results))

        text = self.page.read_text()
        self.assertEqual(text.count("777,000,000"), len(SECTIONS) - 1)
        self.assertEqual(text.count("555,000,000"), 1)
        labels = list(ElementTree.parse(self.page.with_suffix(".svg")).getroot().itertext())
        self.assertEqual(labels.count("a < b"), len(page.CHARTED))
        self.assertEqual(labels.count("555,000,000 files/s (5,550,000×)"), 1)

    def test_a_short_trial_never_reaches_the_page(self) -> None:
        before = self.page.read_text()
        with self.assertRaisesRegex(page.PageError, "EFFORT"):
            page.update(self.page, {"healing": report(1, effort=0.1)})
        self.assertEqual(self.page.read_text(), before)

        page.update(self.page, {"commands": report(555_000), "healing": report(777_000, 0.1)})
        self.assertEqual(
            [n in self.page.read_text() for n in ("555,000", "777,000")], [True, False]
        )


class HttpLoad(unittest.TestCase):
    def load(
        self, size: int, put_status: int = 201, alter: Callable[[bytes], bytes] = bytes
    ) -> "subprocess.CompletedProcess[str]":
        stored: dict[str, bytes] = {}
        self.stored = stored

        class Store(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def reply(self, status: int, body: bytes) -> None:
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def do_PUT(self) -> None:
                stored[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
                self.reply(put_status, b"{}")

            def do_GET(self) -> None:
                self.reply(200, alter(stored[self.path]))

            def log_message(self, format: str, *args: Any) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            words = [BUILD / "tests/bench/http_load", "http", server.server_port, size, 3, 500]
            done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
            server.shutdown()
        return done

    def test_it_counts_what_the_peer_stored_even_past_a_socket_buffer(self) -> None:
        done = self.load(8 << 20)
        self.assertEqual(done.returncode, 0, done.stderr)
        write, read = map(json.loads, done.stdout.splitlines())
        self.assertEqual(write["files"], len(self.stored))
        self.assertEqual(len(set(self.stored.values())), len(self.stored))
        self.assertGreater(read["files"], 0)

    def test_a_wrong_byte_fails_the_run(self) -> None:
        done = self.load(4096, alter=lambda data: data[:-1] + bytes([data[-1] ^ 1]))
        self.assertEqual(done.returncode, 1)
        self.assertIn("other bytes", done.stderr)

    def test_a_refused_write_fails_the_run(self) -> None:
        done = self.load(4096, put_status=507)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("507", done.stderr)


if __name__ == "__main__":
    unittest.main()
