"""Element types, the aliases that annotations use, and nests of values."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpuc import _library as lib

if TYPE_CHECKING:
    from gpuc._tensor import Tensor

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Union["Tensor", ArrayLike]
Sizes: TypeAlias = int | Sequence[int]
Path: TypeAlias = str | os.PathLike[str]

bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)

NUMPY_TYPES: dict[lib.Dtype, np.dtype[Any]] = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": bfloat16,
    "f64": np.dtype(np.float64),
    "i64": np.dtype(np.int64),
    "i32": np.dtype(np.int32),
    "i16": np.dtype(np.int16),
    "i8": np.dtype(np.int8),
    "u64": np.dtype(np.uint64),
    "u32": np.dtype(np.uint32),
    "u16": np.dtype(np.uint16),
    "u8": np.dtype(np.uint8),
    "bool": np.dtype(np.bool_),
}
TYPE_NAMES = {dtype: name for name, dtype in NUMPY_TYPES.items()}


def type_name(dtype: DTypeLike | None) -> lib.Dtype:
    """The library's name for a NumPy type in either byte order. None leaves the choice to the library."""
    if dtype is None:
        return "dtype_auto"
    if name := TYPE_NAMES.get(np.dtype(dtype).newbyteorder("=")):
        return name
    raise TypeError(f"gpuc has no type for {np.dtype(dtype)}; it has {', '.join(map(str, TYPE_NAMES))}")


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    """The same nest of tuples, lists and dicts, with all else in it but None changed."""
    if isinstance(tree, dict):
        return {key: map_leaves(change, value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        items = [map_leaves(change, item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return None if tree is None else change(tree)
