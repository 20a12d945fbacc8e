"""Times the models of classify and generate against ONNX Runtime, PyTorch and llama.cpp, and checks their results."""

import sys
from pathlib import Path

from ..peers.command import count, parser_for, run_package

PARTS = ["resnet", "gpt2", "seeded"]  # each is a module with race(); only the last heeds --pytorch-on

parser = parser_for("bench.models", __doc__, "build/bench-models", "--threads", "--device", "--pytorch-on")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: the first two)")
parser.add_argument("--rounds", type=count, default=7, help="(default: %(default)s)")
parser.add_argument("--profile", action="store_true", help="also print the time of each of gpuc's kernels")
parser.add_argument("--llama-cpp", type=Path, help="the folder of llama.cpp's programs")
parser.add_argument("--worker", type=Path, default="build/bench-models-worker", help="(default: %(default)s)")
parser.add_argument("--models", type=Path, default="build/models", help="(default: %(default)s)")
options = parser.parse_intermixed_args()
options.parts = options.parts or PARTS[:2]
if not set(options.parts) <= set(PARTS):
    parser.error(f"the parts are {', '.join(PARTS)}")
sys.exit(run_package("bench.models", options))
