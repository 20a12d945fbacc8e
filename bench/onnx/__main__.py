"""Times whole ONNX models: against ONNX Runtime on the cpu device, and against ncnn on Vulkan."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from ..peers.__main__ import set_environment
from ..peers.library import GpucError
from .run import PEERS, run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.onnx", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"some of {', '.join(PEERS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: %(default)s)")
    parser.add_argument("--library", type=Path, default="build/libgpuc.so", help="(default: %(default)s)")
    parser.add_argument("--models", type=Path, default="build/onnx/models", help="(default: %(default)s)")
    parser.add_argument("--folder", type=Path, default="build/bench-onnx", help="(default: %(default)s)")
    parser.add_argument("--cache", type=Path, help="a kernel cache to use in place of an empty one")
    options = parser.parse_intermixed_args()
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    if unknown := set(options.names) - set(PEERS):
        parser.error(f"there is no model '{unknown.pop()}'")
    options.names = options.names or list(PEERS)
    set_environment(options.threads, options.folder)
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        # In a process of its own, so that PyTorch's threads and memory are gone before the timing.
        export = [sys.executable, "-B", "-m", "bench.onnx.export", options.models, *options.names]
        subprocess.run(export, check=True, stdout=sys.stderr)
        return 0 if run(options) else 1
    except (GpucError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
