"""The sections `small`, `grid`, `s3` and `failover`: one closed-loop load on each contender."""

import json
import os
import time
from dataclasses import dataclass
from functools import partial
from typing import Callable, Mapping, Sequence

from figures import Figure, Target
from local_cluster import Cluster
from machine import DISK_WRITERS, KIB, MIB, BenchError, disk_mib_per_s, run
from peers import PEERS, REFERENCE, S3_PEERS, Keys, Peer, make_bucket, new_keys, start_peers
from session import Session

PHASES = ("write", "read")
PHASE_S = 2
DISK = "disk limit"
DISK_SHARE = Target("≥", 0.85)
WARM_UP_TRIES = 60

Rates = dict[str, float]  # files a second, by phase
Samples = Mapping[str, Sequence[Rates]]  # by contender


@dataclass(frozen=True)
class Cell:
    size_bytes: int
    in_flight: int

    def __str__(self) -> str:
        in_mib = self.size_bytes >= MIB
        size = f"{self.size_bytes // MIB} MiB" if in_mib else f"{self.size_bytes // KIB} KiB"
        return f"{size}, {self.in_flight} in flight"


Contender = Callable[[Cell, float], Rates]

SMALL, CROWDED, LARGE = Cell(4 * KIB, 64), Cell(4 * KIB, 512), Cell(32 * MIB, 4)

# Multiples of the reference peer. Where writes have none, the disk is their limit.
GRID = {
    Cell(4 * KIB, 1): {"write": 2, "read": 2},
    CROWDED: {"write": 25, "read": 40},
    Cell(100 * KIB, 64): {"read": 7},
    LARGE: {"read": 3},
}

# Multiples of each peer that is named, and so of the better one.
S3_GRID: dict[Cell, dict[str, dict[str, float]]] = {
    SMALL: {"write": {REFERENCE: 8, "MinIO": 8}, "read": {REFERENCE: 6, "MinIO": 6}},
    LARGE: {"write": {}, "read": {"MinIO": 1}},
}


def parse_rates(output: str) -> Rates:
    return {line["phase"]: line["files_per_s"] for line in map(json.loads, output.splitlines())}


def load_shoal(cluster: Cluster, via: str, cell: Cell, seconds: float) -> Rates:
    command = cluster.bench_command(cell.size_bytes, cell.in_flight, seconds)
    return parse_rates(run(*command, "--via", via, env=cluster.env))


def load_http(session: Session, port: int, keys: Keys, cell: Cell, seconds: float) -> Rates:
    shape = (cell.size_bytes, cell.in_flight, round(seconds * 1000))
    command = (session.tool("http_load"), "s3" if keys else "http", port, *shape)
    return parse_rates(run(*command, env={**os.environ, **keys}))


def load_disk(session: Session, cell: Cell, seconds: float) -> Rates:
    one_copy_mib_per_s = disk_mib_per_s(session.new_path("fio"), seconds) / DISK_WRITERS
    return {"write": one_copy_mib_per_s * MIB / cell.size_bytes}


def warm_up(contender: Contender) -> Contender:
    """A store makes its first volumes on demand, and a peer may listen before it can."""
    for _ in range(WARM_UP_TRIES - 1):
        try:
            contender(SMALL, 0.1)
            break
        except BenchError:
            time.sleep(0.5)
    contender(SMALL, 0.2)
    return contender


def peer_contenders(session: Session, peers: Sequence[Peer], keys: Keys) -> dict[str, Contender]:
    ports = start_peers(session, peers, keys)
    return {name: warm_up(partial(load_http, session, port, keys)) for name, port in ports.items()}


def race(session: Session, cell: Cell, contenders: Mapping[str, Contender]) -> Samples:
    seconds = session.seconds(PHASE_S)
    return session.interleave({name: partial(f, cell, seconds) for name, f in contenders.items()})


