"""Times plain kernels on gpuc's cpu device against NumPy, Numba, Taichi and C, and checks every result."""

import sys

from .command import parser_for, run_package

parser = parser_for("bench.peers", __doc__, "build/bench-cpu", "--quick", "--threads", "--device", "--library")
parser.add_argument(
    "names",
    nargs="*",
    metavar="NAME",
    help="kernels, blas, rephrased, tiny_call, growth, or a case: matmul, matmul=300x200x100 (default: all)",
)
parser.add_argument("--peers", help="none, or some of numpy,numba,taichi,c (default: each table's own)")
sys.exit(run_package("bench.peers", parser.parse_intermixed_args()))
