"""The operators of gpuc/operators.h. Types and shapes must match too, so this also checks promotion."""

import math
from collections.abc import Callable
from ctypes import byref, c_bool, c_double, c_int, c_int64, c_void_p

import numpy as np
import torch
from torch.nn import functional

from .binding import Gpu, Tensor, axes, options

Function = Callable[..., torch.Tensor]

ALPHA, BETA = 0.3, 1.7
SPECIAL = [0.0, -0.0, 0.5, 1.5, -2.5, 1e4, -1e4, math.nan]


def sample(dtype: torch.dtype, *sizes: int, special: bool = True) -> torch.Tensor:
    """A view that is neither row-major nor without gaps."""
    x = 4 * torch.randn(*reversed(sizes), 2, dtype=torch.float64)
    if special and dtype.is_floating_point:
        x.view(-1)[: 2 * len(SPECIAL) : 2] = torch.tensor(SPECIAL)
    x = x > 0 if dtype == torch.bool else (x if dtype.is_signed else x.abs()).to(dtype)
    return x[..., 0].permute(*reversed(range(len(sizes))))


def agree(what: str, actual: Tensor, expected: torch.Tensor | np.ndarray) -> None:
    """Within PyTorch's own tolerance for the type."""
    expected = torch.from_numpy(expected.copy()) if isinstance(expected, np.ndarray) else expected
    torch.testing.assert_close(actual.torch(), expected, equal_nan=True, msg=lambda message: f"{what}: {message}")


def test_unary(gpu: Gpu) -> None:
    names = "neg abs floor ceil round reciprocal sqrt exp log sin cos tanh erf logical_not relu sigmoid"
    for name in names.split():
        for dtype in (torch.float32, torch.float16, torch.int32):
            x = sample(dtype, 5, 13)
            agree(f"{name} of {dtype}", gpu.call(name, x), getattr(torch, name)(x))
    x = sample(torch.float32, 5, 13)
    agree("sign", gpu.call("sign", x), np.sign(x.numpy()))  # PyTorch's gives 0 for NaN
    for dtype in (torch.float16, torch.bfloat16, torch.float64, torch.int64, torch.int8, torch.bool):
        x = sample(torch.float32, 5, 13, special=dtype.is_floating_point)
        assert torch.equal(gpu.call("cast", x, dtype).torch().nan_to_num(7), x.to(dtype).nan_to_num(7)), dtype


# The parameters, the number for gpuc_activation(), and PyTorch's form.
ACTIVATIONS: dict[str, tuple[list[float], int | None, Function]] = {
    "silu": ([], None, functional.silu),
    "gelu": ([], None, functional.gelu),
    "gelu_tanh": ([], None, lambda x: functional.gelu(x, approximate="tanh")),
    "softsign": ([], 6, functional.softsign),
    "leaky_relu": ([ALPHA], 3, lambda x: functional.leaky_relu(x, ALPHA)),
    "elu": ([ALPHA], 4, lambda x: functional.elu(x, ALPHA)),
    "thresholded_relu": ([ALPHA], 11, lambda x: functional.threshold(x, ALPHA, 0)),
    "selu": ([1.6732632423543772, 1.0507009873554805], 5, functional.selu),
    "softplus": ([1 / BETA, BETA], 7, lambda x: functional.softplus(x, BETA)),
    "hard_sigmoid": ([1 / 6, 0.5], 9, functional.hardsigmoid),
    "scaled_tanh": ([ALPHA, BETA], 10, lambda x: ALPHA * torch.tanh(BETA * x)),
}


def test_activations(gpu: Gpu) -> None:
    for name, (parameters, number, function) in ACTIVATIONS.items():
        for dtype in (torch.float32, torch.float64):
            x = sample(dtype, 5, 13)
            agree(f"{name} of {dtype}", gpu.call(name, x, *parameters), function(x))
            if number is not None:
                agree(
                    f"activation {number}", gpu.call("activation", number, x, *[*parameters, 0.0, 0.0][:2]), function(x)
                )


# In the order of gpuc_elementwise_kind.
BINARY: dict[str, Function] = {
    **{name: getattr(torch, name) for name in ("add", "mul", "maximum", "minimum", "sub", "div", "pow")},
    "floor_div": torch.floor_divide,
    **{name: getattr(torch, name) for name in ("logical_and", "logical_or", "logical_xor")},
    "equal": torch.eq,
    "greater": torch.gt,
    "less": torch.lt,
}


