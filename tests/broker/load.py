"""Many requests and many clients: all are served, in order, and none starves another."""

import os
import resource
from pathlib import Path

import zmq
from rig import BROKER, MIB, NARROW_BROKER, Case, frozen, wait_until


def resident_bytes(node: str) -> int:
    pages = Path(f"/proc/{os.environ[f'{node}_PID']}/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize()


class Load(Case):
    def test_one_connection_keeps_its_order(self) -> None:
        rounds = 40
        for address in (BROKER, NARROW_BROKER):
            peer, top = self.connect(address), f"{self.dir}/{address}"
            for n in range(rounds):
                # Unequal sizes, so that a later put's bytes are stored before an earlier one's.
                peer.send("put", bytes([n]) * (1 if n % 2 else 200_000), path=f"{top}/a", id=5 * n)
                peer.send("get", path=f"{top}/a", length=1, id=5 * n + 1)
                peer.send("rename", path=f"{top}/a", to=f"{top}/b", id=5 * n + 2)
                peer.send("list", path=top, id=5 * n + 3)
                peer.send("remove", path=top, recursive=True, id=5 * n + 4)
            replies = peer.receive_all(5 * rounds)
            self.assertEqual([reply for reply in replies if not reply["ok"]], [])
            self.assertEqual([r["data"][0] for r in replies[1::5]], list(range(rounds)))
            self.assertEqual({e["name"] for r in replies[3::5] for e in r["entries"]}, {"b"})

    def test_thousands_of_pipelined_requests_are_all_served(self) -> None:
        for address, count in ((BROKER, 6000), (NARROW_BROKER, 300)):
            peer, top = self.connect(address), f"{self.dir}/{address}"
            for n in range(count):
                peer.send("put", b"%d" % n, path=f"{top}/{n}", id=n)
            self.assertTrue(all(reply["ok"] for reply in peer.receive_all(count)))
            for n in range(count):
                peer.send("get", path=f"{top}/{n}", id=n)
            self.assertEqual([int(r["data"]) for r in peer.receive_all(count)], list(range(count)))

    def test_reads_larger_than_the_budget_are_all_served(self) -> None:
        data = os.urandom(MIB)
        peer = self.connect(NARROW_BROKER)
        peer.ok("put", data, path=self.dir)
        for n in range(60):
            peer.send("get", path=self.dir, id=n)
        self.assertTrue(all(reply["data"] == data for reply in peer.receive_all(60)))

    def test_a_waiting_request_keeps_its_deadline(self) -> None:
        peer = self.connect(NARROW_BROKER)
        with frozen("NAMENODE"):
            for n in range(20):
                peer.send("stat", path=f"/{n}", id=n)
            late = peer.ask("mkdir", path=self.dir, timeout_ms=50)
            self.assert_failed(late, "timeout", "in the broker")
        self.assertEqual({reply["error"] for reply in peer.receive_all(20)}, {"not_found"})
        self.assert_failed(peer.ask("stat", path=self.dir), "not_found")

    def test_a_thousand_clients_are_served_at_once(self) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
        peers = [self.connect(kind=zmq.REQ) for _ in range(1000)]
        for n, peer in enumerate(peers):
            peer.send("put", b"%d" % n, path=f"{self.dir}/{n}")
        self.assertTrue(all(peer.receive()["ok"] for peer in peers))
        for n, peer in enumerate(peers):
            peer.send("get", path=f"{self.dir}/{n}")
        self.assertEqual([int(peer.receive()["data"]) for peer in peers], list(range(1000)))

    def test_clients_that_never_read_neither_grow_memory_nor_starve_others(self) -> None:
        data = os.urandom(4 * MIB)
        self.peer.ok("put", data, path=self.dir)
        before = resident_bytes("NARROW_BROKER")
        hoarders = [self.connect(NARROW_BROKER, rcvhwm=1, rcvbuf=4096) for _ in range(3)]
        for hoarder in hoarders:
            for _ in range(1000):  # 12 GiB in all
                hoarder.send("get", path=self.dir)
        wait_until(lambda: any(hoarder.socket.poll(0) for hoarder in hoarders))

        polite = self.connect(NARROW_BROKER)
        for _ in range(3):
            polite.ok("put", b"small", path=f"{self.dir}2", overwrite=True)
            self.assertTrue(polite.ok("get", path=self.dir)["data"] == data)
            self.assertLess(resident_bytes("NARROW_BROKER") - before, 600 * MIB)
