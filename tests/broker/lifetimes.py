"""What happens when an upload, the NameNode or a broker ends. Each class has its own cluster."""

import contextlib
import os
import signal
from pathlib import Path

from rig import MIB, NARROW_BROKER, Case, frozen, wait_until


def stored_bytes() -> int:
    total = 0
    for folder, _, names in os.walk(Path(os.environ["CLUSTER_FOLDER"], "datanode1")):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += Path(folder, name).stat().st_blocks * 512
    return total


class AbandonedUpload(Case):
    def test_it_expires_and_frees_its_space_while_a_renewed_one_lives(self) -> None:
        kept = self.peer.ok("upload_begin", path=self.dir)["upload"]
        abandoned = self.peer.ok("upload_begin", path=self.dir)["upload"]
        self.peer.ok("upload_part", os.urandom(12 * MIB), upload=abandoned, part=1)
        full = stored_bytes()
        self.assertGreater(full, 12 * MIB)
        wait_until(
            lambda: self.peer.ok("upload_renew", upload=kept) and stored_bytes() < full - 10 * MIB
        )
        self.peer.ok("upload_commit", upload=kept, parts=0, path=self.dir)
        self.assert_failed(self.peer.ask("upload_renew", upload=abandoned), "not_found")


class NoNameNode(Case):
    def test_errors_and_status_name_its_address(self) -> None:
        namenode = os.environ["SHOAL_NAMENODE"]
        put = self.peer.ask("put", b"x", path=self.dir, timeout_ms=300)
        self.assert_failed(put, "unavailable", namenode)
        status = self.peer.ok("status")
        self.assertEqual(status["health"], "unreachable")
        self.assertIn(namenode, status["summary"])


class Stopping(Case):
    def test_every_request_that_it_had_read_is_answered(self) -> None:
        peer = self.connect(NARROW_BROKER)
        peer.ok("put", b"x", path=self.dir)
        with frozen("NAMENODE"):
            for n in range(30):
                peer.send("get" if n % 2 else "list", path=self.dir, id=n)
            self.assert_failed(peer.ask("this comes after them"), "invalid")
            os.kill(int(os.environ["NARROW_BROKER_PID"]), signal.SIGTERM)
            for reply in peer.receive_all(30):
                self.assert_failed(reply, "unavailable", "stopping")
