"""Each operation does what docs/protocol.md says, and fails as it says."""

import os
import random

import msgpack
import zmq
from rig import BROKER, DATA_MAX, HARD_NAMES, MIB, NARROW_BROKER, Case, Reply, frozen, wait_until

DIGITS = b"123456789"
DIGITS_CRC32C = 0xE3069283


class Files(Case):
    def test_a_file_comes_back_on_every_kind_of_socket(self) -> None:
        peers = [
            self.peer,
            self.connect(kind=zmq.REQ),
            self.connect(kind=zmq.REQ, req_correlate=1, req_relaxed=1),
        ]
        for number, peer in enumerate(peers):
            path = f"{self.dir}/made/parents/{number}"
            put = peer.ok("put", DIGITS, path=path, attributes={"a": "b"}, mtime_ns=-5, id=1)
            self.assertEqual((put["size"], put["crc32c"]), (9, DIGITS_CRC32C))
            info = {**put, "type": "file", "mtime_ns": -5, "attributes": {"a": "b"}}
            self.assertEqual(peer.ok("stat", path=path, id=1), info)
            self.assertEqual(peer.ok("get", path=path, id=1), {**info, "length": 9, "data": DIGITS})
            self.assert_failed(peer.ask("get", path=path + "x"), "not_found")

    def test_sizes_at_each_boundary_come_back_exactly(self) -> None:
        for size in (0, 1, MIB - 1, MIB, MIB + 1, DATA_MAX):
            data = random.Random(size).randbytes(size)
            self.peer.ok("put", data, path=f"{self.dir}/{size}")
            self.assertTrue(self.peer.ok("get", path=f"{self.dir}/{size}")["data"] == data, size)

    def test_ranges_are_clipped_and_length_zero_is_no_bytes(self) -> None:
        self.peer.ok("put", DIGITS, path=self.dir)
        huge = 2**64 - 1
        for offset in (None, 0, 3, 9, 10, huge):
            for length in (None, 0, 2, 9, huge):
                reply = self.peer.ok("get", path=self.dir, offset=offset, length=length)
                self.assertEqual((reply["data"], reply["size"]), (DIGITS[offset:][:length], 9))

    def test_conditions_guard_a_file(self) -> None:
        peer, path = self.peer, self.dir
        old = peer.ok("put", b"1", path=path)["version"]
        self.assert_failed(peer.ask("put", b"2", path=path), "exists")
        peer.ok("put", b"2", path=path, if_version=old)
        for stale in (old, "", "nonsense"):
            self.assert_failed(peer.ask("put", b"3", path=path, if_version=stale), "changed")
            self.assert_failed(peer.ask("get", path=path, if_version=stale), "changed")
            self.assert_failed(peer.ask("remove", path=path, if_version=stale), "changed")
            self.assert_failed(peer.ask("rename", path=path, to="/x", if_version=stale), "changed")
        self.assert_failed(peer.ask("put", b"4", path=path, overwrite=True, crc32c=0), "corrupt")
        self.assertEqual(peer.ok("get", path=path)["data"], b"2")
        peer.ok("put", DIGITS, path=path, overwrite=True, crc32c=DIGITS_CRC32C)

    def test_every_scalar_id_is_repeated(self) -> None:
        ids = [None, 0, -7, 2**64 - 1, 1.5, 2.0, True, "", "x" * 70000, b"\xff"]
        for given in [*ids, msgpack.ExtType(1, b"ab")]:
            for op in ("stat", "nonsense"):
                echoed = self.peer.ask(op, path="/", id=given)["id"]
                self.assertEqual((echoed, type(echoed)), (given, type(given)))

    def test_numbers_text_and_nil_are_taken_in_any_form(self) -> None:
        self.peer.ok("put", DIGITS, path=self.dir.encode(), overwrite=None, to=None)
        self.assertEqual(self.peer.ok("get", path=self.dir, offset=1.0, length=2.0)["data"], b"23")


