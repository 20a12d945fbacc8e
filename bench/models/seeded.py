"""The models with seeded weights against eager PyTorch, on any device. It needs only PyTorch and NumPy."""

import statistics
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..gpu.pytorch_times import configure_pytorch
from ..peers.command import BenchError
from ..peers.tables import Column, figure, table
from ..peers.timing import Rounds, median_ratio
from .plain import Gpt2, LanguageModel, ResNet, SmolLm
from .racing import Findings, GpucWorker, Round, check_logits, take_turns, timed

PROMPT = [464, 3139, 286, 4881]

Row = tuple[str, float, Rounds]  # a title, the error in the logits, and the times
COLUMNS: list[Column[Row]] = [
    ("Model", lambda row: row[0]),
    ("gpuc, ms", lambda row: figure(statistics.median(row[2]["gpuc"]), scale=1e3)),
    ("PyTorch, ms", lambda row: figure(statistics.median(row[2]["pytorch"]), scale=1e3)),
    ("Times as fast", lambda row: figure(median_ratio(row[2]["pytorch"], row[2]["gpuc"]), "×")),
    ("Error", lambda row: f"{row[1]:.0e}"),
]


def decode(model: LanguageModel, steps: int) -> float:
    token, start = PROMPT[-1], time.perf_counter()
    for step in range(steps):
        token = int(model(token, len(PROMPT) - 1 + step).argmax())
    return (time.perf_counter() - start) / steps


def race_resnet(options: Namespace, cache: Path, folder: Path, steps: int) -> Row:
    model, images = ResNet(options.pytorch_on), torch.randn(1, 3, 224, 224, device=options.pytorch_on)
    expected = model(images).cpu().numpy()
    model.save(folder)
    with GpucWorker(options, "classify", folder, images.cpu().numpy(), steps, cache=cache) as ours:
        error = check_logits("ResNet-18", ours.logits, expected)
        rivals = {"gpuc": ours.round, "pytorch": timed(lambda: model(images).cpu(), steps)}
        return "ResNet-18, an image", error, take_turns(rivals, options.rounds)


def race_language(options: Namespace, cache: Path, folder: Path, steps: int, title: str, model: LanguageModel) -> Row:
    expected = [model(token, position) for position, token in enumerate(PROMPT)][-1].cpu().numpy()
    model.save(folder)
    with GpucWorker(options, "generate", folder, np.int32(PROMPT), steps, "stored", cache=cache) as ours:
        error = check_logits(title, ours.logits, expected)
        rivals: dict[str, Round] = {"gpuc": ours.round, "pytorch": partial(decode, model, steps)}
        return f"{title}, a token", error, take_turns(rivals, options.rounds)


def race(options: Namespace, cache: Path) -> Findings:
    on_gpu = options.pytorch_on == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise BenchError(f"PyTorch {torch.__version__} finds no CUDA device")
    configure_pytorch()
    steps = 48 if on_gpu else 2
    with tempfile.TemporaryDirectory() as folder:
        setting = options, cache, Path(folder), steps
        rows = [
            race_resnet(*setting),
            race_language(*setting, "GPT-2", Gpt2(options.pytorch_on)),
            race_language(*setting, "SmolLM2-135M", SmolLm(options.pytorch_on)),
        ]
    where = torch.cuda.get_device_name() if on_gpu else "the processor"
    rounds = {f"{title}: {rival}": times for title, _, each in rows for rival, times in each.items()}
    return Findings(
        table("Seeded models in float32", rows, COLUMNS), [f"PyTorch {torch.__version__} on {where}"], rounds
    )
