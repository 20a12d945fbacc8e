"""GPT-2 in llama.cpp: its weights as a GGUF file, and llama-bench's time for a token."""

import json
import re
import subprocess
from argparse import Namespace
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

from ..peers.command import BenchError
from .racing import Round


def convert(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(tokenizer["vocab"], key=tokenizer["vocab"].get))
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for name, weight in load_file(folder / "model.safetensors").items():
        if not name.endswith(".attn.bias"):  # that is the causal mask
            rows = np.ascontiguousarray(weight.T if ".c_" in name else weight)
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), rows)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class LlamaCpp:
    """Its files are made once, and kept with the results."""

    def __init__(self, options: Namespace, folder: Path, prompt_length: int, tokens: int) -> None:
        self.options, self.folder = options, folder
        self.settings = ["-p", 0, "-d", prompt_length, "-n", tokens, "-t", options.threads, "-ngl", 0, "-r", 1]
        self.build = ""
        self.bytes: dict[str, int] = {}

    def run(self, program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [self.options.llama_cpp / program, *map(str, arguments)]
        result = subprocess.run(command, input="", capture_output=True, text=True, errors="replace", check=False)
        if result.returncode != 0:
            raise BenchError(f"{program} failed: {result.stderr[-1000:]}")
        return result

    def file(self, kind: str) -> Path:
        """As in gpuc, every matrix has this format, but the token table keeps 8 bits."""
        path: Path = self.options.folder / f"gpt2-{kind}.gguf"
        if not path.exists():
            partial = path.with_suffix(".part")
            if kind == "F32":
                convert(self.folder, partial)
            else:
                self.run(
                    "llama-quantize",
                    "--pure",
                    "--token-embedding-type",
                    "q8_0",
                    "--output-tensor-type",
                    "q8_0",
                    self.file("F32"),
                    partial,
                    kind,
                )
            partial.rename(path)
        return path

    def description(self) -> str:
        """A build for any x86-64 is several times slower than one for this processor, so the results must say which."""
        log = self.run("llama-completion", "-m", self.file("Q4_0"), "-p", "a", "-n", 1, "-no-cnv").stderr
        sets = re.findall(r"\b((?:SS+E|AVX|AMX|NEON|SVE)\w*) = 1", log)
        is_held_back = "avx2" in Path("/proc/cpuinfo").read_text().split() and "AVX2" not in sets
        notice = " alone, **far below its speed when built for this processor**" if is_held_back else ""
        return f"llama.cpp {self.build} built for {' '.join(sets) or 'no vector instructions'}{notice}"

    def rival(self, kind: str) -> Round:
        path = self.file(kind)

        def run_round() -> float:
            (result,) = json.loads(self.run("llama-bench", "-m", path, *self.settings, "-o", "json").stdout)
            self.build, self.bytes[kind] = result["build_commit"], result["model_size"]
            return 1 / float(result["avg_ts"])

        return run_round
