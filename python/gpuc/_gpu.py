from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike

from gpuc import _dlpack
from gpuc import _library as lib
from gpuc._graph import Function, Graph, GraphOptions
from gpuc._kernel import Kernel, KernelOptions
from gpuc._model import Model, ModelOptions
from gpuc._tensor import Tensor
from gpuc._types import NUMPY_TYPES, Array, Operand, Path, Sizes, type_name


@dataclass(frozen=True)
class Device:
    id: str  # what GPU() takes, such as "vulkan:0"
    name: str
    kind: str  # "discrete_gpu", "integrated_gpu", "virtual_gpu", "software" or "cpu"
    max_workgroup_size: int
    memory_bytes: int
    has_double: bool
    has_long: bool


def devices() -> list[Device]:
    return [Device(**info) for info in lib.list_devices()]


class _Helpers(NamedTuple):
    is_native: bool
    source: str
    file: str | None


class _Place:
    """All that a kernel takes from its GPU. It unpickles as a process's shared GPU with the same."""

    def __init__(self, device: str | None, helpers: tuple[_Helpers, ...] = ()) -> None:
        self.key = device, helpers

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_gpu, self.key


# A forked child keeps its parent's, unused, as it must not close a Vulkan device.
_shared: dict[tuple[int, object], GPU] = {}


def _shared_gpu(device: str | None, helpers: tuple[_Helpers, ...]) -> GPU:
    key = os.getpid(), (device, helpers)
    gpu = _shared.get(key)
    if gpu and not gpu._is_closed and gpu._place.key == key[1]:
        return gpu
    opened = GPU(device)
    for added in helpers:
        opened._add(added)
    if gpu:
        _shared[key] = opened
    return _shared.setdefault(key, opened)  # another thread may have been quicker


