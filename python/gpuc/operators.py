"""Element-wise operators, views, copies and reductions, as docs/operators.md describes them, and quantisation.

An operand is a tensor, an array or a number. Each call needs at least one tensor, whose device it runs on.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from gpuc import _library as lib
from gpuc._types import Operand, Sizes, type_name

if TYPE_CHECKING:
    from gpuc._tensor import Tensor

__all__ = [
    "abs", "acos", "acosh", "add", "all", "any", "argmax", "argmin", "as_image", "asin", "asinh", "atan", "atan2",
    "atanh", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "broadcast_to", "cast", "ceil", "celu", "clamp",
    "compress", "concat", "contiguous", "cos", "cosh", "cumsum", "depth_to_space", "dequantize", "div", "elu",
    "embedding", "equal", "erf", "exp", "expm1", "flatten", "flip", "floor", "floor_div", "fmod", "from_quantized",
    "gather", "gather_elements", "gather_nd", "gelu", "gelu_tanh", "greater", "greater_equal", "hard_sigmoid",
    "hard_swish", "isfinite", "isinf", "isnan", "leaky_relu", "left_shift", "less", "less_equal", "log", "log10",
    "log1p", "log2", "logical_and", "logical_not", "logical_or", "logical_xor", "logsumexp", "max", "maximum", "mean",
    "min", "minimum", "mish", "mul", "neg", "nonzero", "not_equal", "one_hot", "pad", "permute", "pow", "prelu", "prod",
    "quantize", "quantized_codes", "quantized_scales", "reciprocal", "relu", "remainder", "reshape", "right_shift",
    "round", "rsqrt", "scaled_tanh", "scatter_elements", "scatter_nd", "selu", "shrink", "shuffle", "sigmoid", "sign",
    "silu", "sin", "sinh", "softplus", "softsign", "space_to_depth", "split", "sqrt", "squeeze", "sub", "sum", "tan",
    "tanh", "thresholded_relu", "tile", "topk", "transpose", "tril", "triu", "trunc", "trunc_div", "unique",
    "unsqueeze", "view", "weighted_average", "where",
]  # fmt: skip


def _unary(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    def operator(x: Tensor, /) -> Tensor:
        return function(x)

    operator.__name__ = operator.__qualname__ = function.__name__
    return operator


def _binary(name: str, kind: lib.ElementwiseKind) -> Callable[[Operand, Operand], Tensor]:
    def operator(a: Operand, b: Operand, /) -> Tensor:
        return lib.elementwise(kind, a, b)

    operator.__name__ = operator.__qualname__ = name
    return operator


# ---- Functions of one element

neg = _unary(lib.neg)
abs = _unary(lib.abs)
sign = _unary(lib.sign)
floor = _unary(lib.floor)
ceil = _unary(lib.ceil)
trunc = _unary(lib.trunc)
round = _unary(lib.round)
reciprocal = _unary(lib.reciprocal)
sqrt = _unary(lib.sqrt)
rsqrt = _unary(lib.rsqrt)
exp = _unary(lib.exp)
expm1 = _unary(lib.expm1)
log = _unary(lib.log)
log1p = _unary(lib.log1p)
log2 = _unary(lib.log2)
log10 = _unary(lib.log10)
sin = _unary(lib.sin)
cos = _unary(lib.cos)
tan = _unary(lib.tan)
asin = _unary(lib.asin)
acos = _unary(lib.acos)
atan = _unary(lib.atan)
sinh = _unary(lib.sinh)
cosh = _unary(lib.cosh)
tanh = _unary(lib.tanh)
asinh = _unary(lib.asinh)
acosh = _unary(lib.acosh)
atanh = _unary(lib.atanh)
erf = _unary(lib.erf)
isnan = _unary(lib.isnan)
isinf = _unary(lib.isinf)
isfinite = _unary(lib.isfinite)
logical_not = _unary(lib.logical_not)
bitwise_not = _unary(lib.bitwise_not)


def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    return lib.cast(x, type_name(dtype))


# ---- Activations

relu = _unary(lib.relu)
sigmoid = _unary(lib.sigmoid)
silu = _unary(lib.silu)
gelu = _unary(lib.gelu)
gelu_tanh = _unary(lib.gelu_tanh)
softsign = _unary(lib.softsign)
hard_swish = _unary(lib.hard_swish)
mish = _unary(lib.mish)


def leaky_relu(x: Tensor, alpha: float = 0.01) -> Tensor:
    return lib.leaky_relu(x, alpha)


def thresholded_relu(x: Tensor, alpha: float = 1) -> Tensor:
    return lib.thresholded_relu(x, alpha)


def elu(x: Tensor, alpha: float = 1) -> Tensor:
    return lib.elu(x, alpha)


def celu(x: Tensor, alpha: float = 1) -> Tensor:
    return lib.celu(x, alpha)


def selu(x: Tensor, alpha: float = 1.6732632423543772, beta: float = 1.0507009873554805) -> Tensor:
    return lib.selu(x, alpha, beta)


def softplus(x: Tensor, alpha: float = 1, beta: float = 1) -> Tensor:
    """alpha log(1 + e^(beta x))"""
    return lib.softplus(x, alpha, beta)


def hard_sigmoid(x: Tensor, alpha: float = 1 / 6, beta: float = 0.5) -> Tensor:
    """alpha x + beta, within [0, 1]"""
    return lib.hard_sigmoid(x, alpha, beta)


def scaled_tanh(x: Tensor, alpha: float, beta: float) -> Tensor:
    """alpha tanh(beta x)"""
    return lib.scaled_tanh(x, alpha, beta)


def shrink(x: Tensor, alpha: float = 0.5, beta: float = 0) -> Tensor:
    """0 within alpha of 0, and elsewhere beta nearer to it."""
    return lib.shrink(x, alpha, beta)


# ---- Functions of several elements

add = _binary("add", "sum")
sub = _binary("sub", "sub")
mul = _binary("mul", "prod")
div = _binary("div", "div")
floor_div = _binary("floor_div", "floor_div")
trunc_div = _binary("trunc_div", "trunc_div")
remainder = _binary("remainder", "remainder")
fmod = _binary("fmod", "fmod")
pow = _binary("pow", "pow")
maximum = _binary("maximum", "max")
minimum = _binary("minimum", "min")
atan2 = _binary("atan2", "atan2")
prelu = _binary("prelu", "prelu")
bitwise_and = _binary("bitwise_and", "bitwise_and")
bitwise_or = _binary("bitwise_or", "bitwise_or")
bitwise_xor = _binary("bitwise_xor", "bitwise_xor")
left_shift = _binary("left_shift", "left_shift")
right_shift = _binary("right_shift", "right_shift")
logical_and = _binary("logical_and", "and")
logical_or = _binary("logical_or", "or")
logical_xor = _binary("logical_xor", "xor")
equal = _binary("equal", "equal")
not_equal = _binary("not_equal", "not_equal")
greater = _binary("greater", "greater")
greater_equal = _binary("greater_equal", "greater_equal")
less = _binary("less", "less")
less_equal = _binary("less_equal", "less_equal")


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    return lib.where_values(condition, a, b)


def clamp(x: Tensor, low: Operand | None = None, high: Operand | None = None) -> Tensor:
    if low is None:
        return x if high is None else minimum(x, high)
    return maximum(x, low) if high is None else lib.clamp_values(x, low, high)


# ---- Views


def reshape(x: Tensor, shape: Sizes) -> Tensor:
    return lib.reshape(x, shape)


def flatten(x: Tensor, first: int = 0, last: int = -1) -> Tensor:
    return lib.flatten(x, first, last)


def squeeze(x: Tensor, axis: Sizes | None = None) -> Tensor:
    return lib.squeeze(x, axis)


def unsqueeze(x: Tensor, axis: Sizes) -> Tensor:
    return lib.unsqueeze(x, axis)


def flip(x: Tensor, axis: Sizes | None = None) -> Tensor:
    return lib.flip(x, axis)


def permute(x: Tensor, order: Sizes) -> Tensor:
    return lib.permute(x, order)


def transpose(x: Tensor, first: int = -2, second: int = -1) -> Tensor:
    return lib.transpose(x, first, second)


def shuffle(x: Tensor, first: Sizes | None, shape: Sizes, second: Sizes | None) -> Tensor:
    """Permutes, reshapes and permutes again. None leaves the axes in order."""
    return lib.shuffle(x, first, shape, second)


def broadcast_to(x: Tensor, shape: Sizes) -> Tensor:
    return lib.broadcast_to(x, shape)


def view(x: Tensor, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Tensor:
    """Any view of the storage of x. Strides and the offset count elements, the offset from the first of x."""
    if len(shape) != len(strides):
        raise ValueError(f"view: the shape has {len(shape)} sizes, but there are {len(strides)} strides")
    return lib.view(x, shape, strides, offset)


contiguous = _unary(lib.contiguous)
as_image = _unary(lib.as_image)


def split(x: Tensor, sizes: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Views of these sizes, or this many, each of the axis's size divided by that and rounded up until it runs out."""
    lib.slice_axis(x, axis, 0, 0)  # checks the axis
    length = x.shape[axis]
    if not isinstance(sizes, int | np.integer):
        if builtins.sum(sizes) != length or builtins.any(size < 0 for size in sizes):
            raise ValueError(f"split: the sizes {list(sizes)} do not make up the axis's {length}")
    elif sizes < 1:
        raise ValueError(f"split: there cannot be {sizes} parts")
    else:
        sizes = [-(-length // sizes)] * sizes
    return [lib.slice_axis(x, axis, end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


# ---- Copies


def concat(tensors: Iterable[Operand], axis: int = 0) -> Tensor:
    return lib.concat(tuple(tensors), axis)


def pad(x: Tensor, before: Sizes, after: Sizes, mode: lib.PadMode = "constant", value: float = 0) -> Tensor:
    """Adds elements at both ends of the last axes, as many of them as the lists have numbers."""
    return lib.pad(x, before, after, {"mode": mode, "value": value})


def tile(x: Tensor, repeats: Sizes) -> Tensor:
    return lib.tile(x, repeats)


def tril(x: Tensor, diagonal: int = 0) -> Tensor:
    return lib.tril(x, diagonal)


def triu(x: Tensor, diagonal: int = 0) -> Tensor:
    return lib.triu(x, diagonal)


def depth_to_space(x: Tensor, block: int, order: lib.BlockOrder = "channel") -> Tensor:
    return lib.depth_to_space(x, block, order)


def space_to_depth(x: Tensor, block: int, order: lib.BlockOrder = "channel") -> Tensor:
    return lib.space_to_depth(x, block, order)


# ---- Indexing and selecting


def gather(x: Operand, indices: Operand, axis: int = 0) -> Tensor:
    """As NumPy's take()."""
    return lib.gather(x, indices, axis)


def embedding(table: Operand, ids: Operand) -> Tensor:
    return lib.embedding(table, ids)


def gather_elements(x: Operand, indices: Operand, axis: int = 0) -> Tensor:
    """As PyTorch's gather()."""
    return lib.gather_elements(x, indices, axis)


def gather_nd(x: Operand, indices: Operand, batch_axes: int = 0) -> Tensor:
    return lib.gather_nd(x, indices, batch_axes)


def scatter_elements(
    x: Operand, indices: Operand, updates: Operand, axis: int = 0, mode: lib.ScatterMode = "replace"
) -> Tensor:
    return lib.scatter_elements(x, indices, updates, axis, mode)


def scatter_nd(x: Operand, indices: Operand, updates: Operand, mode: lib.ScatterMode = "replace") -> Tensor:
    return lib.scatter_nd(x, indices, updates, mode)


def one_hot(indices: Tensor, classes: int, dtype: DTypeLike = "float32") -> Tensor:
    return lib.one_hot(indices, classes, type_name(dtype))


nonzero = _unary(lib.nonzero)


def compress(x: Operand, condition: Operand, axis: int = 0) -> Tensor:
    return lib.compress(x, condition, axis)


def unique(x: Tensor, axis: int = 0) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The distinct slices, where each first occurs, which of them each slice of x is, and how often each occurs."""
    return lib.unique(x, axis)


# ---- Reductions, over every axis unless `axis` names some


def _reduce(keepdims: bool, dtype: DTypeLike | None = None) -> lib.ReduceOptions:
    return {"keep_dims": keepdims, "dtype": type_name(dtype)}


def sum(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None) -> Tensor:
    return lib.sum(x, axis, _reduce(keepdims, dtype))


def prod(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None) -> Tensor:
    return lib.prod(x, axis, _reduce(keepdims, dtype))


def mean(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None) -> Tensor:
    return lib.mean(x, axis, _reduce(keepdims, dtype))


def logsumexp(
    x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None
) -> Tensor:
    return lib.logsumexp(x, axis, _reduce(keepdims, dtype))


def argmax(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None) -> Tensor:
    return lib.argmax(x, axis, _reduce(keepdims, dtype))


def argmin(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False, dtype: DTypeLike | None = None) -> Tensor:
    return lib.argmin(x, axis, _reduce(keepdims, dtype))


def min(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False) -> Tensor:
    return lib.min(x, axis, _reduce(keepdims))


def max(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False) -> Tensor:
    return lib.max(x, axis, _reduce(keepdims))


def any(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False) -> Tensor:
    return lib.any(x, axis, _reduce(keepdims))


def all(x: Tensor, axis: Sizes | None = None, *, keepdims: bool = False) -> Tensor:
    return lib.all(x, axis, _reduce(keepdims))


def weighted_average(
    values: Operand,
    weights: Operand,
    axis: Sizes | None = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Tensor:
    return lib.weighted_average(values, weights, axis, _reduce(keepdims, dtype))


def cumsum(
    x: Tensor, axis: int, *, exclusive: bool = False, reverse: bool = False, dtype: DTypeLike | None = None
) -> Tensor:
    return lib.cumsum(x, axis, {"exclusive": exclusive, "reverse": reverse, "dtype": type_name(dtype)})


def topk(
    x: Tensor, k: int, axis: int = -1, *, smallest: bool = False, index_type: DTypeLike | None = None
) -> tuple[Tensor, Tensor]:
    """The k largest elements along an axis, in order, and their places."""
    return lib.topk(x, k, axis, {"smallest": smallest, "index_type": type_name(index_type)})


# ---- Quantised weights


def quantize(x: Tensor, format: lib.QuantFormat, group: int = 32, axis: int = -1) -> Tensor:
    """Each `group` elements along `axis` share a scale, and 0 means one scale for the whole tensor."""
    return lib.quantize(x, format, group, axis)


def dequantize(x: Tensor, dtype: DTypeLike | None = None) -> Tensor:
    return lib.dequantize(x, type_name(dtype))


quantized_codes = _unary(lib.quantized_codes)
quantized_scales = _unary(lib.quantized_scales)


def from_quantized(
    codes: Operand, scales: Operand, shape: Sizes, format: lib.QuantFormat, group: int = 32, axis: int = -1
) -> Tensor:
    return lib.from_quantized(codes, scales, shape, format, group, axis)
