"""The test runner's verdict, on which every other test depends."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUNNER = Path(__file__).parent.parent / "scripts" / "run_tests.py"
ONE_PASS = "echo '[ RUN      ] a'; echo '[       OK ] a'"


class RunnerTest(unittest.TestCase):
    def run_program(self, script: str, limit_s: float = 60) -> tuple[int, list[str]]:
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "test_program")
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
            command = [sys.executable, str(RUNNER), f"--limit={limit_s}", str(program)]
            run = subprocess.run(command, capture_output=True, text=True)
        return run.returncode, run.stdout.splitlines()

    def assert_verdict(self, script: str, status: int, closing_line: str) -> None:
        found, lines = self.run_program(script)
        self.assertEqual((found, lines[-1]), (status, closing_line))

    def test_passes_and_skips_are_counted(self) -> None:
        skip = "echo '[ RUN      ] b'; echo '[  SKIPPED ] 1 test(s), listed below:'"
        self.assert_verdict(f"{ONE_PASS}; {skip}", 0, "1 passed, 0 failed, 1 skipped")

    def test_leak_after_the_last_test_is_a_failure(self) -> None:
        self.assert_verdict(f"{ONE_PASS}; exit 1", 1, "1 passed, 1 failed, 0 skipped")

    def test_program_that_runs_no_test_is_a_failure(self) -> None:
        self.assert_verdict("true", 1, "0 passed, 1 failed, 0 skipped")

    def test_program_that_hangs_is_a_failure(self) -> None:
        status, lines = self.run_program("sleep 600", limit_s=0.1)
        self.assertEqual(status, 1)
        self.assertIn("ran out of time", "\n".join(lines))

    def test_detached_process_does_not_outlive_its_test(self) -> None:
        _, lines = self.run_program("setsid sleep 600 & echo $!; exit 1")
        self.assertFalse(Path("/proc", str(int(lines[0]))).exists())
