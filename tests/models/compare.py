"""Runs classify and generate on the real models, on each device, and compares them with timm and transformers."""

import argparse
import functools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image

from . import references

PHOTO = Path("examples/cat.jpg")
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n    if n < 2:",
    "In a shocking finding, scientists discovered a herd of unicorns living in a remote, previously unexplored valley "
    "in the Andes. Even more surprising was that they spoke perfect English, and that each of them had read all of "
    "Dickens. The leader of the expedition, who had spent eleven years in those mountains, said at a press conference:",
]
AWKWARD_TEXT = "Ça déçoit, naïve Zoë. 東京は晴れ、서울은 비. 👩‍👩‍👧 🇮🇸🙂   three  spaces\t\n\n  it's 12345  "
GREEDY_TOKENS = 32
LOGITS_TOLERANCE = 1e-3
MOST_LAUNCHES = 30


Claims = Iterator[tuple[bool, str]]


@dataclass
class Programs:
    """The two examples, on one device and one model."""

    folder: Path
    device: str
    model: Path
    scratch: Path

    def run(self, program: str, *arguments: object) -> subprocess.CompletedProcess:
        command = [self.folder / program, "--model", self.model, *map(str, arguments)]
        environment = {**os.environ, "GPUC_DEVICE": self.device}
        result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode != 0:
            raise RuntimeError(result.stderr)
        return result

    def logits(self, path: Path) -> torch.Tensor:
        self.run("classify", "--logits", self.scratch / "logits.npy", path)
        return torch.from_numpy(np.load(self.scratch / "logits.npy"))

    def tokens(self, prompt: str, count: int) -> list[int]:
        printed = self.run("generate", "--print-ids", "--endless", "--tokens", count, prompt).stdout
        return list(map(int, printed.split()))


def check_resnet(ours: Programs) -> Claims:
    model = references.load_resnet(ours.model)
    photo = Image.open(PHOTO)
    photo.rotate(90, expand=True).resize((1201, 1700)).convert("RGBA").save(ours.scratch / "large, upright.png")
    photo.resize((97, 60)).convert("L").save(ours.scratch / "small, grey.png")
    for path in [PHOTO, *sorted(ours.scratch.glob("*.png"))]:
        error = (ours.logits(path) - model(references.prepare_photo(path, model.pretrained_cfg))).abs().max()
        yield error <= LOGITS_TOLERANCE, f"logits for {path.name} are within {error:.1e}"

    images = timm.data.create_transform(**timm.data.resolve_data_config(model.pretrained_cfg))(photo)[None]
    np.save(ours.scratch / "images.npy", images.numpy())
    error = (ours.logits(ours.scratch / "images.npy") - model(images)).abs().max()
    yield error <= LOGITS_TOLERANCE, f"logits for timm's own input are within {error:.1e}"

    result = ours.run("classify", "--launches", PHOTO)
    names = timm.data.ImageNetInfo()
    expected = [names.index_to_description(index) for index in model(images)[0].topk(5).indices.tolist()]
    yield (
        [line[8:] for line in result.stdout.splitlines()] == expected,
        f"the top five labels are timm's, from {expected[0]}",
    )
    launches = int(re.search(r"(\d+) launches", result.stderr)[1])
    yield launches <= MOST_LAUNCHES, f"the graph has {launches} launches"


@functools.cache
def expected_of(folder: Path) -> tuple:
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    model = references.load_language_model(folder)
    continued = [references.greedy_tokens(model, tokenizer.encode(prompt), GREEDY_TOKENS) for prompt in PROMPTS]
    return tokenizer, continued, references.perplexity(model, tokenizer.encode(PROMPTS[-1]))


def check_language_model(ours: Programs) -> Claims:
    tokenizer, continued, perplexity = expected_of(ours.model)
    yield ours.tokens(AWKWARD_TEXT, 0) == tokenizer.encode(AWKWARD_TEXT), "ids of accents, CJK, emoji and spaces"
    for prompt, expected in zip(PROMPTS, continued, strict=True):
        yield ours.tokens(prompt, GREEDY_TOKENS) == expected, f"{GREEDY_TOKENS} greedy tokens after {prompt[:24]!r}"

    (ours.scratch / "text").write_text(PROMPTS[-1])
    for options, tolerance in [((), 1e-3), (("--weights", "int8"), 0.05)]:
        printed = ours.run("generate", *options, "--perplexity", ours.scratch / "text").stdout
        found = float(re.search(r"perplexity ([\d.]+)", printed)[1])
        yield (
            abs(found / perplexity - 1) <= tolerance,
            f"perplexity {found} against {perplexity:.3f} {' '.join(options)}",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of classify and generate")
    parser.add_argument("folder", type=Path, help="the folder of the models")
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    verdicts = []
    for device in [os.environ["GPUC_DEVICE"]] if os.environ.get("GPUC_DEVICE") else ["cpu", "vulkan"]:
        for model in arguments.models:
            check = check_resnet if model.startswith("resnet") else check_language_model
            with tempfile.TemporaryDirectory() as scratch:
                for held, claim in check(Programs(arguments.programs, device, arguments.folder / model, Path(scratch))):
                    print(f"{device:8}{model:10}{'passed' if held else 'FAILED'}  {claim}", flush=True)
                    verdicts.append(bool(held))
    print(f"{sum(verdicts)} passed, {verdicts.count(False)} failed")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
