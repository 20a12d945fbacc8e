"""The measurements. Each checks a rival's result before it times it."""

import ctypes
import statistics
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from .arrays import Array, keeps_denormals, largest_error, share_that_differs, uniform
from .cases import CASES, KERNELS, Case, Problem
from .command import BenchError
from .library import Call, Context
from .limits import Machine
from .native import load_c
from .peers import prepare, reference
from .results import Comparison, Growth
from .timing import Effort, Run, interleave

TOLERANCE = 1e-4
PEER_TOLERANCE = 1e-3  # they do not take long sums in blocks
STEPS_TOLERANCE = 0.005  # the share of points where rounding may change a count of steps
GROWTH = 10
TINY_CALLS = 2000


def check(rival: str, case: Case, actual: Array, expected: Array) -> float:
    if actual.shape != expected.shape:
        raise BenchError(f"{rival}'s result has the shape {actual.shape}, not {expected.shape}")
    if actual.dtype.kind == "i":
        error, tolerance = share_that_differs(actual, expected), STEPS_TOLERANCE if case.counts_steps else 0
    else:
        error, tolerance = largest_error(actual, expected), TOLERANCE if rival == "gpuc" else PEER_TOLERANCE
        tolerance *= 1e-8 if actual.dtype == np.float64 else 1
    if not error <= tolerance:
        raise BenchError(f"{rival}'s result is wrong: its error is {error:.2g}, and may be {tolerance:.2g}")
    if not keeps_denormals():
        raise BenchError(f"{rival} left the processor flushing denormals to zero")
    return error


@dataclass
class Bench:
    library: ctypes.CDLL
    device: str
    threads: int
    folder: Path

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.threads, self.folder)

    @contextmanager
    def empty_cache(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as cache:
            yield Path(cache).resolve()

    @contextmanager
    def compiled(self, case: Case, problem: Problem, cache: Path) -> Iterator[tuple[Call, float]]:
        """A call that has run once in a context of its own, and the seconds taken to load and compile its kernel."""
        with Context(self.library, self.device, cache) as context:
            start = time.perf_counter()
            kernel = context.load(case.path)
            loading = time.perf_counter() - start
            call = Call(context, kernel, [*problem.arguments, *(case.sizes if case.takes_sizes else ())], problem.shape)
            call()
            yield call, loading + context.stats().compile_ms / 1000

    def compare(self, case: Case, peers: list[str], effort: Effort) -> Comparison:
        result = Comparison(case.name, case.sizes)
        problem = case.make(*case.sizes)
        expected = reference(case, problem)
        with self.empty_cache() as cache, ExitStack() as stack:
            with self.compiled(case, problem, cache) as (_, seconds):
                result.compile_cold = seconds
            call, result.compile_cached = stack.enter_context(self.compiled(case, problem, cache))
            if call.context.stats().compiles:
                raise BenchError("gpuc compiled the kernel again, and did not find it in the cache")
            actual = call.read(problem.dtype)
            result.errors["gpuc"] = check("gpuc", case, actual, expected)
            rivals: dict[str, Run] = {"gpuc": call}
            scales = {}
            for peer in peers:
                if prepared := prepare(peer, case, problem, self.folder):
                    rivals[peer], out = prepared
                    rivals[peer]()
                    result.errors[peer] = check(peer, case, out, expected)
            if case.plain:
                rivals["plain"], operations = stack.enter_context(self.plain_form(CASES[case.plain], cache))
                scales["plain"] = problem.operations / operations
            else:
                trips = float(expected.mean()) if case.counts_steps else 1
                limit = self.machine.limit(problem, problem.operations * trips, actual.nbytes)
                rivals["limit"], scales["limit"] = limit.probe.run, limit.runs
            result.rounds = interleave(rivals, effort)
        if not case.plain:
            result.limit = limit.probe.name
            result.limit_rate = limit.probe.amount / statistics.median(result.rounds["limit"])
        for rival, scale in scales.items():
            result.rounds[rival] = [seconds * scale for seconds in result.rounds[rival]]
        return result

    @contextmanager
    def plain_form(self, case: Case, cache: Path) -> Iterator[tuple[Call, float]]:
        """A checked call of a case, and its operations."""
        problem = case.make(*case.sizes)
        with self.compiled(case, problem, cache) as (call, _):
            check("gpuc", case, call.read(problem.dtype), self.c_result(case, problem))
            yield call, problem.operations

    def c_result(self, case: Case, problem: Problem) -> Array:
        """A cheaper reference, which compare() checks against the one in double precision."""
        prepared = prepare("c", case, problem, self.folder)
        assert prepared
        run, out = prepared
        run()
        return out

    def grow(self, case: Case) -> Growth:
        large = case.with_more_work(GROWTH)
        with (
            self.empty_cache() as cache,
            self.plain_form(case, cache) as (small_call, _),
            self.plain_form(large, cache) as (large_call, _),
        ):
            rounds = interleave({"small": small_call, "large": large_call}, Effort(3, 0))
            sizes = [call.context.stats().reserved_bytes for call in (small_call, large_call)]
        return Growth(case.name, large.sizes, rounds, *sizes)

    def tiny_call(self, effort: Effort) -> Comparison:
        """gpuc is called from C, and NumPy from Python. Each makes a new result and frees it."""
        x, y = uniform(16), uniform(16)
        result = Comparison("tiny_call", (16,))
        with self.empty_cache() as cache, Context(self.library, self.device, cache) as context:
            call = Call(context, context.load(KERNELS / "add.gpuc"), [x, y], (16,))
            if not np.array_equal(call.read("float32"), x + y):
                raise BenchError("gpuc's result is wrong")
            numpy_loop = timeit.Timer("add(x, y)", globals={"add": np.add, "x": x, "y": y})
            rivals: dict[str, Run] = {
                "gpuc": partial(call.repeat, load_c("calls", self.folder), TINY_CALLS),
                "numpy": partial(numpy_loop.timeit, TINY_CALLS),
            }
            for rival, turns in interleave(rivals, effort).items():
                result.rounds[rival] = [seconds / TINY_CALLS for seconds in turns]
        return result
