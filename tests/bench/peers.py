"""The stores that Shoal is compared with.

To add one that takes PUT and GET by path, write a function that starts it with three copies, put it
in PEERS, and say in docs/performance.md what it guarantees. It may use any port below 7600 or above
7999, since the benchmark has a network to itself.
"""

import shutil
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from machine import run, wait_until
from session import Session

REFERENCE = "SeaweedFS"  # the targets are multiples of this one
SEAWEEDFS_START_S = 16


@dataclass(frozen=True)
class Peer:
    name: str
    program: str
    start: Callable[[Session, Path], int]  # in a new folder. Gives its HTTP port


def await_port(port: int) -> None:
    def is_open() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(f"a peer listens on port {port}", is_open)


def start_seaweedfs(session: Session, folder: Path) -> int:
    def serve(role: str, port: int, options: str) -> int:
        home = folder / f"{role}-{port}"
        home.mkdir()
        session.spawn(home, "weed", role, "-ip=127.0.0.1", f"-port={port}", *options.split())
        return port

    master = "-master=127.0.0.1:9333"
    policy = "-peers=none -defaultReplication=002 -volumeSizeLimitMB=2048"
    await_port(serve("master", 9333, f"-mdir=. {policy}"))
    ready_at = time.monotonic() + SEAWEEDFS_START_S
    for port in [serve("volume", 8081 + n, f"-dir=. -max=100 {master}") for n in range(3)]:
        await_port(port)
    version = run("weed", "version").split()[2]
    session.notes.append(f"SeaweedFS is version {version}, through its filer.")
    port = serve("filer", 8888, f"-defaultStoreDir=. -localSocket=filer.sock {master}")
    # A new master first waits for volume servers to rejoin. Until then it makes only one volume,
    # and writes fail under load.
    time.sleep(max(ready_at - time.monotonic(), 0))
    return port


PEERS = [Peer(REFERENCE, "weed", start_seaweedfs)]


def start_peers(session: Session) -> dict[str, int]:
    """Gives the port of each one that is installed."""
    ports = {}
    for peer in PEERS:
        if not shutil.which(peer.program):
            session.notes.append(f"{peer.name} is left out, since `{peer.program}` is not on PATH.")
            continue
        folder = session.new_path(peer.program)
        folder.mkdir()
        ports[peer.name] = peer.start(session, folder)
        await_port(ports[peer.name])
    return ports
