"""What the broker's checks share. tests/cluster/test_broker.c starts a cluster and runs them."""

from __future__ import annotations

import contextlib
import os
import signal
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import zmq

Reply = dict[str, Any]

MIB = 1 << 20
DATA_MAX = 16 * MIB
PATIENCE = 60.0
ROOT = Path(__file__).resolve().parents[2]
BROKER = os.environ["SHOAL_BROKER"]
NARROW_BROKER = os.environ["NARROW_BROKER"]  # its limits are so low that most requests wait

HARD_NAMES = [
    b"# ? % + \\",
    b"line\nbreak",
    b"-rf",
    "caf\u00e9".encode(),
    "cafe\u0301".encode(),
    "\u4e2d\u6587".encode("gbk"),
    b"n" * 1024,
]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never held")
        time.sleep(0.02)


@contextlib.contextmanager
def frozen(node: str) -> Iterator[None]:
    """Stops NAMENODE, BROKER or NARROW_BROKER for a while."""
    pid = int(os.environ[f"{node}_PID"])
    os.kill(pid, signal.SIGSTOP)
    try:
        threads = Path(f"/proc/{pid}/task")
        wait_until(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")))
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Peer:
    """A client with nothing between it and the socket."""

    def __init__(self, address: str, kind: int = zmq.DEALER, **options: int) -> None:
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        patience_ms = int(PATIENCE * 1000)
        defaults = {"linger": 0, "rcvtimeo": patience_ms, "sndtimeo": patience_ms, "sndhwm": 0}
        for name, value in {**defaults, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(address if "://" in address else f"tcp://{address}")

    def send(self, op: str, *frames: bytes, **fields: Any) -> None:
        self.socket.send_multipart([msgpack.packb({"op": op, **fields}), *frames])

    def receive(self) -> Reply:
        """The reply, with its second frame, if any, under "data"."""
        header, *frames = self.socket.recv_multipart()
        reply: Reply = msgpack.unpackb(header)
        if frames:
            (reply["data"],) = frames
        return reply

    def receive_all(self, count: int) -> list[Reply]:
        """Replies to requests whose IDs count from 0, in that order."""
        replies = sorted((self.receive() for _ in range(count)), key=lambda reply: int(reply["id"]))
        assert [reply["id"] for reply in replies] == list(range(count))
        return replies

    def ask(self, op: str, *frames: bytes, **fields: Any) -> Reply:
        self.send(op, *frames, **fields)
        return self.receive()

    def ok(self, op: str, *frames: bytes, **fields: Any) -> Reply:
        reply = self.ask(op, *frames, **fields)
        assert reply["ok"] is True, reply
        return reply


class Case(unittest.TestCase):
    """Gives each test a connection, and `self.dir`, a path that no other test uses."""

    def setUp(self) -> None:
        self.dir = f"/{self.id()}"
        self.peer = self.connect()

    def connect(self, address: str = BROKER, kind: int = zmq.DEALER, **options: int) -> Peer:
        peer = Peer(address, kind, **options)
        self.addCleanup(peer.socket.close)
        return peer

    def assert_failed(self, reply: Reply, code: str, words: str = "") -> None:
        self.assertEqual((reply["ok"], reply.get("error")), (False, code), reply.get("message"))
        self.assertTrue(reply["message"])
        self.assertIn(words, reply["message"])
        self.assertNotIn("data", reply)