def test_binary(gpu: Gpu) -> None:
    for name, function in BINARY.items():
        for first, second in [(torch.float32, torch.float32), (torch.int8, torch.int64)]:
            a, b = sample(first, 3, 1, 11), sample(second, 9, 1)
            b = b if second.is_floating_point else b.where(b != 0, 5)  # PyTorch refuses to divide by 0
            agree(f"{name} of {first} and {second}", gpu.call(name, a, b), function(a, b))


def test_promotion(gpu: Gpu) -> None:
    dtypes = [torch.bool, torch.uint8, torch.int8, torch.int64, torch.float16, torch.bfloat16, torch.float64]
    for first in dtypes:
        a = sample(first, 9, special=False)
        for second in dtypes:
            b = sample(second, 9, special=False)
            agree(f"{first} + {second}", gpu.call("add", a, b), a + b)
            assert gpu.call("add", a, b[0]).torch().dtype == (a + b[0]).dtype, f"{first} + one {second}"
        for number in (True, 3, 0.1):
            agree(f"{number} * {first}", gpu.call("elementwise", 1, gpu.value(number), gpu.value(a)), number * a)


def test_where_and_clamp(gpu: Gpu) -> None:
    mask, x, y = sample(torch.bool, 4, 1, 9), sample(torch.float32, 5, 9), sample(torch.int32, 9)
    agree("where", gpu.call("where", mask, x, y), torch.where(mask, x, y))
    agree("where with numbers", gpu.call("where_values", mask, gpu.value(1), gpu.value(2)), torch.where(mask, 1, 2))
    agree("clamp", gpu.call("clamp", x, x[0], x[1]), torch.clamp(x, x[0], x[1]))
    for low, high in [(-1, 2), (-0.5, 2), (3, 1)]:
        agree("clamp to numbers", gpu.call("clamp_values", y, gpu.value(low), gpu.value(high)), y.clamp(low, high))


def test_creation(gpu: Gpu) -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.int64):
        agree("zeros", gpu.call("zeros", gpu, dtype, (2, 3)), torch.zeros(2, 3, dtype=dtype))
        agree("ones", gpu.call("ones", gpu, dtype, (2, 3)), torch.ones(2, 3, dtype=dtype))
        agree("full", gpu.call("full", gpu, dtype, (2, 3), -7.0), torch.full((2, 3), -7, dtype=dtype))
        agree("scalar", gpu.call("scalar", gpu, dtype, 7.0), torch.tensor(7, dtype=dtype))
        agree("eye", gpu.call("eye", gpu, dtype, 5, 3), torch.eye(5, 3, dtype=dtype))
        agree("arange", gpu.call("arange", gpu, dtype, 10.0, -30.0, -3.0), torch.arange(10, -30, -3, dtype=dtype))
    agree("arange of fractions", gpu.call("arange", gpu, torch.float64, 1.0, 1.3, 0.1), np.arange(1, 1.3, 0.1))
    agree("linspace", gpu.call("linspace", gpu, torch.float32, -0.1, 7.3, 101), torch.linspace(-0.1, 7.3, 101))


def test_random_numbers(gpu: Gpu) -> None:
    """By Kolmogorov and Smirnov's statistic, at a level of 0.001."""
    count = 100_000
    gpu.check("set_random_seed", gpu, 1)
    for name, ideal in [("uniform", torch.distributions.Uniform(2, 5)), ("normal", torch.distributions.Normal(2, 5))]:
        draws = gpu.call(f"random_{name}", gpu, torch.float32, (count,), 2.0, 5.0).torch().sort().values
        assert (ideal.cdf(draws) - torch.arange(count) / count).abs().max() < 1.95 / math.sqrt(count), name