class Names(Case):
    def test_directories_are_made_renamed_and_removed(self) -> None:
        peer, a, b = self.peer, f"{self.dir}/a", f"{self.dir}/b"
        peer.ok("mkdir", path=f"{a}/inner")
        peer.ok("put", DIGITS, path=f"{a}/file")
        self.assert_failed(peer.ask("get", path=a), "is_a_directory")
        self.assert_failed(peer.ask("put", b"", path=f"{a}/file/x"), "not_a_directory")
        self.assert_failed(peer.ask("remove", path=a), "not_empty")
        self.assert_failed(peer.ask("rename", path=a, to=f"{a}/inner/a"), "invalid")
        peer.ok("rename", path=a, to=b)
        info = peer.ok("stat", path=b)
        self.assertEqual((info["type"], info["size"], info["files"]), ("dir", 9, 1))
        peer.ok("put", b"new", path=a)
        self.assert_failed(peer.ask("rename", path=a, to=f"{b}/file"), "exists")
        peer.ok("rename", path=a, to=f"{b}/file", overwrite=True)
        self.assertEqual(peer.ok("get", path=f"{b}/file")["data"], b"new")
        peer.ok("remove", path=b, recursive=True)
        self.assert_failed(peer.ask("list", path=b), "not_found")

    def test_attributes_are_replaced_whole(self) -> None:
        self.peer.ok("put", b"", path=self.dir, attributes={"old": "1"})
        for attributes in ({"new": b"\xff"}, {}):
            self.peer.ok("set_attributes", path=self.dir, attributes=attributes)
            self.assertEqual(self.peer.ok("stat", path=self.dir)["attributes"], attributes)

    def test_a_link_is_listed_and_never_followed(self) -> None:
        self.peer.ok("put", DIGITS, path=f"{self.dir}/file")
        self.peer.ok("symlink", path=f"{self.dir}/link", target="file")
        link = self.peer.ok("list", path=self.dir)["entries"][1]
        self.assertEqual((link["name"], link["type"], link["target"]), ("link", "link", "file"))
        self.assert_failed(self.peer.ask("get", path=f"{self.dir}/link"), "invalid", "link")

    def test_hard_names_come_back_exactly(self) -> None:
        for name in HARD_NAMES:
            path = self.dir.encode() + b"/" + name
            self.peer.ok("put", name, path=path)
            self.assertEqual(self.peer.ok("get", path=path)["data"], name)
        listed = [entry["name"] for entry in self.peer.ok("list", path=self.dir)["entries"]]
        gbk = HARD_NAMES[5]
        self.assertEqual(listed, [n if n == gbk else n.decode() for n in sorted(HARD_NAMES)])
        longest = (self.dir + ("/" + "p" * 1000) * 5)[:4096]
        self.peer.ok("put", b"far", path=longest)
        self.assertEqual(self.peer.ok("get", path=longest)["data"], b"far")
        self.assert_failed(self.peer.ask("stat", path=longest + "p"), "too_large")

    def test_pages_give_each_entry_once_though_the_cursor_is_removed(self) -> None:
        files = ["a.b", "a/a", "a/a.b", "a/a0", "a0", "b", "c", "d", "e"]
        for limit in (1, 2, 7):
            top = f"{self.dir}/{limit}"
            for name in files:
                self.peer.ok("put", b"", path=f"{top}/{name}")
            seen: list[str] = []
            page: Reply = {"next": None}
            while not seen or page["next"] is not None:
                page = self.peer.ok(
                    "list", path=top, limit=limit, after=page["next"], recursive=True
                )
                self.assertLessEqual(len(page["entries"]), limit)
                seen += [entry["name"] for entry in page["entries"]]
                if page["entries"] and seen[-1] != "a":
                    self.peer.ok("remove", path=f"{top}/{seen[-1]}")
            self.assertEqual(seen, [files[0], "a", *files[1:]])


class Batches(Case):
    def test_each_file_of_a_batch_has_its_own_result(self) -> None:
        a, b = f"{self.dir}/a", f"{self.dir}/b"
        files = [{"path": p, "size": n} for p, n in ((a, 2), (a, 3), ("x\0", 0), (b, 4))]
        results = self.peer.ok("put_many", DIGITS, files=files)["results"]
        self.assertEqual([r.get("error") for r in results], [None, "exists", "invalid", None])
        reply = self.peer.ok("get_many", files=[b, b + "x", {"path": a, "offset": 1}, self.dir])
        outcomes = [r.get("error") or r["length"] for r in reply["results"]]
        self.assertEqual(outcomes, [4, "not_found", 1, "is_a_directory"])
        self.assertEqual(reply["data"], b"67892")

    def test_an_empty_batch_is_success(self) -> None:
        self.assertEqual(self.peer.ok("put_many", b"", files=[])["results"], [])
        self.assertEqual(self.peer.ok("get_many", files=[])["data"], b"")

    def test_what_does_not_fit_is_marked_for_asking_again(self) -> None:
        self.peer.ok("put", bytes(9 * MIB), path=self.dir)
        reply = self.peer.ok(
            "get_many", files=[self.dir, self.dir, {"path": self.dir, "length": 1}]
        )
        self.assertEqual([r.get("again") for r in reply["results"]], [None, True, None])
        self.assertEqual(len(reply["data"]), 9 * MIB + 1)


