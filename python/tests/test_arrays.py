"""NumPy arrays and DLPack tensors, in and out."""

import numpy as np
import pytest

import gpuc
from support import COPY, check, random

TYPES = [*map(np.dtype, "f4 f2 f8 i8 i4 i2 i1 u8 u4 u2 u1 ? q".split()), gpuc.bfloat16]  # noqa: SIM905
GRID = np.arange(120, dtype=np.float32).reshape(4, 5, 6)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def field(dtype):
    records = np.zeros(7, dtype)
    records["value"] = np.arange(7)
    return records["value"]


IN_PLACE = {
    "row-major": GRID,
    "transposed": GRID.transpose(2, 0, 1),
    "reversed and strided": GRID[::-1, 1::2, ::-3],
    "broadcast": np.broadcast_to(GRID[0, 0], (3, 6)),
    "windows": np.lib.stride_tricks.sliding_window_view(GRID[0, 0], 3),
    "read-only": read_only(GRID),
    "field": field([("key", "i4"), ("value", "f4")]),
    "rank 0": np.array(2.5, np.float32),
}
COPIED = {
    "swapped": GRID.astype(">f4").T,
    "unaligned": np.frombuffer(b"\0" + GRID.tobytes(), np.float32, offset=1),
    "packed field": field([("value", "f4"), ("key", "i1")]),
    "empty": np.zeros((3, 0), np.float32),
}


@pytest.mark.parametrize("name", [*IN_PLACE, *COPIED])
def test_every_layout(gpu, name):
    array = (IN_PLACE | COPIED)[name]
    check(gpu.create_kernel(COPY)(array), array, 0)
    back = gpu.asarray(array).numpy()
    check(back, array, 0)
    assert np.shares_memory(back, array) == (gpu.device.kind == "cpu" and name in IN_PLACE)
    assert not np.shares_memory(gpu.tensor(array).numpy(), array)


@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: dtype.char)
def test_every_type(gpu, dtype):
    array = (np.arange(12) % 5).astype(dtype).reshape(3, 4).T
    tensor = gpu.asarray(array)
    assert tensor.dtype == tensor.numpy().dtype == tensor.numpy(copy=True).dtype == dtype
    assert tensor.tolist() == tensor.numpy(copy=True).tolist() == array.tolist()


def test_a_call_copies_nothing_on_the_processor():
    with gpuc.GPU("cpu") as gpu:
        array = random(512, 512)
        result = gpu.create_kernel(COPY)(array.T)
        assert gpu.stats["tensor_bytes"] == array.nbytes and not result.flags.owndata
        del result
        assert gpu.stats["tensor_bytes"] == 0


def test_any_byte_but_zero_is_true(gpu):
    assert gpu.create_kernel("int f(bool x) { return x; }")(np.uint8([0, 2, 255]).view(bool)).tolist() == [0, 1, 1]


def test_what_is_read_only_stays_so(cpu):
    tensor = cpu.asarray(read_only(GRID))
    assert not tensor.numpy().flags.writeable
    with pytest.raises(gpuc.InvalidArgumentError, match="read-only"):
        tensor[0] = 1
    assert not gpuc.broadcast_to(cpu.zeros(3), (2, 3)).numpy().flags.writeable


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (np.zeros(2, np.complex64), TypeError),
        (np.array([None]), TypeError),
        (np.zeros(2, "datetime64[s]"), TypeError),
        (np.ma.masked_array([1.0, 2.0], [0, 1]), TypeError),
        (np.zeros((1,) * 9), gpuc.InvalidShapeError),
    ],
)
def test_what_cannot_be_a_tensor(any_gpu, data, kind):
    with pytest.raises(kind):
        any_gpu.create_kernel(COPY)(data)


def test_dlpack_with_numpy(gpu):
    tensor = gpu.tensor(GRID)
    check(np.from_dlpack(tensor[:, ::-1]), GRID[:, ::-1], 0)
    assert np.shares_memory(np.from_dlpack(tensor), tensor.numpy()) == (gpu.device.kind == "cpu")
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), tensor.numpy())
    with pytest.raises(BufferError):
        np.from_dlpack(tensor[::-1], copy=False)


@pytest.mark.parametrize("name", ["float32", "bfloat16", "int64", "bool"])
def test_dlpack_with_pytorch(gpu, name):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    theirs = (torch.arange(12) % 5).reshape(3, 4).to(getattr(torch, name)).T
    ours = gpu.asarray(theirs)
    assert ours.dtype.name == name and ours.numpy().astype(float).tolist() == theirs.tolist()
    back = torch.from_dlpack(ours)
    assert back.dtype == theirs.dtype and torch.equal(back, theirs)
    assert (back.data_ptr() == theirs.data_ptr()) == (gpu.device.kind == "cpu")
    assert torch.equal(torch.from_dlpack(ours[::-1]), theirs.flip(0))
