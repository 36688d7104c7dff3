"""Replays the examples in docs/protocol.md on a fresh cluster, and compares the replies.

With RECAPTURE=1 it writes what it saw into the page instead.
"""

import json
import os
import re
import textwrap
from typing import Any

import msgpack
from rig import BROKER, ROOT, Case, wait_until

PAGE = ROOT / "docs/protocol.md"
EXAMPLE = re.compile(r"^(\w+) *> (.*(?:\n {10}.*)*)\n {8}< (.*(?:\n {10}.*)*)", re.MULTILINE)
SERVERS = {
    "namenode": (os.environ["SHOAL_NAMENODE"], "127.0.0.1:7600"),
    "broker": (BROKER, "127.0.0.1:7601"),
    "datanode": (os.environ["DATANODE"], "127.0.0.1:7611"),
}
# Their values depend on the moment and the machine, so only their fields are compared.
MEASUREMENTS = {"stats", "status", "lease", "check", "check_progress", "drain_progress"}
SERVERS_ONLY = {
    "chunk_file",
    "fetch",
    "adopt_disks",
    "mirror_list",
    "mirror_read",
    "mirror_append",
    "mirror_keep",
}
RECAPTURE = bool(os.environ.get("RECAPTURE"))


def parse(text: str) -> list[Any]:
    """A message's frames: its header, and perhaps its bytes."""
    header, *data = re.sub(r"\n +", " ", text).split(" + ")
    header = re.sub(r"h'(\w*)'", r'{"$": "\1"}', header)
    value = json.loads(header, object_hook=lambda m: bytes.fromhex(m["$"]) if "$" in m else m)
    return [value, *(json.loads(frame).encode() for frame in data)]


def show(lead: str, frames: list[Any]) -> str:
    text = json.dumps(frames[0], default=lambda binary: f"h'{binary.hex()}'")
    text = re.sub(r"\"(h'\w*')\"", r"\1", text)
    text += "".join(f" + {json.dumps(frame.decode())}" for frame in frames[1:])
    # A name and its value stay on one line.
    lines = textwrap.wrap(
        text.replace('": ', '":\0'),
        100,
        initial_indent=lead,
        subsequent_indent=" " * 11,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace("\0", " ")


def is_arbitrary(value: Any) -> bool:
    """Whether it is an ID, a signature or a time, which differ from run to run."""
    if isinstance(value, str):
        return bool(re.search("[0-9a-f]{32}", value))
    return isinstance(value, bytes) or (isinstance(value, int) and value >= 2**32)


def substitute(value: Any, replacements: dict[Any, Any]) -> Any:
    if isinstance(value, list):
        return [substitute(item, replacements) for item in value]
    if isinstance(value, dict):
        return {name: substitute(item, replacements) for name, item in value.items()}
    return replacements.get(value, value)


class ProtocolPage(Case):
    maxDiff = None

    def setUp(self) -> None:
        self.peers = {name: self.connect(address) for name, (address, _) in SERVERS.items()}
        self.today: dict[Any, Any] = {shown: real for real, shown in SERVERS.values()}

    def align(self, shown: Any, seen: Any, measured: bool) -> Any:
        """Gives `shown` with this run's arbitrary values, and remembers them for later requests."""
        if isinstance(shown, list) and isinstance(seen, list) and shown:
            pairs = list(zip(shown, seen))
            return [self.align(a, b, measured) for a, b in pairs] + shown[len(pairs) :]
        if isinstance(shown, dict) and isinstance(seen, dict):
            return {key: self.align(shown[key], seen.get(key), measured) for key in shown}
        if type(shown) is type(seen) and is_arbitrary(shown) and is_arbitrary(seen):
            self.today.setdefault(shown, seen)
            return seen
        return seen if measured and not isinstance(seen, dict) else shown

    def replay(self, example: re.Match[str]) -> str:
        server, shown = example[1], parse(example[3])
        header, *data = substitute(parse(example[2]), self.today)
        self.peers[server].socket.send_multipart([msgpack.packb(header), *data])
        reply, *frames = self.peers[server].socket.recv_multipart()
        addresses = dict(SERVERS.values())
        seen = substitute([msgpack.unpackb(reply), *frames], addresses)

        op = header["op"] if server == "broker" else header[2]
        expected = [self.align(shown[0], seen[0], op in MEASUREMENTS), *shown[1:]]
        if not RECAPTURE:
            self.assertEqual(seen, expected, example[2])
        sent = substitute([header, *data], addresses)
        return show(f"{server:8}> ", sent) + "\n" + show(f"{'':8}< ", seen)

    def test_every_example_is_true(self) -> None:
        page = PAGE.read_text()
        wait_until(lambda: len(self.peers["broker"].ok("status")["nodes"]) == len(SERVERS))
        # The direct half goes first, so that its lease starts at slot 0 whatever the broker takes.
        front, heading, back = page.partition("## The direct protocol\n")
        back = EXAMPLE.sub(self.replay, back)
        front = EXAMPLE.sub(self.replay, front)
        if RECAPTURE:
            PAGE.write_text(front + heading + back)

    def test_every_operation_has_an_example(self) -> None:
        requests = [parse(example[2])[0] for example in EXAMPLE.finditer(PAGE.read_text())]
        table = (ROOT / "broker/zeromq/commands.c").read_text()
        brokers = set(re.findall(r'^    \{"(\w+)"', table, re.MULTILINE))
        self.assertEqual({r["op"] for r in requests if isinstance(r, dict)}, brokers)
        headers = ("names", "chunks", "placement", "status", "admin")
        declared = "".join((ROOT / f"src/protocol/{name}.h").read_text() for name in headers)
        direct = {"ping", "stats", *re.findall(r"operation op_(\w+);", declared)} - SERVERS_ONLY
        self.assertEqual({r[2] for r in requests if isinstance(r, list)}, direct)
