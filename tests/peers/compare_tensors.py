"""Files both ways with the safetensors and NumPy packages, and the references against PyTorch."""

import tempfile
from ctypes import c_bool, c_int64, c_void_p

import numpy as np
import safetensors.torch
import torch

from tests.peers.binding import DTYPES, Gpu, options


def test_safetensors_go_both_ways(gpu: Gpu) -> None:
    theirs = {
        f"{dtype}{shape}": (torch.rand(shape) * 100).to(dtype) for dtype in DTYPES for shape in [(), (0, 2), (3, 5)]
    }
    with tempfile.TemporaryDirectory() as folder:
        safetensors.torch.save_file(theirs, f"{folder}/theirs")
        stored = c_void_p(gpu.pointer("open_safetensors", f"{folder}/theirs"))
        ours = [gpu.call("load_tensor", gpu, stored, name) for name in theirs]
        gpu.raw(None, "close_safetensors", stored)
        handles = (c_void_p * len(ours))(*(tensor._as_parameter_ for tensor in ours))
        gpu.check("save_safetensors", handles, len(ours), f"{folder}/ours")
        returned = safetensors.torch.load_file(f"{folder}/ours")
        for (name, expected), tensor in zip(theirs.items(), ours, strict=True):
            for actual in tensor.torch(), returned[name]:
                assert (actual.dtype, actual.shape, actual.tolist()) == (
                    expected.dtype,
                    expected.shape,
                    expected.tolist(),
                )


def test_npy_goes_both_ways(gpu: Gpu) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for dtype in set(DTYPES) - {torch.bfloat16}:
            expected = (torch.rand(3, 5) * 100).to(dtype).numpy().T
            np.save(f"{folder}/x.npy", expected)
            gpu.check("save_npy", gpu.call("load_npy", gpu, f"{folder}/x.npy"), f"{folder}/x.npy")
            np.testing.assert_array_equal(np.load(f"{folder}/x.npy"), expected, strict=True)


def test_the_references(gpu: Gpu) -> None:
    x, w, bias = (torch.randn(shape, dtype=torch.float64) for shape in [(2, 4, 9, 8), (6, 2, 3, 2), (6,)])
    window = {"stride": (c_int64 * 2)(2, 1), "dilation": (c_int64 * 2)(1, 2), "pad": (c_int64 * 4)(1, 0, 1, 0)}
    conv = options(channels_last=c_bool(False), groups=c_int64(2), **window)
    pool = options(channels_last=c_bool(False), ceil_mode=c_bool(True), **window)
    nn = torch.nn.functional
    for actual, expected in [
        (gpu.call("reference_softmax", x, 1), x.softmax(1)),
        (gpu.call("reference_matmul", x, x[:, :1].mT, gpu.none, None), x @ x[:, :1].mT),
        (gpu.call("reference_conv2d", x, w, bias, conv), nn.conv2d(x, w, bias, (2, 1), (1, 0), (1, 2), 2)),
        (gpu.call("reference_im2col", x, 3, 2, conv), nn.unfold(x, (3, 2), (1, 2), (1, 0), (2, 1))),
        (gpu.call("reference_max_pool2d", x, 2, 3, pool), nn.max_pool2d(x, (2, 3), (2, 1), (1, 0), (1, 2), True)),
    ]:
        torch.testing.assert_close(actual.torch(), expected)
