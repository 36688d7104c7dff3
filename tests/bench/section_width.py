"""The section `width`: each feature through each interface, on inputs that nothing was tuned for.

It has no targets. Each figure stands beside the nearest ordinary case of the same round, so that a
gap shows as a low ratio.
"""

import random
from functools import partial
from pathlib import PurePosixPath
from typing import Callable, Mapping, NamedTuple, Sequence

from figures import Figure
from interfaces import NOISE_BYTES, Interface, Interfaces, Step
from local_cluster import Cluster
from machine import KIB, MIB, drop_cache
from session import Session

IN_FLIGHT = 64
SMALL_BYTES = 4 * KIB
LARGE_BYTES = 64 * MIB
MIXED_BYTES = (100, 4 * MIB)
DEPTH = 24
HUGE_ENTRIES = 100_000
SHUFFLED_FILES, SHUFFLED_BYTES = 8_000, 16 * KIB

BLOCKING, ASYNCHRONOUS = "blocking", "asynchronous"
WRITES = ("put", "overwrite", "rename", "remove")

Rates = dict[str, float]  # by measure
Samples = Mapping[str, Sequence[Rates]]  # by interface


class Way(NamedTuple):
    take: Interface
    files: int  # enough for about a tenth of a second


# ---- Inputs


def scattered(number: int) -> str:
    return f"d{number % 100:02}/{random.getrandbits(64):016x}.bin"


def flat(_: int) -> str:
    return f"{random.getrandbits(64):016x}.bin"


def deep(number: int) -> str:
    """A hundred branches, with files at every level of each."""
    branch, name = scattered(number).split("/")
    return "/".join([branch, *(f"level-{n}" for n in range(random.randrange(DEPTH))), name])


def puts(root: str, sizes: Sequence[int], name: Callable[[int], str] = scattered) -> list[Step]:
    return [
        Step("put", f"{root}/{name(number)}", size, random.randrange(NOISE_BYTES - size))
        for number, size in enumerate(sizes)
    ]


def mixed_sizes(count: int) -> list[int]:
    """As many between 1 and 10 KiB as between 100 KiB and 1 MiB."""
    least, most = MIXED_BYTES
    return [round(least * (most / least) ** (number / count)) for number in range(count)]


def shuffled(action: str, files: Sequence[Step]) -> list[Step]:
    return [file._replace(action=action) for file in random.sample(files, len(files))]


def ranges(files: Sequence[Step], size: int) -> list[Step]:
    offsets = (random.randrange(file.size - size) for file in files)
    return [Step("range", f.path, size, f.noise_at + at, at) for f, at in zip(files, offsets)]


def listing(root: str, files: Sequence[Step]) -> list[Step]:
    folders = {folder for file in files for folder in PurePosixPath(file.path).parents[:-2]}
    return [Step("list", root, len(files) + len(folders))]


def new_root(session: Session) -> str:
    return "/" + session.new_path("width").name


def per_second(take: Interface, steps: Sequence[Step]) -> float:
    """Files, or for a listing its entries."""
    return (steps[0].size if steps[0].action == "list" else len(steps)) / take(steps)


def mib_per_second(take: Interface, steps: Sequence[Step]) -> float:
    return sum(step.size for step in steps) / MIB / take(steps)


# ---- Figures


def measure(
    session: Session, ways: Mapping[str, Way], trial: Callable[[Session, Way], Rates]
) -> Samples:
    return session.interleave({name: partial(trial, session, way) for name, way in ways.items()})


def compare(
    samples: Samples, subject: tuple[str, str], rival: tuple[str, str], unit: str
) -> Figure:
    """Each is an interface and a measure. The rival is named by what differs."""
    ours, theirs = ([each[what] for each in samples[way]] for way, what in (subject, rival))
    label = ", ".join(word for word, own in zip(rival, subject) if word != own)
    return Figure(": ".join(subject), unit, ours, (), label, theirs if label else [])


# ---- One small file at a time


def small_trial(session: Session, way: Way) -> Rates:
    files = puts(new_root(session), [SMALL_BYTES] * session.amount(way.files))
    moves = [file._replace(to=file.path + ".moved") for file in shuffled("rename", files)]
    steps = {
        "put": files,
        "get": shuffled("get", files),
        "range": ranges(files, 100),
        "stat": shuffled("stat", files),
        "overwrite": shuffled("overwrite", files),
        "rename": moves,
        "remove": [Step("remove", move.to, 0) for move in moves],
    }
    return {action: per_second(way.take, each) for action, each in steps.items()}


def small_files(session: Session, ways: Interfaces) -> list[Figure]:
    chosen = {
        BLOCKING: Way(partial(ways.library, in_flight=0), 100),
        ASYNCHRONOUS: Way(partial(ways.library, in_flight=IN_FLIGHT), 3000),
        "Python": Way(ways.python, 100),
        "command": Way(ways.command, 8),
    }
    samples = measure(session, chosen, small_trial)

    def rival(way: str, action: str) -> tuple[str, str]:
        if action in ("put", "get"):
            return BLOCKING, action
        return way, "put" if action in WRITES else "get"

    return [
        compare(samples, (way, action), rival(way, action), "files/s")
        for way in chosen
        for action in samples[way][0]
    ]


# ---- Large files


def large_trial(session: Session, way: Way) -> Rates:
    files = puts(new_root(session), [min(2 * MIB + session.amount(LARGE_BYTES), LARGE_BYTES)])
    steps = {
        "put of 64 MiB": files,
        "get of 64 MiB": shuffled("get", files),
        "ranges of 1 MiB": ranges(files * way.files, MIB),
    }
    return {name: mib_per_second(way.take, each) for name, each in steps.items()}


