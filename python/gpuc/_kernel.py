from __future__ import annotations

import copy
import weakref
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import DTypeLike

from gpuc import _library as lib
from gpuc._tensor import Tensor
from gpuc._types import Array, Operand, Sizes, type_name

if TYPE_CHECKING:
    from gpuc._gpu import GPU

Result = TypeVar("Result", covariant=True)  # an array or a tensor
Destinations = Tensor | Array | Mapping[str, Tensor | Array]


class Settings(TypedDict, total=False):
    """What can change once a kernel is made."""

    output: Sizes  # x[, y[, z]], as in GPU.js
    shape: Sizes  # the same in tensor order, for any rank
    constants: Mapping[str, Operand]
    checks: bool
    result_type: DTypeLike | None
    loop_limit: int
    schedule: str


class KernelOptions(Settings, total=False):
    """What a kernel is made with."""

    name: str
    file: str
    functions: str
    native_functions: str
    map: str | Sequence[str] | Mapping[str, str]


def named(values: Mapping[str, Any]) -> list[lib.Value]:
    return [{name: value} for name, value in values.items()]


def _spelled(kernel_map: str | Sequence[str] | Mapping[str, str]) -> str:
    if isinstance(kernel_map, Mapping):
        return ",".join(f"{output}={helper}" for output, helper in kernel_map.items())
    return kernel_map if isinstance(kernel_map, str) else ",".join(kernel_map)


def _unpickle(gpu: GPU, source: str, pipeline: bool, options: KernelOptions) -> Kernel[Any]:
    constants = options.get("constants", {})
    moved = {name: value.to(gpu) if isinstance(value, Tensor) else value for name, value in constants.items()}
    return Kernel(gpu, source, pipeline, {**options, "constants": moved})