class Uploads(Case):
    def test_parts_join_in_order_from_any_broker(self) -> None:
        first = os.urandom(DATA_MAX)
        upload = self.peer.ok("upload_begin", path=self.dir)["upload"]
        part = self.connect(NARROW_BROKER).ok("upload_part", DIGITS, upload=upload, part=2)
        self.assertEqual((part["size"], part["crc32c"]), (9, DIGITS_CRC32C))
        commit = {"upload": upload, "parts": 2, "path": self.dir}
        self.assert_failed(self.peer.ask("upload_commit", **commit), "invalid")
        self.peer.ok("upload_part", first, upload=upload, part=1)
        self.peer.ok("upload_renew", upload=upload)
        self.assert_failed(self.peer.ask("stat", path=self.dir), "not_found")
        self.assertEqual(self.peer.ok("upload_commit", **commit)["size"], DATA_MAX + 9)

        self.assert_failed(self.peer.ask("get", path=self.dir), "too_large", "offset")
        self.assert_failed(self.peer.ok("get_many", files=[self.dir])["results"][0], "too_large")
        self.assertTrue(self.peer.ok("get", path=self.dir, offset=9)["data"] == first[9:] + DIGITS)
        self.assert_failed(self.peer.ask("upload_begin", path=self.dir), "exists")

    def test_an_aborted_upload_is_gone(self) -> None:
        upload = self.peer.ok("upload_begin", path=self.dir)["upload"]
        self.peer.ok("upload_abort", upload=upload)
        self.assert_failed(self.peer.ask("upload_part", b"x", upload=upload, part=1), "not_found")
        self.assert_failed(self.peer.ask("upload_renew", upload=upload), "not_found")


class Tokens(Case):
    def test_a_token_gets_the_first_result_through_another_broker(self) -> None:
        a, b = f"{self.dir}/a", f"{self.dir}/b"
        other = self.connect(NARROW_BROKER)
        files = [{"path": f"{b}{n}", "size": n} for n in (4, 5)]
        changes: list[tuple[str, list[bytes], Reply]] = [
            ("put", [DIGITS], {"path": a}),
            ("rename", [], {"path": a, "to": b}),
            ("remove", [], {"path": b}),
            ("upload_begin", [], {"path": a}),
            ("put_many", [DIGITS], {"files": files}),
        ]
        first = [self.peer.ok(op, *data, token=a + op, **rest) for op, data, rest in changes]
        again = [other.ok(op, *data, token=a + op, **rest) for op, data, rest in changes]
        self.assertEqual(again, first)
        names = [entry["name"] for entry in other.ok("list", path=self.dir)["entries"]]
        self.assertEqual(names, ["b4", "b5"])

    def test_a_token_settles_a_change_that_timed_out(self) -> None:
        self.peer.ok("put", b"", path=self.dir)
        rename = {"path": self.dir, "to": self.dir + "2", "token": self.dir}
        with frozen("NAMENODE"):
            self.assert_failed(self.peer.ask("rename", timeout_ms=500, **rename), "unknown_outcome")
            self.assert_failed(self.peer.ask("stat", path="/x", timeout_ms=300), "timeout")
        wait_until(lambda: self.connect(NARROW_BROKER).ask("stat", path=self.dir + "2")["ok"])
        self.peer.ok("rename", **rename)


class Status(Case):
    def test_status_lists_every_node_with_the_brokers(self) -> None:
        def brokers() -> set[str]:
            nodes = self.peer.ok("status")["nodes"]
            return {n["address"] for n in nodes if n["role"] == "broker" and n["version"]}

        wait_until(lambda: brokers() == {BROKER, NARROW_BROKER})
        wait_until(lambda: self.peer.ok("status")["write_copies"] == 3)
        for number in range(5):
            before = self.peer.ok("status")["files"]
            self.peer.ok("put", b"", path=f"{self.dir}/{number}")
            self.assertEqual(self.peer.ok("status")["files"], before + 1)
        for number in range(500):
            self.peer.send("status", id=number)
        self.assertEqual({r["volumes"]["missing"] for r in self.peer.receive_all(500)}, {0})
