"""The cases, the race, and its table."""

import importlib.metadata
import statistics
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from .. import cases
from ..arrays import Array
from ..cases import Case, Problem
from ..command import BenchError, UsageError
from ..library import Context, device_ids, load_library
from ..peers import reference
from ..run import resized
from ..studies import Bench, check
from ..tables import Column, figure, publish, table
from ..timing import Effort, interleave, median_ratio
from . import rivals


@dataclass(frozen=True)
class Peer:
    title: str
    prepare: Callable[[Case, Problem, Array], rivals.Rival]
    is_target: bool = True


TAICHI = Peer("Taichi", rivals.taichi)
NCNN = Peer("ncnn", rivals.ncnn)
NCNN_DIRECT = Peer("ncnn, Winograd off", rivals.ncnn_direct, is_target=False)

# The sizes keep the peers' loops within the 65,535 steps that Debian's lavapipe allows a thread.
RACES = {
    Case("matmul", cases.matmul, (512, 512, 512)): [TAICHI, NCNN],
    Case("total", cases.total, (1 << 22,)): [TAICHI],
    Case("row_sums", cases.row_sums, (2048, 2048)): [TAICHI],
    Case("softmax", cases.softmax, (2048, 1024)): [TAICHI],
    Case("convolution", cases.convolution, (56, 56, 64, 64)): [NCNN, NCNN_DIRECT],
}
CASES = {case.name: case for case in RACES}


@dataclass
class Row:
    name: str
    sizes: tuple[int, ...]
    peer: str
    is_target: bool
    gpuc_error: float
    gpuc_seconds: list[float] = field(default_factory=list)  # round by round
    peer_error: float = 0
    peer_seconds: list[float] = field(default_factory=list)
    trouble: str = ""  # why the peer has no time

    @property
    def speedup(self) -> float | None:
        return None if self.trouble else median_ratio(self.peer_seconds, self.gpuc_seconds)

    @property
    def verdict(self) -> str:
        if self.speedup is None:
            return self.trouble
        return "no target" if not self.is_target else "met" if self.speedup >= 1 else "**missed**"


def milliseconds(seconds: list[float]) -> str:
    return figure(statistics.median(seconds), scale=1e3) if seconds else ""


COLUMNS: list[Column[Row]] = [
    ("Kernel", lambda row: f"`{row.name}`"),
    ("Sizes", lambda row: " × ".join(map(str, row.sizes))),
    ("Peer", lambda row: row.peer),
    ("gpuc, ms", lambda row: milliseconds(row.gpuc_seconds)),
    ("Peer, ms", lambda row: milliseconds(row.peer_seconds)),
    ("Times as fast", lambda row: figure(row.speedup, "×")),
    ("Errors", lambda row: f"{row.gpuc_error:.0e}" + ("" if row.trouble else f", {row.peer_error:.0e}")),
    ("At least 1×", lambda row: row.verdict),
]


def race(bench: Bench, case: Case, effort: Effort) -> list[Row]:
    """A peer that will not run or is wrong gets a row that says so. A wrong result of gpuc's raises BenchError."""
    problem = case.make(*case.sizes)
    expected = reference(case, problem)
    rows, entrants = [], {}
    with bench.empty_cache() as cache, bench.compiled(case, problem, cache) as (call, _):
        error = check("gpuc", case, call.read(problem.dtype), expected)
        for peer in RACES[CASES[case.name]]:
            rows.append(row := Row(case.name, case.sizes, peer.title, peer.is_target, error))
            try:
                entrants[peer.title] = peer.prepare(case, problem, expected)
                row.peer_error = entrants[peer.title].error
            except (BenchError, RuntimeError, ImportError) as trouble:
                row.trouble = str(trouble).strip().partition("\n")[0]
        runs = {f"{title} {i}": run for title, rival in entrants.items() for i, (run, _) in enumerate(rival.runs)}
        rounds = interleave({"gpuc": call, **runs}, effort)
    for row in rows:
        row.gpuc_seconds = rounds["gpuc"]
        if not row.trouble:
            weights = [weight for _, weight in entrants[row.peer].runs]
            terms = [[weight * time for time in rounds[f"{row.peer} {i}"]] for i, weight in enumerate(weights)]
            row.peer_seconds = [sum(one_round) for one_round in zip(*terms, strict=True)]
    return rows


def version_of(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


def describe_device(bench: Bench) -> str:
    """The peers choose their own device, so they are sure to share gpuc's only if there is no other."""
    if sum(device.startswith("vulkan") for device in device_ids(bench.library)) > 1:
        raise UsageError("there are several Vulkan devices; choose one driver with VK_DRIVER_FILES")
    with bench.empty_cache() as cache, Context(bench.library, "vulkan", cache) as context:
        name = context.device_name()
        notice = " This is a software driver, so these are not GPU times." if context.is_software() else ""
    return f"Taichi {version_of('taichi')} and ncnn {version_of('ncnn')} on {name}.{notice}\n"


def run(options: Namespace) -> bool:
    """Returns whether gpuc's results were all right."""
    chosen = [resized(name, CASES) for name in options.names or CASES]
    bench = Bench(load_library(options.library), "vulkan", 0, options.folder)
    heading = describe_device(bench)
    rows, failures = [], []
    for case in chosen:
        print(f"  {case.name}", file=sys.stderr)
        try:
            rows += race(bench, case, Effort(3, 0) if options.quick else Effort(7, 3))
        except BenchError as error:
            failures.append(f"{case.name}: {error}")
    publish(
        options.folder, [heading, table("Against Taichi and ncnn", rows, COLUMNS)], failures, list(map(asdict, rows))
    )
    return not failures
