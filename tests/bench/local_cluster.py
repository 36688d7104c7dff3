"""A Shoal cluster as `shoal up` makes it, at its default settings unless a section says so."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from machine import BenchError, Word, run, wait_until
from session import Session

FIRST_PORT = 7600
PORTS_EACH = 20
DATANODES = ("datanode1", "datanode2", "datanode3")
SERVERS = ("namenode", *DATANODES, "broker")


@dataclass(frozen=True)
class FileSet:
    """Numbered files: see numbered_load.c."""

    root: str
    size_bytes: int
    directories: int = 100


class Cluster:
    def __init__(
        self, session: Session, *, secure: bool = False, failover: bool = False, settings: str = ""
    ) -> None:
        """`settings` are lines for the NameNode's config."""
        self.session = session
        self.folder = session.new_path("shoal")
        self.port = FIRST_PORT + PORTS_EACH * next(session.clusters)
        self.program = session.build / "bin" / "shoal"
        self.env = {**os.environ, "SHOAL_CONFIG": str(self.folder / "client.conf")}
        self.folder.mkdir()
        if settings:
            (self.folder / "namenode.conf").write_text(
                f"[namenode]\nlisten = 127.0.0.1:{self.port}\ndata_dir = namenode\n{settings}\n"
            )
        session.cleanup.callback(self.down)
        self.up("--port", self.port, *["--secure"] * secure, *["--failover"] * failover)

    def shoal(self, *arguments: Word) -> str:
        return run(self.program, *arguments, env=self.env)

    def up(self, *options: Word) -> None:
        self.shoal("up", self.folder, "--detach", *options)

    def down(self) -> None:
        self.shoal("down", self.folder)

    def status(self) -> dict[str, Any]:
        # Its exit status tells the health, which may be poor on purpose.
        command = [str(self.program), "status", "--json"]
        report: dict[str, Any] = json.loads(
            subprocess.run(command, env=self.env, capture_output=True, timeout=60).stdout
        )
        return report

    def state(self, name: str) -> str:
        return next(str(node["state"]) for node in self.status()["nodes"] if node["name"] == name)

    def pid(self, name: str) -> int:
        return int((self.folder / f"{name}.pid").read_text())

    def kill(self, name: str) -> None:
        """Returns once the server's port and locks are free."""
        handle = os.pidfd_open(self.pid(name))
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        exited, _, _ = select.select([handle], [], [], 60)
        os.close(handle)
        if not exited:
            raise BenchError(f"{name} outlived SIGKILL")

    def add_datanode(self, number: int) -> Path:
        """Returns at once, with its data folder."""
        name = f"datanode{number}"
        config = self.folder / f"{name}.conf"
        config.write_text(
            f"[datanode]\nname = {name}\nlisten = 127.0.0.1:{self.port + 10 + number}\n"
            f"namenode = 127.0.0.1:{self.port}\ndata_dir = {name}\n"
        )
        pid = self.session.spawn(self.folder, self.program.with_name("shoald"), config)
        (self.folder / f"{name}.pid").write_text(f"{pid}\n")
        return self.folder / name

    def bench_command(self, size_bytes: int, in_flight: int, seconds: float) -> list[str]:
        options = f"--json --keep --size {size_bytes} --in-flight {in_flight} --seconds {seconds}"
        return [str(self.program), "bench", *options.split()]

    @contextlib.contextmanager
    def writing(self, size_bytes: int, in_flight: int) -> Iterator[None]:
        """Another client writes as fast as it can, from before this begins until it ends."""
        before = int(self.status()["files"])
        command = self.bench_command(size_bytes, in_flight, 3600)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, env=self.env, stdout=quiet, stderr=quiet) as load:
            try:
                wait_until(
                    "the writes have begun", lambda: int(self.status()["files"]) > before, 0.01
                )
                yield
                if load.poll() is not None:
                    raise BenchError("the writes ended early")
            finally:
                load.terminate()

    def s3_keys(self) -> dict[str, str]:
        """As variables for the environment."""
        return dict(re.findall(r"(\w+)=(\S+)", (self.folder / "s3.env").read_text()))

    def numbered(self, action: str, files: FileSet, in_flight: int, n: int, count: int) -> float:
        """Gives files a second."""
        shape = (files.root, files.directories, files.size_bytes, in_flight, n, count)
        limit_s = 300 + count / 1000
        tool = self.session.tool("numbered_load")
        output = run(tool, action, *shape, env=self.env, limit_s=limit_s)
        return float(json.loads(output)["files_per_s"])

    def fill(self, files: FileSet, count: int) -> None:
        self.numbered("put", files, 8 if files.size_bytes > 65536 else 2048, 0, count)
