"""The NumPy peer: whole-array operations, and OpenBLAS wherever the formula is a matrix product.

Every function takes the kernel's arguments and then the result. Given doubles, they are also the reference.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array


def matmul(a: Array, b: Array, out: Array) -> None:
    np.matmul(a, b, out=out)


matvec = matmul_batched = matmul_double = matmul_int = matmul


def matmul_transposed(a: Array, b: Array, out: Array) -> None:
    np.matmul(a, b.T, out=out)


def distances(p: Array, q: Array, out: Array) -> None:
    """As |p|² - 2 p·q + |q|², which is less accurate for near points but is a matrix product."""
    np.matmul(-2 * p, q.T, out=out)
    out += np.einsum("ij,ij->i", p, p)[:, None]
    out += np.einsum("ij,ij->i", q, q)


def min_plus(a: Array, b: Array, out: Array) -> None:
    for row, result in zip(a, out, strict=True):
        np.min(row[:, None] + b, axis=0, out=result)


def convolution(image: Array, filters: Array, out: Array) -> None:
    windows = sliding_window_view(np.pad(image, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2))
    columns = windows.transpose(0, 3, 4, 1, 2).reshape(filters[0].size, -1)
    np.matmul(filters.reshape(len(filters), -1), columns, out=out.reshape(len(filters), -1))


def box_mean(padded: Array, out: Array) -> None:
    """Sums along one axis and then the other, which takes 8 passes instead of 24."""
    h, w = out.shape
    rows = padded[:h] + padded[1 : h + 1]
    for i in range(2, 5):
        rows += padded[i : h + i]
    np.add(rows[:, :w], rows[:, 1 : w + 1], out=out)
    for j in range(2, 5):
        out += rows[:, j : w + j]
    out /= 25


def blur(image: Array, out: Array) -> None:
    box_mean(np.pad(image, 2), out)


def nbody(bodies: Array, out: Array) -> None:
    positions, masses = bodies[:, :3].T.copy(), bodies[:, 3].copy()
    for start in range(0, len(bodies), 16):  # a few bodies at a time, to keep the temporaries in the cache
        offsets = positions[:, None, :] - positions[:, start : start + 16, None]
        squared = np.einsum("kij,kij->ij", offsets, offsets) + 0.01
        np.einsum("kij,ij->ik", offsets, masses / (squared * np.sqrt(squared)), out=out[start : start + 16])


def mandelbrot(out: Array) -> None:
    """Steps only the points that have not escaped."""
    h, w = out.shape
    precision = np.float64 if out.dtype == np.float64 else np.float32
    real, imaginary = 3 * np.arange(w, dtype=precision) / w - 2, 3 * np.arange(h, dtype=precision) / h - 1.5
    c = (real + 1j * imaginary[:, None]).ravel()
    z, points, steps = np.zeros_like(c), np.arange(c.size), out.reshape(-1)
    steps[:] = 256
    for step in range(1, 256):
        z *= z
        z += c
        stays = z.real**2 + z.imag**2 <= 4
        steps[points[~stays]] = step
        z, c, points = z[stays], c[stays], points[stays]


def normal(d: Array) -> Array:
    t = 1 / (1 + 0.2316419 * np.abs(d))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = 0.39894228 * np.exp(-0.5 * d * d) * series
    return np.where(d > 0, 1 - tail, tail)


def black_scholes(spot: Array, strike: Array, years: Array, rate: float, volatility: float, out: Array) -> None:
    spread = volatility * np.sqrt(years)
    d = (np.log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread
    np.subtract(spot * normal(d), strike * np.exp(-rate * years) * normal(d - spread), out=out)


def softmax(x: Array, out: Array) -> None:
    np.subtract(x, x.max(axis=1, keepdims=True), out=out)
    np.exp(out, out=out)
    out /= out.sum(axis=1, keepdims=True)


def column_sums(a: Array, out: Array) -> None:
    np.sum(a, axis=0, out=out)


def row_sums(a: Array, out: Array) -> None:
    np.sum(a, axis=1, out=out)


def total(values: Array, out: Array) -> None:
    np.sum(values, keepdims=True, out=out)


def transpose(a: Array, out: Array) -> None:
    np.copyto(out, a.T)


def weighted_average(values: Array, weights: Array, out: Array) -> None:
    out[0] = values @ weights / weights.sum()


def saxpy(a: float, x: Array, y: Array, out: Array) -> None:
    np.multiply(a, x, out=out)
    out += y


def matmul_condition(a: Array, b: Array, out: Array) -> None:
    np.matmul(a * (a > 0.25), b, out=out)


def matmul_first_transposed(a: Array, b: Array, out: Array) -> None:
    np.matmul(a.T, b, out=out)


def convolution_channels_last(image: Array, filters: Array, out: Array) -> None:
    windows = sliding_window_view(np.pad(image, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
    out[...] = np.tensordot(windows.transpose(0, 1, 3, 4, 2), filters, 3)


def blur_clamped(image: Array, out: Array) -> None:
    box_mean(np.pad(image, 2, mode="edge"), out)


def blur_weighted(image: Array, weights: Array, out: Array) -> None:
    windows = sliding_window_view(np.pad(image, 2), image.shape)
    for y, row in enumerate(out):
        np.einsum("ijx,ij->x", windows[:, :, y], weights, out=row)


def linear(x: Array, weights: Array, bias: Array, out: Array) -> None:
    np.matmul(x, weights.T, out=out)
    out += bias


def layer_norm(x: Array, scale: Array, shift: Array, out: Array) -> None:
    np.subtract(x, x.mean(axis=1, keepdims=True), out=out)
    out /= np.sqrt(np.einsum("ij,ij->i", out, out)[:, None] / x.shape[1] + 1e-5)
    out *= scale
    out += shift


def row_argmax(a: Array, out: Array) -> None:
    out[...] = a.argmax(axis=1)
