"""What timm and transformers make of a model's folder."""

import json
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_resnet(folder: Path) -> torch.nn.Module:
    config = json.loads((folder / "config.json").read_text())
    model = timm.create_model(config["architecture"], num_classes=config["num_classes"], **config.get("model_args", {}))
    model.load_state_dict(load_file(folder / "model.safetensors"))
    model.pretrained_cfg = config["pretrained_cfg"]
    return model.eval()


def prepare_photo(path: Path, recipe: dict) -> torch.Tensor:
    """timm's transform, but in floats: Pillow rounds to bytes after each of its two passes."""
    side = recipe["input_size"][1]
    photo = torch.from_numpy(np.array(Image.open(path).convert("RGB"))).permute(2, 0, 1)[None].double()
    sizes = [int(side / recipe["crop_pct"]) * size // min(photo.shape[2:]) for size in photo.shape[2:]]
    top, left = (round((size - side) / 2) for size in sizes)
    square = functional.interpolate(photo, sizes, mode="bicubic", antialias=True)[
        ..., top : top + side, left : left + side
    ]
    mean, deviation = (torch.tensor(recipe[key]).view(3, 1, 1) for key in ("mean", "std"))
    return ((square.clamp(0, 255) / 255 - mean) / deviation).float()


def load_language_model(folder: Path) -> torch.nn.Module:
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def greedy_tokens(model: torch.nn.Module, prompt: list[int], count: int) -> list[int]:
    """The prompt and so many more, going on past any end of text."""
    tokens = torch.tensor([prompt])
    settings = {"do_sample": False, "max_new_tokens": count, "eos_token_id": None, "pad_token_id": 0}
    return model.generate(tokens, attention_mask=torch.ones_like(tokens), **settings)[0].tolist()


def perplexity(model: torch.nn.Module, tokens: list[int]) -> float:
    return model(torch.tensor([tokens]), labels=torch.tensor([tokens])).loss.exp().item()
