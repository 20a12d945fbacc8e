"""Times plain kernels on Vulkan against Taichi and ncnn on the same driver, and checks every result."""

import os
import sys

from ..command import CORES, parser_for, run_package

parser = parser_for("bench.peers.vulkan", __doc__, "build/bench-peers", "--quick", "--library")
parser.add_argument("names", nargs="*", metavar="NAME", help="a case: matmul, matmul=256x256x256 (default: all)")
parser.set_defaults(threads=CORES)
os.environ["TI_ARCH"] = "vulkan"
sys.exit(run_package("bench.peers.vulkan", parser.parse_intermixed_args()))
