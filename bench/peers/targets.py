"""What the cpu device must show. A target is judged only if the run measured all that it needs."""

import statistics
from collections.abc import Iterator

from .cases import BLAS_CASES, CASES, KERNEL_CASES, REPHRASED_CASES
from .results import Comparison, Results
from .tables import Target


def speedups(comparisons: list[Comparison], *rivals: str) -> dict[str, float]:
    return {each.name: speedup for each in comparisons if (speedup := each.speedup(*rivals)) is not None}


def lowest(subject: str, values: dict[str, float], bound: float) -> Target:
    name = min(values, key=values.__getitem__)
    return Target(f"{subject} (`{name}`)", values[name], bound)


def highest(subject: str, values: dict[str, float], bound: float) -> Target:
    name = max(values, key=values.__getitem__)
    return Target(f"{subject} (`{name}`)", values[name], bound, is_ceiling=True)


def judge(results: Results) -> Iterator[Target]:
    blas = speedups(results.blas, "numpy")
    for case in BLAS_CASES:
        if case.name in blas:
            yield Target(f"Matmul against OpenBLAS at {' × '.join(map(str, case.sizes))}", blas[case.name], 0.9)

    loops = speedups(results.kernels, "numba", "c")
    if len(loops) == len(KERNEL_CASES):
        yield Target("Against the faster of Numba and C: geometric mean", statistics.geometric_mean(loops.values()), 4)
        yield lowest("Against the faster of Numba and C: lowest", loops, 0.8)

    rephrased = speedups(results.rephrased, "c")
    if len(rephrased) == len(REPHRASED_CASES):
        yield lowest("Other kernels against C: lowest", rephrased, 0.8)
        reworded = [each for each in results.rephrased if CASES[each.name].function == CASES[each.name].plain]
        yield lowest("The same matmul in other words, against the plain one: lowest", speedups(reworded, "plain"), 0.8)

    for name, share in speedups(results.kernels, "limit").items():
        if CASES[name].must_stream:
            yield Target(f"Share of memory bandwidth: `{name}`", share, 0.8)

    if results.tiny_call and (speedup := results.tiny_call.speedup("numpy")):
        yield Target("Time of a call on 16 elements, against NumPy's `add`", 1 / speedup, 5, is_ceiling=True)

    # Larger arrays fall out of a cache, so time is allowed twice its share.
    if len(results.growth) == len(KERNEL_CASES):
        yield highest("Time at ten times the work: highest", {each.name: each.time for each in results.growth}, 20)
        yield highest("Memory at ten times the work: highest", {each.name: each.memory for each in results.growth}, 12)
