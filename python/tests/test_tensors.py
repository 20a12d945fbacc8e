import copy
import operator
import pickle

import numpy as np
import pytest
import safetensors.numpy

import gpuc
from support import check, random

GRID = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
INDEXES = np.s_[
    2, -1, np.int64(1), (1, 2, 3), (), ..., None, 1:3, ::-1, 3:1, 9:, -9:9:2, :: 2**40,
    np.s_[..., 0], np.s_[None, 1, ..., None, 4:0:-3], np.s_[:, -2:, None], np.s_[0:0, ::-1],
    [3, -1, 0], [], np.s_[:, [[0, 1], [4, 4]]], np.s_[..., [5, 0]], np.s_[None, ..., [1], :], np.s_[1, [0, 2]],
    np.s_[1, :, [0, 2]], np.s_[:, [0, 2], 1], np.s_[1, ..., [[0, 2]]], np.s_[:, 1, None, [0, 2]],
    GRID % 7 == 0, np.s_[:, GRID[0] > 20], np.s_[..., [True, False] * 3], np.s_[2, :, [True, False] * 3],
]  # fmt: skip


@pytest.mark.parametrize("index", INDEXES)
def test_indexing(any_gpu, index):
    check(any_gpu.tensor(GRID)[index], GRID[index], 0)


@pytest.mark.parametrize("index", [4, -5, (0, 0, 0, 0), (..., ...), 1.5, [4], ([0], [0]), [True]])
def test_bad_indexes(any_gpu, index):
    with pytest.raises(IndexError):
        any_gpu.tensor(GRID)[index].numpy()


def test_assignment(gpu):
    tensor, array = gpu.tensor(GRID), GRID.copy()
    for target in (tensor, array):
        target[0] = 7
        target[1, :, ::-1] = np.arange(6)
        target[2:] = target[1:3]
        view = target[3]
        view *= 2
    check(tensor, array, 0)
    whole = gpu.tensor([1, 2], np.int32)
    with pytest.raises(TypeError, match="cannot be stored"):
        whole /= 2


@pytest.mark.parametrize(
    "name",
    "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq ne lt le gt ge".split(),  # noqa: SIM905
)
def test_arithmetic(any_gpu, name):
    apply = getattr(operator, name)
    a, b = np.int32([7, 2, 3, 1]), np.int32([2, 5, 3, 4])
    tensor = any_gpu.tensor(a)
    check(apply(tensor, b), apply(a, b))
    reflected = apply(b, tensor)
    assert isinstance(reflected, gpuc.Tensor)
    check(reflected, apply(b, a))


def test_python_protocols(gpu):
    array = random(2, 3)
    tensor = gpu.tensor(array)
    check(abs(-tensor) @ array.T, abs(array) @ array.T)
    check(1 - tensor.T.reshape(-1), 1 - array.T.reshape(-1))
    check([row.numpy() for row in tensor], array, 0)
    assert (len(tensor), tensor.ndim, tensor.size, tensor.T.strides) == (2, 2, 6, (1, 3))
    assert float(tensor.max()) == array.max() and int(gpu.tensor(3)) == 3 and not gpu.zeros(1)
    assert tensor not in (None, "text") and tensor in {tensor} and "[2, 3]" in repr(tensor)
    assert np.mean(tensor) == array.mean() and np.stack([tensor, array]).shape == (2, 2, 3)
    with pytest.raises(ValueError):
        bool(tensor)


def test_creation(any_gpu):
    check(any_gpu.arange(5), np.arange(5))
    check(any_gpu.arange(1, 2, 0.25), np.arange(1, 2, 0.25))
    check(any_gpu.linspace(1, 3, 5), np.linspace(1, 3, 5))
    check(any_gpu.eye(2, 3), np.eye(2, 3))
    check(any_gpu.ones((2, 1)) + any_gpu.full(3, 2.5), np.full((2, 3), 3.5))
    assert any_gpu.full(2, 2**53 + 1, np.int64).tolist() == [2**53 + 1] * 2
    uniform, normal = any_gpu.random_uniform(10000, 2, 3).numpy(), any_gpu.random_normal(10000, 5, 2).numpy()
    assert 2 <= uniform.min() < 2.01 and 2.99 < uniform.max() < 3
    check([normal.mean(), normal.std()], [5, 2], 0.05)


def test_moving_between_devices(gpu, device):
    tensor = gpu.tensor(GRID)[::-1]
    tensor.name = "grid"
    assert tensor.to(gpu) is tensor.to(device) is tensor
    with gpuc.GPU("cpu") as other:
        moved = tensor.to(other)
        assert moved.gpu is other and moved.name == "grid"
        check(moved, GRID[::-1], 0)
        with pytest.raises(ValueError, match="different GPUs"):
            tensor + moved
    for duplicate in (tensor.to("cpu").clone(), copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor))):
        check(duplicate, GRID[::-1], 0)
        assert not np.shares_memory(duplicate.numpy(), tensor.numpy())


def test_quantisation(gpu):
    weights = random(4, 64)
    packed = gpuc.quantize(gpu.tensor(weights), "int8", group=32)
    scales = abs(weights).reshape(4, 2, 32).max(-1) / 127
    expected = np.round(weights / scales.repeat(32, -1)) * scales.repeat(32, -1)
    check(gpuc.quantized_scales(packed), scales)
    for tensor in (packed, pickle.loads(pickle.dumps(packed))):
        assert tensor.quantization == ("int8", 32, 1)
        check(tensor, expected)
    assert gpuc.dequantize(packed).quantization is None
    with pytest.raises(ValueError, match="'int4'"):
        gpuc.quantize(packed, "int3")


def test_files(gpu, tmp_path):
    path = tmp_path / "weights.safetensors"
    tensor = gpu.tensor(GRID)
    gpuc.save_safetensors({"grid": tensor.T, "again": tensor, "steps": np.int32([1, 2])}, path)
    assert tensor.name == ""
    for loaded in (safetensors.numpy.load_file(path), *map(gpu.load_safetensors, (path, path.read_bytes()))):
        assert sorted(loaded) == ["again", "grid", "steps"] and loaded["steps"].tolist() == [1, 2]
        check(loaded["grid"], GRID.T, 0)
    pixels = GRID[..., :3].astype(np.uint8)
    gpuc.save_png(pixels, tmp_path / "grid.png")
    check(gpu.load_image(tmp_path / "grid.png"), pixels, 0)
