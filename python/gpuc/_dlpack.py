"""DLPack, by way of NumPy. That has no bfloat16, so such elements cross as uint16 in a capsule that is relabelled."""

from typing import Any

import numpy as np

from gpuc import _library as lib
from gpuc._types import Array, bfloat16

HOST = (1, 0)  # kDLCPU, number 0


class _Capsule:
    def __init__(self, capsule: object) -> None:
        self.capsule = capsule

    def __dlpack__(self, /, **_options: object) -> object:
        return self.capsule


class _Writable:
    """NumPy takes a capsule with no version to be read-only, where DLPack means it to be writable."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = {**array.__array_interface__, "data": (array.ctypes.data, False)}


def to_array(source: object) -> Array:
    producer: Any = source
    try:
        return np.from_dlpack(producer)
    except (BufferError, RuntimeError):
        capsule = producer.__dlpack__()
        if not lib.relabel(capsule, False):
            raise
    producer = _Capsule(capsule)
    return np.asarray(_Writable(np.from_dlpack(producer))).view(bfloat16)


def to_capsule(array: Array, is_shared: bool, max_version: tuple[int, int] | None, copy: bool | None) -> object:
    """PyTorch aborts on a negative stride, and would write to what is read-only, so such arrays go as copies."""
    must_copy = not array.flags.writeable or any(stride < 0 for stride in array.strides)
    if copy is False and (must_copy or not is_shared):
        raise BufferError("DLPack cannot take this tensor without a copy")
    if must_copy or (copy and is_shared):
        array = array.copy()
    if array.dtype != bfloat16:
        return array.__dlpack__(max_version=max_version)
    capsule = array.view(np.uint16).__dlpack__()
    lib.relabel(capsule, True)
    return capsule
