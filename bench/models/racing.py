"""Rivals in processes of their own, and rounds in which they take turns."""

import json
import os
import re
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..peers.arrays import Array
from ..peers.command import BenchError
from ..peers.tables import Target
from ..peers.timing import Rounds

Round = Callable[[], float]  # runs one, and gives the seconds that each of its steps took

REST_SECONDS = 0.1  # before each turn, in which the last rival's threads stop spinning
TOLERANCE = 1e-3


@dataclass
class Findings:
    """What a part of the benchmark found."""

    table: str
    versions: list[str]
    rounds: Rounds
    targets: list[Target] = field(default_factory=list)


class Worker:
    """A program that answers with a line of JSON once it has its first result, and again for each line that it gets."""

    def __init__(self, command: Sequence[object], **environment: str) -> None:
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **environment},
        )
        self.first = self.last = self.read()

    def read(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise BenchError(f"{self.process.args!r} ended with the status {self.process.wait()}")
        return dict(json.loads(line))

    def round(self, request: str = "round") -> float:
        print(request, file=self.process.stdin, flush=True)
        self.last = self.read()
        return float(self.last["seconds"])

    def peak_bytes(self) -> int:
        return peak_bytes(self.process.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


class GpucWorker(Worker):
    """worker.c, with its logits for the input."""

    device = ""  # what the last of them ran on

    def __init__(self, options: Namespace, job: str, model: Path, given: Array, *settings: object, cache: Path) -> None:
        paths = options.folder / "input.npy", options.folder / "logits.npy"
        np.save(paths[0], given)
        command = [options.worker, job, model, *paths, *settings]
        super().__init__(command, GPUC_DEVICE=options.device, GPUC_CACHE_DIR=str(cache))
        self.logits = np.load(paths[1])
        notice = " (a software driver, so these are not GPU times)" if self.first["is_software"] else ""
        GpucWorker.device = self.first["device"] + notice


def peak_bytes(process: int) -> int:
    """The most memory that it has had resident, mapped files included."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def check_logits(title: str, actual: Array, expected: Array, tolerance: float = TOLERANCE) -> float:
    error = float(np.abs(actual.ravel() - expected.ravel()).max())
    if not error <= tolerance:
        raise BenchError(f"{title}: the logits are off by {error:.1e}")
    return error


def timed(step: Callable[[], object], steps: int) -> Round:
    """A round as worker.c classifies: one step warms the caches."""

    def run_round() -> float:
        step()
        start = time.perf_counter()
        for _ in range(steps):
            step()
        return (time.perf_counter() - start) / steps

    return run_round


def take_turns(rivals: Mapping[str, Round], count: int) -> Rounds:
    rounds: Rounds = {name: [] for name in rivals}
    order = list(rivals)
    for _ in range(count):
        for name in order:
            time.sleep(REST_SECONDS)
            rounds[name].append(rivals[name]())
        order = order[1:] + order[:1]
    return rounds
