"""What the benchmarks' commands share. It imports no peer, as they read the environment when they are imported."""

import importlib
import os
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


class UsageError(Exception):
    pass


class BenchError(Exception):
    """A wrong result, or a rival that failed."""


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


OPTIONS: dict[str, dict[str, Any]] = {
    "--quick": {"action": "store_true", "help": "fewer rounds"},
    "--threads": {"type": count, "default": CORES, "help": "for gpuc and every peer (default: %(default)s)"},
    "--device": {"default": "cpu", "help": "gpuc's device (default: %(default)s)"},
    "--pytorch-on": {"choices": ["cpu", "cuda"], "default": "cpu", "help": "(default: %(default)s)"},
    "--library": {"type": Path, "default": "build/libgpuc.so", "help": "(default: %(default)s)"},
}


def parser_for(package: str, description: str | None, folder: str, *options: str) -> ArgumentParser:
    """It has --folder, and those of OPTIONS that are named."""
    parser = ArgumentParser(prog=f"python -m {package}", description=description)
    parser.add_argument("--folder", type=Path, default=folder, help="for results (default: %(default)s)")
    for name in options:
        parser.add_argument(name, **OPTIONS[name])
    return parser


def set_environment(threads: int, folder: Path) -> None:
    for name in ("GPUC_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[name] = str(threads)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these would hold OpenBLAS to slower kernels
        os.environ.pop(name, None)
    os.environ["NUMBA_CACHE_DIR"] = str(folder.resolve() / "numba")
    # Otherwise Taichi prints a banner, and asks its makers' server for the latest version.
    os.environ.update(ENABLE_TAICHI_HEADER_PRINT="0", TI_SKIP_VERSION_CHECK="ON")


def run_package(package: str, options: Namespace) -> int:
    """Calls run() in the package's run.py, which says whether every result was right. Gives the exit status."""
    set_environment(options.threads, options.folder)
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        return 0 if importlib.import_module(f"{package}.run").run(options) else 1
    except (UsageError, BenchError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
