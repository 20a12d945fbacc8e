# The part of gpuc._library that is written by hand. generate.py adds the library's functions and types.
# ruff: noqa: F401, F821
from collections.abc import Callable, Sequence
from threading import RLock
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from gpuc._gpu import GPU
from gpuc._tensor import Tensor
from gpuc._types import Operand, Sizes

Value: TypeAlias = Operand | None | dict[str, Operand]

class Context:
    _lock: RLock
    _is_closed: bool
    def __init__(self, lock: RLock, device: str | None, cache_dir: bytes | None, /) -> None: ...
    def _close(self) -> None: ...

class Handle:
    _context: GPU

def connect(
    tensor: type[Tensor],
    array: type[NDArray[Any]],
    scalar: type,
    make_error: Callable[[Error], BaseException],
    dtypes: dict[Dtype, np.dtype[Any]],
    dtype_names: dict[np.dtype[Any], Dtype],
    /,
) -> None:
    """Tells the extension about the package."""

def wrap(context: Context, array: NDArray[Any], /) -> Tensor | None:
    """A tensor over the array's elements, or None if their type or their layout does not allow that."""

def share(tensor: Tensor, /) -> NDArray[Any] | None:
    """An array over the tensor's elements, or None if they are not plain numbers in the host's memory."""

def strides(tensor: Tensor, /) -> tuple[int, ...]: ...
def relabel(capsule: object, to_bfloat: bool, /) -> bool:
    """Turns a DLPack capsule of uint16 into one of bfloat16, or back. Returns whether it had the type to change."""
