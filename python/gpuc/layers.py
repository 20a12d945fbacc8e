"""The operators that neural networks are built from, as docs/layers.md describes them.

A window, a stride or a dilation is one number, or one for each axis. So is padding, or else it has every axis's start
and then every axis's end, as in ONNX.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from gpuc import _library as lib
from gpuc._types import Operand, Sizes

if TYPE_CHECKING:
    from gpuc._tensor import Tensor

__all__ = [
    "argmax_pool2d", "argmax_pool3d", "avg_pool2d", "avg_pool3d", "batch_norm", "conv1d", "conv2d", "conv3d",
    "conv_transpose2d", "conv_transpose3d", "cross_entropy", "einsum", "grid_sample", "group_norm", "im2col",
    "instance_norm", "layer_norm", "linear", "local_response_norm", "log_softmax", "matmul", "max_pool2d", "max_pool3d",
    "max_unpool", "nll_loss", "nms", "normalize", "resample", "resize2d", "rms_norm", "roi_align", "rope",
    "rotate_pairs", "sdpa", "softmax",
]  # fmt: skip


def _for_each_axis(name: str, sizes: Sizes, axes: int) -> list[int]:
    numbers: list[int] = np.atleast_1d(sizes).tolist()
    wanted = 2 * axes if name == "pad" else axes
    if len(numbers) not in (1, axes, wanted):
        raise ValueError(f"{name} has {len(numbers)} numbers, but the operator has {axes} spatial axes")
    # The library would take 0 for the default.
    if name in ("stride", "dilation") and 0 in numbers:
        raise ValueError(f"{name} must be at least 1")
    return numbers * (wanted // len(numbers))


def _spatial(options: Any, axes: int) -> Any:
    lists = ("stride", "dilation", "pad", "output_pad")
    return {name: _for_each_axis(name, value, axes) if name in lists else value for name, value in options.items()}


def _window(window: Sizes, axes: int) -> Any:
    return _for_each_axis("window", window, axes)


def _or_default(name: str, value: float | None) -> Any:
    """The library takes 0 for the default, so that is what None becomes, and 0 itself cannot be had."""
    if value == 0:
        raise ValueError(f"{name} cannot be 0")
    return value or 0


# ---- Products


def matmul(
    a: Operand, b: Operand, bias: Operand | None = None, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    return lib.matmul(a, b, bias, {"transpose_a": transpose_a, "transpose_b": transpose_b})


def linear(x: Operand, w: Operand, bias: Operand | None = None) -> Tensor:
    """x [..., K] times w [N, K] transposed, plus bias [N]."""
    return lib.linear(x, w, bias)


def einsum(equation: str, *operands: Operand) -> Tensor:
    return lib.einsum(equation, operands)


# ---- Convolution


class _Windows(TypedDict, total=False):
    stride: Sizes
    dilation: Sizes
    pad: Sizes
    channels_last: bool  # not for volumes


class _Convolution(_Windows, total=False):
    groups: int


class _Transposed(_Convolution, total=False):
    output_pad: Sizes


def conv1d(x: Operand, w: Operand, bias: Operand | None = None, **options: Unpack[_Convolution]) -> Tensor:
    return lib.conv1d(x, w, bias, _spatial(options, 1))


def conv2d(x: Operand, w: Operand, bias: Operand | None = None, **options: Unpack[_Convolution]) -> Tensor:
    return lib.conv2d(x, w, bias, _spatial(options, 2))


def conv3d(x: Operand, w: Operand, bias: Operand | None = None, **options: Unpack[_Convolution]) -> Tensor:
    return lib.conv3d(x, w, bias, _spatial(options, 3))


def conv_transpose2d(x: Operand, w: Operand, bias: Operand | None = None, **options: Unpack[_Transposed]) -> Tensor:
    return lib.conv_transpose2d(x, w, bias, _spatial(options, 2))


def conv_transpose3d(x: Operand, w: Operand, bias: Operand | None = None, **options: Unpack[_Transposed]) -> Tensor:
    return lib.conv_transpose3d(x, w, bias, _spatial(options, 3))


def im2col(x: Tensor, window: Sizes, **options: Unpack[_Windows]) -> Tensor:
    height, width = _window(window, 2)
    return lib.im2col(x, height, width, _spatial(options, 2))


# ---- Pooling and resizing


class _Pooling(_Windows, total=False):
    ceil_mode: bool
    count_padding: bool


def max_pool2d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    height, width = _window(window, 2)
    return lib.max_pool2d(x, height, width, _spatial(options, 2))


def max_pool3d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    depth, height, width = _window(window, 3)
    return lib.max_pool3d(x, depth, height, width, _spatial(options, 3))


def avg_pool2d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    height, width = _window(window, 2)
    return lib.avg_pool2d(x, height, width, _spatial(options, 2))


def avg_pool3d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    depth, height, width = _window(window, 3)
    return lib.avg_pool3d(x, depth, height, width, _spatial(options, 3))


def argmax_pool2d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    height, width = _window(window, 2)
    return lib.argmax_pool2d(x, height, width, _spatial(options, 2))


def argmax_pool3d(x: Tensor, window: Sizes, **options: Unpack[_Pooling]) -> Tensor:
    depth, height, width = _window(window, 3)
    return lib.argmax_pool3d(x, depth, height, width, _spatial(options, 3))


def max_unpool(x: Operand, places: Operand, sizes: Sizes) -> Tensor:
    return lib.max_unpool(x, places, sizes)


def resize2d(
    x: Tensor,
    size: Sizes = 0,
    *,
    scale: float | tuple[float, float] = 0,
    mode: lib.ResizeMode = "nearest",
    coordinates: lib.Coordinates = "half_pixel",
    rounding: lib.Rounding = "default",
    antialias: bool = False,
    channels_last: bool = False,
) -> Tensor:
    """To a height and a width, or by a scale."""
    height, width = _window(size, 2)
    options: lib.ResizeOptions = {
        "scale": np.broadcast_to(scale, 2).tolist(),
        "mode": mode,
        "coordinates": coordinates,
        "rounding": rounding,
        "antialias": antialias,
        "channels_last": channels_last,
    }
    return lib.resize2d(x, height, width, options)


def resample(
    x: Tensor,
    axis: int,
    length: int,
    start: float,
    step: float,
    *,
    mode: lib.ResizeMode = "nearest",
    rounding: lib.Rounding = "default",
    cubic: float | None = None,
    spread: float | None = None,
    exclude_outside: bool = False,
) -> Tensor:
    """Resizes one axis to `length` elements, of which element i lies at start + i * step in x."""
    options: lib.ResampleOptions = {
        "mode": mode,
        "rounding": rounding,
        "cubic": _or_default("cubic", cubic),
        "spread": _or_default("spread", spread),
        "exclude_outside": exclude_outside,
    }
    return lib.resample(x, axis, length, start, step, options)


# ---- Sampling and boxes


def grid_sample(
    x: Operand,
    grid: Operand,
    *,
    mode: lib.ResizeMode = "bilinear",
    padding: lib.PadMode = "constant",
    align_corners: bool = False,
) -> Tensor:
    return lib.grid_sample(x, grid, mode, {"padding": padding, "align_corners": align_corners})


def roi_align(
    x: Operand,
    boxes: Operand,
    images: Operand,
    size: Sizes,
    *,
    scale: float | None = None,
    samples: int = 0,
    aligned: bool = False,
    largest: bool = False,
) -> Tensor:
    height, width = _window(size, 2)
    options: lib.RoiAlignOptions = {
        "scale": _or_default("scale", scale),
        "samples": samples,
        "aligned": aligned,
        "largest": largest,
    }
    return lib.roi_align(x, boxes, images, height, width, options)


def nms(
    boxes: Operand,
    scores: Operand,
    max_overlap: float,
    min_score: float = -math.inf,
    *,
    limit: int | None = None,
    centred: bool = False,
) -> Tensor:
    """The places of the boxes that are kept, best first, and then -1."""
    return lib.nms(boxes, scores, max_overlap, min_score, {"limit": _or_default("limit", limit), "centred": centred})


# ---- Normalisation


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return lib.softmax(x, axis)


def log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    return lib.log_softmax(x, axis)


def layer_norm(
    x: Operand, scale: Operand | None = None, bias: Operand | None = None, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    """Over the axes from `axis` to the last."""
    return lib.layer_norm(x, scale, bias, axis, epsilon)


def rms_norm(
    x: Operand, scale: Operand | None = None, bias: Operand | None = None, axis: int = -1, epsilon: float = 1e-5
) -> Tensor:
    return lib.rms_norm(x, scale, bias, axis, epsilon)


def batch_norm(
    x: Operand,
    mean: Operand | None = None,
    variance: Operand | None = None,
    scale: Operand | None = None,
    bias: Operand | None = None,
    axis: int = 1,
    epsilon: float = 1e-5,
) -> Tensor:
    return lib.batch_norm(x, mean, variance, scale, bias, axis, epsilon)


def group_norm(
    x: Operand, groups: int, scale: Operand | None = None, bias: Operand | None = None, epsilon: float = 1e-5
) -> Tensor:
    return lib.group_norm(x, groups, scale, bias, epsilon)


def instance_norm(
    x: Operand, scale: Operand | None = None, bias: Operand | None = None, epsilon: float = 1e-5
) -> Tensor:
    return lib.instance_norm(x, scale, bias, epsilon)


def normalize(x: Tensor, p: float = 2, axis: int = -1, epsilon: float = 1e-12) -> Tensor:
    return lib.normalize(x, p, axis, epsilon)


def local_response_norm(x: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> Tensor:
    return lib.local_response_norm(x, size, alpha, beta, k)


# ---- Losses


def _loss(reduction: lib.LossReduction, ignored: int | None) -> lib.LossOptions:
    return {"reduction": reduction, "ignores": ignored is not None, "ignored": ignored or 0}


def nll_loss(
    x: Operand,
    targets: Operand,
    weights: Operand | None = None,
    *,
    reduction: lib.LossReduction = "mean",
    ignored: int | None = None,
) -> Tensor:
    return lib.nll_loss(x, targets, weights, _loss(reduction, ignored))


def cross_entropy(
    x: Operand,
    targets: Operand,
    weights: Operand | None = None,
    *,
    reduction: lib.LossReduction = "mean",
    ignored: int | None = None,
) -> Tensor:
    return lib.cross_entropy(x, targets, weights, _loss(reduction, ignored))


# ---- Attention


def sdpa(
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    offset: int = 0,
) -> Tensor:
    """softmax(q k' * scale + mask) v, for q [B, H, T, D], k [B, Hkv, S, D] and v [B, Hkv, S, Dv]."""
    return lib.sdpa(q, k, v, mask, {"scale": _or_default("scale", scale), "causal": causal, "offset": offset})


def rope(
    x: Operand,
    positions: Operand | None = None,
    frequencies: Operand | None = None,
    *,
    interleaved: bool = False,
    base: float | None = None,
    offset: int = 0,
    rotated: int | None = None,
) -> Tensor:
    options: lib.RopeOptions = {
        "interleaved": interleaved,
        "base": _or_default("base", base),
        "offset": offset,
        "rotated": _or_default("rotated", rotated),
    }
    return lib.rope(x, positions, frequencies, options)


def rotate_pairs(x: Operand, cosines: Operand, sines: Operand, *, interleaved: bool = False) -> Tensor:
    return lib.rotate_pairs(x, cosines, sines, interleaved)