class GPU(lib.Context):
    """A device, with the kernels and tensors that are made on it. Threads may share one, and then take turns."""

    def __init__(self, device: str | None = None, *, cache_dir: Path | None = None) -> None:
        """Opens "auto", "cpu", "vulkan" or "vulkan:N". None means $GPUC_DEVICE, or else "auto"."""
        super().__init__(threading.RLock(), device, None if cache_dir is None else os.fsencode(cache_dir))
        self._place = _Place(device)
        self.device = Device(**lib.device(self))
        self.on_print: Callable[[str], object] | None = None  # takes what kernels print, in place of sys.stdout

    @staticmethod
    def shared(device: str | None = None) -> GPU:
        """This process's one GPU of that name, which is also where unpickled kernels, models and tensors go."""
        return _shared_gpu(device, ())

    def __repr__(self) -> str:
        return f"<{'closed ' if self._is_closed else ''}gpuc.GPU {self.device.id}: {self.device.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._place.__reduce__()

    def __deepcopy__(self, _copies: object) -> Self:
        return self

    def _print(self, text: bytes) -> None:
        (self.on_print or sys.stdout.write)(text.decode(errors="replace"))

    def sync(self) -> None:
        """Waits for every queued call, and raises the first fault among them."""
        lib.sync(self)

    def close(self) -> None:
        """Does sync(), and frees all that was made here. Arrays that share a tensor's memory stay valid."""
        with self._lock:
            try:
                if not self._is_closed:
                    lib.sync(self)
            finally:
                self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()

    @property
    def stats(self) -> lib.Stats:
        return lib.get_stats(self)

    @property
    def random_seed(self) -> int:
        """Setting it restarts the numbers that kernels and random_uniform() draw."""
        return lib.get_random_seed(self)

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        lib.set_random_seed(self, seed)

    # ---- Tensors

    def asarray(self, data: Operand, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor that on "cpu" shares the memory of an array or a DLPack tensor, if its type and layout allow."""
        if isinstance(data, Tensor):
            return data.to(self) if dtype is None or data.dtype == dtype else data.to(self).astype(dtype)
        return self._from_data(data, dtype, must_copy=lib.is_tracing(self))

    def tensor(self, data: Operand, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor with a copy of the data."""
        if isinstance(data, Tensor):
            return self.asarray(data, dtype).clone()
        return self._from_data(data, dtype, must_copy=True)

    def _from_data(self, data: object, dtype: DTypeLike | None, must_copy: bool) -> Tensor:
        if isinstance(data, np.ndarray):
            if hasattr(data, "mask"):
                raise TypeError("gpuc would ignore the mask of a masked array; pass array.filled()")
        elif hasattr(data, "__dlpack__"):
            data = _dlpack.to_array(data)
        array = np.asarray(data, dtype)
        # A device other than the processor uploads a copy, which can be written whatever the array is.
        must_copy = must_copy or not (array.flags.writeable or self.device.kind == "cpu")
        tensor = None if must_copy else lib.wrap(self, array)
        if tensor is not None:
            return tensor
        name = type_name(array.dtype)
        return lib.from_host(self, name, array.shape, np.asarray(array, NUMPY_TYPES[name], order="C"))

    def zeros(self, shape: Sizes, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.zeros(self, type_name(dtype), shape)

    def ones(self, shape: Sizes, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.ones(self, type_name(dtype), shape)

    def full(self, shape: Sizes, value: float, dtype: DTypeLike = np.float32) -> Tensor:
        if float(value) != value and value == value:  # a whole number that a double would round
            return lib.clone(lib.broadcast_to(self.tensor(value, dtype), shape))
        return lib.full(self, type_name(dtype), shape, value)

    def arange(self, start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike = np.float32) -> Tensor:
        if stop is None:
            start, stop = 0, start
        return lib.arange(self, type_name(dtype), start, stop, step)

    def linspace(self, start: float, end: float, count: int, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.linspace(self, type_name(dtype), start, end, count)

    def eye(self, rows: int, columns: int | None = None, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.eye(self, type_name(dtype), rows, rows if columns is None else columns)

    def random_uniform(self, shape: Sizes, low: float = 0, high: float = 1, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.random_uniform(self, type_name(dtype), shape, low, high)

    def random_normal(
        self, shape: Sizes, mean: float = 0, deviation: float = 1, dtype: DTypeLike = np.float32
    ) -> Tensor:
        return lib.random_normal(self, type_name(dtype), shape, mean, deviation)

    def load_image(self, path: Path) -> Tensor:
        """A PNG or a JPEG, as uint8 [H, W, C]."""
        return lib.load_image(self, os.fsencode(path))

    def load_safetensors(self, source: Path | bytes) -> dict[str, Tensor]:
        """Every tensor by its name. Those of a file are read-only, and on "cpu" are not copied."""
        stored = (
            lib.parse_safetensors(source) if isinstance(source, bytes) else lib.open_safetensors(os.fsencode(source))
        )
        names = [lib.safetensors_name(stored, index) for index in range(lib.safetensors_count(stored))]
        return {name: lib.load_tensor(self, stored, name) for name in names}

    # ---- Kernels

    def add_functions(self, source: str, file: str | None = None) -> None:
        """Adds helpers for the kernels that are created afterwards. `file` is what messages call the source."""
        self._add(_Helpers(False, source, file))

    def add_native_functions(self, glsl: str, file: str | None = None) -> None:
        self._add(_Helpers(True, glsl, file))

    def _add(self, added: _Helpers) -> None:
        with self._lock:
            (lib.add_native_functions if added.is_native else lib.add_functions)(self, added.source, added.file)
            device, helpers = self._place.key
            self._place = _Place(device, (*helpers, added))

    @overload
    def create_kernel(
        self, source: str, *, pipeline: Literal[False] = False, **options: Unpack[KernelOptions]
    ) -> Kernel[Array]: ...
    @overload
    def create_kernel(
        self, source: str, *, pipeline: Literal[True], **options: Unpack[KernelOptions]
    ) -> Kernel[Tensor]: ...
    def create_kernel(self, source: str, *, pipeline: bool = False, **options: Unpack[KernelOptions]) -> Kernel[Any]:
        """Its calls give NumPy arrays, or with `pipeline` tensors that stay on the device."""
        return Kernel(self, source, pipeline, options)

    @overload
    def load_kernel(
        self, path: Path, *, pipeline: Literal[False] = False, **options: Unpack[KernelOptions]
    ) -> Kernel[Array]: ...
    @overload
    def load_kernel(
        self, path: Path, *, pipeline: Literal[True], **options: Unpack[KernelOptions]
    ) -> Kernel[Tensor]: ...
    def load_kernel(self, path: Path, *, pipeline: bool = False, **options: Unpack[KernelOptions]) -> Kernel[Any]:
        with open(path, encoding="utf-8-sig") as file:
            return Kernel(self, file.read(), pipeline, {"file": os.fspath(path), **options})

    # ---- Graphs and models

    def trace(self, **options: Unpack[GraphOptions]) -> Graph:
        return Graph(self, options)

    @contextlib.contextmanager
    def untraced(self) -> Iterator[None]:
        """Inside a trace, runs the calls of a `with` block at once."""
        with self._lock:
            lib.trace_pause(self)
            try:
                yield
            finally:
                lib.trace_resume(self)

    @overload
    def function(
        self,
        build: Callable[..., object],
        /,
        *,
        state: Iterable[Tensor] = (),
        pipeline: bool = False,
        max_graphs: int = 64,
        **options: Unpack[GraphOptions],
    ) -> Function: ...
    @overload
    def function(
        self,
        /,
        *,
        state: Iterable[Tensor] = (),
        pipeline: bool = False,
        max_graphs: int = 64,
        **options: Unpack[GraphOptions],
    ) -> Callable[[Callable[..., object]], Function]: ...
    def function(
        self,
        build: Callable[..., object] | None = None,
        /,
        *,
        state: Iterable[Tensor] = (),
        pipeline: bool = False,
        max_graphs: int = 64,
        **options: Unpack[GraphOptions],
    ) -> Function | Callable[[Callable[..., object]], Function]:
        """A decorator, with or without options, that makes a function of tensors run as a graph."""
        wrap = functools.partial(Function, self, state=state, pipeline=pipeline, max_graphs=max_graphs, options=options)
        return wrap if build is None else wrap(build)

    def load_onnx(self, source: Path | bytes, **options: Unpack[ModelOptions]) -> Model:
        return Model(self, source, options)

    # ---- Profiling

    @contextlib.contextmanager
    def profiling(self) -> Iterator[None]:
        """Times each launch of a `with` block, for the three methods below."""
        lib.set_profiling(self, True)
        try:
            yield
        finally:
            lib.set_profiling(self, False)

    def get_profile(self) -> list[lib.LaunchTime]:
        return lib.get_profile(self)

    def format_profile(self) -> str:
        return lib.format_profile(self)

    def save_trace(self, path: Path) -> None:
        """Writes a Chrome trace, which Perfetto also opens."""
        lib.save_trace(self, os.fsencode(path))
