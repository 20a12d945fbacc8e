"""Runs the command on each shape at one size and at four times that, and fails if the cost grows much faster."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .models import MODELS
from .sources import SOURCES, Shape

FACTOR = 4
STEEPEST = 8  # halfway from in proportion, which is 4, to its square
SHORTEST_SECONDS = 0.05  # less than this above the smallest source's cost is noise
MOST_SECONDS = 60

# What each stage runs. The first two stop before the C compiler and the driver.
STAGES = {
    "c": ["compile", "--device", "cpu", "--emit", "c"],
    "glsl": ["compile", "--device", "vulkan", "--emit", "glsl"],
    "cpu": ["run", "--device", "cpu"],
    "vulkan": ["run", "--device", "vulkan"],
}


class RunError(Exception):
    pass


@dataclass
class Cost:
    seconds: float  # of processor time, with that of the C compiler
    megabytes: float  # at the peak of the largest process


def limit_time() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))


def measure(program: Path, stage: str, contents: str | bytes) -> Cost:
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("w+") as errors:
        folder = Path(name)
        verb, *options = STAGES[stage]
        if isinstance(contents, str):
            (subject := folder / "kernel.gpuc").write_text(contents)
            options += ["--output", "64"]
        else:
            (subject := folder / "model.onnx").write_bytes(contents)
            verb = "infer"
        (numbers := folder / "numbers.json").write_text(json.dumps([(i + 0.5) / 128 for i in range(64)]))
        process = subprocess.Popen(
            [program, verb, subject, numbers, numbers, *options],
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | {"GPUC_CACHE_DIR": name, "MESA_SHADER_CACHE_DISABLE": "true"},
            preexec_fn=limit_time,
        )
        _, process.returncode, used = os.wait4(process.pid, 0)
        seconds = used.ru_utime + used.ru_stime
        if process.returncode != 0:
            errors.seek(0)
            raise RunError(f"failed after {seconds:.1f} s: {errors.read().strip()[:300]}")
        return Cost(seconds, used.ru_maxrss / 1024)


def report(program: Path, shape: Shape, stage: str, scale: float) -> bool:
    """Prints a row, and says whether the cost is in proportion."""
    size = max(1, round(shape.size * scale))
    print(f"{shape.name:36} {stage:7} {size:5}", end="", flush=True)
    try:
        fixed, small, large = (measure(program, stage, shape.make(n)) for n in (1, size, FACTOR * size))
    except RunError as error:
        print(f"  {error}")
        return False
    time = (large.seconds - fixed.seconds) / max(small.seconds - fixed.seconds, SHORTEST_SECONDS)
    # The fixed peak may be another process's, which hides a small source's share.
    memory = (large.megabytes - fixed.megabytes) / max(small.megabytes - fixed.megabytes, fixed.megabytes)
    holds = max(time, memory) <= STEEPEST
    print(
        f" {small.seconds:7.2f} {large.seconds:7.2f} {time:6.1f}"
        f" {small.megabytes:7.0f} {large.megabytes:7.0f} {memory:6.1f}{'' if holds else '  too steep'}"
    )
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("program", type=Path, help="the gpuc command")
    parser.add_argument("names", nargs="*", help="parts of the names of shapes; by default all")
    parser.add_argument("--stages", default="c,glsl", help=f"some of {','.join(STAGES)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    options = parser.parse_intermixed_args()
    shapes = [s for s in SOURCES + MODELS if not options.names or any(part in s.name for part in options.names)]
    stages = options.stages.split(",")
    if not set(stages) <= set(STAGES):
        parser.error(f"the stages are {','.join(STAGES)}")
    rows = [(shape, stage) for shape in shapes for stage in stages if shape in SOURCES or STAGES[stage][0] == "run"]
    if not rows:
        parser.error("ONNX models need the stage cpu or vulkan" if shapes else "no shape has such a name")
    print(f"{'shape':36} {'stage':7} {'n':>5} {'s at n':>7} {'at 4n':>7} growth MB at n {'at 4n':>7} growth")
    verdicts = [report(options.program, shape, stage, options.scale) for shape, stage in rows]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
