"""Runs test programs a few at a time, and counts the tests in them.

A program is a cmocka binary, a Python unittest file, or a shell script that is one test. Each gets
a time limit and a temporary folder, and nothing that it starts outlives it.
"""

import argparse
import contextlib
import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
EXIT_SKIPPED = 77
POLL_S = 0.02


class Counts(NamedTuple):
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


@dataclass
class Outcome:
    program: str
    counts: Counts
    seconds: float
    output: str


def count_cmocka(output: str) -> Counts:
    started = output.count("[ RUN      ]")
    passed = output.count("[       OK ]")
    skipped = sum(int(n) for n in re.findall(r"\[  SKIPPED \] (\d+) test\(s\)", output))
    return Counts(passed, max(started - passed - skipped, 0), skipped)


def count_unittest(output: str) -> Counts:
    summary = re.search(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.MULTILINE)
    if not summary:
        return Counts()
    found = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", summary[2])}
    failed = found.get("failures", 0) + found.get("errors", 0)
    skipped = found.get("skipped", 0)
    return Counts(max(int(summary[1]) - failed - skipped, 0), failed, skipped)


def judge(program: str, status: int | None, output: str) -> Counts:
    """A program that crashes, leaks, runs out of time or runs no test has failed."""
    if program.endswith(".sh"):
        if status == EXIT_SKIPPED:
            return Counts(skipped=1)
        return Counts(passed=1) if status == 0 else Counts(failed=1)
    counts = count_unittest(output) if program.endswith(".py") else count_cmocka(output)
    if status != 0 or sum(counts) == 0:
        return counts._replace(failed=max(counts.failed, 1))
    return counts


def command_for(program: str) -> list[str]:
    if program.endswith(".py"):
        folder, name = os.path.split(program)
        return [sys.executable, "-B", "-m", "unittest", "discover", "-v", "-s", folder, "-p", name]
    return [os.path.abspath(program)]


def wait_for(process: subprocess.Popen[bytes], limit_s: float) -> int | None:
    """Reaps adopted processes meanwhile, since a test may be waiting for one to be gone."""
    deadline = time.monotonic() + limit_s
    while time.monotonic() < deadline:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None:
            time.sleep(POLL_S)
        elif ended.si_pid == process.pid:
            return process.wait()
        else:
            os.waitpid(ended.si_pid, 0)
    process.kill()
    process.wait()
    return None


def children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it has just ended
            _state, parent, *_ = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                found.append(int(pid))
    return found


def kill_descendants() -> None:
    """As a subreaper, this process adopts every orphan below it, even one that has detached."""
    while pids := children():
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def run(program: str, limit_s: float) -> Outcome:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder, tempfile.TemporaryFile() as log:
        os.chmod(folder, 0o755)  # a test may drop root to see what others are refused
        try:
            process = subprocess.Popen(
                command_for(program),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "TMPDIR": folder},
            )
            status = wait_for(process, limit_s)
        finally:
            kill_descendants()
        log.seek(0)
        output = log.read().decode(errors="backslashreplace")
    if status is None:
        output += f"\n{program} ran out of time after {limit_s:g} s\n"
    elif status != 0:
        output += f"\n{program} ended with status {status}\n"
    return Outcome(program, judge(program, status, output), time.monotonic() - started, output)


def report(outcome: Outcome) -> None:
    counts = outcome.counts
    if counts.failed:
        print(outcome.output)
    verdict = "FAIL" if counts.failed else "ok"
    print(f"{verdict:4} {outcome.seconds:6.1f} s {sum(counts):4} tests  {outcome.program}")
    if counts.skipped and not counts.failed:
        for line in re.findall(r"^.*\bskipped\b.*$", outcome.output, re.MULTILINE):
            print(f"{'':25}{line}")
    sys.stdout.flush()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", metavar="PROGRAM")
    parser.add_argument("--jobs", type=int, default=min(len(os.sched_getaffinity(0)) + 2, 8))
    parser.add_argument("--limit", type=float, default=300, help="seconds for each program")
    options = parser.parse_args()

    outcomes = []
    pool = ProcessPoolExecutor(options.jobs)
    try:
        runs = [pool.submit(run, program, options.limit) for program in options.programs]
        for finished in as_completed(runs):
            outcomes.append(finished.result())
            report(outcomes[-1])
    finally:
        pool.shutdown(cancel_futures=True)

    for outcome in outcomes:
        if outcome.counts.failed:
            print(f"Failed: {outcome.program}")
    total = Counts(*map(sum, zip(*(outcome.counts for outcome in outcomes))))
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
