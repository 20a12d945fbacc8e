"""The tables of the results."""

import statistics

from .peers import PEERS
from .results import Comparison, Growth, Results
from .tables import TARGETS, Column, figure, table
from .targets import judge


def name(row: Comparison | Growth) -> str:
    return f"`{row.name}`"


def sizes(row: Comparison | Growth) -> str:
    return " × ".join(map(str, row.sizes))


def limit(row: Comparison) -> str:
    if not row.limit:
        return ""
    if row.limit == "FMA":
        return f"FMA, {figure(row.limit_rate, ' GFLOP/s', 2e-9)}"
    return f"{row.limit}, {figure(row.limit_rate, ' GB/s', 1e-9)}"


def share(row: Comparison) -> str:
    value = row.speedup("limit")
    return "" if value is None else f"{value:.0%}"


def against(heading: str, *rivals: str) -> Column[Comparison]:
    return heading, lambda row: figure(row.speedup(*rivals), "×")


COMPARISON: list[Column[Comparison]] = [
    ("Kernel", name),
    ("Sizes", sizes),
    ("gpuc, ms", lambda row: figure(row.seconds("gpuc"), scale=1e3)),
    *[against(title, peer) for peer, title in PEERS.items()],
    against("Faster of Numba and C", "numba", "c"),
    against("Plain form", "plain"),
    ("Limit", limit),
    ("Share", share),
]

GROWTH: list[Column[Growth]] = [
    ("Kernel", name),
    ("Sizes", sizes),
    ("ms", lambda row: figure(statistics.median(row.rounds["large"]), scale=1e3)),
    ("Time", lambda row: figure(row.time, "×")),
    ("MB", lambda row: figure(row.large_bytes, scale=1e-6)),
    ("Memory", lambda row: figure(row.memory, "×")),
]

COMPILING: list[Column[Comparison]] = [
    ("Kernel", name),
    ("Cold, ms", lambda row: figure(row.compile_cold, scale=1e3)),
    ("Cached, ms", lambda row: figure(row.compile_cached, scale=1e3)),
    ("Error", lambda row: f"{row.errors['gpuc']:.0e}" if row.errors["gpuc"] else "0"),
]

TINY_CALL: list[Column[Comparison]] = [
    ("Elements", sizes),
    ("gpuc from C, ns", lambda row: figure(row.seconds("gpuc"), scale=1e9)),
    ("NumPy's `add` from Python, ns", lambda row: figure(row.seconds("numpy"), scale=1e9)),
]


def progress(row: Comparison) -> str:
    times = [f"{rival} {figure(row.seconds(rival), scale=1e3)}" for rival in row.rounds]
    return f"ms: {', '.join(times)}"


def page(results: Results) -> list[str]:
    return [
        f"{results.device}. The run took {results.seconds:.0f} s, and other programs had"
        f" {results.others_share:.0%} of the cores' time.\n",
        "".join(f"- {version}\n" for version in results.versions),
        table("Targets", list(judge(results)), TARGETS),
        table("Plain kernels: how many times as fast as each peer", results.kernels, COMPARISON),
        table("Matmul against NumPy on OpenBLAS", results.blas, COMPARISON),
        table("Other kernels, and other ways to write them", results.rephrased, COMPARISON),
        table("The cost of a call", [results.tiny_call] if results.tiny_call else [], TINY_CALL),
        table("At ten times the work", results.growth, GROWTH),
        table("Compile time and error", results.kernels + results.blas + results.rephrased, COMPILING),
    ]
