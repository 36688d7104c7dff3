"""The section `scale`: a cluster with many files, beside one with a tenth as many."""

import json
import shutil
from functools import partial

from figures import Figure, Target
from local_cluster import DATANODES, SERVERS, Cluster, FileSet
from machine import GIB, KIB, MIB, BenchError, disk_bytes, resident_bytes, run, seconds_for
from session import Session

SIZES = (4 * KIB, 64)  # the first that fits is used
OVERHEAD_BYTES = 400  # a generous guess, for a file's name and three index entries
IN_FLIGHT = 64
WRITES_MAX = 40000
READS_MAX = 200000
MEMORY_JUDGED_FROM = 1_000_000  # files. With fewer, a few buffers outweigh the indexes
ACTIONS = {"put": "Writes", "stat": "Lookups", "get": "Reads"}


class Store:
    """A cluster in which a tenth of the files share one directory."""

    def __init__(self, session: Session, size_bytes: int, count: int) -> None:
        self.cluster = Cluster(session)
        self.spread = FileSet("/spread", size_bytes)
        self.crowded_count = count // 10
        self.spread_count = count - self.crowded_count
        self.cluster.fill(FileSet("/crowded", size_bytes, directories=1), self.crowded_count)
        self.cluster.fill(self.spread, self.spread_count)

    @property
    def count(self) -> int:
        return self.spread_count + self.crowded_count

    def rate(self, action: str, count: int) -> float:
        rate = self.cluster.numbered(action, self.spread, IN_FLIGHT, self.spread_count, count)
        if action == "put":
            self.spread_count += count
        return rate

    def datanode_resident_bytes(self) -> int:
        return max(resident_bytes(self.cluster.pid(name)) for name in DATANODES)

    def restart_s(self) -> float:
        """From starting the killed servers until a write and a read of an old file are done."""

        def serve() -> None:
            self.cluster.up()
            self.rate("put", 1)
            self.rate("get", 1)

        for name in SERVERS:
            self.cluster.kill(name)
        return seconds_for(serve)


def choose_size(session: Session) -> int:
    free_bytes = shutil.disk_usage(session.folder).free
    for size_bytes in SIZES:
        needed = 1.2 * session.files * (len(DATANODES) * size_bytes + OVERHEAD_BYTES) + 4 * GIB
        if needed < free_bytes:
            return size_bytes
    raise BenchError(f"{session.files:,} files need {needed / GIB:.0f} GiB of free disk")


def rates(session: Session, few: Store, many: Store) -> list[Figure]:
    rival = f"at {few.count:,} files"
    counts = {"put": min(WRITES_MAX, few.count // 20), "stat": READS_MAX, "get": READS_MAX}
    figures = []
    for action, name in ACTIONS.items():
        count = session.amount(counts[action])
        got = session.interleave({each: partial(each.rate, action, count) for each in (few, many)})
        targets = [] if action == "get" else [Target("≥", 0.7)]
        figures.append(Figure(name, "files/s", got[many], targets, rival, got[few]))
    return figures


def footprint(many: Store) -> list[Figure]:
    folder = many.cluster.folder
    resident_mib = resident_bytes(many.cluster.pid("namenode")) / MIB
    names_each = disk_bytes(folder / "namenode") / many.count
    fullest = max((folder / name for name in DATANODES), key=disk_bytes)
    copy_each = sum(file.stat().st_blocks * 512 for file in fullest.glob("*.mirror")) / many.count
    overhead_each = disk_bytes(fullest) / many.count - copy_each - many.spread.size_bytes
    return [
        Figure("NameNode's memory", "MiB", [resident_mib], [Target("<", 512)]),
        Figure("NameNode's disk", "B a file", [names_each], [Target("<", 100)]),
        Figure("DataNode's disk overhead", "B a file", [overhead_each], [Target("<", 32)]),
        Figure("DataNode's copy of the metadata", "B a file", [copy_each]),
    ]


def crowded_directory(session: Session, many: Store) -> list[Figure]:
    timer = partial(run, session.tool("directory_times"), "/crowded/d00", env=many.cluster.env)
    rounds = [json.loads(output) for output in session.repeat(timer)]
    if any(each["entries"] != many.crowded_count for each in rounds):
        raise BenchError(f"a listing did not give all {many.crowded_count} entries")
    subject = f"A directory of {many.crowded_count:,}"
    names = {"page_ms": "slowest page of 1,000", "du_ms": "`du`", "rename_ms": "rename"}
    return [
        Figure(f"{subject}: {name}", "ms", [each[key] for each in rounds], [Target("<", 10)])
        for key, name in names.items()
    ]


def restart(session: Session, few: Store, many: Store) -> list[Figure]:
    took = session.repeat(many.restart_s)

    # Once both have restarted and loaded their indexes, they differ only by their files.
    few.restart_s()
    for each in few, many:
        each.rate("get", session.amount(READS_MAX))
    extra_bytes = many.datanode_resident_bytes() - few.datanode_resident_bytes()
    bytes_each = extra_bytes / (many.count - few.count)
    targets = [Target("<", 12)] if session.files >= MEMORY_JUDGED_FROM else []
    return [
        Figure("DataNode's memory", "B a file", [bytes_each], targets),
        Figure("Serving after kill -9 of every server", "s", took, [Target("<", 3)]),
    ]


def scale(session: Session) -> list[Figure]:
    size_bytes = choose_size(session)
    session.notes.append(f"The cluster holds {session.files:,} files of {size_bytes:,} bytes.")
    few = Store(session, size_bytes, session.files // 10)
    many = Store(session, size_bytes, session.files)
    return [
        *rates(session, few, many),
        *crowded_directory(session, many),
        *footprint(many),
        *restart(session, few, many),
    ]
