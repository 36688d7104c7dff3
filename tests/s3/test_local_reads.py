"""A broker beside a DataNode reads large objects from that node's files."""

from __future__ import annotations

import os
import re
import unittest
from pathlib import Path

from s3_rig import MIB, Case, Cluster, wait_until

SIZE = 8 * MIB + 12345
NODES = ("datanode1", "datanode2", "datanode3")


class LocalReads(Case):
    @classmethod
    def make_cluster(cls) -> Cluster:
        return Cluster(datanodes=3, secure=True)

    def volumes(self, node: str) -> list[Path]:
        return list(self.cluster.folder.glob(f"{node}/*.volume"))

    def places(self, node: str, sample: bytes) -> list[tuple[Path, int]]:
        found = [(path, path.read_bytes().find(sample)) for path in self.volumes(node)]
        return [(path, offset) for path, offset in found if offset >= 0]

    def bytes_read_by_datanodes(self) -> int:
        pids = [int((self.cluster.folder / f"{node}.pid").read_text()) for node in NODES]
        counts = [re.findall(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text()) for pid in pids]
        return sum(int(count[0]) for count in counts)

    def test_the_bytes_do_not_pass_through_a_datanode(self) -> None:
        body = self.random.randbytes(SIZE)
        self.put("a", body)
        probe = self.cluster.folder / "probe"  # not a volume, which a repair may be replacing
        probe.write_bytes(b"x")
        with probe.open("rb") as file:
            try:
                os.preadv(file.fileno(), [bytearray(1)], 0, os.RWF_NOWAIT)
            except BlockingIOError:
                pass
            except OSError:
                self.skipTest("this file system cannot read without waiting")

        # The kernel may have dropped the pages, and then one get brings them back.
        def is_local() -> bool:
            before = self.bytes_read_by_datanodes()
            self.assertEqual(self.get("a"), body)
            return self.bytes_read_by_datanodes() - before < SIZE // 4

        wait_until(is_local)

    def test_damage_to_every_copy_but_one_changes_nothing(self) -> None:
        body = self.random.randbytes(SIZE)
        self.put("a", body)
        for chunk, spared in enumerate(NODES, start=2):
            sample = body[chunk * MIB + 1000 :][:32]
            wait_until(lambda: all(self.places(node, sample) for node in NODES))
            for node in set(NODES) - {spared}:
                for path, offset in self.places(node, sample):
                    with path.open("r+b") as volume:
                        os.pwrite(volume.fileno(), bytes([sample[0] ^ 1]), offset)
        self.assertEqual(self.get("a"), body)


if __name__ == "__main__":
    unittest.main()