@dataclass(frozen=True)
class Result:
    """One phase of one race."""

    cell: Cell
    phase: str
    samples: Samples

    def compare(self, label: str, subject: str, rival: str, targets: Sequence[Target]) -> Figure:
        in_bytes = self.cell.size_bytes >= MIB
        scale = self.cell.size_bytes / MIB if in_bytes else 1

        def rates(name: str) -> list[float]:
            return [each[self.phase] * scale for each in self.samples[name]]

        figure = Figure(
            f"{label}: {self.phase}", "MiB/s" if in_bytes else "files/s", rates(subject)
        )
        if rival:
            figure.targets, figure.rival, figure.rival_samples = targets, rival, rates(rival)
        return figure

    def against_peers(
        self, label: str, subject: str, peers: Sequence[str], multiples: Sequence[float]
    ) -> list[Figure]:
        targets = [Target("≥", multiple) for multiple in multiples]
        return [
            self.compare(label, subject, peer, targets if peer == REFERENCE else ())
            for peer in peers or [""]
        ]


def small(session: Session) -> list[Figure]:
    peers = peer_contenders(session, PEERS, {})
    plain, secure = Cluster(session), Cluster(session, secure=True)
    ours = {
        "libshoal": warm_up(partial(load_shoal, plain, "client")),
        "broker": warm_up(partial(load_shoal, plain, "broker")),
        "encrypted": warm_up(partial(load_shoal, secure, "client")),
    }
    samples = race(session, SMALL, {**peers, **ours})
    write, read = (Result(SMALL, phase, samples) for phase in PHASES)
    return [
        *write.against_peers(f"{SMALL}", "libshoal", list(peers), [8, 14]),
        *read.against_peers(f"{SMALL}", "libshoal", list(peers), [12, 21]),
        *write.against_peers("4 KiB, 64, broker", "broker", list(peers), [8]),
        *read.against_peers("4 KiB, 64, broker", "broker", list(peers), [8]),
        write.compare("4 KiB, 64, encrypted", "encrypted", "libshoal", [Target("≥", 0.75)]),
        read.compare("4 KiB, 64, encrypted", "encrypted", "libshoal", [Target("≥", 0.5)]),
    ]


def grid(session: Session) -> list[Figure]:
    peers = peer_contenders(session, PEERS, {})
    shoal = warm_up(partial(load_shoal, Cluster(session), "client"))
    figures = []
    for cell, multiples in GRID.items():
        contenders = {**peers, "libshoal": shoal}
        if "write" not in multiples:
            contenders[DISK] = partial(load_disk, session)
        samples = race(session, cell, contenders)
        for phase in PHASES:
            result = Result(cell, phase, samples)
            wanted = [multiples[phase]] if phase in multiples else []
            if not wanted:
                figures.append(result.compare(f"{cell}", "libshoal", DISK, [DISK_SHARE]))
            if wanted or peers:
                figures += result.against_peers(f"{cell}", "libshoal", list(peers), wanted)
    return figures


def s3(session: Session) -> list[Figure]:
    peers = peer_contenders(session, S3_PEERS, new_keys())
    cluster = Cluster(session)
    door = (cluster.port + 2, cluster.s3_keys())
    make_bucket(*door)
    contenders = {**peers, "Shoal": warm_up(partial(load_http, session, *door))}
    figures = []
    for cell, multiples in S3_GRID.items():
        samples = race(session, cell, contenders)
        for phase, wanted in multiples.items():
            for peer in list(peers) or [""]:
                targets = [Target("≥", wanted[peer])] if peer in wanted else []
                figures.append(
                    Result(cell, phase, samples).compare(f"S3, {cell}", "Shoal", peer, targets)
                )
    return figures


def failover(session: Session) -> list[Figure]:
    single, standing_by = "one NameNode", "failover"
    clusters = {single: Cluster(session), standing_by: Cluster(session, failover=True)}
    contenders = {name: warm_up(partial(load_shoal, c, "client")) for name, c in clusters.items()}
    samples = race(session, CROWDED, contenders)
    write, read = (Result(CROWDED, phase, samples) for phase in PHASES)
    label = f"Failover, {CROWDED}"
    return [
        write.compare(label, standing_by, single, [Target("≥", 0.5)]),
        read.compare(label, standing_by, single, []),
    ]
