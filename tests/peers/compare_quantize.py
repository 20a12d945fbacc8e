"""The formats of gpuc/quantize.h, against those of PyTorch and ml_dtypes."""

import importlib
from typing import Any

import numpy as np
import torch

from .binding import Gpu

FP16, FP8, FP4, INT8, INT4 = range(1, 6)
ROWS, LENGTH, GROUP = 24, 256, 32


def ml_dtypes() -> Any:  # noqa: ANN401
    return importlib.import_module("ml_dtypes")


def assert_same(actual: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def decoded(gpu: Gpu, codes: torch.Tensor, count: int, form: int) -> torch.Tensor:
    return gpu.call("from_quantized", codes, torch.tensor(1.0), (count,), form, 0, 0).torch()


def test_every_code(gpu: Gpu) -> None:
    codes = torch.arange(256).to(torch.uint8)
    assert_same(decoded(gpu, codes, 256, FP8), codes.view(torch.float8_e4m3fn).float())
    assert_same(decoded(gpu, codes, 256, INT8), codes.view(torch.int8).float())
    halves = torch.arange(1 << 16).to(torch.int16)
    assert_same(decoded(gpu, halves.view(torch.uint8), 1 << 16, FP16), halves.view(torch.float16).float())
    nibbles = torch.stack([codes & 15, codes >> 4], dim=1).flatten().numpy()
    for form, dtype in [(FP4, ml_dtypes().float4_e2m1fn), (INT4, ml_dtypes().int4)]:
        assert_same(decoded(gpu, codes, 512, form), torch.from_numpy(nibbles.view(dtype).astype(np.float32)))


def rounded(scaled: torch.Tensor, form: int) -> torch.Tensor:
    if form == FP4:
        return torch.from_numpy(scaled.numpy().astype(ml_dtypes().float4_e2m1fn).astype(np.float32))
    return scaled.to({FP16: torch.float16, FP8: torch.float8_e4m3fn}[form]).float() if form < FP4 else scaled.round()


def test_rounding_and_products(gpu: Gpu) -> None:
    """Each group's scale is made a power of two, so that no device's division can differ from PyTorch's."""
    for form, largest in [(FP16, 65504), (FP8, 448), (FP4, 6), (INT8, 127), (INT4, 7)]:
        scaled = (2 * torch.rand(ROWS, LENGTH // GROUP, GROUP) - 1) ** 5 * largest
        scaled[:, :, 0] = largest
        scales = 2.0 ** torch.randint(-8, 0, (ROWS, LENGTH // GROUP, 1))
        packed = gpu.call("quantize", (scaled * scales).flatten(1), form, GROUP, -1)
        expected = (rounded(scaled, form) * scales).flatten(1)
        assert_same(gpu.call("quantized_scales", packed).torch(), scales.squeeze(2))
        assert_same(gpu.call("dequantize", packed, torch.float32).torch(), expected)
        x = torch.randn(3, LENGTH)
        product = gpu.call("linear", x, packed, gpu.none).torch()
        torch.testing.assert_close(product, x @ expected.T, rtol=0, atol=1e-5 * largest)