class Kernel(Generic[Result]):
    """A compiled function. GPU.create_kernel() makes one."""

    def __init__(self, gpu: GPU, source: str, pipeline: bool, options: KernelOptions) -> None:
        fixed: Any = {key: value for key, value in options.items() if key not in Settings.__optional_keys__}
        settings: Any = {key: value for key, value in options.items() if key in Settings.__optional_keys__}
        if unknown := fixed.keys() - KernelOptions.__optional_keys__:
            raise TypeError(f"a kernel has no option '{min(unknown)}'")
        if "map" in fixed:
            fixed["map"] = _spelled(fixed["map"])
        self.gpu, self.source, self.pipeline = gpu, source, pipeline
        with gpu._lock:
            self._handle = handle = lib.create_kernel_with(gpu, source, fixed)
            self._place = gpu._place
        self._fixed = fixed
        self._settings: dict[str, Any] = {}
        self._models: weakref.WeakSet[object] = weakref.WeakSet()  # that have it as an operator

        self.name: str = lib.kernel_name(handle)
        self.parameters: tuple[str, ...] = tuple(
            lib.parameter_name(handle, index) for index in range(lib.parameter_count(handle))
        )
        self.output_names: tuple[str, ...] = tuple(
            lib.output_name(handle, index) for index in range(lib.output_count(handle))
        )
        self._written = {name for index, name in enumerate(self.parameters) if lib.parameter_is_out(handle, index)}
        self.configure(**settings)

    def __repr__(self) -> str:
        return f"<gpuc.Kernel {self.name}({', '.join(self.parameters)})>"

    @property
    def warnings(self) -> str:
        """Some depend on a call's types, so ask after a call."""
        return str(lib.kernel_warnings(self._handle))

    # ---- Settings

    @property
    def settings(self) -> Mapping[str, Any]:
        return MappingProxyType(self._settings)

    def configure(self, **settings: Unpack[Settings]) -> Self:
        """Changes these settings for later calls. Constants join those already set, and arrays are copied."""
        if "output" in settings and "shape" in settings:
            raise TypeError("output and shape say the same, in opposite orders, so give only one")
        if self._models:
            raise ValueError(f"{self.name} is an operator of a model, whose graphs would keep the old settings")
        with self.gpu._lock:
            for key, value in settings.items():
                self._set(key, value)
        return self

    def _set(self, key: str, value: Any) -> None:
        match key:
            case "output" | "shape":
                (lib.set_output_sizes if key == "output" else lib.set_shape)(self._handle, value)
                self._settings.pop("shape" if key == "output" else "output", None)
                value = tuple(np.atleast_1d(value).tolist())
            case "constants":
                for name, given in value.items():
                    constant = given if isinstance(given, int | float | np.generic | Tensor) else self.gpu.tensor(given)
                    lib.set_constant_value(self._handle, name, constant)
                    self._settings[key] = {**self._settings.get(key, {}), name: constant}
                return
            case "checks":
                lib.set_checks(self._handle, value)
            case "result_type":
                lib.set_result_type(self._handle, type_name(value))
            case "loop_limit":
                lib.set_loop_limit(self._handle, value)
            case "schedule":
                lib.set_schedule(self._handle, value)
            case _:
                raise TypeError(f"a kernel has no setting '{key}'")
        self._settings[key] = value

    def __reduce__(self) -> tuple[Any, ...]:
        place = self.gpu if self._place is self.gpu._place else self._place  # it may have gained functions since
        return _unpickle, (place, self.source, self.pipeline, {**self._fixed, **self._settings})

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    # ---- Calls

    def __call__(self, /, *arguments: Operand, out: Destinations | None = None, **by_name: Operand) -> Result:
        """The kernel's first output. `out` is a tensor or an array to write it into."""
        if by_name or out is not None or self._written:
            return self.invoke(arguments, by_name, out=out)[self.output_names[0]]
        return self._delivered(lib.invoke(self._handle, arguments, None))

    def _delivered(self, result: Tensor) -> Result:
        delivered: Any = result if self.pipeline else lib.share(result)
        if delivered is None:
            delivered = result if lib.is_traced(result) else result.numpy()
        return delivered  # type: ignore[no-any-return]

    def outputs(self, /, *arguments: Operand, out: Destinations | None = None, **by_name: Operand) -> dict[str, Result]:
        """A call that gives every output by its name: "result" and those of the map, or the `out` parameters."""
        return self.invoke(arguments, by_name, out=out)

    def invoke(
        self,
        arguments: Sequence[Operand] = (),
        by_name: Mapping[str, Operand] = MappingProxyType({}),
        *,
        out: Destinations | None = None,
        shape: Sizes | None = None,
        result_type: DTypeLike | None = None,
        constants: Mapping[str, Operand] = MappingProxyType({}),
    ) -> dict[str, Result]:
        """outputs(), with settings for this call alone."""
        values = dict(by_name)
        unnamed = [name for name in self.parameters if name not in values]
        values.update(zip(unnamed, arguments, strict=False))
        destinations = {} if out is None else dict(out) if isinstance(out, Mapping) else {self.output_names[0]: out}
        given = {**{name: values[name] for name in self._written & values.keys()}, **destinations}
        with self.gpu._lock:
            tensors = {name: self._writable(name, target) for name, target in given.items()}
            values.update((name, tensors[name]) for name in self._written & values.keys())
            options: lib.CallOptions = {
                "shape": shape,
                "result_type": type_name(result_type),
                "constants": named(constants),
                "destinations": named({name: tensors[name] for name in destinations}),
            }
            result = lib.invoke(self._handle, [*named(values), *arguments[len(unnamed) :]], options)
            outputs: dict[str, Any] = {}
            for name in self.output_names:
                target: Any = given.get(name)
                if isinstance(target, np.ndarray) and not np.may_share_memory(target, written := tensors[name].numpy()):
                    target[...] = written
                if target is None or isinstance(target, Tensor) != self.pipeline:
                    target = self._delivered(lib.named_output(result, name))
                outputs[name] = target
        return outputs

    def _writable(self, name: str, target: object) -> Tensor:
        if isinstance(target, Tensor):
            return target
        if not isinstance(target, np.ndarray) or not target.flags.writeable or lib.is_tracing(self.gpu):
            raise TypeError(f"{self.name} writes '{name}', so it needs a tensor or, outside a trace, a writable array")
        return self.gpu.asarray(target)

    def emit(
        self, format: Literal["ir", "glsl", "spirv", "spirv_asm", "c"], /, *arguments: Operand, **by_name: Operand
    ) -> list[Any]:
        """The code that such a call would run, in one piece or one for each launch: bytes for SPIR-V, or else text."""
        pieces = [piece["data"] for piece in lib.emit(self._handle, [*arguments, *named(by_name)], None, format)]
        return pieces if format == "spirv" else [piece.decode() for piece in pieces]
