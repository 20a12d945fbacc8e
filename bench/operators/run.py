"""The race, and its tables."""

import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import c_int64, c_void_p
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from ..gpu.pytorch_times import configure_pytorch
from ..peers.arrays import Array, allocate, largest_error, uniform
from ..peers.command import BenchError, UsageError
from ..peers.library import DTYPES, Context, load_library
from ..peers.limits import Machine
from ..peers.tables import TARGETS, Column, Target, figure, publish, table
from ..peers.timing import Effort, Rounds, interleave, median_ratio
from .cases import MODELS, NONE, Case, linear

TOLERANCE = 1e-4
CALLS_ON_A_GPU = 20  # between waits, so that the wait is not what is timed
MEAN_TARGET, LEAST_TARGET = 1.0, 0.5

WEIGHTS = 16384, 4096  # 256 MiB in float32, which is past the cache
GROUP = 32
PACKED = {"int8": 2.3, "int4": 3.0}  # how many times as fast as float32 each should be
BANDWIDTH_TARGET = 0.8


@dataclass
class Row:
    model: str
    function: str
    detail: str
    error: float
    compile_ms: float
    rounds: Rounds

    @property
    def speedup(self) -> float:
        return median_ratio(self.rounds["pytorch"], self.rounds["gpuc"])

    @property
    def speedup_unconverted(self) -> float | None:
        times = self.rounds.get("gpuc, unconverted")
        return median_ratio(self.rounds["pytorch"], times) if times else None


COLUMNS: list[Column[Row]] = [
    ("Model", lambda row: row.model),
    ("Operator", lambda row: f"`{row.function}`"),
    ("Sizes", lambda row: row.detail),
    ("gpuc, µs", lambda row: figure(statistics.median(row.rounds["gpuc"]), scale=1e6)),
    ("PyTorch, µs", lambda row: figure(statistics.median(row.rounds["pytorch"]), scale=1e6)),
    ("Times as fast", lambda row: figure(row.speedup, "×")),
    ("Unconverted", lambda row: figure(row.speedup_unconverted, "×")),
    ("Compile, ms", lambda row: figure(row.compile_ms)),
]


