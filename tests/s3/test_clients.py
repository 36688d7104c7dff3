"""Real clients, with their default settings, against a cluster that has keys and three copies."""

from __future__ import annotations

import filecmp
import json
import shutil
import sys
import unittest
import urllib.request
from pathlib import Path

from s3_rig import FULL, MIB, PATIENCE, REGION, ROOT, Case, Cluster, run

NAMES = ["plain.txt", "a b+c&d%20=?#.txt", "caf\u00e9/\u4e2d\u6587", "a/b/c", "a-b", "a.b/c", "a0"]


def contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


class Clients(Case):
    @classmethod
    def make_cluster(cls) -> Cluster:
        return Cluster(datanodes=3, secure=True)

    def make_tree(self, large_mib: int) -> Path:
        folder = self.scratch()
        for size, name in enumerate(NAMES):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.random.randbytes(size * 1000))
        (folder / "large").write_bytes(self.random.randbytes(large_mib * MIB + 1))
        return folder

    def aws(self, *words: str | Path) -> str:
        command = sys.executable, "-m", "awscli", "--endpoint-url", self.broker.url
        return run(*command, *words, env=self.broker.environment()).decode()

    def rclone(self, *words: str | Path, status: int = 0) -> str:
        remote = {"TYPE": "s3", "PROVIDER": "Other", "ENDPOINT": self.broker.url, "REGION": REGION}
        remote |= {"ACCESS_KEY_ID": self.broker.key.access}
        remote |= {"SECRET_ACCESS_KEY": self.broker.key.secret}
        settings = {f"RCLONE_CONFIG_SHOAL_{name}": value for name, value in remote.items()}
        command = "rclone", "--config=", "--retries=1", "--low-level-retries=1"
        environment = self.broker.environment() | settings
        return run(*command, *words, status=status, env=environment).decode()

    def test_awscli_syncs_both_ways(self) -> None:
        source, copy, remote = self.make_tree(9), self.scratch(), f"s3://{self.bucket}/tree"
        self.put("tree/stale")
        self.aws("s3", "sync", "--delete", source, remote)
        self.aws("s3", "sync", remote, copy)
        self.assertTrue(contents(copy) == contents(source))
        self.assertEqual(self.aws("s3", "sync", remote, copy), "")

    def test_awscli_presigns(self) -> None:
        self.put(NAMES[1], b"for a while")
        url = self.aws("s3", "presign", f"s3://{self.bucket}/{NAMES[1]}").strip()
        self.assertTrue(url.startswith(self.broker.url), url)
        with urllib.request.urlopen(url, timeout=PATIENCE) as response:
            self.assertEqual(response.read(), b"for a while")

    def test_awscli_moves_a_multipart_file(self) -> None:
        source, copy = self.scratch() / "sent", self.scratch() / "received"
        size_mib = 1024 if FULL else 16
        with source.open("wb") as file:
            file.writelines(self.random.randbytes(MIB) for _ in range(size_mib))
        self.aws("s3", "cp", source, f"s3://{self.bucket}/first")
        self.aws("s3", "mv", f"s3://{self.bucket}/first", f"s3://{self.bucket}/second")
        (entry,) = self.s3.list_objects_v2(Bucket=self.bucket)["Contents"]
        self.assertRegex(entry["ETag"], f'-{size_mib // 8}"$')
        if FULL:
            self.aws("s3", "cp", f"s3://{self.bucket}/second", copy)
        else:
            self.s3.download_file(self.bucket, "second", str(copy))
        self.assertTrue(filecmp.cmp(source, copy, shallow=False))

    def test_rclone_syncs_checks_and_purges(self) -> None:
        source, copy, remote = self.make_tree(6), self.scratch(), "shoal:made-by-rclone"
        self.rclone("sync", "--s3-upload-cutoff=5M", source, remote)
        (source / "native").write_bytes(b"has no MD5")
        self.cluster.shoal("put", source / "native", "/made-by-rclone/native")
        self.rclone("check", source, remote)
        self.rclone("sync", remote, copy)
        self.assertTrue(contents(copy) == contents(source))
        (source / "a0").write_bytes(bytes((source / "a0").stat().st_size))
        self.assertIn("1 differences found", self.rclone("check", source, remote, status=1))
        self.rclone("purge", remote)
        self.cluster.shoal("stat", "/made-by-rclone", status=1)

    @unittest.skipUnless(shutil.which("npm"), "npm is not installed")
    def test_the_javascript_sdk_works(self) -> None:
        folder = self.scratch()
        leave_out = shutil.ignore_patterns("node_modules")
        shutil.copytree(ROOT / "tests/s3/node", folder, ignore=leave_out, dirs_exist_ok=True)
        run("npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", cwd=folder)
        run("node", "sdk.mjs", self.broker.url, cwd=folder, env=self.broker.environment())


class Interfaces(Case):
    def test_a_file_is_the_same_through_every_interface(self) -> None:
        sys.path.insert(0, str(ROOT / "client/python"))
        import shoal

        data = self.random.randbytes(3 * MIB)
        with shoal.Client(self.broker.zeromq) as client:
            self.put("by/s3", data, ContentType="image/png")
            client.put(f"/{self.bucket}/by/zeromq", data, attributes={"content-type": "image/png"})
            self.cluster.shoal("put", "-", f"/{self.bucket}/by/command", input=data)
            for key in "by/s3", "by/zeromq", "by/command":
                path = f"/{self.bucket}/{key}"
                copies = self.get(key), client.get(path), self.cluster.shoal("cat", path)
                self.assertEqual([copy == data for copy in copies], [True] * 3, key)
        described = json.loads(self.cluster.shoal("stat", "--json", f"/{self.bucket}/by/s3"))
        self.assertEqual(described["attributes"]["content-type"], "image/png")
        head = self.s3.head_object(Bucket=self.bucket, Key="by/zeromq")
        self.assertEqual(head["ContentType"], "image/png")
