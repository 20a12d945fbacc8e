"""Usage: python -m bench.python C_PROGRAM RESULTS.md

What calling gpuc from Python costs on the `cpu` device, with NumPy arrays in and out. The two sides of each comparison
take turns, and each time is a median. It fails if a result is wrong or a target is missed.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import gpuc

MATMUL = "bench/kernels/matmul.gpuc"
ROUNDS = 40
# The other side's idle threads spin for a while before they sleep.
REST_SECONDS = 0.02

Timer = Callable[[], float]


def in_turns(*timers: Timer) -> list[float]:
    """A turn is three runs, of which the first wakes the threads and fills the caches."""
    times: list[list[float]] = [[] for _ in timers]
    for _ in range(ROUNDS):
        for timer, own in zip(timers, times, strict=True):
            time.sleep(REST_SECONDS)
            own += [timer() for _ in range(3)][1:]
    return [median(own) for own in times]


def matmul_seconds(gpu: gpuc.GPU, program: str) -> list[float]:
    a, b = np.random.default_rng(1).random((2, 1024, 1024), np.float32)
    kernel = gpu.load_kernel(MATMUL)
    np.testing.assert_allclose(kernel(a, b), a.astype(float) @ b.astype(float), rtol=1e-5)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/a.npy", a)
        np.save(f"{folder}/b.npy", b)
        command = [program, MATMUL, f"{folder}/a.npy", f"{folder}/b.npy"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def from_c() -> float:
                assert process.stdout
                print(file=process.stdin, flush=True)
                return float(process.stdout.readline()) / 1000

            return in_turns(lambda: timeit.timeit(lambda: kernel(a, b), number=1), from_c)


def small_call_seconds(gpu: gpuc.GPU) -> list[float]:
    a, b = np.random.default_rng(1).random((2, 16), np.float32)
    kernel = gpu.create_kernel("a + b")
    np.testing.assert_array_equal(kernel(a, b), a + b)

    def timer(function: object, calls: int = 5000) -> Timer:
        loop = timeit.Timer("function(a, b)", globals={"function": function, "a": a, "b": b})
        return lambda: loop.timeit(calls) / calls

    return in_turns(timer(kernel), timer(np.add))


def main() -> None:
    gpu = gpuc.GPU("cpu")
    rows = [
        ("The plain matmul at 1024³", "The same call from C", matmul_seconds(gpu, sys.argv[1]), 1.1),
        ("`a + b` on 16 elements", "NumPy's `add`", small_call_seconds(gpu), 15),
    ]
    table = "| Call | From Python, µs | Against | Its time, µs | Ratio | At most |\n|---|--:|---|--:|--:|--:|\n"
    for call, peer, (ours, theirs), target in rows:
        table += f"| {call} | {ours * 1e6:,.2f} | {peer} | {theirs * 1e6:,.2f} | {ours / theirs:.2f}× | {target}× |\n"
    table += f"\nPython {sys.version.split()[0]} and NumPy {np.__version__}, on {gpu.device.name}.\n"
    print(table, end="")
    Path(sys.argv[2]).write_text(table)
    if missed := [call for call, _, (ours, theirs), target in rows if ours > target * theirs]:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
