"""As much of gpuc.h as the benchmarks need, through ctypes. tests/peers/binding.py shares its structs."""

import ctypes
import itertools
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, cast

from .arrays import Array, allocate
from .command import BenchError

DTYPES = {"float32": 1, "float64": 4, "int64": 5, "int32": 6}
SOFTWARE_DEVICE = 4


class GpucError(BenchError):
    pass


class Error(ctypes.Structure):
    _fields_ = [("code", c_int), ("message", c_char_p)]


class DeviceInfo(ctypes.Structure):
    _fields_ = [("id", c_char_p), ("name", c_char_p), ("kind", c_int)]


class ContextOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("device", c_char_p), ("cache_dir", c_char_p)]


class Stats(ctypes.Structure):
    _fields_ = [
        *[(name, c_uint64) for name in ("calls", "launches", "compiles", "cache_loads")],
        ("compile_ms", c_double),
        *[(name, c_uint64) for name in ("tensor_bytes", "reserved_bytes")],
    ]


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_int), ("sizes", c_int64 * 8)]


class Value(ctypes.Structure):
    _fields_ = [("kind", c_int), ("name", c_char_p), ("bits", c_uint64)]


# Each function's result, then its parameters.
SIGNATURES: dict[str, list[Any]] = {
    "gpuc_last_error": [POINTER(Error)],
    "gpuc_free": [None, c_void_p],
    "gpuc_list_devices": [POINTER(POINTER(DeviceInfo))],
    "gpuc_open_with": [c_void_p, POINTER(ContextOptions)],
    "gpuc_close": [None, c_void_p],
    "gpuc_device": [POINTER(DeviceInfo), c_void_p],
    "gpuc_sync": [c_int, c_void_p],
    "gpuc_get_stats": [POINTER(Stats), c_void_p],
    "gpuc_from_host": [c_void_p, c_void_p, c_int, Shape, c_void_p],
    "gpuc_read": [c_int, c_void_p, c_int, c_void_p, c_size_t],
    "gpuc_tensor_shape": [Shape, c_void_p],
    "gpuc_is_contiguous": [c_bool, c_void_p],
    "gpuc_contiguous": [c_void_p, c_void_p],
    "gpuc_release": [None, c_void_p],
    "gpuc_tensor_value": [Value, c_void_p],
    "gpuc_int_value": [Value, c_int64],
    "gpuc_float_value": [Value, c_double],
    "gpuc_load_kernel": [c_void_p, c_void_p, c_char_p, c_char_p],
    "gpuc_set_shape": [c_int, c_void_p, Shape],
    "gpuc_invoke": [c_void_p, c_void_p, POINTER(Value), c_size_t, c_void_p],
    "gpuc_load_onnx": [c_void_p, c_void_p, c_char_p, c_void_p],
    "gpuc_onnx_run": [c_int, c_void_p, POINTER(Value), c_size_t],
    "gpuc_onnx_result": [c_void_p, c_void_p, c_char_p],
    "gpuc_onnx_graph": [c_void_p, c_void_p, c_size_t],
    "gpuc_get_graph_stats": [POINTER(c_uint64 * 2), c_void_p],
    "gpuc_write": [c_int, c_void_p, c_int, c_void_p, c_size_t],
}


def load_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path.resolve()))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def device_ids(library: ctypes.CDLL) -> list[str]:
    devices = library.gpuc_list_devices()
    ids = [device.contents.id.decode() for device in itertools.takewhile(bool, devices or [])]
    library.gpuc_free(devices)
    return ids


def shape_of(sizes: Sequence[int]) -> Shape:
    return Shape(len(sizes), (c_int64 * 8)(*sizes))


class Context:
    """A context, for a `with` statement."""

    def __init__(self, library: ctypes.CDLL, device: str, cache: Path) -> None:
        self.library = library
        self.handle = library.gpuc_open_with(
            ContextOptions(ctypes.sizeof(ContextOptions), device.encode(), bytes(cache))
        )
        self.require(self.handle)

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        self.library.gpuc_close(self.handle)

    def require(self, succeeded: object) -> None:
        if not succeeded:
            raise GpucError(self.library.gpuc_last_error().contents.message.decode())

    def device_name(self) -> str:
        return str(self.library.gpuc_device(self.handle).contents.name.decode())

    def is_software(self) -> bool:
        return bool(self.library.gpuc_device(self.handle).contents.kind == SOFTWARE_DEVICE)

    def stats(self) -> Stats:
        return Stats.from_buffer_copy(self.library.gpuc_get_stats(self.handle).contents)

    def load(self, path: Path) -> int:
        kernel: int = self.library.gpuc_load_kernel(self.handle, bytes(path), None)
        self.require(kernel)
        return kernel

    def value(self, argument: Array | float) -> Value:
        if isinstance(argument, int):
            value = self.library.gpuc_int_value(argument)
        elif isinstance(argument, float):
            value = self.library.gpuc_float_value(argument)
        else:
            dtype, shape = DTYPES[argument.dtype.name], shape_of(argument.shape)
            tensor = self.library.gpuc_from_host(self.handle, dtype, shape, argument.ctypes.data)
            self.require(tensor)
            value = self.library.gpuc_tensor_value(tensor)
        return cast(Value, value)

    def take(self, tensor: int, dtype: str) -> Array:
        """Reads a tensor, and releases it."""
        self.require(tensor)
        shape = self.library.gpuc_tensor_shape(tensor)
        out = allocate(*shape.sizes[: shape.rank], dtype=dtype)
        self.require(self.library.gpuc_read(tensor, DTYPES[dtype], out.ctypes.data, out.size) == 0)
        self.library.gpuc_release(tensor)
        return out


class Call:
    """A kernel with its arguments on the device. `shape` is given to a kernel that has none to take one from."""

    def __init__(self, context: Context, kernel: int, arguments: Sequence[Array | float], shape: Sequence[int]) -> None:
        self.context, self.library, self.kernel = context, context.library, kernel
        self.values = (Value * len(arguments))(*map(context.value, arguments))
        if not arguments:
            context.require(self.library.gpuc_set_shape(kernel, shape_of(shape)) == 0)

    def finish(self) -> int:
        result: int = self.library.gpuc_invoke(self.kernel, self.values, len(self.values), None)
        self.context.require(result and self.library.gpuc_sync(self.context.handle) == 0)
        return result

    def __call__(self) -> None:
        self.library.gpuc_release(self.finish())

    def read(self, dtype: str) -> Array:
        """Makes a call and returns its result."""
        return self.context.take(self.finish(), dtype)

    def repeat(self, calls: ctypes.CDLL, times: int) -> None:
        """Makes many calls from the loop in calls.c."""
        calls.call_repeatedly.restype = c_bool
        functions = self.library.gpuc_invoke, self.library.gpuc_sync, self.library.gpuc_release
        handles = c_void_p(self.context.handle), c_void_p(self.kernel)
        self.context.require(
            calls.call_repeatedly(*functions, *handles, self.values, c_size_t(len(self.values)), times)
        )
