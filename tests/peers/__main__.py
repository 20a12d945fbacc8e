"""Runs each function test_*(gpu) of each file compare_*.py in this folder, on each device."""

import argparse
import importlib
import os
import sys
import traceback
from pathlib import Path

import torch

from .binding import Gpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libgpuc.so")
    parser.add_argument("words", nargs="*", help="run only the tests whose file or name has one of these")
    arguments = parser.parse_args()
    tests = {
        f"{path.stem}.{name}": test
        for path in sorted(Path(__file__).parent.glob("compare_*.py"))
        for name, test in vars(importlib.import_module(f".{path.stem}", __package__)).items()
        if name.startswith("test_") and any(word in f"{path.stem}.{name}" for word in arguments.words or [""])
    }
    passed = failed = 0
    for device in [os.environ["GPUC_DEVICE"]] if os.environ.get("GPUC_DEVICE") else ["cpu", "vulkan"]:
        for name, test in tests.items():
            gpu = Gpu(arguments.library, device)
            torch.manual_seed(0)
            try:
                test(gpu)
                print(f"{device:8}{name}: passed", flush=True)
                passed += 1
            except Exception:
                print(f"{device:8}{name}: FAILED\n{traceback.format_exc()}", flush=True)
                failed += 1
            gpu.raw(None, "close", gpu)
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
