"""Bad input gets an error that names the cause, changes nothing, and spares the connection."""

import os
import random
from typing import Any

import msgpack
from rig import DATA_MAX, Case, Reply


class BadInput(Case):
    def tearDown(self) -> None:
        self.assert_failed(self.peer.ask("stat", path=self.dir), "not_found")

    def refused(self, words: str, op: Any, *frames: bytes, **fields: Any) -> None:
        reply = self.peer.ask(op, *frames, id=7, **fields)
        self.assert_failed(reply, "invalid", words)
        self.assertEqual(reply["id"], 7)

    def ask_raw(self, header: bytes) -> Reply:
        self.peer.socket.send(header)
        return self.peer.receive()

    def test_a_wrong_field_is_named(self) -> None:
        path = self.dir
        self.refused("'op'", None)
        self.refused("'op'", 5)
        self.refused("'copy\\n'", "copy\n", novel=1)
        self.refused("if_verison", "put", b"", path=path, if_verison="x")
        self.refused("'recursive'", "put", b"", path=path, recursive=False)
        self.refused("'token'", "get", path=path, token="t")
        self.refused("'path'", "put", b"")
        self.refused("'to'", "rename", path=path)
        self.refused("path", "stat", path=5)
        self.refused("overwrite", "put", b"", path=path, overwrite="yes")
        self.refused("attributes", "put", b"", path=path, attributes={"a": 1})
        self.refused("crc32c", "put", b"", path=path, crc32c=2**32)
        for offset in (-1, 0.5, float("nan"), 1e30, "1"):
            self.refused("offset", "get", path=path, offset=offset)
        self.refused("'limit'", "list", path="/", limit=0)
        self.refused("'timeout_ms'", "stat", path="/", timeout_ms=0)
        for token in ("", "t" * 257):
            self.refused("'token'", "mkdir", path=path, token=token)
        self.refused("..", "mkdir", path=f"{path}/../x")
        self.assert_failed(self.peer.ask("stat", path="/", id=[1]), "invalid", "'id'")

    def test_a_nul_never_cuts_text_short(self) -> None:
        cut = f"{self.dir}\0tail"
        self.refused("NUL", "put", b"", path=cut)
        self.refused("NUL", "put", b"", path=self.dir, attributes={"a": cut})
        self.refused("NUL", "put", b"", path=self.dir, attributes={cut: "a"})
        self.refused("NUL", "put", b"", path=self.dir, if_version=cut)
        self.refused("NUL", "symlink", path=self.dir, target=cut)
        self.refused("NUL", "rename", path="/x", to=cut)
        self.refused("NUL", "list", path="/", after=cut)
        self.refused("NUL", "upload_abort", upload=cut)

    def test_frames_are_counted(self) -> None:
        self.refused("second frame", "put", path=self.dir)
        self.refused("has 3", "put", b"a", b"b", path=self.dir)
        self.refused("has 12", "put", *[b""] * 11, path=self.dir)
        self.refused("one frame", "mkdir", b"a", path=self.dir)

    def test_a_malformed_batch_stores_none_of_its_files(self) -> None:
        good = {"path": self.dir, "size": 1}
        self.refused("files[1]", "put_many", b"a", files=[good, {"path": "/x"}])
        self.refused("files[1]", "put_many", b"a", files=[good, {**good, "size": 2**64 - 1}])
        self.refused("files[1]", "put_many", b"ab", files=[good, {**good, "overwite": True}])
        self.refused("files[1]", "put_many", b"a", files=[good, 5])
        self.refused("more than the sizes", "put_many", b"ab", files=[good])
        self.refused("array", "put_many", b"a", files=good)

    def test_too_much_is_answered_too_large(self) -> None:
        replies = [
            self.peer.ask("put", bytes(DATA_MAX + 1), path=self.dir, id=7),
            self.peer.ask("put", bytes(4 * DATA_MAX), path=self.dir, id=7),
            self.peer.ask("put", b"", path=self.dir, attributes={"a": "v" * 17000}, id=7),
            self.peer.ask("get_many", files=["/"] * 4097, id=7),
            self.peer.ask("get_many", files=["/"] * 300_000, id=7),
        ]
        for reply in replies:
            self.assert_failed(reply, "too_large")
            self.assertEqual(reply["id"], 7)

    def test_a_header_that_is_not_a_map_is_answered(self) -> None:
        lookup = msgpack.packb([1, 1, "lookup", [["/"]]])
        for header in (b"", b"\xc1", b"\xdd\xff\xff\xff\xff", b'{"op": "get"}', b"\x01", lookup):
            self.assert_failed(self.ask_raw(header), "invalid", "map")

    def test_a_damaged_header_has_its_id_repeated(self) -> None:
        whole = msgpack.packb({"op": "mkdir", "id": 7, "path": self.dir})
        deep = b"\x82\xa1x" + b"\x91" * 1000 + b"\x01\xa2id\x07"
        for header in (whole[:-1], whole + b"\x00", deep):
            reply = self.ask_raw(header)
            self.assert_failed(reply, "invalid")
            self.assertEqual(reply["id"], 7)

    def test_a_repeated_field_is_refused(self) -> None:
        pairs = [("op", "put"), ("path", self.dir), ("overwrite", False), ("overwrite", True)]
        self.peer.socket.send_multipart([msgpack.Packer().pack_map_pairs(pairs), b""])
        self.assert_failed(self.peer.receive(), "invalid", "overwrite")

    def test_every_mangled_header_gets_one_reply(self) -> None:
        chance = random.Random(int(os.environ["SUITE_SEED"]))
        files = ["/a", {"path": "/b", "offset": 1, "length": 300}]
        whole = msgpack.packb({"op": "get_many", "id": 1, "files": files})
        for _ in range(2000):
            header = bytearray(whole)
            for _ in range(chance.randint(1, 3)):
                header[chance.randrange(len(header))] = chance.randrange(256)
            self.peer.socket.send(header)
        for _ in range(2000):
            self.assertIn(b"\xa2ok", self.peer.socket.recv_multipart()[0])
