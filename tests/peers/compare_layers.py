"""The operators of gpuc/layers.h on seeded random shapes and options, against PyTorch in double precision."""

import math
import random
from ctypes import c_bool, c_double, c_int, c_int64

import torch
from torch.nn import functional

from .binding import Gpu, Tensor, options

ROUNDS = 8
TOLERANCES = {torch.float64: 1e-10, torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def rounds() -> list[tuple[random.Random, torch.dtype]]:
    """Each float type has a round, and float32 the rest."""
    dtypes = [*TOLERANCES, *[torch.float32] * ROUNDS]
    return [(random.Random(seed), dtypes[seed]) for seed in range(ROUNDS)]


def sample(chance: random.Random, dtype: torch.dtype, *sizes: int) -> torch.Tensor:
    """Stored with its axes in any order."""
    order = chance.sample(range(len(sizes)), len(sizes))
    stored = torch.randn([sizes[axis] for axis in order]).to(dtype)
    return stored.permute([order.index(axis) for axis in range(len(sizes))])


def pair(chance: random.Random, low: int, high: int) -> tuple[int, int]:
    return chance.randint(low, high), chance.randint(low, high)


def numbers(*values: int) -> object:
    return (c_int64 * len(values))(*values)


def agree(actual: Tensor | torch.Tensor, expected: torch.Tensor, dtype: torch.dtype) -> None:
    actual = actual.torch() if isinstance(actual, Tensor) else actual
    assert actual.dtype == dtype
    torch.testing.assert_close(
        actual.double(), expected, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype], equal_nan=True
    )


def on_images(gpu: Gpu, name: str, channels_last: bool, x: torch.Tensor, *rest: object) -> torch.Tensor:
    if channels_last:
        return gpu.call(name, x.movedim(1, -1), *rest).torch().movedim(-1, 1)
    return gpu.call(name, x, *rest).torch()


def test_products(gpu: Gpu) -> None:
    batches = [((), ()), ((3,), ()), ((2, 1), (3,)), ((), (1, 2))]
    for chance, dtype in rounds():
        m, k, n = (chance.choice([1, 5, 33, 70]) for _ in range(3))
        left, right = chance.choice(batches)
        a, b = sample(chance, dtype, *left, m, k), sample(chance, dtype, *right, k, n)
        w, bias = sample(chance, dtype, n, k), sample(chance, dtype, n)
        swaps = pair(chance, 0, 1)
        flags = options(transpose_a=c_int(swaps[0]), transpose_b=c_int(swaps[1]))
        product = gpu.call("matmul", a.mT if swaps[0] else a, b.mT if swaps[1] else b, bias, flags)
        agree(product, a.double() @ b.double() + bias, dtype)
        agree(gpu.call("linear", a, w, bias), functional.linear(a.double(), w.double(), bias.double()), dtype)
    for left, right in [((7,), (7,)), ((7,), (2, 7, 3)), ((2, 3, 7), (7,)), ((2, 0), (0, 3)), ((0, 2), (2, 3))]:
        x, y = torch.randint(-99, 99, left), torch.randint(-99, 99, right)
        torch.testing.assert_close(gpu.call("matmul", x, y, gpu.none, None).torch(), x @ y)


def conv_options(last: bool, groups: int, stride: tuple, dilation: tuple, pad: tuple, extra: tuple = (0, 0)) -> object:
    lists = {"stride": stride, "dilation": dilation, "pad": pad, "output_pad": extra}
    return options(
        channels_last=c_bool(last), groups=c_int64(groups), **{name: numbers(*each) for name, each in lists.items()}
    )