def test_views(gpu: Gpu) -> None:
    x = sample(torch.float32, 4, 5, 6)
    agree("reshape", gpu.call("reshape", x, (-1, 3, 2)), x.reshape(-1, 3, 2))
    agree("flatten", gpu.call("flatten", x, 1, -1), x.flatten(1))
    agree("transpose", gpu.call("transpose", x, 0, -1), x.transpose(0, -1))
    agree("permute", gpu.call("permute", x, axes([1, 2, 0])), x.permute(1, 2, 0))
    shuffled = gpu.call("shuffle", x, axes([1, 2, 0]), (0, -1), axes([1, 0]))
    agree("shuffle", shuffled, x.permute(1, 2, 0).reshape(5, -1).T)
    agree("broadcast_to", gpu.call("broadcast_to", x[:, :1], (2, 4, 3, 6)), x[:, :1].broadcast_to(2, 4, 3, 6))
    agree("contiguous", gpu.call("contiguous", x), x)
    agree("slice", gpu.call("slice", x, (-1, 1, 4), (4, 2, 3), (-1, 3, -2)), x.numpy()[::-1, 1::3, 4::-2])
    agree("slice_axis", gpu.call("slice_axis", x, -2, -4, 99), x[:, -4:99])
    parts = (c_void_p * 3)()
    for sizes, expected in [(None, x.chunk(3, 1)), ((c_int64 * 3)(1, 0, 4), x.split([1, 0, 4], 1))]:
        gpu.check("split", x, 1, sizes, 3, parts)
        for handle, part in zip(parts, expected, strict=True):
            agree("split", Tensor(gpu, handle), part)


def test_copies(gpu: Gpu) -> None:
    x, y = sample(torch.float32, 4, 5, 6), sample(torch.int8, 4, 2, 6)
    handles = (c_void_p * 3)(*(gpu.tensor(part)._as_parameter_ for part in (y, x, y)))
    agree("concat", gpu.call("concat", handles, 3, 1), torch.cat([y, x, y], 1))
    cropped = gpu.call("pad", x, (-1, 2), (3, -2), options(mode=c_int(0), value=c_double(9)))
    agree("pad", cropped, functional.pad(x, (2, -2, -1, 3), value=9))
    for number, mode in enumerate(["constant", "reflect", "edge", "wrap"]):
        padded = gpu.call("pad", x, (9, 0, 1), (2, 11, 0), options(mode=c_int(number)))
        agree(f"pad by {mode}", padded, np.pad(x.numpy(), [(9, 2), (0, 11), (1, 0)], mode))
    picks = torch.randint(-4, 4, (3, 2))
    for axis in range(3):
        agree("gather", gpu.call("gather", x, picks, axis), np.take(x.numpy(), picks.numpy(), axis))
    agree("embedding", gpu.call("embedding", x[0], picks.abs()), functional.embedding(picks.abs(), x[0]))


def test_reductions(gpu: Gpu) -> None:
    keep = options(keep_dims=c_bool(True))
    for dtype in (torch.float32, torch.int8, torch.bool):
        x = sample(dtype, 4, 5, 9)
        agree("sum", gpu.call("sum", x, axes([0, -1]), keep), x.sum((0, -1), keepdim=True))
        agree("prod", gpu.call("prod", x, axes([1]), None), x.prod(1))
        agree("mean", gpu.call("mean", x, axes([1, 2]), None), x.mean((1, 2), dtype=torch.float32))
        agree("min", gpu.call("min", x, axes([2]), None), x.amin(2))
        agree("max", gpu.call("max", x, axes([0, 1]), keep), x.amax((0, 1), keepdim=True))
        agree("argmin", gpu.call("argmin", x, axes([1]), None), x.numpy().argmin(1))
        agree("argmax", gpu.call("argmax", x, axes([0, 1, 2]), None), np.array(x.numpy().argmax()))
        agree("cumsum", gpu.call("cumsum", x, 1, None), x.cumsum(1))
    x, weights = sample(torch.float32, 7, 33), torch.rand(33)
    average = np.average(x.numpy(), 1, weights.numpy())
    agree("weighted_average", gpu.call("weighted_average", x, weights, axes([1]), None), average)
    x = torch.rand(3_000_000)
    agree("a long cumsum", gpu.call("cumsum", x, 0, None), x.double().cumsum(0).float())


def test_topk(gpu: Gpu) -> None:
    for dtype, length, k in [(torch.float32, 50257, 50), (torch.bfloat16, 999, 999), (torch.int64, 130, 7)]:
        x = sample(dtype, length, 3)
        for smallest in (False, True):
            indices = c_void_p()
            values = gpu.call("topk", x, k, 0, byref(indices), options(smallest=c_bool(smallest)))
            agree("topk", values, x.topk(k, 0, largest=not smallest).values)
            order = x.sort(dim=0, descending=not smallest, stable=True).indices
            agree("topk's indices", Tensor(gpu, indices.value or 0), order[:k])
