"""Times PyTorch on the cases that `bench-gpu device` lists, and prints a line of JSON for each.

The method is gpuc's: the host's clock over a run of calls and one wait, with a new result from each call.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # read by cuBLAS and cuDNN, whatever PyTorch asks of them

import torch  # noqa: E402
from torch.nn import functional  # noqa: E402

WARM_UP_SECONDS = 0.2
SAMPLE_SECONDS = 0.02
SAMPLES = 5

FORMS: dict[str, Callable[..., Any]] = {
    "matmul": torch.matmul,
    "matmul_half": torch.matmul,
    "convolution": lambda image, filters: functional.conv2d(image[None], filters, padding=1)[0],
    "copy": torch.clone,
    "saxpy": lambda a, x, y: torch.add(y, x, alpha=a),
    "total": lambda values: values.sum(0, keepdim=True),
    "weighted_average": lambda values, weights: (values @ weights) / weights.sum(0, keepdim=True),
    "row_sums": lambda a: a.sum(1),
    "column_sums": lambda a: a.sum(0),
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, scale, shift: functional.layer_norm(x, scale.shape, scale, shift),
    "transpose": lambda a: a.T.contiguous(),
}


def configure_pytorch() -> None:
    """cuDNN seeks its fastest method. Products of float32 stay in float32, and those of halves are summed in it."""
    torch.backends.cudnn.benchmark = True
    if hasattr(torch.backends.cudnn, "conv"):
        torch.backends.cuda.matmul.fp32_precision = "ieee"
        torch.backends.cudnn.conv.fp32_precision = "ieee"
    else:
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False


def milliseconds_per_call(call: Callable[[], object], wait: Callable[[], object]) -> float:
    def sample(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return time.perf_counter() - start

    calls = 1
    while sample(calls) < SAMPLE_SECONDS:
        calls *= 2
    deadline = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < deadline:
        sample(calls)
    return statistics.median(sample(calls) for _ in range(SAMPLES)) / calls * 1e3


def measure(case: dict[str, Any], device: str) -> dict[str, Any]:
    """The result is checked against the same form in double precision."""
    form, dtype = FORMS[case["name"]], getattr(torch, case["type"])
    inputs = [torch.rand(shape, device=device).to(dtype) if shape else 0.5 for shape in case["inputs"]]
    actual = form(*inputs)
    expected = form(*[each if isinstance(each, float) else each.double() for each in inputs])
    size = expected.abs()
    error = float(((actual - expected).abs() / size.clamp(min=size.mean())).max())
    if list(actual.shape) != case["output"] or not error <= case["tolerance"]:
        return {"failure": "wrong"}
    del actual, expected, size
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    return {"error": error, "ms": milliseconds_per_call(lambda: form(*inputs), wait)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the output of `bench-gpu device`")
    parser.add_argument("device", choices=["cuda", "cpu"])
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print(json.dumps({"pytorch": f"{torch.__version__} finds no CUDA device"}))
        return
    where = torch.cuda.get_device_name() if options.device == "cuda" else "the processor"
    print(json.dumps({"pytorch": f"{torch.__version__} on {where}, with TF32 off"}), flush=True)
    configure_pytorch()
    torch.manual_seed(1)
    for case in json.loads(options.cases.read_text())["cases"]:
        try:
            outcome = measure(case, options.device)
        except RuntimeError as error:
            print(f"PyTorch, {case['name']}: {error}", file=sys.stderr)
            outcome = {"failure": "failed"}
        print(json.dumps({"case": case["name"], "variant": "pytorch", **outcome}), flush=True)


if __name__ == "__main__":
    main()
