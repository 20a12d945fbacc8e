"""Each case is one layer of a model at batch 1, as a call of gpuc's and a call of PyTorch's."""

from collections.abc import Callable, Sequence
from ctypes import c_double, c_int64
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from .options import Conv, Pool, Sdpa

Sizes = tuple[int, ...]
NONE = object()  # stands for GPUC_NONE among a case's settings


@dataclass(frozen=True)
class Case:
    function: str  # gpuc's, which takes the operands and then the settings
    detail: str
    operands: list[Sizes]
    settings: Sequence[object]
    pytorch: Callable[..., Any]
    positive: int | None = None  # an operand that must be


def text(sizes: Sizes) -> str:
    return " × ".join(map(str, sizes))


def conv(channels: int, side: int, filters: int, taps: int, stride: int = 1, groups: int = 1) -> Case:
    pad = taps // 2
    kind = f"{taps} × {taps}{', depthwise' * (groups > 1)}{f', stride {stride}' * (stride > 1)}"
    return Case(
        "conv2d",
        f"{text((channels, side, side))} to {filters}, {kind}",
        [(1, channels, side, side), (filters, channels // groups, taps, taps), (filters,)],
        [Conv.of(groups=groups, stride=(stride, stride), pad=(pad,) * 4)],
        lambda x, w, bias: functional.conv2d(x, w, bias, stride, pad, 1, groups),
    )


def max_pool(channels: int, side: int) -> Case:
    settings = [c_int64(3), c_int64(3), Pool.of(stride=(2, 2), pad=(1,) * 4)]
    sizes = (1, channels, side, side)
    return Case("max_pool2d", text(sizes[1:]), [sizes], settings, lambda x: functional.max_pool2d(x, 3, 2, 1))


def global_pool(channels: int, side: int) -> Case:
    sizes, settings = (1, channels, side, side), [c_int64(side), c_int64(side), None]
    return Case("avg_pool2d", text(sizes[1:]), [sizes], settings, lambda x: functional.adaptive_avg_pool2d(x, 1))


def batch_norm(channels: int, side: int) -> Case:
    operands = [(1, channels, side, side), *[(channels,)] * 4]
    return Case("batch_norm", text(operands[0][1:]), operands, [1, c_double(1e-5)], functional.batch_norm, positive=2)


def linear(rows: int, inputs: int, outputs: int) -> Case:
    operands: list[Sizes] = [(rows, inputs), (outputs, inputs), (outputs,)]
    return Case("linear", f"{rows} × {inputs} to {outputs}", operands, [], functional.linear)


def matmul(rows: int, inputs: int, outputs: int) -> Case:
    operands: list[Sizes] = [(rows, inputs), (inputs, outputs), (outputs,)]
    return Case("matmul", f"{rows} × {inputs} to {outputs}", operands, [None], lambda a, b, c: torch.addmm(c, a, b))


def layer_norm(rows: int, width: int) -> Case:
    return Case(
        "layer_norm",
        text((rows, width)),
        [(rows, width), (width,), (width,)],
        [-1, c_double(1e-5)],
        lambda x, scale, bias: functional.layer_norm(x, (width,), scale, bias),
    )


def attention(heads: int, queries: int, keys: int, depth: int, causal: bool = False) -> Case:
    return Case(
        "sdpa",
        f"{heads} heads of {depth}, {queries} on {keys}{', causal' * causal}",
        [(1, heads, queries, depth), *[(1, heads, keys, depth)] * 2],
        [NONE, Sdpa.of(causal=causal)],
        lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=causal),
    )


def softmax(*sizes: int) -> Case:
    return Case("softmax", text(sizes), [sizes], [-1], lambda x: x.softmax(-1))


def unary(function: str, pytorch: Callable[..., Any], *sizes: int) -> Case:
    return Case(function, text(sizes), [sizes], [], pytorch)


def add(*sizes: int) -> Case:
    return Case("add", text(sizes), [sizes, sizes], [], torch.add)


def relu6(*sizes: int) -> Case:
    return Case("clamp", text(sizes), [sizes], [0.0, 6.0], functional.relu6)


# fmt: off
MODELS = {
    "ResNet-18": [
        conv(3, 224, 64, 7, 2), conv(64, 56, 64, 3), conv(64, 56, 128, 3, 2), conv(64, 56, 128, 1, 2),
        conv(128, 28, 128, 3), conv(256, 14, 256, 3), conv(512, 7, 512, 3),
        batch_norm(64, 56), unary("relu", torch.relu, 64, 112, 112), add(64, 56, 56), max_pool(64, 112),
        global_pool(512, 7), linear(1, 512, 1000),
    ],
    "MobileNetV2": [
        conv(3, 224, 32, 3, 2), conv(32, 112, 32, 3, groups=32), conv(16, 112, 96, 1), conv(96, 112, 96, 3, 2, 96),
        conv(144, 56, 24, 1), conv(192, 28, 192, 3, groups=192), conv(64, 14, 384, 1),
        conv(576, 14, 576, 3, groups=576), conv(960, 7, 960, 3, groups=960), conv(960, 7, 160, 1),
        batch_norm(384, 14), relu6(144, 56, 56),
    ],
    "MiniLM": [
        linear(128, 384, 384), linear(128, 384, 1536), linear(128, 1536, 384), attention(12, 128, 128, 32),
        softmax(12, 128, 128), layer_norm(128, 384), unary("gelu", functional.gelu, 128, 1536), add(128, 384),
    ],
    "GPT-2": [
        matmul(256, 768, 2304), matmul(256, 3072, 768), matmul(1, 768, 3072), linear(1, 768, 50257),
        attention(12, 256, 256, 64, causal=True), attention(12, 1, 512, 64), layer_norm(256, 768),
        unary("gelu_tanh", lambda x: functional.gelu(x, approximate="tanh"), 256, 3072), softmax(1, 50257),
    ],
}
# fmt: on
