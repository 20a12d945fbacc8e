"""Times plain kernels on Vulkan against Taichi and ncnn on the same driver, and checks every result."""

import argparse
import os
import sys
from pathlib import Path

from ..__main__ import set_environment


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.peers.vulkan", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case: matmul, matmul=256x256x256 (default: all)")
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    parser.add_argument("--library", type=Path, default="build/libgpuc.so", help="(default: %(default)s)")
    parser.add_argument("--folder", type=Path, default="build/bench-peers", help="for results (default: %(default)s)")
    options = parser.parse_intermixed_args()
    set_environment(len(os.sched_getaffinity(0)), options.folder)
    os.environ["TI_ARCH"] = "vulkan"
    # The peers read the environment as they are imported.
    from ..library import GpucError
    from ..run import UsageError
    from .run import run

    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        return 0 if run(options) else 1
    except (UsageError, GpucError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


if __name__ == "__main__":
    sys.exit(main())
