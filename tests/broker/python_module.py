"""The `shoal` module, against real brokers."""

import io
import multiprocessing
import os
import pickle
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import shoal
import zmq
from rig import BROKER, HARD_NAMES, MIB, NARROW_BROKER, PATIENCE, Case, frozen


class Trickle(io.BytesIO):
    """Gives less than it is asked for, as a pipe does."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, 700_001))


class Module(Case):
    def setUp(self) -> None:
        super().setUp()
        self.client = shoal.Client()
        self.addCleanup(self.client.close)

    def test_each_operation_works(self) -> None:
        client, a, b = self.client, f"{self.dir}/a", f"{self.dir}/b"
        written = client.put(a, memoryview(b"0123").cast("H"), mtime_ns=5)
        self.assertRaises(shoal.Exists, client.put, a, b"")
        self.assertEqual((client.get(a, 1, 2), client.get(a, length=0)), (b"12", b""))
        client.set_attributes(a, {"k": "\udcff"})
        client.rename(a, b, if_version=written.version)
        info = client.stat(b)
        self.assertEqual((info.size, info.mtime_ns, info.attributes), (4, 5, {"k": "\udcff"}))
        client.symlink(a, "b")
        client.mkdir(f"{self.dir}/c")
        listed = [(e.name, e.type, e.target) for e in client.list_dir(self.dir)]
        self.assertEqual(listed, [("a", "link", "b"), ("b", "file", None), ("c", "dir", None)])
        client.remove(self.dir, recursive=True)
        self.assertRaises(shoal.NotFound, client.get, b)
        self.assertIn(BROKER, [node["address"] for node in client.status()["nodes"]])

    def test_files_of_any_size_come_back_exactly(self) -> None:
        for size in (0, 8 * MIB - 1, 8 * MIB, 16 * MIB + 1):
            data = os.urandom(size)
            source: Any = Trickle(data) if size % 2 else memoryview(data)
            self.assertEqual(self.client.put(self.dir, source, overwrite=True).size, size)
            self.assertTrue(self.client.get(self.dir) == data)
        self.assertTrue(self.client.get(self.dir, 5, 9 * MIB) == data[5:][: 9 * MIB])

    def test_a_large_file_is_never_a_mixture_or_a_fragment(self) -> None:
        client, path = self.client, self.dir
        client.put(path, bytes(9 * MIB))

        class Broken(io.BytesIO):
            def read(self, size: int | None = -1) -> bytes:
                if self.tell():
                    raise OSError("the source broke")
                return super().read(size)

        class Meddler(io.BytesIO):
            def write(self, data: Any) -> int:
                client.put(path, b"new", overwrite=True)
                return len(data)

        self.assertRaises(OSError, client.put, path, Broken(bytes(10 * MIB)), overwrite=True)
        self.assertEqual(client.stat(path).size, 9 * MIB)
        with self.assertRaisesRegex(shoal.ShoalError, r"\(changed\)"):
            client.get_into(path, Meddler())

    def test_batches_span_messages_and_report_each_file(self) -> None:
        sizes = [*range(1100), 6 * MIB, 6 * MIB, 17 * MIB, 6 * MIB]
        files = [(f"{self.dir}/{n}", os.urandom(size)) for n, size in enumerate(sizes)]
        *stored, repeated = self.client.put_many([*files, files[0]])
        self.assertEqual([getattr(outcome, "size") for outcome in stored], sizes)
        self.assertIsInstance(repeated, shoal.Exists)
        missing, *fetched = self.client.get_many(["/nowhere", *dict(files)])
        self.assertIsInstance(missing, shoal.NotFound)
        self.assertTrue(fetched == [data for _, data in files])

    def test_hard_names_come_back_exactly(self) -> None:
        self.client.put_many({self.dir.encode() + b"/" + name: name for name in HARD_NAMES})
        paths = [f"{self.dir}/{entry.name}" for entry in self.client.list_dir(self.dir)]
        self.assertEqual([self.client.get(path) for path in paths], sorted(HARD_NAMES))

    def test_a_listing_gives_each_entry_once_while_they_are_removed(self) -> None:
        for page_size in (1, 2, 7):
            self.client.put_many({f"{self.dir}/{name}": b"" for name in ("a/x", "a.b", "a0", "b")})
            seen = []
            for entry in self.client.list_dir(self.dir, page_size=page_size):
                seen.append(entry.name)
                self.client.remove(f"{self.dir}/{entry.name}", recursive=True)
            self.assertEqual(seen, ["a.b", "a", "a0", "b"])

    def round_trip(self, number: int) -> None:
        self.client.put(f"{self.dir}/{number}", b"%d" % number)
        self.assertEqual(int(self.client.get(f"{self.dir}/{number}")), number)

    def test_threads_share_a_client(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.round_trip, range(200)))

    def test_a_client_survives_fork_and_pickling(self) -> None:
        self.round_trip(0)
        fork = multiprocessing.get_context("fork")
        children = [fork.Process(target=self.round_trip, args=(n,)) for n in (1, 2, 3)]
        for child in children:
            child.start()
        for child in children:
            child.join(PATIENCE)
            self.assertEqual(child.exitcode, 0)
        self.round_trip(4)
        with pickle.loads(pickle.dumps(self.client)) as copy:
            self.assertEqual(len(list(copy.list_dir(self.dir))), 5)

    def test_a_broker_that_is_down_is_named_or_passed_over(self) -> None:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            nobody = f"127.0.0.1:{closed.getsockname()[1]}"
            with self.assertRaisesRegex(shoal.ShoalError, rf"{nobody} \(unavailable\)"):
                shoal.Client(nobody, timeout=0.2).mkdir(self.dir)
            with shoal.Client([nobody, BROKER]) as client:
                client.mkdir(self.dir)

    def test_a_frozen_broker_is_a_timeout_or_is_passed_over(self) -> None:
        with shoal.Client(NARROW_BROKER) as alone, shoal.Client([NARROW_BROKER, BROKER]) as both:
            alone.stat("/")
            both.stat("/")
            alone.timeout = 0.1
            with frozen("NARROW_BROKER"):
                with self.assertRaisesRegex(shoal.ShoalError, r"\(unknown_outcome\)"):
                    alone.mkdir(f"{self.dir}/a")
                both.put(f"{self.dir}/b", b"once")
            alone.timeout = PATIENCE
            self.assertEqual(alone.get(f"{self.dir}/b"), b"once")

    def test_a_change_whose_reply_is_lost_is_applied_once(self) -> None:
        self.client.put(self.dir, b"")
        proxy = zmq.Context.instance().socket(zmq.ROUTER)
        proxy.rcvtimeo = int(PATIENCE * 1000)
        port = proxy.bind_to_random_port("tcp://127.0.0.1")
        applied = []

        def pass_it_on_and_die() -> None:
            self.peer.socket.send_multipart(proxy.recv_multipart()[1:])
            applied.append(self.peer.receive()["ok"])
            proxy.close(linger=0)

        thread = threading.Thread(target=pass_it_on_and_die)
        thread.start()
        with shoal.Client([f"127.0.0.1:{port}", NARROW_BROKER]) as client:
            client.rename(self.dir, self.dir + "2")
        thread.join()
        self.assertEqual(applied, [True])
