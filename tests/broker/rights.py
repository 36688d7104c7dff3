"""In a cluster with keys, the broker may do everything, and does only what its caller may."""

import os

import shoal
from rig import Case

FOLDER = os.environ["CLUSTER_FOLDER"]
READS = ["get", "stat", "list", "get_many", "status"]
CHANGES = ["put", "mkdir", "symlink", "set_attributes", "rename", "remove", "put_many"]
CHANGES += [f"upload_{step}" for step in ("begin", "part", "commit", "abort", "renew")]


class Rights(Case):
    def client(self, role: str) -> shoal.Client:
        client = shoal.Client(
            keys=shoal.Keys.load(f"{FOLDER}/{role}.key", os.environ["BROKER_KEY"])
        )
        self.addCleanup(client.close)
        return client

    def test_a_reader_sees_what_a_writer_made_and_cannot_remove_it(self) -> None:
        self.client("writer").mkdir(self.dir)
        reader = self.client("reader")
        with self.assertRaisesRegex(shoal.ShoalError, r"reader \(denied\)"):
            reader.remove(self.dir)
        self.assertEqual(reader.stat(self.dir).type, "dir")

    def test_a_client_with_no_key_is_not_served(self) -> None:
        self.client("reader").stat("/")
        self.assertRaises(shoal.ShoalError, shoal.Client(timeout=0.3).stat, "/")

    def test_every_change_and_no_read_needs_a_writer(self) -> None:
        reader = self.connect(f"ipc://{FOLDER}/broker.sock")
        denied = [op for op in READS + CHANGES if reader.ask(op).get("error") == "denied"]
        self.assertEqual(denied, CHANGES)
