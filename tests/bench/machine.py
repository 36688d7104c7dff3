"""The machine under the benchmark: its programs, its disk and its page cache."""

import ctypes
import json
import os
import platform
import re
import shlex
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
DISK_WRITERS = 3

Word = str | int | float | Path


class BenchError(Exception):
    """A measurement could not be made."""


def run(*command: Word, env: Mapping[str, str] | None = None, limit_s: float = 300) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, env=env, timeout=limit_s, capture_output=True, text=True, errors="replace"
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(f"{shlex.join(words)}: {error}") from error
    if done.returncode != 0:
        raise BenchError(f"{shlex.join(words)}: {(done.stderr or done.stdout)[-2000:].strip()}")
    return done.stdout


def seconds_for(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def wait_until(what: str, holds: Callable[[], bool], every_s: float = 0.1) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting until {what}")
        time.sleep(every_s)


def hardware(folder: Path) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / GIB
    file_system = run("findmnt", "--noheadings", "--output=FSTYPE", "--target", folder).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory_gib:.0f} GiB of memory, {file_system}, Linux {platform.release().split('-')[0]}"
    )


def cpu_seconds(pid: int) -> float:
    """From the process's own clock, since the ticks in /proc are too coarse for an idle one."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise BenchError(f"process {pid} has gone")
    return time.clock_gettime(clock.value)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _files(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from (os.path.join(parent, name) for name in names)


def disk_bytes(folder: Path) -> int:
    total = 0
    for path in _files(folder):
        try:
            total += os.lstat(path).st_blocks * 512
        except FileNotFoundError:
            continue  # a running server renames and removes files
    return total


def drop_cache(folder: Path) -> None:
    """Of these files alone, which needs no privilege and spares the rest of the machine."""
    os.sync()
    for path in _files(folder):
        try:
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        except FileNotFoundError:
            continue


def settle(folder: Path, limit_s: float) -> None:
    """Syncs, and waits up to `limit_s` for the disk under `folder` to be nearly idle."""
    os.sync()
    device = folder.stat().st_dev
    counters = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    if not counters.exists():
        return

    def busy_ms() -> int:
        return int(counters.read_text().split()[9])

    deadline = time.monotonic() + limit_s
    while time.monotonic() < deadline:
        before = busy_ms()
        time.sleep(0.2)
        if busy_ms() - before <= 10:
            return


def disk_mib_per_s(folder: Path, seconds: float) -> float:
    """What the disk takes in all from three writers that append, and sync every 4 MiB."""
    folder.mkdir()
    job = "--name=copy --rw=write --bs=1m --size=4g --fdatasync=4 --fallocate=none --time_based"
    output = run(
        "fio",
        *job.split(),
        f"--directory={folder}",
        f"--numjobs={DISK_WRITERS}",
        f"--runtime={round(seconds * 1000)}ms",
        "--group_reporting",
        "--output-format=json",
    )
    return float(json.loads(output[output.index("{") :])["jobs"][0]["write"]["bw_bytes"]) / MIB
