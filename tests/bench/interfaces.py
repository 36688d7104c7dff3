"""The ways into a cluster. Each takes the same steps, checks what comes back, and gives seconds."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

from local_cluster import Cluster
from machine import MIB, BenchError, seconds_for

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client" / "python"))
import shoal  # noqa: E402

NOISE_BYTES = 80 * MIB
LIMIT_S = 120


class Step(NamedTuple):
    """put, overwrite, get, range, stat, list (all below a directory), rename or remove."""

    action: str
    path: str  # with no spaces
    size: int  # of the bytes that are sent or expected; of a listing, its entries
    noise_at: int = 0  # where those bytes are in the noise
    offset: int = 0
    to: str = ""


Interface = Callable[[Sequence[Step]], float]


def require(step: Step, holds: bool) -> None:
    if not holds:
        raise BenchError(f"{step.action}: {step.path} is not as it was written")


class Interfaces:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.session = cluster, cluster.session
        self.noise = os.urandom(NOISE_BYTES)
        self.noise_file = self.session.new_path("noise")
        self.noise_file.write_bytes(self.noise)
        self.client = self.session.cleanup.enter_context(
            shoal.Client(f"127.0.0.1:{cluster.port + 1}")
        )
        self.client.stat("/")  # so that connecting is not timed

    def contents(self, step: Step) -> memoryview:
        return memoryview(self.noise)[step.noise_at : step.noise_at + step.size]

    def check(self, step: Step, received: object) -> None:
        require(
            step,
            isinstance(received, bytes)
            and len(received) == step.size
            and self.noise.startswith(received, step.noise_at),
        )

    # ---- libshoal

    def library(self, steps: Sequence[Step], in_flight: int, processes: int = 1) -> float:
        """With none in flight, it makes blocking calls."""
        with contextlib.ExitStack() as stack:
            loads = []
            for number in range(min(processes, len(steps))):
                plan = self.session.new_path("steps")
                lines = (" ".join(map(str, step)) for step in steps[number::processes])
                plan.write_text("\n".join(lines))
                words = [self.session.tool("step_load"), self.noise_file, plan, str(in_flight)]
                pipe = subprocess.PIPE
                load = subprocess.Popen(
                    list(map(str, words)),
                    env=self.cluster.env,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                )
                loads.append(stack.enter_context(load))
            took_s = _run_together(loads)
        return took_s

    # ---- The broker, from Python

    def _python_step(self, step: Step) -> None:
        client, path = self.client, step.path
        match step.action:
            case "put" | "overwrite":
                client.put(path, self.contents(step), overwrite=step.action == "overwrite")
            case "get":
                self.check(step, client.get(path))
            case "range":
                self.check(step, client.get(path, step.offset, step.size))
            case "stat":
                require(step, client.stat(path).size == step.size)
            case "list":
                require(step, sum(1 for _ in client.list_dir(path, recursive=True)) == step.size)
            case "rename":
                client.rename(path, step.to)
            case _:
                client.remove(path)

    def python(self, steps: Sequence[Step]) -> float:
        try:
            return _one_by_one(self._python_step, steps)
        except shoal.ShoalError as error:
            raise BenchError(str(error)) from error

    def python_batches(self, steps: Sequence[Step]) -> float:
        if steps[0].action not in ("put", "get"):
            return self.python(steps)
        began = time.monotonic()
        if steps[0].action == "put":
            outcomes = self.client.put_many((step.path, self.contents(step)) for step in steps)
            for step, outcome in zip(steps, outcomes, strict=True):
                require(step, isinstance(outcome, shoal.Written))
        else:
            received = self.client.get_many(step.path for step in steps)
            for step, data in zip(steps, received, strict=True):
                self.check(step, data)
        return time.monotonic() - began

    def python_processes(self, steps: Sequence[Step], processes: int) -> float:
        """Forked, as a data loader's workers are."""
        shares = [steps[number::processes] for number in range(processes)]
        fork = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(processes, fork, _inherited.append, (self,)) as pool:
            pool.submit(int).result()  # starts them all
            return seconds_for(lambda: list(pool.map(_python_share, shares)))

    # ---- The command

    def _shoal(self, *words: object, given: memoryview | None = None) -> bytes:
        command = [str(word) for word in (self.cluster.program, *words)]
        done = subprocess.run(
            command, input=given, env=self.cluster.env, capture_output=True, timeout=LIMIT_S
        )
        if done.returncode != 0:
            raise BenchError(f"shoal {words[0]}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _command_step(self, step: Step) -> None:
        match step.action:
            case "put" | "overwrite":
                force = ["-f"] if step.action == "overwrite" else []
                self._shoal("put", *force, "-", step.path, given=self.contents(step))
            case "get":
                self.check(step, self._shoal("cat", step.path))
            case "range":
                bounds = ("--offset", step.offset, "--length", step.size)
                self.check(step, self._shoal("cat", *bounds, step.path))
            case "stat":
                require(step, str(step.size).encode() in self._shoal("stat", "--json", step.path))
            case "list":
                require(step, self._shoal("ls", "-R", step.path).count(b"\n") == step.size)
            case "rename":
                self._shoal("mv", step.path, step.to)
            case _:
                self._shoal("rm", step.path)

    def command(self, steps: Sequence[Step]) -> float:
        """A process for each step."""
        return _one_by_one(self._command_step, steps)

    def command_copies(self, steps: Sequence[Step]) -> float:
        """One `put -r` or `get -r` of the top-level directory, which holds just these files."""
        if steps[0].action not in ("put", "get"):
            return self.command(steps)
        _, top, _ = steps[0].path.split("/", 2)
        local = self.session.new_path("tree")
        files = {step: local / step.path.split("/", 2)[2] for step in steps}
        if steps[0].action == "get":
            took_s = seconds_for(lambda: self._shoal("get", "-r", f"/{top}", local))
            for step, file in files.items():
                self.check(step, file.read_bytes())
            return took_s
        for folder in {file.parent for file in files.values()}:
            folder.mkdir(parents=True, exist_ok=True)
        for step, file in files.items():
            file.write_bytes(self.contents(step))
        os.sync()
        return seconds_for(lambda: self._shoal("put", "-r", local, f"/{top}"))


_inherited: list[Interfaces] = []  # in a forked worker, its parent's


def _python_share(steps: Sequence[Step]) -> float:
    return _inherited[0].python(steps)


def _one_by_one(take: Callable[[Step], None], steps: Sequence[Step]) -> float:
    return seconds_for(lambda: list(map(take, steps)))


def _run_together(loads: Sequence["subprocess.Popen[bytes]"]) -> float:
    for load in loads:
        assert load.stdout
        load.stdout.readline()
    for load in loads:
        assert load.stdin
        load.stdin.close()
        load.stdin = None
    times_us: list[int] = []
    for load in loads:
        output, errors = load.communicate(timeout=LIMIT_S)
        if load.returncode != 0:
            raise BenchError(errors.decode(errors="replace").strip())
        times_us += map(int, output.split())
    return (max(times_us) - min(times_us)) / 1e6
