"""Makes the tiny seeded models in this folder, and records what PyTorch gives for them.

Usage, from the root of the repository: python -m tests.models.record
"""

import json
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer

from . import references

HERE = Path(__file__).parent
PROMPT = "The quick brown fox jumps over the lazy dog, naïvely. 狐 🦊"
VOCABULARY = 272
GREEDY_TOKENS = 32


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")


def stir(model: torch.nn.Module, spread: float) -> None:
    """A new model's norms are 1 and its biases 0, which would hide a mistake in them."""
    for name, values in model.state_dict().items():
        if values.ndim == 1:
            values.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.3, 0.3)))
        elif values.ndim > 1:
            values.normal_(0, spread / values[0].numel() ** 0.5)


def record_resnet(folder: Path) -> None:
    sizes = {"layers": [0, 2, 0, 0], "channels": [8, 8, 8, 8]}
    recipe = {"input_size": [3, 24, 24], "crop_pct": 0.9, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    model = timm.create_model("resnet18", num_classes=10, **sizes)
    stir(model, 1.5)
    folder.mkdir(exist_ok=True)
    save_file(model.state_dict(), folder / "model.safetensors")
    config = {"architecture": "resnet18", "num_classes": 10, "model_args": sizes, "pretrained_cfg": recipe}
    write_json(folder / "config.json", config)
    write_json(folder / "labels.json", {"id2label": dict(enumerate("abcdefghij"))})
    logits = references.load_resnet(folder)(references.prepare_photo(Path("examples/cat.jpg"), recipe))
    np.save(folder / "logits.npy", logits.numpy())
    chances, classes = logits[0].softmax(-1).topk(5)
    lines = [f"{100 * chance:5.1f}%  {'abcdefghij'[index]}\n" for chance, index in zip(chances, classes, strict=True)]
    (folder / "top_five.txt").write_text("".join(lines))


def record_language_model(
    folder: Path, config: transformers.PreTrainedConfig, dtype: torch.dtype, tokenizer: ByteLevelBPETokenizer
) -> None:
    model = transformers.AutoModelForCausalLM.from_config(config)
    stir(model, 2)
    model.to(dtype).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    model, prompt = references.load_language_model(folder), tokenizer.encode(PROMPT).ids
    np.save(folder / "logits.npy", model(torch.tensor([prompt])).logits[0, -1].numpy())
    expected = {
        "prompt": PROMPT,
        "greedy": " ".join(map(str, references.greedy_tokens(model, prompt, GREEDY_TOKENS))),
        "perplexity": references.perplexity(model, prompt),
    }
    write_json(folder / "expected.json", expected)


def main() -> None:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    record_resnet(HERE / "resnet")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([PROMPT], VOCABULARY, min_frequency=1, show_progress=False)
    common = {"vocab_size": VOCABULARY, "bos_token_id": None, "eos_token_id": None}
    gpt2 = transformers.GPT2Config(n_positions=576, n_embd=16, n_head=2, n_layer=2, n_inner=32, **common)
    record_language_model(HERE / "gpt2", gpt2, torch.float32, tokenizer)
    llama = transformers.LlamaConfig(
        max_position_embeddings=576,
        hidden_size=32,
        intermediate_size=32,
        num_attention_heads=4,
        num_key_value_heads=2,
        num_hidden_layers=2,
        rope_theta=500.0,
        **common,
    )
    record_language_model(HERE / "llama", llama, torch.bfloat16, tokenizer)


if __name__ == "__main__":
    main()