class Operator:
    """One of gpuc's operators with its arguments on the device, for a `with` statement. A float is a tensor there."""

    def __init__(self, context: Context, case: Case, operands: list[Array]) -> None:
        self.context, self.library = context, context.library
        self.function = self.library[f"gpuc_{case.function}"]
        self.function.restype = self.library.gpuc_none.restype = c_void_p
        self.tensors: list[c_void_p] = []
        self.arguments = list(map(self.argument, [*operands, *case.settings]))

    def argument(self, given: object) -> object:
        if not isinstance(given, float | np.ndarray):
            return c_void_p(self.library.gpuc_none()) if given is NONE else given
        self.tensors.append(c_void_p(self.context.value(np.asarray(given, np.float32)).bits))
        return self.tensors[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for tensor in self.tensors:
            self.library.gpuc_release(tensor)

    def __call__(self) -> None:
        result = self.function(*self.arguments)
        self.context.require(result)
        self.library.gpuc_release(result)

    def is_row_major(self) -> bool:
        result = self.function(*self.arguments)
        answer = bool(self.library.gpuc_is_contiguous(result))
        self.library.gpuc_release(result)
        return answer

    def call_and_convert(self) -> None:
        """Stores the result in row-major order, as PyTorch does."""
        result = self.function(*self.arguments)
        converted = self.library.gpuc_contiguous(result)
        self.context.require(converted)
        self.library.gpuc_release(converted)
        self.library.gpuc_release(result)

    def wait(self) -> None:
        self.context.require(self.library.gpuc_sync(self.context.handle) == 0)

    def error(self, expected: Array) -> float:
        out = self.context.take(self.function(*self.arguments), "float32")
        error = largest_error(out, expected) if out.shape == expected.shape else np.inf
        if not error <= TOLERANCE:
            raise BenchError(f"the result is off by {error:.1e}")
        return error


def repeated(call: Callable[[], object], wait: Callable[[], object], calls: int) -> Callable[[], None]:
    def run_calls() -> None:
        for _ in range(calls):
            call()
        wait()

    return run_calls


def race(context: Context, model: str, case: Case, options: Namespace) -> Row:
    """gpuc's result is checked against PyTorch's in double precision, before the timing and after it."""
    operands = [uniform(*sizes, low=0.5 if i == case.positive else -1) for i, sizes in enumerate(case.operands)]
    tensors = [torch.from_numpy(operand).to(options.pytorch_on) for operand in operands]
    expected = case.pytorch(*[tensor.double() for tensor in tensors]).cpu().numpy()
    on_gpu = options.pytorch_on == "cuda"
    calls = CALLS_ON_A_GPU if on_gpu else 1
    compiled_before = context.stats().compile_ms
    with Operator(context, case, operands) as ours:
        ours.error(expected)
        rivals = {
            "gpuc": repeated(ours, ours.wait, calls),
            "pytorch": repeated(lambda: case.pytorch(*tensors), torch.cuda.synchronize if on_gpu else int, calls),
        }
        if not ours.is_row_major():
            rivals["gpuc, unconverted"] = rivals["gpuc"]
            rivals["gpuc"] = repeated(ours.call_and_convert, ours.wait, calls)
        rounds = interleave(rivals, Effort(3, 0) if options.quick else Effort(7, 1.5))
        error = ours.error(expected)
    rounds = {rival: [seconds / calls for seconds in times] for rival, times in rounds.items()}
    return Row(model, case.function, case.detail, error, context.stats().compile_ms - compiled_before, rounds)


def pack_weights(ours: Operator, name: str) -> Array:
    """Replaces a linear layer's weights, and gives the numbers that they now stand for."""
    library, quantize = ours.library, ours.library["gpuc_quantize"]
    quantize.restype = c_void_p
    packed = quantize(ours.arguments[1], library.gpuc_quant_format_from_name(name.encode()), c_int64(GROUP), -1)
    ours.context.require(packed)
    ours.tensors.append(c_void_p(packed))
    ours.arguments[1] = ours.tensors[-1]
    weights = allocate(*WEIGHTS)
    ours.context.require(library.gpuc_read(packed, DTYPES["float32"], weights.ctypes.data, weights.size) == 0)
    return weights


def matrix_vector_targets(context: Context, options: Namespace) -> list[Target]:
    case = linear(1, WEIGHTS[1], WEIGHTS[0])
    x, weights, bias = operands = [uniform(*sizes, low=-1) for sizes in case.operands]
    probe = Machine(options.threads, options.folder).stream(1, 0)
    rivals: dict[str, Callable[[], object]] = {"memory": probe.run}
    with ExitStack() as stack:
        for name in ("float32", *PACKED):
            ours = stack.enter_context(Operator(context, case, operands))
            ours.error(x @ (pack_weights(ours, name) if name in PACKED else weights).T + bias)
            rivals[name] = repeated(ours, ours.wait, 1)
        rounds = interleave(rivals, Effort(3, 0) if options.quick else Effort(7, 3))
    share = median_ratio(rounds["memory"], rounds["float32"]) * weights.nbytes / probe.amount
    return [Target(f"`linear`, {case.detail}, against memory bandwidth", share, BANDWIDTH_TARGET)] + [
        Target(f"The same in {name}, against float32", median_ratio(rounds["float32"], rounds[name]), least)
        for name, least in PACKED.items()
    ]


def heading(context: Context, options: Namespace) -> str:
    where = torch.cuda.get_device_name() if options.pytorch_on == "cuda" else f"{options.threads} threads"
    notice = " This is a software driver, so these are not GPU times." if context.is_software() else ""
    return f"gpuc on {context.device_name()}, and PyTorch {torch.__version__} on {where}.{notice}\n"


def targets(rows: list[Row]) -> list[Target]:
    slowest = min(rows, key=lambda row: row.speedup)
    return [
        Target(f"Geometric mean of {len(rows)}", statistics.geometric_mean(row.speedup for row in rows), MEAN_TARGET),
        Target(f"The slowest: `{slowest.function}`, {slowest.detail}", slowest.speedup, LEAST_TARGET),
    ]


def run(options: Namespace) -> bool:
    """Returns whether gpuc's results were all right. The cases share a context, as a program's layers would."""
    if options.pytorch_on == "cuda" and not torch.cuda.is_available():
        raise BenchError(f"PyTorch {torch.__version__} finds no CUDA device")
    configure_pytorch()
    torch.set_num_threads(options.threads)
    rows, failures = [], []
    library = load_library(options.library)
    with tempfile.TemporaryDirectory() as cache, Context(library, options.device, Path(cache)) as context:
        first_line = heading(context, options)
        for model, case in ((model, case) for model, cases in MODELS.items() for case in cases):
            title = f"{model} {case.function} {case.detail}"
            if options.words and not any(word in title for word in options.words):
                continue
            try:
                with torch.inference_mode():
                    rows.append(race(context, model, case, options))
                print(f"  {title}: {figure(rows[-1].speedup, '×')}", file=sys.stderr)
            except BenchError as error:
                failures.append(f"{title}: {error}")
        wants_packed = options.device == "cpu" and (not options.words or "packed" in options.words)
        packed = matrix_vector_targets(context, options) if wants_packed else []
    if not rows and not failures and not packed:
        raise UsageError(f"no case's title has any of {options.words}")
    judged = (targets(rows) if rows and options.device == "cpu" else []) + packed
    parts = [first_line, table("Targets for the operators", judged, TARGETS), table("Operators", rows, COLUMNS)]
    publish(options.folder, parts, failures, list(map(asdict, rows)))
    return not failures
