"""Runs the chosen parts, and joins their tables."""

import importlib
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import torch

from ..peers.command import BenchError
from ..peers.tables import TARGETS, publish, table
from .racing import Findings, GpucWorker


def run(options: Namespace) -> bool:
    """Returns whether every part ran, with right results."""
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    found: dict[str, Findings] = {}
    failures = []
    for part in options.parts:
        print(f"  {part}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as cache:
                found[part] = importlib.import_module(f".{part}", __package__).race(options, Path(cache))
        except (BenchError, OSError) as error:
            failures.append(f"{part}: {error}")

    peers = ", ".join(version for each in found.values() for version in each.versions)
    targets = [target for each in found.values() for target in each.targets if options.device == "cpu"]
    heading = f"gpuc on {GpucWorker.device}, with {options.threads} threads. Against {peers}.\n" if found else ""
    tables = [table("Targets for the models", targets, TARGETS), *(each.table for each in found.values())]
    publish(options.folder, [heading, *tables], failures, {part: each.rounds for part, each in found.items()})
    return not failures
