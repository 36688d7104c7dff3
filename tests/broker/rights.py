"""In a cluster with keys, the broker may do everything, and does only what its caller may."""

import os
import shutil
import stat
import unittest
from pathlib import Path
from unittest import mock

import shoal
from rig import BROKER, NARROW_BROKER, PATIENCE, frozen

FOLDER = Path(os.environ["CLUSTER_FOLDER"])


def public_key(name: str) -> str:
    return (FOLDER / f"{name}.key").read_text().split()[2]


class Rights(unittest.TestCase):
    def client(self, name: str, brokers: str = BROKER, proves: str = "broker1") -> shoal.Client:
        keys = shoal.Keys.load(FOLDER / f"{name}.key", [*map(public_key, proves.split(","))])
        client = shoal.Client(brokers, PATIENCE, keys)
        self.addCleanup(client.close)
        return client

    def assert_denied(self, client: shoal.Client, words: str) -> None:
        """Had it waited for its timeout, the code would be another."""
        with self.assertRaises(shoal.ShoalError) as caught:
            client.mkdir("/denied")
        self.assertEqual(caught.exception.code, "denied", caught.exception.message)
        self.assertIn(words, caught.exception.message)

    def test_a_reader_sees_what_a_writer_made_and_changes_nothing(self) -> None:
        self.client("writer").put("/shared", b"words")
        self.assertEqual(self.client("reader").get("/shared"), b"words")
        self.assert_denied(self.client("reader"), "this key's role is reader")

    def test_a_missing_key_is_named_as_the_cause(self) -> None:
        with mock.patch.dict(os.environ, SHOAL_KEY=""):
            self.assert_denied(shoal.Client(timeout=PATIENCE), "requires a key")

    def test_an_unknown_key_is_named_as_the_cause(self) -> None:
        self.assert_denied(self.client("stranger"), "does not know our key")

    def test_a_wrong_key_for_the_broker_is_named_as_the_cause(self) -> None:
        self.assert_denied(self.client("writer", proves="broker2"), "given for it is wrong")

    def test_each_broker_proves_its_own_key(self) -> None:
        client = self.client("reader", f"{BROKER},{NARROW_BROKER}", "broker1,broker2")
        with frozen("BROKER"):
            self.assertEqual(client.stat("/").type, "dir")

    def test_a_unix_socket_gives_its_role_and_only_to_its_owner(self) -> None:
        self.assertEqual(stat.S_IMODE((FOLDER / "writer.sock").stat().st_mode), 0o600)
        with shoal.Client(f"ipc://{FOLDER}/writer.sock") as writer:
            writer.put("/local", b"words")
        with shoal.Client(f"ipc://{FOLDER}/reader.sock") as reader:
            self.assertEqual(reader.get("/local"), b"words")
            self.assert_denied(reader, "role is reader")

    def test_a_secret_is_never_shown_and_must_be_private(self) -> None:
        keys = shoal.Keys.load(FOLDER / "reader.key", public_key("broker1"))
        self.assertNotIn("secret", repr(keys))
        with self.assertRaisesRegex(ValueError, "^expected the path of a key file, not a key$"):
            shoal.Keys.load(keys.secret.hex(), public_key("broker1"))
        exposed = shutil.copyfile(FOLDER / "reader.key", FOLDER / "exposed.key")
        exposed.chmod(0o640)
        with self.assertRaisesRegex(ValueError, "chmod 600"):
            shoal.Keys.load(exposed, public_key("broker1"))
