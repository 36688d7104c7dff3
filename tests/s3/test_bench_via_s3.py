"""shoal bench --via s3: that its figures are of work that was really done."""

from __future__ import annotations

import json
import os

from s3_rig import Case, wait_until
from test_dashboard import visit

BENCH = ("bench", "--via", "s3", "--seconds", "0.1", "--in-flight", "4")


class Bench(Case):
    def setUp(self) -> None:
        """The command finds a broker through the NameNode, which must have heard of it."""
        wait_until(lambda: self.broker.zeromq.encode() in visit(self.broker, "status").body)

    def files(self) -> int:
        return int(json.loads(self.cluster.shoal("stat", "--json", "/"))["files"])

    def test_every_write_that_it_counts_was_stored(self) -> None:
        for options in ["--size", "1K"], ["--size", "3M", "--endpoint", self.broker.url]:
            before = self.files()
            output = self.cluster.shoal(*BENCH, "--json", "--keep", *options)
            write, read = map(json.loads, output.splitlines())
            self.assertEqual(self.files() - before, write["files"])
            self.assertTrue(write["files"] and read["files"])

    def test_it_says_why_it_cannot_run(self) -> None:
        wrong = {**self.broker.environment(), "AWS_SECRET_ACCESS_KEY": "not the secret"}
        for size in "1K", "8M":
            errors = self.cluster.shoal(*BENCH, "--size", size, env=wrong, status=1)
            self.assertIn(b"403", errors)
        half = {**os.environ, "AWS_ACCESS_KEY_ID": self.broker.key.access}
        self.assertIn(b"AWS_SECRET_ACCESS_KEY", self.cluster.shoal(*BENCH, env=half, status=1))
        encrypted = f"https://{self.broker.address}"
        self.assertIn(b"http://", self.cluster.shoal(*BENCH, "--endpoint", encrypted, status=1))
