"""Stores a small file and fetches it with no broker, straight from the NameNode and DataNodes.

It shows the messages of docs/protocol.md. A real client also keeps its lease for many files, sends
many items in a message, and tries again elsewhere when a node fails.
"""

import itertools
import os
from pathlib import Path
from typing import Any

import msgpack
import zmq

KEY_FILE = os.environ.get("SHOAL_KEY")  # for a cluster with keys
NAMENODE_KEY = bytes.fromhex(os.environ["SHOAL_NAMENODE_KEY"]) if KEY_FILE else None
NAMENODE = [os.environ.get("SHOAL_NAMENODE", "127.0.0.1:7600"), NAMENODE_KEY]
context = zmq.Context()
request_ids = itertools.count(1)


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def call(peer: list[Any], operation: str, item: list[Any], *data: bytes) -> tuple[list[Any], bytes]:
    """Sends one item, and gives its result and the reply's data frame."""
    address = peer[0]
    with context.socket(zmq.DEALER) as server:
        server.linger = 0
        server.rcvtimeo = 30_000
        if KEY_FILE:
            _, _, public, _, _, secret = Path(KEY_FILE).read_text().split()
            server.curve_publickey = bytes.fromhex(public)
            server.curve_secretkey = bytes.fromhex(secret)
            server.curve_serverkey = peer[1]
        server.connect(f"tcp://{address}")
        server.send_multipart([msgpack.packb([1, next(request_ids), operation, [item]]), *data])
        header, *frames = server.recv_multipart()
    results = msgpack.unpackb(header)[2]
    result = results if isinstance(results, dict) else results[0]
    if isinstance(result, dict):
        raise RuntimeError(f"{operation} at {address}: {result['message']}")
    return result, b"".join(frames)


def put(path: str, data: bytes) -> None:
    """For a file of one chunk: from 1 byte to 1 MiB."""
    size, checksum = len(data), crc32c(data)
    (lease, _volume, slot, _slots, _bytes, _valid_ms, replicas, *_), _ = call(
        NAMENODE, "lease", [1, size]
    )
    for replica in replicas:
        call(replica, "write", [lease, slot, checksum, size], data)
    (session, *_), _ = call(NAMENODE, "session", [])
    stamp, name, extent = [session, 1, 1], [path, True], [lease, slot, size, size]
    call(NAMENODE, "commit", [stamp, name, checksum, [extent]])


def get(path: str) -> bytes:
    """For a file whose runs all fit in the lookup."""
    (info, runs, *_), _ = call(NAMENODE, "lookup", [path])
    data = b""
    for volume, first_slot, length, chunk_size, *_ in runs:
        (replicas, *_), _ = call(NAMENODE, "locate", [volume])
        for slot, _ in enumerate(range(0, length, chunk_size), first_slot):
            data += call(replicas[0], "read", [volume, slot, 0, chunk_size])[1]
    if len(data) != info[1] or crc32c(data) != info[4]:
        raise RuntimeError(f"{path} failed its checksum")
    return data


put("/examples/direct.txt", b"Hello without a broker")
print(get("/examples/direct.txt").decode())
