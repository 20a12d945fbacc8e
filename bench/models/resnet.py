"""ResNet-18 at batch 1 against ONNX Runtime: time, start-up and peak memory."""

import statistics
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from safetensors.torch import load_file

from ..peers.tables import Column, Target, figure, table
from ..peers.timing import median_ratio
from .racing import Findings, GpucWorker, Worker, check_logits, take_turns

RUNS_IN_A_ROUND = 10
MOST_TIME = 1.15

Row = tuple[str, float, float]
COLUMNS: list[Column[Row]] = [
    ("Measure", lambda row: row[0]),
    ("gpuc", lambda row: figure(row[1])),
    ("ONNX Runtime", lambda row: figure(row[2])),
]


def export(model: torch.nn.Module, images: torch.Tensor, path: Path) -> None:
    if not path.exists():
        program = torch.onnx.export(model, (images,), input_names=["images"], verbose=False)
        program.save(path, external_data=False)


def start_up(launch: Callable[[], Worker]) -> Callable[[], float]:
    def start_once() -> float:
        with launch() as worker:
            return float(worker.first["seconds"])

    return start_once


def race(options: Namespace, cache: Path) -> Findings:
    folder = options.models / "resnet18"
    model = timm.create_model("resnet18").eval()
    model.load_state_dict(load_file(folder / "model.safetensors"))
    images = torch.randn(1, 3, 224, 224)
    expected = model(images).numpy()
    paths = [options.folder / name for name in ("resnet18.onnx", "images.npy", "onnx_logits.npy")]
    export(model, images, paths[0])
    np.save(paths[1], images.numpy())

    def start_gpuc() -> GpucWorker:
        return GpucWorker(options, "classify", folder, images.numpy(), RUNS_IN_A_ROUND, cache=cache)

    def start_onnx() -> Worker:
        return Worker(
            [sys.executable, "-B", "-m", f"{__package__}.onnx_worker", *paths, RUNS_IN_A_ROUND, options.threads]
        )

    cold = start_up(start_gpuc)()
    starts = take_turns({"gpuc start": start_up(start_gpuc), "onnx start": start_up(start_onnx)}, options.rounds)
    with start_gpuc() as ours, start_onnx() as theirs:
        check_logits("ResNet-18 in gpuc", ours.logits, expected)
        check_logits("ResNet-18 in ONNX Runtime", np.load(paths[2]), expected)
        rounds = take_turns({"gpuc": ours.round, "onnx": theirs.round}, 3 * options.rounds) | starts
        memory = ours.peak_bytes() / 1e6, (theirs.peak_bytes() - theirs.first["python_bytes"]) / 1e6
        if options.profile:
            ours.round("profile")

    ms = {name: 1e3 * statistics.median(times) for name, times in rounds.items()}
    rows = [
        ("One image, ms", ms["gpuc"], ms["onnx"]),
        ("First result with an empty cache, ms", 1e3 * cold, ms["onnx start"]),
        ("First result with a full cache, ms", ms["gpuc start"], ms["onnx start"]),
        ("Peak memory, MB", *memory),
    ]
    against = "ResNet-18's {}, against ONNX Runtime's".format
    targets = [
        Target(against("time"), median_ratio(rounds["gpuc"], rounds["onnx"]), MOST_TIME, is_ceiling=True),
        Target(against("cached start"), median_ratio(starts["gpuc start"], starts["onnx start"]), 1, is_ceiling=True),
        Target(against("peak memory"), memory[0] / memory[1], 1, is_ceiling=True),
    ]
    title = f"ResNet-18 at batch 1, in {ours.last['launches']} launches"
    return Findings(table(title, rows, COLUMNS), [f"ONNX Runtime {theirs.first['version']}"], rounds, targets)
