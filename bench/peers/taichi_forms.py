"""The Taichi peer: the loops of loops.c, inside one parallel loop over the result.

Every function takes the kernel's arguments and then the result. On the CPU, Taichi reads NumPy's arrays in place.
"""

# Taichi cannot compile a kernel that is annotated with `-> None`.
# ruff: noqa: ANN201
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import contextlib
import os
from typing import Any

import taichi as ti

# TI_ARCH, which Taichi reads itself, chooses another back end.
with contextlib.redirect_stdout(None):
    threads = int(os.environ["GPUC_THREADS"])
    ti.init(arch=ti.cpu, enable_fallback=False, cpu_max_num_threads=threads, fast_math=True, offline_cache=False)

# Taichi reads the annotations, which are values to it.
Vector: Any = ti.types.ndarray(ti.f32, 1)
Matrix: Any = ti.types.ndarray(ti.f32, 2)
Volume: Any = ti.types.ndarray(ti.f32, 3)
Filters: Any = ti.types.ndarray(ti.f32, 4)
Counts: Any = ti.types.ndarray(ti.i32, 2)
Bodies: Any = ti.types.ndarray(ti.math.vec4, 1)
Pulls: Any = ti.types.ndarray(ti.math.vec3, 1)

LARGEST = 3.4e38  # fast_math rules out infinities


@ti.kernel
def matmul(a: Matrix, b: Matrix, out: Matrix):
    for y, x in out:
        total = 0.0
        for i in range(a.shape[1]):
            total += a[y, i] * b[i, x]
        out[y, x] = total


@ti.kernel
def matmul_transposed(a: Matrix, b: Matrix, out: Matrix):
    for y, x in out:
        total = 0.0
        for i in range(a.shape[1]):
            total += a[y, i] * b[x, i]
        out[y, x] = total


@ti.kernel
def matvec(a: Matrix, v: Vector, out: Vector):
    for y in out:
        total = 0.0
        for i in range(a.shape[1]):
            total += a[y, i] * v[i]
        out[y] = total


@ti.kernel
def distances(p: Matrix, q: Matrix, out: Matrix):
    for y, x in out:
        total = 0.0
        for i in range(p.shape[1]):
            gap = p[y, i] - q[x, i]
            total += gap * gap
        out[y, x] = total


@ti.kernel
def min_plus(a: Matrix, b: Matrix, out: Matrix):
    for y, x in out:
        best = LARGEST
        for i in range(a.shape[1]):
            best = ti.min(best, a[y, i] + b[i, x])
        out[y, x] = best


@ti.kernel
def convolution(image: Volume, filters: Filters, out: Volume):
    for z, y, x in out:
        total = 0.0
        for c in range(image.shape[0]):
            for i, j in ti.static(ti.ndrange(3, 3)):
                if 0 <= y + i - 1 < image.shape[1] and 0 <= x + j - 1 < image.shape[2]:
                    total += image[c, y + i - 1, x + j - 1] * filters[z, c, i, j]
        out[z, y, x] = total


@ti.kernel
def blur(image: Matrix, out: Matrix):
    for y, x in out:
        total = 0.0
        for i, j in ti.static(ti.ndrange((-2, 3), (-2, 3))):
            if 0 <= y + i < image.shape[0] and 0 <= x + j < image.shape[1]:
                total += image[y + i, x + j]
        out[y, x] = total / 25


@ti.kernel
def nbody(bodies: Bodies, out: Pulls):
    for body in out:
        pull = ti.math.vec3(0)
        for i in range(bodies.shape[0]):
            offset = bodies[i].xyz - bodies[body].xyz
            squared = offset.dot(offset) + 0.01
            pull += offset * (bodies[i].w / (squared * ti.sqrt(squared)))
        out[body] = pull


@ti.kernel
def mandelbrot(out: Counts):
    for row, column in out:
        real, imaginary = 3.0 * column / out.shape[1] - 2, 3.0 * row / out.shape[0] - 1.5
        x, y, steps = 0.0, 0.0, 0
        while steps < 256 and x * x + y * y <= 4:
            x, y = x * x - y * y + real, 2 * x * y + imaginary
            steps += 1
        out[row, column] = steps


@ti.func
def normal(d: ti.f32) -> ti.f32:
    t = 1 / (1 + 0.2316419 * ti.abs(d))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = 0.39894228 * ti.exp(-0.5 * d * d) * series
    return ti.select(d > 0, 1 - tail, tail)


@ti.kernel
def black_scholes(spot: Vector, strike: Vector, years: Vector, rate: ti.f32, volatility: ti.f32, out: Vector):
    for i in out:
        spread = volatility * ti.sqrt(years[i])
        d = (ti.log(spot[i] / strike[i]) + (rate + 0.5 * volatility * volatility) * years[i]) / spread
        out[i] = spot[i] * normal(d) - strike[i] * ti.exp(-rate * years[i]) * normal(d - spread)


@ti.kernel
def softmax(x: Matrix, out: Matrix):
    for y in range(x.shape[0]):
        top, total = -LARGEST, 0.0
        for i in range(x.shape[1]):
            top = ti.max(top, x[y, i])
        for i in range(x.shape[1]):
            power = ti.exp(x[y, i] - top)
            out[y, i] = power
            total += power
        for i in range(x.shape[1]):
            out[y, i] = out[y, i] / total


@ti.kernel
def column_sums(a: Matrix, out: Vector):
    for x in out:
        total = 0.0
        for i in range(a.shape[0]):
            total += a[i, x]
        out[x] = total


@ti.kernel
def row_sums(a: Matrix, out: Vector):
    for y in out:
        total = 0.0
        for i in range(a.shape[1]):
            total += a[y, i]
        out[y] = total


@ti.kernel
def total(values: Vector, out: Vector):
    out[0] = 0
    for i in values:
        out[0] += values[i]


@ti.kernel
def transpose(a: Matrix, out: Matrix):
    for y, x in out:
        out[y, x] = a[x, y]


@ti.kernel
def weighted_average(values: Vector, weights: Vector, out: Vector):
    total, weight = ti.f64(0.0), ti.f64(0.0)  # sums this long go wrong in f32
    for i in values:
        total += ti.f64(values[i] * weights[i])
        weight += ti.f64(weights[i])
    out[0] = ti.f32(total / weight)


@ti.kernel
def saxpy(a: ti.f32, x: Vector, y: Vector, out: Vector):
    for i in out:
        out[i] = a * x[i] + y[i]
