"""The three models at their real sizes with seeded weights, in PyTorch alone, for a machine with no network."""

import json
import struct
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

HEAD_SIZE = 64


class Model:
    """Makes each weight at its first use, so one run of the model says all that its file must hold."""

    config: ClassVar[dict[str, Any]]

    def __init__(self, device: str) -> None:
        self.device = device
        self.weights: dict[str, Tensor] = {}

    def weight(self, name: str, *shape: int) -> Tensor:
        if name not in self.weights:
            values = torch.randn(shape, device=self.device)
            if len(shape) > 1:
                self.weights[name] = values / values[0].numel() ** 0.5
            else:
                self.weights[name] = values / 10 + name.endswith(("weight", "var"))
        return self.weights[name]

    def save(self, folder: Path) -> None:
        header, end = {}, 0
        for name, weight in self.weights.items():
            header[name] = {"dtype": "F32", "shape": list(weight.shape), "data_offsets": [end, end + weight.nbytes]}
            end += weight.nbytes
        text = json.dumps(header).encode()
        text += b" " * (-(len(text) + 8) % 64)
        with (folder / "model.safetensors").open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            for weight in self.weights.values():
                weight.cpu().numpy().tofile(file)
        (folder / "config.json").write_text(json.dumps(self.config))


class ResNet(Model):
    config: ClassVar[dict[str, Any]] = {"architecture": "resnet18", "num_classes": 1000}

    def convolve(self, x: Tensor, name: str, norm: str, channels: int, size: int, stride: int) -> Tensor:
        x = functional.conv2d(
            x, self.weight(f"{name}.weight", channels, x.shape[1], size, size), None, stride, size // 2
        )
        parts = (self.weight(f"{norm}.{part}", channels) for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(x, *parts)

    def __call__(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(self.convolve(x, "conv1", "bn1", 64, 7, 2).relu_(), 3, 2, 1)
        for index in range(8):
            at, channels = f"layer{index // 2 + 1}.{index % 2}", 64 << index // 2
            stride = channels // x.shape[1]
            y = self.convolve(x, f"{at}.conv1", f"{at}.bn1", channels, 3, stride).relu_()
            y = self.convolve(y, f"{at}.conv2", f"{at}.bn2", channels, 3, 1)
            if stride > 1:
                x = self.convolve(x, f"{at}.downsample.0", f"{at}.downsample.1", channels, 1, stride)
            x = y.add_(x).relu_()
        return functional.linear(x.mean((2, 3)), self.weight("fc.weight", 1000, 512), self.weight("fc.bias", 1000))


class LanguageModel(Model):
    """Takes one token at a time."""

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.caches: dict[int, Tensor] = {}

    def attend(self, layer: int, position: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Each is [heads, D]. The queries that share a key head are its rows."""
        if layer not in self.caches:
            self.caches[layer] = torch.zeros(2, 1, len(k), 1024, HEAD_SIZE, device=self.device)
        keys, values = self.caches[layer][:, :, :, : position + 1]
        keys[0, :, position], values[0, :, position] = k, v
        return functional.scaled_dot_product_attention(q.view(1, len(k), -1, HEAD_SIZE), keys, values).flatten()

    def __call__(self, token: int, position: int) -> Tensor:
        raise NotImplementedError


class Gpt2(LanguageModel):
    config: ClassVar[dict[str, Any]] = {
        "model_type": "gpt2",
        "vocab_size": 50257,
        "n_positions": 1024,
        "n_embd": 768,
        "n_head": 12,
        "n_layer": 12,
        "layer_norm_epsilon": 1e-5,
    }

    def norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, (768,), self.weight(f"{name}.weight", 768), self.weight(f"{name}.bias", 768))

    def dense(self, x: Tensor, name: str, size: int) -> Tensor:
        return torch.addmv(self.weight(f"{name}.bias", size), self.weight(f"{name}.weight", len(x), size).T, x)

    def __call__(self, token: int, position: int) -> Tensor:
        tokens = self.weight("wte.weight", 50257, 768)
        x = tokens[token] + self.weight("wpe.weight", 1024, 768)[position]
        for layer in range(12):
            at = f"h.{layer}"
            qkv = self.dense(self.norm(x, f"{at}.ln_1"), f"{at}.attn.c_attn", 3 * 768).view(3, -1, HEAD_SIZE)
            x += self.dense(self.attend(layer, position, *qkv), f"{at}.attn.c_proj", 768)
            y = functional.gelu(self.dense(self.norm(x, f"{at}.ln_2"), f"{at}.mlp.c_fc", 3072), approximate="tanh")
            x += self.dense(y, f"{at}.mlp.c_proj", 768)
        return tokens @ self.norm(x, "ln_f")


class SmolLm(LanguageModel):
    config: ClassVar[dict[str, Any]] = {
        "model_type": "llama",
        "vocab_size": 49152,
        "max_position_embeddings": 8192,
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "num_hidden_layers": 30,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1e5,
        "tie_word_embeddings": True,
    }

    def norm(self, x: Tensor, name: str) -> Tensor:
        return functional.rms_norm(x, (576,), self.weight(f"{name}.weight", 576), 1e-5)

    def dense(self, x: Tensor, name: str, size: int) -> Tensor:
        return self.weight(f"{name}_proj.weight", size, len(x)) @ x

    def __call__(self, token: int, position: int) -> Tensor:
        angles = position * 1e5 ** (torch.arange(0, HEAD_SIZE, 2, device=self.device) / -HEAD_SIZE)
        cosines, sines = angles.cos().repeat(2), torch.cat([-angles.sin(), angles.sin()])
        tokens = self.weight("model.embed_tokens.weight", 49152, 576)
        x = tokens[token].clone()
        for layer in range(30):
            at = f"model.layers.{layer}"
            y = self.norm(x, f"{at}.input_layernorm")
            sizes = {"q": 576, "k": 192, "v": 192}
            q, k, v = (
                self.dense(y, f"{at}.self_attn.{part}", size).view(-1, HEAD_SIZE) for part, size in sizes.items()
            )
            q, k = (each * cosines + each.roll(HEAD_SIZE // 2, -1) * sines for each in (q, k))
            x += self.dense(self.attend(layer, position, q, k, v), f"{at}.self_attn.o", 576)
            y = self.norm(x, f"{at}.post_attention_layernorm")
            y = functional.silu(self.dense(y, f"{at}.mlp.gate", 1536)) * self.dense(y, f"{at}.mlp.up", 1536)
            x += self.dense(y, f"{at}.mlp.down", 576)
        return tokens @ self.norm(x, "model.norm")
