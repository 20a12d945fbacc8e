"""The option structs of gpuc/layers.h."""

import ctypes
from ctypes import c_bool, c_double, c_int64, c_size_t
from typing import Any, ClassVar


class Options(ctypes.Structure):
    _fields_: ClassVar[Any] = [("size", c_size_t)]

    @classmethod
    def of(cls, **fields: Any) -> object:
        return ctypes.pointer(cls(size=ctypes.sizeof(cls), **fields))


WINDOW: list[Any] = [("stride", c_int64 * 2), ("dilation", c_int64 * 2), ("pad", c_int64 * 4)]


class Conv(Options):
    _fields_ = [("channels_last", c_bool), ("groups", c_int64), *WINDOW, ("output_pad", c_int64 * 2)]


class Pool(Options):
    _fields_ = [("channels_last", c_bool), ("ceil_mode", c_bool), ("count_padding", c_bool), *WINDOW]


class Sdpa(Options):
    _fields_ = [("scale", c_double), ("causal", c_bool), ("offset", c_int64)]
