"""What is timed: each kernel, its sizes and its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from .arrays import Array, converted, uniform

KERNELS = Path(__file__).parent.parent / "kernels"


@dataclass(frozen=True)
class Problem:
    arguments: list[Array | float]
    shape: tuple[int, ...]  # of the result
    operations: float  # arithmetic in the formula, with a multiply-add, a square root or an exp() counted as one
    dtype: str = "float32"


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[..., Problem]  # takes the sizes
    sizes: tuple[int, ...]
    kernel: str = ""  # the name of its .gpuc file, if that is not the case's
    formula: str = ""  # the name of the peers' function, if that is not the kernel's
    plain: str = ""  # the case that this one rephrases
    takes_sizes: bool = False  # the kernel has the sizes as its last parameters
    counts_steps: bool = False  # the result is the trips of a loop, and Problem.operations is for one trip each
    is_quadratic: bool = False  # the work grows as the square of the first size
    must_stream: bool = False  # it is held to the memory's bandwidth

    @property
    def path(self) -> Path:
        file = f"{self.kernel or self.name}.gpuc"
        return KERNELS / file if (KERNELS / file).exists() else KERNELS / "rephrased" / file

    @property
    def function(self) -> str:
        return self.formula or self.kernel or self.name

    def with_more_work(self, factor: int) -> "Case":
        first = round(self.sizes[0] * factor ** (0.5 if self.is_quadratic else 1))
        return replace(self, sizes=(first, *self.sizes[1:]))


def matmul(m: int, k: int, n: int) -> Problem:
    return Problem([uniform(m, k), uniform(k, n)], (m, n), m * k * n)


def matmul_transposed(m: int, k: int, n: int) -> Problem:
    return Problem([uniform(m, k), uniform(n, k)], (m, n), m * k * n)


def matvec(m: int, n: int) -> Problem:
    return Problem([uniform(m, n), uniform(n)], (m,), m * n)


def distances(m: int, d: int, n: int) -> Problem:
    return Problem([uniform(m, d), uniform(n, d)], (m, n), 2 * m * d * n)


def min_plus(m: int, k: int, n: int) -> Problem:
    return Problem([uniform(m, k), uniform(k, n)], (m, n), 2 * m * k * n)


def convolution(h: int, w: int, channels: int, count: int) -> Problem:
    arguments = [uniform(channels, h, w), uniform(count, channels, 3, 3)]
    return Problem([*arguments], (count, h, w), 9 * h * w * channels * count)


def blur(h: int, w: int) -> Problem:
    return Problem([uniform(h, w)], (h, w), 25 * h * w)


def nbody(n: int) -> Problem:
    return Problem([uniform(n, 4)], (n, 3), 12 * n * n)


def mandelbrot(h: int, w: int) -> Problem:
    return Problem([], (h, w), 6 * h * w, "int32")


def black_scholes(n: int) -> Problem:
    spot, strike, years = uniform(n, low=50, high=150), uniform(n, low=50, high=150), uniform(n, low=0.25, high=5)
    return Problem([spot, strike, years, 0.02, 0.3], (n,), 42 * n)


def softmax(m: int, n: int) -> Problem:
    return Problem([uniform(m, n, low=-5, high=5)], (m, n), 5 * m * n)


def column_sums(m: int, n: int) -> Problem:
    return Problem([uniform(m, n)], (n,), m * n)


def row_sums(m: int, n: int) -> Problem:
    return Problem([uniform(m, n)], (m,), m * n)


def total(n: int) -> Problem:
    return Problem([uniform(n)], (1,), n)


def transpose(m: int, n: int) -> Problem:
    return Problem([uniform(m, n)], (n, m), 0)


def weighted_average(n: int) -> Problem:
    return Problem([uniform(n), uniform(n)], (1,), 2 * n)


def saxpy(n: int) -> Problem:
    return Problem([2.5, uniform(n), uniform(n)], (n,), n)


def matmul_first_transposed(m: int, k: int, n: int) -> Problem:
    return Problem([uniform(k, m), uniform(k, n)], (m, n), m * k * n)


def matmul_batched(count: int, m: int, k: int, n: int) -> Problem:
    return Problem([uniform(count, m, k), uniform(count, k, n)], (count, m, n), count * m * k * n)


def matmul_double(m: int, k: int, n: int) -> Problem:
    a, b = converted(uniform(m, k), "float64"), converted(uniform(k, n), "float64")
    return Problem([a, b], (m, n), m * k * n, "float64")


def matmul_int(m: int, k: int, n: int) -> Problem:
    a, b = converted(uniform(m, k, high=100), "int32"), converted(uniform(k, n, high=100), "int32")
    return Problem([a, b], (m, n), m * k * n, "int32")


def convolution_channels_last(h: int, w: int, channels: int, count: int) -> Problem:
    arguments = [uniform(h, w, channels), uniform(3, 3, channels, count)]
    return Problem([*arguments], (h, w, count), 9 * h * w * channels * count)


def blur_weighted(h: int, w: int) -> Problem:
    return Problem([uniform(h, w), uniform(5, 5)], (h, w), 25 * h * w)


def linear(m: int, k: int, n: int) -> Problem:
    return Problem([uniform(m, k), uniform(n, k), uniform(n)], (m, n), m * k * n)


def layer_norm(m: int, n: int) -> Problem:
    return Problem([uniform(m, n), uniform(n), uniform(n)], (m, n), 6 * m * n)


def row_argmax(m: int, n: int) -> Problem:
    return Problem([uniform(m, n)], (m,), m * n, "int32")


PRODUCT = (601, 500, 703)
LAYER = (75, 101, 48, 60)
IMAGE = (3001, 4003)
ROWS = (12007, 1003)

# No size is a power of two, as those cripple plain loops. The cases that must stream move 200 MB.
KERNEL_CASES = [
    Case("matmul", matmul, PRODUCT),
    Case("matmul_transposed", matmul_transposed, PRODUCT),
    Case("matvec", matvec, (7001, 7151)),
    Case("distances", distances, (1501, 100, 1703)),
    Case("min_plus", min_plus, PRODUCT),
    Case("convolution", convolution, LAYER),
    Case("blur", blur, IMAGE),
    Case("nbody", nbody, (5003,), is_quadratic=True),
    Case("mandelbrot", mandelbrot, (751, 1003), counts_steps=True),
    Case("black_scholes", black_scholes, (3_000_017,)),
    Case("softmax", softmax, ROWS),
    Case("column_sums", column_sums, (7001, 7151), must_stream=True),
    Case("transpose", transpose, IMAGE),
    Case("weighted_average", weighted_average, (25_000_009,), must_stream=True),
    Case("saxpy", saxpy, (16_700_003,), must_stream=True),
]

BLAS_CASES = [
    Case("matmul_1024", matmul, (1024, 1024, 1024), kernel="matmul"),
    Case("matmul_2048", matmul, (2048, 2048, 2048), kernel="matmul"),
    Case("matmul_odd", matmul, (1000, 777, 1023), kernel="matmul"),
]

REPHRASED_CASES = [
    Case("matmul_flat", matmul, PRODUCT, formula="matmul", plain="matmul", takes_sizes=True),
    Case("matmul_helper", matmul, PRODUCT, formula="matmul", plain="matmul"),
    Case("matmul_swapped", matmul, PRODUCT, formula="matmul", plain="matmul"),
    Case("matmul_condition", matmul, PRODUCT, plain="matmul"),
    Case("matmul_first_transposed", matmul_first_transposed, PRODUCT, plain="matmul"),
    Case("matmul_batched", matmul_batched, (27, 201, 167, 235), plain="matmul"),
    Case("matmul_double", matmul_double, PRODUCT, plain="matmul"),
    Case("matmul_int", matmul_int, PRODUCT, plain="matmul"),
    Case("convolution_channels_last", convolution_channels_last, LAYER, plain="convolution"),
    Case("blur_clamped", blur, IMAGE, plain="blur"),
    Case("blur_weighted", blur_weighted, IMAGE, plain="blur"),
    Case("linear", linear, (4, 3001, 4003)),
    Case("layer_norm", layer_norm, ROWS),
    Case("row_argmax", row_argmax, ROWS),
]

CASES = {case.name: case for case in KERNEL_CASES + BLAS_CASES + REPHRASED_CASES}
