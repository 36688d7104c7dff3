"""The stores that Shoal is compared with.

To add one that takes PUT and GET by path, write a function that starts it with three copies, put
it in PEERS or S3_PEERS, and say in docs/performance.md what it guarantees. It may use any port
below 7600 or above 7999, since the benchmark has a network to itself.
"""

import secrets
import shutil
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence

from machine import run, wait_until
from session import Session

REFERENCE = "SeaweedFS"  # the targets are multiples of this one
SEAWEEDFS_START_S = 16
ACCESS_KEY, SECRET = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"

Keys = Mapping[str, str]  # those two, or nothing for a peer that is not asked to speak S3


@dataclass(frozen=True)
class Peer:
    name: str
    program: str
    start: Callable[[Session, Path, Keys], int]  # in a new folder. Gives its HTTP port


def await_port(port: int) -> None:
    def is_open() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(f"a peer listens on port {port}", is_open)


def start_seaweedfs(session: Session, folder: Path, keys: Keys) -> int:
    def serve(role: str, port: int, options: str) -> int:
        home = folder / f"{role}-{port}"
        home.mkdir()
        session.spawn(
            home, "weed", role, "-ip=127.0.0.1", f"-port={port}", *options.split(), env=keys
        )
        return port

    master = "-master=127.0.0.1:9333"
    policy = "-peers=none -telemetry=false -defaultReplication=002 -volumeSizeLimitMB=2048"
    await_port(serve("master", 9333, f"-mdir=. {policy}"))
    ready_at = time.monotonic() + SEAWEEDFS_START_S
    for port in [serve("volume", 8081 + n, f"-dir=. -max=100 {master}") for n in range(3)]:
        await_port(port)
    version = run("weed", "version").split()[2]
    session.notes.append(
        f"SeaweedFS is version {version}, through its {'S3' if keys else 'filer'}."
    )
    s3 = "-s3 -s3.port=8333 -s3.port.iceberg=0 -s3.localSocket=s3.sock" if keys else ""
    serve("filer", 8888, f"-defaultStoreDir=. -localSocket=filer.sock {master} {s3}")
    # A new master first waits for volume servers to rejoin. Until then it makes only one volume,
    # and writes fail under load.
    time.sleep(max(ready_at - time.monotonic(), 0))
    return 8333 if keys else 8888


def start_minio(session: Session, folder: Path, keys: Keys) -> int:
    settings = {
        "MINIO_ROOT_USER": keys[ACCESS_KEY],
        "MINIO_ROOT_PASSWORD": keys[SECRET],
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CI_CD": "1",  # or it refuses folders on the system's disk
    }
    options = "--address=127.0.0.1:9000 --certs-dir=certs"
    session.spawn(folder, "minio", "server", *options.split(), folder / "d{1...3}", env=settings)
    version = run("minio", "--version").split()[2]
    session.notes.append(f"MinIO is version {version}, on three folders.")
    return 9000


PEERS = [Peer(REFERENCE, "weed", start_seaweedfs)]
S3_PEERS = [Peer("MinIO", "minio", start_minio), *PEERS]


def new_keys() -> Keys:
    return {ACCESS_KEY: secrets.token_hex(10), SECRET: secrets.token_hex(20)}


def make_bucket(port: int, keys: Keys) -> None:
    """The one that http_load writes to. A store may listen before it can make one."""
    signature = [
        "--aws-sigv4",
        "aws:amz:us-east-1:s3",
        "--user",
        f"{keys[ACCESS_KEY]}:{keys[SECRET]}",
    ]
    options = "--silent --show-error --fail --noproxy * --retry 30 --retry-delay 1 --request PUT"
    unsigned = "x-amz-content-sha256: UNSIGNED-PAYLOAD"
    run("curl", *options.split(), *signature, "-H", unsigned, f"http://127.0.0.1:{port}/bench")


def start_peers(session: Session, peers: Sequence[Peer], keys: Keys) -> dict[str, int]:
    """Gives the port of each one that is installed."""
    ports = {}
    for peer in peers:
        if not shutil.which(peer.program):
            session.notes.append(f"{peer.name} is left out, since `{peer.program}` is not on PATH.")
            continue
        folder = session.new_path(peer.program)
        folder.mkdir()
        ports[peer.name] = peer.start(session, folder, keys)
        await_port(ports[peer.name])
        if keys:
            make_bucket(ports[peer.name], keys)
    return ports
