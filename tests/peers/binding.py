"""As much of gpuc.h as the comparisons need, through ctypes."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import torch

from bench.peers.library import Error, GpucError, Shape, Value, shape_of

# In the order of gpuc_dtype, which starts at 1.
DTYPES = [
    *(torch.float32, torch.float16, torch.bfloat16, torch.float64),
    *(torch.int64, torch.int32, torch.int16, torch.int8),
    *(torch.uint64, torch.uint32, torch.uint16, torch.uint8),
    torch.bool,
]


class Axes(ctypes.Structure):
    _fields_ = [("all", c_bool), ("count", c_int), ("list", c_int64 * 8)]


def axes(numbers: Sequence[int]) -> Axes:
    return Axes(False, len(numbers), (c_int64 * 8)(*numbers))


def options(**fields: object) -> object:
    """An option struct, from a ctypes value for each field after `size`, in order. It may stop early, if aligned."""

    class Options(ctypes.Structure):
        _fields_ = [("size", c_size_t), *((name, type(given)) for name, given in fields.items())]

    return ctypes.byref(Options(ctypes.sizeof(Options), *fields.values()))


class Tensor:
    def __init__(self, gpu: "Gpu", handle: int) -> None:
        self.gpu = gpu
        self._as_parameter_ = c_void_p(handle)

    def torch(self) -> torch.Tensor:
        described = self.gpu.raw(Shape, "tensor_shape", self)
        dtype = DTYPES[self.gpu.raw(c_int, "tensor_dtype", self) - 1]
        result = torch.empty(described.sizes[: described.rank], dtype=dtype)
        self.gpu.check("read", self, dtype, c_void_p(result.data_ptr()), result.numel())
        return result


class Gpu:
    """A context. Functions are named without their prefix, and arguments are converted by their Python types."""

    def __init__(self, path: str, device: str) -> None:
        self.library = ctypes.CDLL(path)
        self._as_parameter_ = c_void_p(self.pointer("open", device))
        self.none = Tensor(self, self.pointer("none"))

    def convert(self, argument: object) -> object:
        if isinstance(argument, torch.Tensor):
            return self.tensor(argument)
        if isinstance(argument, torch.dtype):
            return DTYPES.index(argument) + 1
        if isinstance(argument, tuple | list):
            return shape_of(argument)
        if isinstance(argument, str):
            return argument.encode()
        if isinstance(argument, float):
            return c_double(argument)
        return c_int64(argument) if isinstance(argument, int) else argument  # a register holds an int as well

    def raw(self, result: type | None, name: str, *arguments: object) -> Any:  # noqa: ANN401
        function = self.library[f"gpuc_{name}"]
        function.restype = result
        return function(*map(self.convert, arguments))

    def error(self) -> GpucError:
        last = self.raw(POINTER(Error), "last_error").contents
        return GpucError(last.message.decode())

    def check(self, name: str, *arguments: object) -> None:
        if self.raw(c_int, name, *arguments) != 0:
            raise self.error()

    def pointer(self, name: str, *arguments: object) -> int:
        if handle := self.raw(c_void_p, name, *arguments):
            return int(handle)
        raise self.error()

    def call(self, name: str, *arguments: object) -> Tensor:
        return Tensor(self, self.pointer(name, *arguments))

    def tensor(self, x: torch.Tensor) -> Tensor:
        """A copy of all its storage, and a view of that with the same strides."""
        storage = x.untyped_storage()
        count = storage.nbytes() // x.element_size()
        whole = self.call("from_host", self, x.dtype, (count,), c_void_p(storage.data_ptr()))
        return self.call("view", whole, x.shape, (c_int64 * 8)(*x.stride()), x.storage_offset())

    def value(self, operand: object) -> Value:
        kinds = {bool: "bool", int: "int", float: "float"}
        made: Value = self.raw(Value, f"{kinds.get(type(operand), 'tensor')}_value", operand)
        return made
