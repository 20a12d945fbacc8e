"""Times whole ONNX models: against ONNX Runtime on the cpu device, and against ncnn on Vulkan."""

import sys
from pathlib import Path

from ..peers.command import parser_for, run_package
from .run import PEERS

parser = parser_for("bench.onnx", __doc__, "build/bench-onnx", "--quick", "--threads", "--library")
parser.add_argument("names", nargs="*", metavar="MODEL", help=f"some of {', '.join(PEERS)} (default: all)")
parser.add_argument("--models", type=Path, default="build/onnx/models", help="(default: %(default)s)")
parser.add_argument("--cache", type=Path, help="a kernel cache to use in place of an empty one")
sys.exit(run_package("bench.onnx", parser.parse_intermixed_args()))
