"""Runs the chosen studies, and writes what they found."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from .cases import BLAS_CASES, CASES, KERNEL_CASES, REPHRASED_CASES, Case
from .chart import chart
from .command import BenchError, UsageError
from .library import Context, load_library
from .peers import PEERS, is_installed, version_of
from .report import page, progress
from .results import Results
from .studies import Bench
from .tables import publish
from .targets import judge
from .timing import Effort, others_seconds

# The cases of each table, and their usual peers.
GROUPS = {
    "kernels": (KERNEL_CASES, list(PEERS)),
    "blas": (BLAS_CASES, ["numpy"]),
    "rephrased": (REPHRASED_CASES, ["c"]),
}
STUDIES = ["tiny_call", "growth"]


def resized(name: str, cases: Mapping[str, Case], other_names: Sequence[str] = ()) -> Case:
    """The case that `matmul` or `matmul=300x200x100` names."""
    name, _, sizes = name.partition("=")
    if name not in cases:
        raise UsageError(f"nothing is named '{name}'; the names are {' '.join([*other_names, *cases])}")
    case = cases[name]
    if not sizes:
        return case
    numbers = sizes.split("x")
    if len(numbers) != len(case.sizes) or not all(number.isdecimal() and int(number) > 0 for number in numbers):
        raise UsageError(f"give {name}'s sizes as in {name}={'x'.join(map(str, case.sizes))}")
    return replace(case, sizes=tuple(map(int, numbers)))


def chosen_cases(names: list[str]) -> list[Case]:
    cases: list[Case] = []
    for name in names:
        if name not in STUDIES:
            cases += GROUPS[name][0] if name in GROUPS else [resized(name, CASES, [*GROUPS, *STUDIES])]
    return cases


def chosen_peers(names: str | None) -> list[str]:
    if names is None:
        return list(filter(is_installed, PEERS))
    peers = [] if names == "none" else names.split(",")
    for peer in peers:
        if peer not in PEERS or not is_installed(peer):
            raise UsageError(f"there is no peer '{peer}'; there are {','.join(filter(is_installed, PEERS))} and none")
    return peers


@contextmanager
def step(results: Results, name: str) -> Iterator[list[str]]:
    """Shows progress, with any notes added to the list. A failure is recorded, and the run goes on."""
    start = time.perf_counter()
    notes: list[str] = []
    try:
        yield notes
    except BenchError as error:
        results.failures.append(f"{name}: {error}")
        notes.append(f"FAILED: {error}")
    print(f"  {name:26}{time.perf_counter() - start:5.1f} s   {' '.join(notes)}", file=sys.stderr)


def save(results: Results, folder: Path) -> None:
    targets = [{**asdict(target), "is_met": target.is_met} for target in judge(results)]
    publish(folder, page(results), results.failures, {**asdict(results), "targets": targets})
    (folder / "results.svg").write_text(chart(results), encoding="utf-8")


def run(options: Namespace) -> bool:
    """Returns whether every result was right."""
    names = options.names or [*GROUPS, *STUDIES]
    cases, peers = chosen_cases(names), chosen_peers(options.peers)
    effort = Effort(3, 0.5) if options.quick else Effort(5, 1.5)
    bench = Bench(load_library(options.library), options.device, options.threads, options.folder)
    with bench.empty_cache() as cache, Context(bench.library, options.device, cache) as context:
        results = Results(context.device_name(), options.threads, list(map(version_of, peers)))
    start, others = time.perf_counter(), others_seconds()
    for case in cases:
        group = next(name for name, (members, _) in GROUPS.items() if CASES[case.name] in members)
        rivals = [peer for peer in peers if options.peers or peer in GROUPS[group][1]]
        with step(results, case.name) as notes:
            # Against OpenBLAS the race is close, and its workers are slow to go to sleep, so it gets more rounds.
            comparison = bench.compare(case, rivals, effort.times(3) if group == "blas" else effort)
            getattr(results, group).append(comparison)
            notes.append(progress(comparison))
    if "tiny_call" in names:
        with step(results, "tiny_call"):
            results.tiny_call = bench.tiny_call(effort)
    if "growth" in names:
        for case in [case for case in cases if CASES[case.name] in KERNEL_CASES] or KERNEL_CASES:
            with step(results, f"{case.name} × 10"):
                results.growth.append(bench.grow(case))
    results.seconds = time.perf_counter() - start
    results.others_share = max(0, others_seconds() - others) / results.seconds / len(os.sched_getaffinity(0))
    save(results, options.folder)
    return not results.failures
