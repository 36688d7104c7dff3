"""The section `healing`: repair, the loss of a DataNode under load, and the return of space."""

import contextlib
import json
import os
import signal
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

from figures import Figure, Target
from local_cluster import DATANODES, Cluster, FileSet
from machine import KIB, MIB, BenchError, disk_bytes, disk_mib_per_s, drop_cache
from machine import run, seconds_for, wait_until
from session import ROUNDS, Session

REPAIR_BYTES = 768 * MIB
FAULT_PHASE_S = 3
PURGE_FILES = 30000
PURGE_LIMIT_S = 90
PURGE_STEADY_S = 3


class Repairs:
    """A filled cluster whose third DataNode is replaced by an empty one, time after time."""

    def __init__(self, session: Session, size_bytes: int) -> None:
        self.session = session
        self.cluster = Cluster(session, settings="dead_after = 1s")
        self.newest = len(DATANODES)
        count = max(session.amount(REPAIR_BYTES) // size_bytes, 1)
        self.stored_bytes = count * size_bytes
        self.cluster.fill(FileSet("/files", size_bytes), count)

    def repair_mib_per_s(self) -> float:
        """From the first bytes on the new node until the NameNode counts every copy."""
        cluster, lost = self.cluster, f"datanode{self.newest}"
        cluster.kill(lost)
        wait_until(f"{lost} counts as dead", lambda: cluster.state(lost) == "dead")
        self.cool()
        self.newest += 1
        target = cluster.add_datanode(self.newest)

        # Asking for the status would take CPU from the repair, so the folder is watched first.
        def await_bytes(count: int) -> None:
            wait_until("the new node has its copies", lambda: disk_bytes(target) >= count, 0.005)

        await_bytes(MIB // 2)
        began = time.monotonic()
        await_bytes(self.stored_bytes)
        wait_until(
            "no volume lacks a copy",
            lambda: bool(cluster.status()["volumes"]["under_replicated"] == 0),
            0.005,
        )
        return self.stored_bytes / MIB / (time.monotonic() - began)

    def copy_mib_per_s(self) -> float:
        def copy_and_sync() -> None:
            source = self.cluster.folder / DATANODES[0]
            run("cp", "-r", "--reflink=never", source, self.session.new_path("copy"))
            os.sync()

        self.cool()
        return self.stored_bytes / MIB / seconds_for(copy_and_sync)

    def cool(self) -> None:
        drop_cache(self.cluster.folder)
        self.session.settle()


def repair(session: Session) -> list[Figure]:
    small, large = Repairs(session, 4 * KIB), Repairs(session, 4 * MIB)
    trials: dict[str, Callable[[], float]] = {
        "4 KiB": small.repair_mib_per_s,
        "4 MiB": large.repair_mib_per_s,
        "disk": lambda: disk_mib_per_s(session.new_path("fio"), session.seconds(1.5)),
        "copy": large.copy_mib_per_s,
    }
    rates = session.interleave(trials)
    small.cluster.down()
    large.cluster.down()

    def compare(size: str, rival: str, label: str, *targets: Target) -> Figure:
        return Figure(f"Repair of {size} files", "MiB/s", rates[size], targets, label, rates[rival])

    return [
        compare("4 KiB", "disk", "sequential writes", Target("≥", 0.7)),
        compare("4 MiB", "disk", "sequential writes", Target("≥", 0.7)),
        compare("4 KiB", "copy", "cold `cp`, `sync`"),
        compare("4 MiB", "copy", "cold `cp`, `sync`"),
        compare("4 KiB", "4 MiB", "4 MiB files", Target("≥", 0.75)),
    ]


@contextlib.contextmanager
def background_load(cluster: Cluster, seconds: float) -> Iterator[Callable[[], dict[str, Any]]]:
    """Runs `shoal bench`. Gives a function that waits for the score of its next phase."""
    command = cluster.bench_command(4 * KIB, 64, seconds)
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=cluster.env, stdout=pipe, stderr=pipe, text=True) as load:

        def next_score() -> dict[str, Any]:
            assert load.stdout
            line = load.stdout.readline()
            score: dict[str, Any] = json.loads(line or "{}")
            if "phase" not in score:
                raise BenchError(f"the load ended early: {line}")
            return score

        try:
            yield next_score
        finally:
            load.kill()


def scores_with_fault(session: Session, fault: signal.Signals) -> list[dict[str, Any]]:
    """One client reads while another writes, and the fault comes a quarter of the way through."""
    cluster, victim = Cluster(session), DATANODES[1]
    seconds = max(session.seconds(FAULT_PHASE_S), 0.5)
    with background_load(cluster, seconds) as reader_score:
        reader_score()  # of its writes, which give it something to read
        with background_load(cluster, seconds) as writer_score:
            time.sleep(seconds / 4)
            os.kill(cluster.pid(victim), fault)
            scores = [reader_score(), writer_score()]
    if cluster.state(victim) == "up":
        raise BenchError(f"{fault.name} did not stop {victim}")
    cluster.kill(victim)
    cluster.down()
    return scores


def node_loss(session: Session) -> list[Figure]:
    faults = {"killed": (signal.SIGKILL, 1000), "frozen": (signal.SIGSTOP, 3000)}
    rounds = session.interleave(
        {name: partial(scores_with_fault, session, fault) for name, (fault, _) in faults.items()}
    )
    figures = []
    for name, (_, limit_ms) in faults.items():
        slowest = [max(score["max_ms"] for score in scores) for scores in rounds[name]]
        # A median would hide one bad round.
        failed = sum(score["failed"] for scores in rounds[name] for score in scores)
        figures += [
            Figure(f"A DataNode {name}: longest wait", "ms", slowest, [Target("<", limit_ms)]),
            Figure(f"A DataNode {name}: all rounds", "failed", [failed], [Target("≤", 0)]),
        ]
    return figures


def await_shrinking(folders: list[Path]) -> None:
    """Until each has shrunk by half and all have stopped changing, or time is up."""
    deadline = time.monotonic() + PURGE_LIMIT_S
    first = latest = [disk_bytes(folder) for folder in folders]
    while time.monotonic() < deadline:
        time.sleep(PURGE_STEADY_S)
        previous, latest = latest, [disk_bytes(folder) for folder in folders]
        if latest == previous and all(now < then / 2 for now, then in zip(latest, first)):
            return


def purge(session: Session) -> Figure:
    """Nothing here is timed, so the rounds share their wait."""
    files = FileSet("/files", 4 * KIB)
    kept = session.amount(PURGE_FILES // 10)
    clusters = [Cluster(session, settings="reclaim_after = 0") for _ in range(ROUNDS)]
    for cluster in clusters:
        cluster.fill(files, 10 * kept)
        cluster.numbered("decimate", files, 512, 0, 10 * kept)
    await_shrinking([cluster.folder / name for cluster in clusters for name in DATANODES])
    used = [max(disk_bytes(each.folder / name) for name in DATANODES) / MIB for each in clusters]
    live = [each.status()["bytes"] / MIB for each in clusters]
    return Figure("A copy's disk use, 90% purged", "MiB", used, [Target("≤", 1.3)], "live", live)


def healing(session: Session) -> list[Figure]:
    # The purge goes last, because compaction deletes files.
    return [*repair(session), *node_loss(session), purge(session)]
