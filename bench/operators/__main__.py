"""Times gpuc's operators against PyTorch's at the shapes of four models, and checks every result."""

import argparse
import os
import sys
from pathlib import Path

from ..peers.__main__ import set_environment


def main() -> int:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="python -m bench.operators", description=__doc__)
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="the cases whose title has one of these (default: all)"
    )
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    parser.add_argument("--threads", type=int, default=cores, help="for gpuc and PyTorch (default: %(default)s)")
    parser.add_argument("--device", default="cpu", help="gpuc's device (default: %(default)s)")
    parser.add_argument("--pytorch-on", choices=["cpu", "cuda"], default="cpu", help="(default: %(default)s)")
    parser.add_argument("--library", type=Path, default="build/libgpuc.so", help="(default: %(default)s)")
    parser.add_argument("--folder", type=Path, default="build/bench-operators", help="(default: %(default)s)")
    options = parser.parse_intermixed_args()
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    set_environment(options.threads, options.folder)
    # PyTorch reads the environment as it is imported.
    from ..peers.library import GpucError
    from .run import run

    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        return 0 if run(options) else 1
    except (GpucError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