def test_convolutions(gpu: Gpu) -> None:
    for chance, dtype in rounds():
        groups, (inputs, outputs), last = chance.randint(1, 3), pair(chance, 1, 6), chance.random() < 0.5
        taps, stride, dilation = pair(chance, 1, 4), pair(chance, 1, 3), pair(chance, 1, 2)
        (top, left), (bottom, right) = pair(chance, 0, 3), pair(chance, 0, 3)
        x = sample(chance, dtype, 2, groups * inputs, *pair(chance, 7, 21))
        w, bias = sample(chance, dtype, groups * outputs, inputs, *taps), sample(chance, dtype, groups * outputs)
        padded = functional.pad(x.double(), (left, right, top, bottom))

        given = conv_options(last, groups, stride, dilation, (top, left, bottom, right))
        expected = functional.conv2d(padded, w.double(), bias.double(), stride, 0, dilation, groups)
        agree(on_images(gpu, "conv2d", last, x, w, bias, given), expected, dtype)
        columns = gpu.call("im2col", x.movedim(1, -1) if last else x, *taps, given)
        agree(columns, functional.unfold(padded, taps, dilation, 0, stride), dtype)

        given = conv_options(last, groups, (stride[1], 0), (dilation[1], 0), (left, right, 0, 0))
        expected = functional.conv1d(padded[:, :, top], w[:, :, 0].double(), None, stride[1], 0, dilation[1], groups)
        agree(on_images(gpu, "conv1d", last, x[:, :, 0], w[:, :, 0], gpu.none, given), expected, dtype)

        w, extra = sample(chance, dtype, groups * inputs, outputs, *taps), [chance.randrange(step) for step in stride]
        given = conv_options(last, groups, stride, dilation, (top, left, bottom, right), tuple(extra))
        whole = functional.conv_transpose2d(x.double(), w.double(), bias.double(), stride, 0, extra, groups, dilation)
        expected = functional.pad(whole, (-left, -right, -top, -bottom))
        agree(on_images(gpu, "conv_transpose2d", last, x, w, bias, given), expected, dtype)


