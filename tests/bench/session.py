"""What one run of a section works with, and the way in which it takes samples."""

import contextlib
import itertools
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping, TypeVar

import machine

ROUNDS = 3

Key = TypeVar("Key")
Sample = TypeVar("Sample")


@dataclass
class Session:
    build: Path
    folder: Path  # nothing in it is deleted while a section runs: discards would load the disk
    effort: float  # multiplies every duration and amount
    tree: Path
    files: int
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    serials: "itertools.count[int]" = field(default_factory=itertools.count)
    clusters: "itertools.count[int]" = field(default_factory=itertools.count)

    def tool(self, name: str) -> Path:
        return self.build / "tests" / "bench" / name

    def new_path(self, name: str) -> Path:
        return self.folder / f"{name}-{next(self.serials)}"

    def seconds(self, in_full: float) -> float:
        return round(max(in_full * self.effort, 0.1), 3)

    def amount(self, in_full: int) -> int:
        return max(round(in_full * self.effort), 1)

    def spawn(
        self, folder: Path, *command: machine.Word, env: Mapping[str, str] | None = None
    ) -> int:
        """Starts a server in `folder` for the rest of the section, and gives its process ID."""
        with open(folder / "servers.log", "ab") as log:
            server = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env={**os.environ, **(env or {})},
                stdout=log,
                stderr=log,
            )
        self.cleanup.callback(server.wait)
        self.cleanup.callback(server.kill)
        return server.pid

    def settle(self) -> None:
        machine.settle(self.folder, self.seconds(3))

    def interleave(self, trials: Mapping[Key, Callable[[], Sample]]) -> dict[Key, list[Sample]]:
        """Runs every trial in each round, on a quiet disk, and lets another go first each time."""
        samples: dict[Key, list[Sample]] = {key: [] for key in trials}
        order = list(trials)
        for _ in range(ROUNDS):
            for key in order:
                self.settle()
                samples[key].append(trials[key]())
            order.append(order.pop(0))
        return samples

    def repeat(self, trial: Callable[[], Sample]) -> list[Sample]:
        return self.interleave({0: trial})[0]
