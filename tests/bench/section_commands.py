"""The section `commands`: what a person at a shell waits for, and what an idle cluster costs."""

import os
import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Callable

from figures import Figure, Target
from local_cluster import SERVERS, Cluster
from machine import KIB, MIB, BenchError, cpu_seconds, disk_bytes, run, seconds_for, wait_until
from session import Session

CALLS = 40
IDLE_S = 4
LINK_MBIT_PER_S = 400
LINK_UPLOAD_BYTES = 192 * MIB
CLUSTER_ADDRESS, CLIENT_ADDRESS = "192.0.2.1", "192.0.2.2"


def new_remote(session: Session) -> str:
    return "/" + session.new_path("put").name


def trees(session: Session, cluster: Cluster) -> list[Figure]:
    def copy() -> None:
        run("cp", "-r", "--reflink=never", session.tree, session.new_path("copy"))

    def copy_thrice_and_sync() -> None:
        for _ in range(3):
            copy()
        os.sync()

    def get() -> Path:
        target = session.new_path("got")
        cluster.shoal("get", "-r", "/tree", target)
        return target

    # Untimed, so that every timed copy finds its source in the page cache.
    cluster.shoal("put", "-r", session.tree, "/tree")
    run("diff", "--recursive", "--brief", "--no-dereference", session.tree, get())
    files = sum(len(names) for _, _, names in os.walk(session.tree))
    size_mib = disk_bytes(session.tree) / MIB
    session.notes.append(f"The tree is `{session.tree}`: {files:,} files in {size_mib:,.0f} MiB.")

    actions: dict[str, Callable[[], object]] = {
        "put": lambda: cluster.shoal("put", "-r", session.tree, new_remote(session)),
        "three": copy_thrice_and_sync,
        "get": get,
        "one": copy,
    }
    took = session.interleave({name: partial(seconds_for, f) for name, f in actions.items()})
    return [
        Figure("`put -r`", "s", took["put"], [Target("≤", 1)], "3 `cp -r`, `sync`", took["three"]),
        Figure("`get -r`", "s", took["get"], [Target("≤", 1.5)], "`cp -r`", took["one"]),
    ]


def single_calls(session: Session, cluster: Cluster) -> list[Figure]:
    source = session.new_path("small")
    source.write_bytes(os.urandom(4 * KIB))
    cluster.shoal("put", source, "/small")

    def typical_ms(call: Callable[[], object]) -> float:
        return 1000 * median(seconds_for(call) for _ in range(session.amount(CALLS)))

    calls: dict[str, Callable[[], object]] = {
        "One `stat`": lambda: cluster.shoal("stat", "/small"),
        "One `put` of 4 KiB": lambda: cluster.shoal("put", source, new_remote(session)),
    }
    took = session.interleave({name: partial(typical_ms, call) for name, call in calls.items()})
    return [Figure(name, "ms", samples, [Target("<", 15)]) for name, samples in took.items()]


def idle(session: Session, cluster: Cluster) -> Figure:
    def used_s() -> float:
        return sum(cpu_seconds(cluster.pid(name)) for name in SERVERS)

    def percent_of_a_core() -> float:
        before_s = used_s()
        waited_s = seconds_for(lambda: time.sleep(session.seconds(IDLE_S)))
        return 100 * (used_s() - before_s) / waited_s

    return Figure(
        "Five idle servers", "% of a core", session.repeat(percent_of_a_core), [Target("<", 1)]
    )


def make_slow_link(session: Session) -> list[str]:
    """Makes a second network, joined only to ours, and gives the words that run a command in it."""
    holder = session.spawn(session.folder, "unshare", "--net", "sleep", "infinity")
    network = f"/proc/{holder}/ns/net"
    ours = os.readlink("/proc/self/ns/net")
    wait_until("the client has a network", lambda: os.readlink(network) != ours)
    there = ["nsenter", f"--net={network}"]
    run(*f"ip link add cluster type veth peer name client netns {holder}".split())

    def bring_up(side: list[str], device: str, address: str) -> None:
        run(*side, "ip", "address", "add", f"{address}/24", "dev", device)
        run(*side, "ip", "link", "set", device, "up")

    bring_up([], "cluster", CLUSTER_ADDRESS)
    bring_up(there, "client", CLIENT_ADDRESS)
    limit = f"tbf rate {LINK_MBIT_PER_S}mbit burst 256kb latency 20ms"
    run(*there, *f"tc qdisc add dev client root {limit}".split())
    return there


def slow_link(session: Session) -> Figure:
    there = make_slow_link(session)
    cluster = Cluster(session, secure=True)  # without keys, servers listen only on loopback
    cluster.down()
    for config in cluster.folder.glob("*.conf"):
        moved = config.read_text().replace("127.0.0.1", CLUSTER_ADDRESS)
        # S3 has no certificate here, so it stays on loopback.
        config.write_text(moved.replace(f"http = {CLUSTER_ADDRESS}", "http = 127.0.0.1"))
    cluster.up()
    size_bytes = session.amount(LINK_UPLOAD_BYTES)
    source = session.new_path("large")
    source.write_bytes(os.urandom(size_bytes))

    def upload() -> None:
        run(*there, cluster.program, "put", source, new_remote(session), env=cluster.env)

    rates = session.repeat(lambda: size_bytes * 8 / 1e6 / seconds_for(upload))
    link = [float(LINK_MBIT_PER_S)] * len(rates)
    return Figure(
        "Encrypted `put` on a slow link", "Mbit/s", rates, [Target("≥", 0.85)], "link", link
    )


def commands(session: Session) -> list[Figure]:
    cluster = Cluster(session)
    figures = [*trees(session, cluster), *single_calls(session, cluster), idle(session, cluster)]
    cluster.down()
    try:
        figures.append(slow_link(session))
    except BenchError as error:
        session.failures.append(f"the slow link: {error}")
    return figures
