from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from gpuc import _dlpack, _indexing, operators
from gpuc import _library as lib
from gpuc._types import NUMPY_TYPES, Array, Operand, Sizes, map_leaves, type_name

if TYPE_CHECKING:
    from gpuc._gpu import GPU


def _operator(kind: lib.ElementwiseKind, is_reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    def method(self: Tensor, other: Operand) -> Tensor:
        if other is None or isinstance(other, str):
            return NotImplemented  # type: ignore[no-any-return]
        return lib.elementwise(kind, other, self) if is_reflected else lib.elementwise(kind, self, other)

    return method


def _in_place(kind: lib.ElementwiseKind) -> Callable[[Tensor, Operand], Tensor]:
    def method(self: Tensor, other: Operand) -> Tensor:
        result = lib.elementwise(kind, self, other)
        if self.dtype.kind in "biu" and not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(f"a result of {result.dtype} cannot be stored in a tensor of {self.dtype}")
        self[...] = result
        return self

    return method


def _forms(kind: lib.ElementwiseKind) -> tuple[Callable[[Tensor, Operand], Tensor], ...]:
    return _operator(kind), _operator(kind, is_reflected=True), _in_place(kind)


def _gathered(sizes: tuple[Sizes, ...]) -> Any:
    """Sizes that were passed either one by one or as a tuple."""
    return sizes[0] if len(sizes) == 1 else sizes


def _unpickle(gpu: GPU, elements: Array, name: str, is_image: bool) -> Tensor:
    tensor = lib.as_image(gpu.tensor(elements)) if is_image else gpu.tensor(elements)
    tensor.name = name
    return tensor


class Tensor(lib.Handle):
    """Elements on a device. GPU.tensor() and GPU.asarray() make one."""

    __slots__ = ("__weakref__",)
    __array_priority__ = 1000  # so that `array + tensor` is a tensor

    # ---- Description

    @property
    def gpu(self) -> GPU:
        return self._context

    @property
    def dtype(self) -> np.dtype[Any]:
        return NUMPY_TYPES[lib.tensor_dtype(self)]

    @property
    def shape(self) -> tuple[int, ...]:
        return lib.tensor_shape(self)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, where NumPy's are in bytes."""
        return lib.strides(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def name(self) -> str:
        return str(lib.tensor_name(self))

    @name.setter
    def name(self, name: str) -> None:
        lib.set_tensor_name(self, name)

    @property
    def is_contiguous(self) -> bool:
        return lib.is_contiguous(self)

    @property
    def is_read_only(self) -> bool:
        return lib.is_read_only(self)

    @property
    def is_traced(self) -> bool:
        return lib.is_traced(self)

    @property
    def quantization(self) -> tuple[lib.QuantFormat, int, int] | None:
        """The format, the group and the axis of a quantised tensor."""
        format = lib.quantized_format(self)
        return None if format == "none" else (format, lib.quantized_group(self), lib.quantized_axis(self))

    def __repr__(self) -> str:
        if self.gpu._is_closed:
            return "<gpuc.Tensor of a closed GPU>"
        if self.is_traced:
            return f"<traced gpuc.Tensor, {self.dtype} {list(self.shape)}>"
        return lib.tensor_to_string(self).rstrip()

    # ---- Elements

    def numpy(self, copy: bool = False) -> Array:
        """Waits for the elements. On "cpu" the array shares the tensor's memory, unless `copy` is true."""
        array = None if copy else lib.share(self)
        if array is None:
            array = np.empty(self.shape, self.dtype)
            lib.read(self, lib.tensor_dtype(self), array)
        return array

    def item(self) -> Any:
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def to(self, device: GPU | str) -> Tensor:
        """The tensor itself if it is there, and otherwise a copy. A name stands for GPU.shared(name)."""
        if isinstance(device, str):
            if device in (self.gpu._place.key[0], self.gpu.device.id):
                return self
            device = self.gpu.shared(device)
        if device is self.gpu:
            return self
        rebuild, (_, *contents) = self.__reduce__()
        return rebuild(device, *contents)

    def clone(self) -> Tensor:
        return lib.clone(self)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return lib.cast(self, type_name(dtype))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False and lib.share(self) is None and self.size > 0:
            raise ValueError("this tensor's elements cannot be had without a copy")
        return np.array(self.numpy(bool(copy)), dtype, copy=False if copy is False else None)

    def __array_function__(self, function: Callable[..., Any], _types: object, arguments: Any, keywords: Any) -> Any:
        """NumPy's functions take tensors as arrays."""
        arguments, keywords = map_leaves(lambda x: x.numpy() if isinstance(x, Tensor) else x, (arguments, keywords))
        return function(*arguments, **keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.HOST

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, _dlpack.HOST):
            raise BufferError("gpuc exports tensors only to the host's memory, which has no streams")
        array = self.numpy()
        return _dlpack.to_capsule(array, array.base is not None or array.size == 0, max_version, copy)

    def __reduce__(self) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
        if (quantization := self.quantization) and quantization[2] >= 0:
            codes, scales = operators.quantized_codes(self), operators.quantized_scales(self)
            return _unpickle_quantized, (self.gpu, codes.numpy(), scales.numpy(), self.shape, quantization, self.name)
        return _unpickle, (self.gpu, self.numpy(), self.name, lib.is_image(self))

    def __copy__(self) -> Tensor:
        return self.clone()

    def __deepcopy__(self, _copies: object) -> Tensor:
        return self.clone()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    # ---- Views and indexing

    def reshape(self, *shape: Sizes) -> Tensor:
        return lib.reshape(self, _gathered(shape))

    def permute(self, *order: Sizes) -> Tensor:
        return lib.permute(self, _gathered(order))

    @property
    def T(self) -> Tensor:
        return lib.permute(self, range(self.ndim)[::-1])

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, index: object) -> Tensor:
        return _indexing.select(self, index if isinstance(index, tuple) else (index,))

    def __setitem__(self, index: object, value: Operand) -> None:
        items = index if isinstance(index, tuple) else (index,)
        if not all(map(_indexing.is_basic, items)):
            raise IndexError("only numbers and slices can be assigned to; see gpuc.where() and gpuc.scatter_nd()")
        target = _indexing.view(self, items)
        if isinstance(value, int | float):
            value = np.array(value, self.dtype)
        lib.copy(lib.broadcast_to(self.gpu.asarray(value, self.dtype), target.shape), target)

    # ---- Arithmetic

    __add__, __radd__, __iadd__ = _forms("sum")
    __sub__, __rsub__, __isub__ = _forms("sub")
    __mul__, __rmul__, __imul__ = _forms("prod")
    __truediv__, __rtruediv__, __itruediv__ = _forms("div")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms("floor_div")
    __mod__, __rmod__, __imod__ = _forms("remainder")
    __pow__, __rpow__, __ipow__ = _forms("pow")
    __and__, __rand__, __iand__ = _forms("bitwise_and")
    __or__, __ror__, __ior__ = _forms("bitwise_or")
    __xor__, __rxor__, __ixor__ = _forms("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _forms("left_shift")
    __rshift__, __rrshift__, __irshift__ = _forms("right_shift")

    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __hash__ = object.__hash__

    __neg__, __abs__, __invert__ = operators.neg, operators.abs, operators.bitwise_not

    def __pos__(self) -> Tensor:
        return self

    def __matmul__(self, other: Operand) -> Tensor:
        return lib.matmul(self, other, None, None)

    def __rmatmul__(self, other: Operand) -> Tensor:
        return lib.matmul(other, self, None, None)

    sum, prod, mean, min, max = operators.sum, operators.prod, operators.mean, operators.min, operators.max
    argmin, argmax, any, all = operators.argmin, operators.argmax, operators.any, operators.all


def _unpickle_quantized(
    gpu: GPU, codes: Array, scales: Array, shape: Sizes, quantization: tuple[lib.QuantFormat, int, int], name: str
) -> Tensor:
    tensor = lib.from_quantized(gpu.asarray(codes), scales, shape, *quantization)
    tensor.name = name
    return tensor