def test_pools(gpu: Gpu) -> None:
    for chance, dtype in rounds():
        last, ceil, counts = (chance.random() < 0.5 for _ in range(3))
        taps, stride = pair(chance, 1, 4), pair(chance, 1, 3)
        pad = [chance.randint(0, size // 2) for size in taps]
        x = sample(chance, dtype, 2, 5, *pair(chance, 7, 21))
        x[0, 0, 3, 3], x[0, 1, 0, 0], x[1, 2] = math.nan, math.inf, -math.inf
        flags = {"channels_last": c_bool(last), "ceil_mode": c_bool(ceil), "count_padding": c_bool(counts)}
        for name, dilation in ("max_pool2d", pair(chance, 1, 2)), ("avg_pool2d", (1, 1)):
            given = options(**flags, stride=numbers(*stride), dilation=numbers(*dilation), pad=numbers(*pad, *pad))
            rest = (dilation, ceil) if name == "max_pool2d" else (ceil, counts)
            expected = getattr(functional, name)(x.double(), taps, stride, pad, *rest)
            agree(on_images(gpu, name, last, x, *taps, given), expected, dtype)


def test_resizing(gpu: Gpu) -> None:
    # The mode, the coordinates and antialiasing, for each of PyTorch's ways.
    ways = [
        (0, 1, False, {"mode": "nearest"}),
        (0, 0, False, {"mode": "nearest-exact"}),
        (1, 0, False, {"mode": "bilinear"}),
        (1, 2, False, {"mode": "bilinear", "align_corners": True}),
        (1, 0, True, {"mode": "bilinear", "antialias": True}),
        (2, 0, False, {"mode": "bicubic"}),
    ]
    for chance, dtype in rounds()[:4]:
        for mode, coordinates, antialias, theirs in ways:
            last, by_scale = chance.random() < 0.5, chance.random() < 0.5
            # Odd sizes, and scales that floats hold, keep PyTorch's rounding away from ties.
            x = sample(chance, dtype, 2, 3, 13, 17)
            sizes = (0, 0) if by_scale else (chance.choice([1, 5, 29]), chance.choice([3, 7, 41]))
            scales = (chance.choice([0.25, 2.0]), chance.choice([0.5, 4.0])) if by_scale else (0, 0)
            given = options(
                channels_last=c_bool(last),
                antialias=c_bool(antialias),
                mode=c_int(mode),
                coordinates=c_int(coordinates),
                rounding=c_int(0),
                scale=(c_double * 2)(*scales),
            )
            expected = functional.interpolate(x.double(), *((None, scales) if by_scale else (sizes,)), **theirs)
            agree(on_images(gpu, "resize2d", last, x, *sizes, given), expected, dtype)


def test_norms(gpu: Gpu) -> None:
    for chance, dtype in rounds():
        sizes = [chance.choice([2, 3, 19, 70]) for _ in range(chance.randint(2, 3))]
        axis = chance.randrange(-len(sizes), len(sizes))
        x = sample(chance, dtype, *sizes) + (chance.choice([0, 1e4]) if dtype.itemsize >= 4 else 0)
        wide = x.double()
        agree(gpu.call("softmax", x, axis), wide.softmax(axis), dtype)
        agree(gpu.call("log_softmax", x, axis), wide.log_softmax(axis), dtype)

        scale, bias = (sample(chance, dtype, *sizes[axis:]) for _ in range(2))
        expected = functional.layer_norm(wide, sizes[axis:], scale.double(), bias.double(), 1e-3)
        agree(gpu.call("layer_norm", x, scale, bias, axis, 1e-3), expected, dtype)
        expected = functional.rms_norm(wide, sizes[axis:], scale.double(), 1e-3)
        agree(gpu.call("rms_norm", x, scale, gpu.none, axis, 1e-3), expected, dtype)

        mean, variance, scale, bias = (sample(chance, dtype, sizes[axis]).abs() for _ in range(4))
        for statistics in (mean, variance), (None, None):
            theirs = [None if each is None else each.double() for each in (*statistics, scale, bias)]
            expected = functional.batch_norm(wide.movedim(axis, 1), *theirs, training=theirs[0] is None, eps=1e-3)
            ours = [gpu.none if each is None else each for each in statistics]
            agree(gpu.call("batch_norm", x, *ours, scale, bias, axis, 1e-3), expected.movedim(1, axis), dtype)


def test_attention(gpu: Gpu) -> None:
    for chance, dtype in rounds():
        (groups, shared), (queries, keys), (depth, width) = pair(chance, 1, 3), pair(chance, 1, 70), pair(chance, 1, 40)
        q = sample(chance, dtype, 2, groups * shared, queries, depth)
        k, v = sample(chance, dtype, 2, groups, keys, depth), sample(chance, dtype, 2, groups, keys, width)
        mask = sample(
            chance, dtype, *chance.choice([(keys,), (queries, keys), (2, 1, 1, keys), (q.size(1), queries, 1)])
        )
        added = mask.double()
        if chance.random() < 0.5:
            mask = mask > 0
            added = torch.where(mask, 0.0, -math.inf).double()
        scale, causal, offset = chance.choice([0, 0.3]), chance.random() < 0.5, chance.randint(-2, keys)
        seen = torch.ones(queries, keys, dtype=torch.bool).tril(offset if causal else keys)
        expected = functional.scaled_dot_product_attention(
            q.double(),
            k.double(),
            v.double(),
            torch.where(seen, added, -math.inf),
            scale=scale or None,
            enable_gqa=True,
        )
        given = options(scale=c_double(scale), causal=c_bool(causal), offset=c_int64(offset))
        agree(gpu.call("sdpa", q, k, v, mask, given), expected, dtype)


def test_rope(gpu: Gpu) -> None:
    for chance, dtype in rounds():
        pairs, rest, offset = chance.randint(1, 20), chance.randint(0, 3), chance.randint(0, 9)
        interleaved, base = chance.random() < 0.5, chance.choice([100.0, 5e5])
        x, positions = sample(chance, dtype, 2, 3, 7, 2 * pairs + rest), torch.randint(0, 20, (2, 1, 7))
        angles = (positions + offset)[..., None] * base ** (-torch.arange(pairs, dtype=torch.float64) / pairs)
        first = torch.arange(pairs) * (2 if interleaved else 1)
        second = first + (1 if interleaved else pairs)
        expected = x.double().clone()
        turned = torch.complex(expected[..., first], expected[..., second]) * torch.exp(1j * angles)
        expected[..., first], expected[..., second] = turned.real, turned.imag
        given = options(
            interleaved=c_bool(interleaved), base=c_double(base), offset=c_int64(offset), rotated=c_int64(2 * pairs)
        )
        agree(gpu.call("rope", x, positions, gpu.none, given), expected, dtype)
