"""Measures Shoal against its targets. docs/performance.md describes the method.

The exit status is 1 if something could not be measured. A missed target is only reported.
"""

import argparse
import datetime
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple

import machine
from figures import Figure, Report, save_report, table
from machine import GIB, BenchError
from section_commands import commands
from section_healing import healing
from section_rates import failover, grid, s3, small
from section_scale import scale
from section_width import width
from session import Session

DISCARDS_S = 20


class Section(NamedTuple):
    measure: Callable[[Session], list[Figure]]
    writes_gib: int  # roughly, on a disk that takes 700 MiB/s


SECTIONS = {
    "small": Section(small, 12),
    "grid": Section(grid, 28),
    "s3": Section(s3, 16),
    "failover": Section(failover, 6),
    "width": Section(width, 10),
    "commands": Section(commands, 12),
    "healing": Section(healing, 30),
    "scale": Section(scale, 0),  # fits its files to the room that there is
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--only", default=",".join(name for name in SECTIONS if name != "scale"))
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--files", type=int, default=10_000_000)
    parser.add_argument("--tree", type=Path, default=Path("/usr/include"))
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--isolated-in", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.only = options.only.replace(",", " ").split()
    if not options.only or not set(options.only) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if not 0 < options.effort <= 10:
        parser.error("the effort is above 0 and at most 10")
    if not 1000 <= options.files <= 1_000_000_000:
        parser.error("the number of files is from a thousand to a billion")
    for folder in options.tree, options.scratch:
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a directory")
    return options


def make_room(data: Path, needed_bytes: float) -> None:
    """Deletes earlier sections' files only when it must, since that keeps a disk busy."""
    if shutil.disk_usage(data).free < needed_bytes and any(data.iterdir()):
        print("Deleting the earlier sections' files to make room.", flush=True)
        for folder in data.iterdir():
            shutil.rmtree(folder)
        os.sync()
        time.sleep(DISCARDS_S)
    if shutil.disk_usage(data).free < needed_bytes:
        raise BenchError(f"it needs {needed_bytes / GIB:.0f} GiB free in {data.parent}")


def run_section(name: str, options: argparse.Namespace) -> list[str]:
    """Gives what could not be measured."""
    data, section = options.isolated_in, SECTIONS[name]
    make_room(data, section.writes_gib * GIB * options.effort)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=data))
    build, tree = options.build.resolve(), options.tree.resolve()
    session = Session(build, folder, options.effort, tree, options.files)
    began = time.monotonic()
    with session.cleanup:
        figures = section.measure(session)
    today = datetime.date.today().isoformat()
    report = Report(today, machine.hardware(data), options.effort, figures, session.notes)
    save_report(options.results, name, report)

    verdicts = [met for figure in figures for met in figure.verdicts]
    summary = (
        f"{sum(verdicts)} of {len(verdicts)} targets met, in {time.monotonic() - began:.0f} s."
    )
    print(table(figures), *session.notes, summary, sep="\n")
    return session.failures


def run_sections(options: argparse.Namespace) -> int:
    machine.run("ip", "link", "set", "lo", "up")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    print(machine.hardware(options.isolated_in))
    failed = False
    for name in options.only:
        print(f"\n{name}", flush=True)
        try:
            failures = run_section(name, options)
        except BenchError as error:
            failures = [str(error)]
        for failure in failures:
            print(f"FAILED: {failure}", flush=True)
            failed = True
    print(f"\nEvery sample is in {options.results}.")
    return int(failed)


def run_isolated(options: argparse.Namespace) -> int:
    """Runs this program again with a network and process IDs of its own.

    So a peer can reach nothing but loopback, and no server outlives the run, however that ends.
    """
    unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    options.results.parent.mkdir(parents=True, exist_ok=True)
    scratch = (options.scratch or options.results.parent).resolve()
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    with tempfile.TemporaryDirectory(prefix="bench-data-", dir=scratch) as data:
        return subprocess.call([*unshare, sys.executable, *sys.argv, "--isolated-in", data])


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return run_sections(options) if options.isolated_in else run_isolated(options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
