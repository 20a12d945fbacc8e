"""The race, and its tables."""

import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from ctypes import CDLL
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from ..peers.command import BenchError, UsageError
from ..peers.library import Context, load_library
from ..peers.tables import TARGETS, Column, Target, figure, publish, table
from ..peers.timing import Effort, Rounds, interleave, median_ratio
from .cases import Array, load_tensors
from .export import TOLERANCE
from .rivals import Forward, Gpuc, ncnn_on_vulkan, onnx_runtime

RUNTIME, NCNN = "ONNX Runtime", "ncnn"
PEERS = {"minilm": RUNTIME, "resnet50": RUNTIME, "mobilenet_v2": RUNTIME, "vit": RUNTIME, "resnet18": NCNN}
DEVICES = {RUNTIME: "cpu", NCNN: "vulkan"}
MEAN_BOUND, SLOWEST_BOUND, NCNN_BOUND = 1.15, 1.5, 1.0


@dataclass
class Row:
    model: str
    device: str
    launches: int
    start_seconds: float
    error: float
    rounds: Rounds

    @property
    def peer(self) -> str:
        """The fastest of the peer's settings."""
        return min((name for name in self.rounds if name != "gpuc"), key=self.seconds)

    def seconds(self, rival: str) -> float:
        return statistics.median(self.rounds[rival])

    @property
    def ratio(self) -> float:
        return median_ratio(self.rounds["gpuc"], self.rounds[self.peer])


COLUMNS: list[Column[Row]] = [
    ("Model", lambda row: f"`{row.model}`"),
    ("Device", lambda row: DEVICES[PEERS[row.model]]),
    ("gpuc, ms", lambda row: figure(row.seconds("gpuc"), scale=1e3)),
    ("Peer", lambda row: row.peer),
    ("Peer, ms", lambda row: figure(row.seconds(row.peer), scale=1e3)),
    ("gpuc's time over the peer's", lambda row: figure(row.ratio, "×")),
    ("Launches", lambda row: str(row.launches)),
    ("Load and first run, s", lambda row: figure(row.start_seconds)),
    ("Largest error", lambda row: f"{row.error:.0e}"),
]


def check(rival: str, actual: Array, expected: Array) -> float:
    error = float(abs(actual - expected).max()) if actual.shape == expected.shape else float("inf")
    if not error <= TOLERANCE:
        raise BenchError(f"the result of {rival} is off by {error:.1e}")
    return error


def peers_of(name: str, context: Context, inputs: list[Array], options: Namespace) -> dict[str, Forward]:
    folder = options.models / name
    if PEERS[name] == RUNTIME:
        return {RUNTIME: onnx_runtime(folder, inputs, options.threads)}
    settings = {NCNN: True, f"{NCNN}, no Winograd": False}
    return {
        title: ncnn_on_vulkan(folder / "ncnn", inputs[0], context.device_name(), on) for title, on in settings.items()
    }


def race(library: CDLL, name: str, options: Namespace) -> Row:
    """Every rival's result is checked against the one that was exported, and gpuc's again after the timing."""
    folder = options.models / name
    inputs, expected = load_tensors(folder, "input"), load_tensors(folder, "output")[0]
    with (
        tempfile.TemporaryDirectory() as empty,
        Context(library, DEVICES[PEERS[name]], options.cache or Path(empty)) as context,
    ):
        start = time.perf_counter()
        ours = Gpuc(context, folder, inputs)
        ours()
        start_seconds = time.perf_counter() - start
        rivals: dict[str, Forward] = {"gpuc": ours, **peers_of(name, context, inputs, options)}
        for rival, forward in rivals.items():
            check(rival, forward(), expected)
        rounds = interleave(rivals, Effort(3, 0) if options.quick else Effort(7, 10))
        device = context.device_name() + (", a software driver" if context.is_software() else "")
        return Row(name, device, ours.launches(), start_seconds, check("gpuc", ours(), expected), rounds)


def targets(rows: list[Row]) -> list[Target]:
    found = []
    if on_cpu := [row for row in rows if PEERS[row.model] == RUNTIME]:
        mean, slowest = statistics.geometric_mean(row.ratio for row in on_cpu), max(on_cpu, key=lambda row: row.ratio)
        found += [
            (f"Geometric mean of {len(on_cpu)} against {RUNTIME}", mean, MEAN_BOUND),
            (f"The slowest: `{slowest.model}`", slowest.ratio, SLOWEST_BOUND),
        ]
    found += [(f"`{row.model}` against {NCNN}", row.ratio, NCNN_BOUND) for row in rows if PEERS[row.model] == NCNN]
    return [Target(*each, is_ceiling=True) for each in found]


def heading(rows: list[Row], threads: int) -> str:
    devices = " and on ".join(dict.fromkeys(row.device for row in rows))
    return (
        f"gpuc on {devices}. {RUNTIME} {version('onnxruntime')} on {threads} threads, and {NCNN} {version('ncnn')}.\n"
    )


def run(options: Namespace) -> bool:
    """Returns whether the results were all right."""
    names = options.names or list(PEERS)
    if unknown := set(names) - set(PEERS):
        raise UsageError(f"there is no model '{unknown.pop()}'")
    # In a process of its own, so that PyTorch's threads and memory are gone before the timing.
    export = [sys.executable, "-B", "-m", "bench.onnx.export", options.models, *names]
    subprocess.run(export, check=True, stdout=sys.stderr)
    library = load_library(options.library)
    rows, failures = [], []
    for name in names:
        try:
            rows.append(race(library, name, options))
            print(f"  {name}: {figure(rows[-1].ratio, '×')}", file=sys.stderr)
        except BenchError as error:
            failures.append(f"{name}: {error}")
    tables = [table("Targets for ONNX models", targets(rows), TARGETS), table("ONNX models", rows, COLUMNS)]
    publish(
        options.folder, [heading(rows, options.threads) if rows else "", *tables], failures, list(map(asdict, rows))
    )
    return not failures
