"""Times the models of classify and generate against ONNX Runtime, PyTorch and llama.cpp, and checks their results."""

import argparse
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from ..peers.__main__ import set_environment

PARTS = ["resnet", "gpt2", "seeded"]  # each is a module with race()


def parse_options() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: the first two)")
    parser.add_argument("--rounds", type=int, default=7, help="(default: %(default)s)")
    parser.add_argument("--profile", action="store_true", help="also print the time of each of gpuc's kernels")
    parser.add_argument("--threads", type=int, default=cores, help="for gpuc and every peer (default: %(default)s)")
    parser.add_argument("--device", default="cpu", help="gpuc's device (default: %(default)s)")
    parser.add_argument("--pytorch-on", choices=["cpu", "cuda"], default="cpu", help="for the part `seeded`")
    parser.add_argument("--llama-cpp", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("--worker", type=Path, default="build/bench-models-worker", help="(default: %(default)s)")
    parser.add_argument("--models", type=Path, default="build/models", help="(default: %(default)s)")
    parser.add_argument("--folder", type=Path, default="build/bench-models", help="for results (default: %(default)s)")
    options = parser.parse_intermixed_args()
    if options.threads < 1 or options.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    return options


def run(options: argparse.Namespace) -> bool:
    """Returns whether every part ran, with right results."""
    import torch  # only now, as it reads the environment

    from ..peers.report import table
    from .racing import BenchError, GpucWorker
    from .results import TARGET_COLUMNS

    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    found, failures = {}, []
    for part in options.parts or PARTS[:2]:
        print(f"  {part}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as cache:
                found[part] = importlib.import_module(f".{part}", __package__).race(options, Path(cache))
        except (BenchError, OSError) as error:
            failures.append(f"- **Failed:** {part}: {error}\n")

    peers = ", ".join(version for each in found.values() for version in each.versions)
    targets = [target for each in found.values() for target in each.targets if options.device == "cpu"]
    heading = f"gpuc on {GpucWorker.device}, with {options.threads} threads. Against {peers}.\n" if found else ""
    tables = [table("Targets for the models", targets, TARGET_COLUMNS), *(each.table for each in found.values())]
    page = "\n".join(filter(None, [heading, *tables, "".join(failures)]))
    print("\n" + page)
    (options.folder / "results.md").write_text(page, encoding="utf-8")
    rounds = {part: each.rounds for part, each in found.items()}
    (options.folder / "results.json").write_text(json.dumps(rounds, indent=1) + "\n")
    return not failures


def main() -> int:
    options = parse_options()
    set_environment(options.threads, options.folder)
    options.folder.mkdir(parents=True, exist_ok=True)
    return 0 if run(options) else 1


if __name__ == "__main__":
    sys.exit(main())