def large_files(session: Session, ways: Interfaces) -> list[Figure]:
    chosen = {
        BLOCKING: Way(partial(ways.library, in_flight=0), 64),
        "Python": Way(ways.python, 32),
        "command": Way(ways.command_copies, 8),
    }
    samples = measure(session, chosen, large_trial)
    return [
        compare(samples, (way, name), (BLOCKING, name), "MiB/s")
        for way in chosen
        for name in samples[way][0]
    ]


# ---- Trees


def tree_trial(session: Session, way: Way) -> Rates:
    rates = {}
    for shape, name in ("shallow", scattered), ("deep", deep):
        root = new_root(session)
        files = puts(root, [SMALL_BYTES] * session.amount(way.files), name)
        for steps in files, shuffled("get", files), listing(root, files):
            rates[f"{shape} {steps[0].action}"] = per_second(way.take, steps)
    files = puts(new_root(session), mixed_sizes(session.amount(60)))
    for action in "put", "get":
        rates[f"mixed {action}"] = mib_per_second(way.take, shuffled(action, files))
    return rates


def bulk_ways(ways: Interfaces) -> dict[str, Way]:
    return {
        ASYNCHRONOUS: Way(partial(ways.library, in_flight=IN_FLIGHT), 2000),
        "Python batches": Way(ways.python_batches, 2000),
        "command, `-r`": Way(ways.command_copies, 1000),
    }


def trees(session: Session, ways: Interfaces) -> list[Figure]:
    samples = measure(session, bulk_ways(ways), tree_trial)

    def figure(way: str, name: str) -> Figure:
        shape, action = name.split()
        rival = (way, f"shallow {action}") if shape == "deep" else (ASYNCHRONOUS, name)
        unit = "MiB/s" if shape == "mixed" else "entries/s" if action == "list" else "files/s"
        return compare(samples, (way, name), rival, unit)

    return [figure(way, name) for way in samples for name in samples[way][0]]


def huge_directory(session: Session, ways: Interfaces) -> list[Figure]:
    root, bulk = new_root(session), bulk_ways(ways)
    entries = session.amount(HUGE_ENTRIES)
    ways.library(puts(root, [0] * entries, flat), in_flight=1024)
    whole = [Step("list", root, entries)]
    listed = "list of one huge directory"
    lists = measure(session, bulk, lambda _, way: {listed: per_second(way.take, whole)})

    def trial(where: Callable[[], str], name: Callable[[int], str]) -> Rates:
        take, count = bulk[ASYNCHRONOUS]
        files = puts(where(), [SMALL_BYTES] * session.amount(count), name)
        return {action: per_second(take, shuffled(action, files)) for action in ("put", "get")}

    huge, usual = "in one huge directory", "in 100 small ones"
    samples = session.interleave(
        {
            huge: partial(trial, lambda: root, flat),
            usual: partial(trial, partial(new_root, session), scattered),
        }
    )
    return [
        *(compare(lists, (way, listed), (ASYNCHRONOUS, listed), "entries/s") for way in bulk),
        *(compare(samples, (huge, each), (usual, each), "files/s") for each in ("put", "get")),
    ]


# ---- Many clients


def many_processes(session: Session, ways: Interfaces) -> list[Figure]:
    def trial(session: Session, way: Way) -> Rates:
        files = puts(new_root(session), [SMALL_BYTES] * session.amount(way.files))
        puts_per_s = per_second(way.take, files)
        return {"put": puts_per_s, "get": per_second(way.take, shuffled("get", files))}

    many, one = "64 blocking processes", "one, 64 in flight"
    chosen = {
        many: Way(partial(ways.library, in_flight=0, processes=IN_FLIGHT), 1920),
        one: Way(partial(ways.library, in_flight=IN_FLIGHT), 1920),
    }
    samples = measure(session, chosen, trial)
    return [compare(samples, (many, each), (one, each), "files/s") for each in ("put", "get")]


def disturbed_reads(session: Session, ways: Interfaces) -> list[Figure]:
    files = puts(new_root(session), [SHUFFLED_BYTES] * session.amount(SHUFFLED_FILES))
    ways.library(files, in_flight=512)
    loader = partial(ways.python_processes, processes=8)

    def from_the_disk() -> Rates:
        steps = shuffled("get", files)[: session.amount(1600)]
        drop_cache(ways.cluster.folder)
        return {"cold cache": per_second(loader, steps), "warm": per_second(loader, steps)}

    def beside_writes(session: Session, way: Way) -> Rates:
        steps = shuffled("get", files)[: session.amount(way.files)]
        way.take(steps)  # brings them into the cache
        alone = per_second(way.take, steps)
        with ways.cluster.writing(SMALL_BYTES, IN_FLIGHT):
            return {"get": alone, "get during writes": per_second(way.take, steps)}

    readers = {
        BLOCKING: Way(partial(ways.library, in_flight=0), 300),
        ASYNCHRONOUS: Way(partial(ways.library, in_flight=IN_FLIGHT), 5000),
    }
    busy = measure(session, readers, beside_writes)
    eight = "8 Python processes, shuffled"
    cold = {eight: session.repeat(from_the_disk)}
    return [
        *(compare(busy, (way, "get during writes"), (way, "get"), "files/s") for way in readers),
        compare(cold, (eight, "cold cache"), (eight, "warm"), "files/s"),
    ]


PARTS = (small_files, large_files, trees, huge_directory, many_processes, disturbed_reads)


def width(session: Session) -> list[Figure]:
    ways = Interfaces(Cluster(session))
    ways.library(puts("/warm", [SMALL_BYTES] * 1000), in_flight=IN_FLIGHT)
    return [figure for part in PARTS for figure in part(session, ways)]
