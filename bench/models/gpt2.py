"""GPT-2's greedy decoding against transformers on PyTorch, and against llama.cpp at each width."""

import copy
import statistics
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
import transformers

from ..peers.command import BenchError
from ..peers.tables import Column, Target, figure, table
from ..peers.timing import median_ratio
from .llama_cpp import LlamaCpp
from .racing import Findings, GpucWorker, Round, check_logits, take_turns

PROMPT = "The tide went out before dawn, and by noon the whole village had walked across"
TOKENS = 48
GROUP = 32
LEAST_SPEEDUP, LEAST_INT4_SPEEDUP = 1.3, 2.0
TOLERANCE = 5e-3  # GPT-2's logits are near -100

# gpuc's format, its largest code, and llama.cpp's format of the same width.
FORMATS = {"float32": ("stored", 0, "F32"), "int8": ("int8", 127, "Q8_0"), "int4": ("int4", 7, "Q4_0")}


class PyTorch:
    """A plain loop over the model and its cache, which is faster than generate()."""

    def __init__(self, model: torch.nn.Module, prompt: list[int]) -> None:
        self.model, self.prompt = model, prompt
        self.tokens: list[int] = []

    def round(self) -> float:
        cache = self.model(torch.tensor([self.prompt[:-1]]), logits_to_keep=1).cache
        token, self.tokens = self.prompt[-1], []
        start = time.perf_counter()
        for _ in range(TOKENS):
            token = int(self.model(torch.tensor([[token]]), cache=cache).logits.argmax())
            self.tokens.append(token)
        return (time.perf_counter() - start) / TOKENS


def rounded(model: torch.nn.Module, largest: int) -> torch.nn.Module:
    """A copy whose matrices hold the values that gpuc's codes should stand for. The token table is always int8."""
    model = copy.deepcopy(model)
    for name, weight in model.named_parameters():
        if weight.ndim == 2 and "wpe" not in name:
            groups = (weight if "wte" in name else weight.T).unflatten(1, (-1, GROUP))
            scales = groups.abs().amax(-1, keepdim=True) / (127 if "wte" in name else largest)
            groups.div_(scales).round_().mul_(scales)
    return model


def race(options: Namespace, cache: Path) -> Findings:
    folder = options.models / "gpt2"
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    prompt = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json")).encode(PROMPT)
    pytorch = PyTorch(model, prompt)
    llama = LlamaCpp(options, folder, len(prompt) - 1, TOKENS) if options.llama_cpp else None
    rivals: dict[str, Round] = {"PyTorch float32": pytorch.round}
    workers = {}
    with ExitStack() as stack:
        for name, (ours, largest, theirs) in FORMATS.items():
            worker = GpucWorker(options, "generate", folder, np.int32(prompt), TOKENS, ours, cache=cache)
            workers[name] = stack.enter_context(worker)
            expected = (rounded(model, largest) if largest else model)(torch.tensor([prompt])).logits[0, -1]
            check_logits(f"GPT-2 in {name}", worker.logits, expected.numpy(), TOLERANCE)
            rivals[f"gpuc {name}"] = worker.round
            if llama:
                rivals[f"llama.cpp {name}"] = llama.rival(theirs)
        rounds = take_turns(rivals, options.rounds)
        for worker in workers.values() if options.profile else []:
            worker.round("profile")
    if workers["float32"].last["tokens"] != pytorch.tokens:
        raise BenchError("GPT-2 in float32: the tokens are not PyTorch's")

    def rate(rival: str) -> Column[str]:
        return rival, lambda row: figure(
            1 / statistics.median(times) if (times := rounds.get(f"{rival} {row}")) else None
        )

    columns: list[Column[str]] = [
        ("Weights", str),
        *map(rate, ["gpuc", "PyTorch", "llama.cpp"]),
        ("gpuc's weights, MB", lambda row: figure(workers[row].last["weight_bytes"], scale=1e-6)),
        ("llama.cpp's, MB", lambda row: figure(llama.bytes[FORMATS[row][2]] if llama else None, scale=1e-6)),
    ]
    over_pytorch = median_ratio(rounds["PyTorch float32"], rounds["gpuc float32"])
    over_float32 = median_ratio(rounds["gpuc float32"], rounds["gpuc int4"])
    targets = [
        Target("GPT-2's tokens a second, against PyTorch's", over_pytorch, LEAST_SPEEDUP),
        Target("The same in int4, against gpuc's float32", over_float32, LEAST_INT4_SPEEDUP),
    ]
    versions = [f"PyTorch {torch.__version__}", f"transformers {transformers.__version__}"]
    versions.append(llama.description() if llama else "no llama.cpp, which was not found")
    return Findings(table("GPT-2, tokens a second", list(FORMATS), columns), versions, rounds, targets)
