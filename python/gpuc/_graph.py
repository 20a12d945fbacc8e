"""Calls that are traced once, fused and replayed."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike

from gpuc import _library as lib
from gpuc._kernel import named
from gpuc._tensor import Tensor
from gpuc._types import NUMPY_TYPES, Array, Operand, Sizes, map_leaves, type_name

if TYPE_CHECKING:
    from gpuc._gpu import GPU

Inputs = Mapping[str, Operand] | Sequence[Operand]
Item = TypeVar("Item")


class GraphOptions(TypedDict, total=False):
    fuse: bool
    progress: Callable[[int, int], object] | None  # is told how many of the kernels are compiled, and of how many


@dataclass(frozen=True)
class Port:
    """An input or an output. A size that varies is its name or None, and so is whatever a model does not say."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    optional: bool = False


def listed(item: Callable[[int], Item | None]) -> list[Item]:
    """What a function gives for 0, 1, 2 and so on, until that is None."""
    return [found for found in takewhile(lambda found: found is not None, map(item, count())) if found is not None]


def graph_options(fuse: bool = True, progress: Callable[[int, int], object] | None = None) -> lib.GraphOptions:
    return {"no_fusion": not fuse, "progress": progress}


def _typed(value: Operand, dtype: np.dtype[Any] | None) -> Operand:
    """A list has no type of its own, so it takes its input's, unless that would drop its fractions."""
    if dtype is None or not isinstance(value, list | tuple):
        return value
    array = np.asarray(value)
    if dtype.kind not in "biu" or array.size == 0:
        return array.astype(dtype)
    if array.dtype.kind not in "biu":
        return array
    if not np.array_equal(array, converted := array.astype(dtype)):
        raise OverflowError(f"a list of numbers from {array.min()} to {array.max()} does not fit an input of {dtype}")
    return converted


class Runnable:
    """What graphs and models have in common."""

    gpu: GPU
    inputs: list[Port]
    outputs: list[Port]

    def _queue(self, values: Sequence[lib.Value]) -> None:
        raise NotImplementedError

    def _result(self, name: str) -> Tensor:
        raise NotImplementedError

    def _values(self, inputs: Inputs) -> list[lib.Value]:
        if isinstance(inputs, Mapping):
            types = {port.name: port.dtype for port in self.inputs}
            return named({name: _typed(value, types.get(name)) for name, value in inputs.items()})
        by_place = dict(enumerate(port.dtype for port in self.inputs))
        return [_typed(value, by_place.get(place)) for place, value in enumerate(inputs)]

    @overload
    def run(self, inputs: Inputs = (), *, pipeline: Literal[False] = False) -> dict[str, Array]: ...
    @overload
    def run(self, inputs: Inputs = (), *, pipeline: Literal[True]) -> dict[str, Tensor]: ...
    @overload
    def run(self, inputs: Inputs = (), *, pipeline: bool) -> dict[str, Array] | dict[str, Tensor]: ...
    def run(self, inputs: Inputs = (), *, pipeline: bool = False) -> dict[str, Any]:
        """The outputs by name, for inputs by name or in order. They are copies, which later runs leave alone."""
        if not isinstance(inputs, Mapping | list | tuple):
            raise TypeError(f"run() takes its inputs as a dict or a list, not as {type(inputs).__name__}")
        with self.gpu._lock:
            self._queue(self._values(inputs))
            results = {port.name: self._result(port.name) for port in self.outputs}
            keeps_tensors = pipeline or lib.is_tracing(self.gpu)
            return {name: each.clone() if keeps_tensors else each.numpy(copy=True) for name, each in results.items()}


class Graph(Runnable):
    """Records the calls of a `with` block, and compiles them at its end. GPU.trace() makes one."""

    def __init__(self, gpu: GPU, options: GraphOptions) -> None:
        self.gpu, self.inputs, self.outputs = gpu, [], []
        self._options = graph_options(**options)
        self._traced: lib.GraphHandle | None = None

    @property
    def _handle(self) -> lib.GraphHandle:
        if self._traced is None:
            raise ValueError("the graph has not been traced in a `with` block, or its trace failed")
        return self._traced

    # Other threads wait for the whole trace, which would otherwise record their calls.
    def __enter__(self) -> Self:
        if self._traced is not None:
            raise ValueError("a graph can be traced only once")
        self.gpu._lock.acquire()
        try:
            self._traced = lib.trace_begin(self.gpu)
        except BaseException:
            self.gpu._lock.release()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_details: object) -> None:
        is_compiled = False
        try:
            if kind is None:
                lib.graph_compile(self._handle, self._options)
                self.inputs, self.outputs = self._ports(lib.graph_input_port), self._ports(lib.graph_output_port)
                is_compiled = True
        finally:
            if not is_compiled:
                self._traced = None
            self.gpu._lock.release()

    def _ports(self, port: Callable[[lib.GraphHandle, int], lib.Port | None]) -> list[Port]:
        found = listed(functools.partial(port, self._handle))
        return [Port(each["name"], NUMPY_TYPES[each["dtype"]], each["shape"]) for each in found]

    def input(self, name: str, shape: Sizes, dtype: DTypeLike = np.float32) -> Tensor:
        return lib.graph_input(self._handle, name, type_name(dtype), shape)

    def state(self, tensor: Tensor) -> Tensor:
        """Makes each run read the tensor as it is, and write it in place. Any other that it reads is frozen."""
        if not isinstance(tensor, Tensor):
            raise TypeError(f"state must be a gpuc.Tensor, not {type(tensor).__name__}")
        lib.graph_state(self._handle, tensor)
        return tensor

    def output(self, name: str, tensor: Operand) -> None:
        lib.graph_output(self._handle, name, tensor)

    def _queue(self, values: Sequence[lib.Value]) -> None:
        lib.graph_run(self._handle, values)

    def _result(self, name: str) -> Tensor:
        return lib.graph_result(self._handle, name)

    @property
    def stats(self) -> lib.GraphStats:
        return lib.get_graph_stats(self._handle)

    def to_string(self) -> str:
        """A line for each launch, with the calls that were fused into it."""
        return lib.graph_to_string(self._handle)

    def to_dot(self) -> str:
        return lib.graph_to_dot(self._handle)


class Function:
    """A Python function that runs as a graph, with one for each set of types and shapes. GPU.function() makes one."""

    def __init__(
        self,
        gpu: GPU,
        build: Callable[..., object],
        state: Iterable[Tensor],
        pipeline: bool,
        max_graphs: int,
        options: GraphOptions,
    ) -> None:
        if max_graphs < 1:
            raise ValueError(f"max_graphs must be at least 1, not {max_graphs}")
        functools.update_wrapper(self, build, updated=())
        self.gpu, self.pipeline, self.max_graphs = gpu, pipeline, max_graphs
        self._build, self._state, self._options = build, tuple(state), options
        self._graphs: OrderedDict[object, tuple[Graph, object]] = OrderedDict()

    @property
    def graphs(self) -> list[Graph]:
        """Those that it keeps, with the one that ran last at the end."""
        return [graph for graph, _ in self._graphs.values()]

    def __call__(self, /, *arguments: Operand, **keywords: object) -> Any:
        """Positional arguments and arrays are the graph's inputs. Other keywords are fixed in it."""
        arrays: dict[str, Any] = {key: each for key, each in keywords.items() if isinstance(each, Tensor | np.ndarray)}
        fixed = {key: value for key, value in keywords.items() if key not in arrays}
        with self.gpu._lock:
            inputs = self._inputs({**{str(place): each for place, each in enumerate(arguments)}, **arrays})
            key = (
                tuple((name, each.dtype, each.shape, lib.is_image(each)) for name, each in inputs.items()),
                frozenset((name, value, repr(value)) for name, value in fixed.items()),  # 1, 1.0 and True are equal
            )
            if key not in self._graphs:
                self._graphs[key] = self._trace(inputs, len(arguments), fixed)
            self._graphs.move_to_end(key)
            graph, names = self._graphs[key]
            while len(self._graphs) > self.max_graphs:
                self._graphs.popitem(last=False)
            return map_leaves(graph.run(inputs, pipeline=self.pipeline).__getitem__, names)

    def _inputs(self, given: Mapping[str, Operand]) -> dict[str, Tensor]:
        """A Python number is no wider than it need be, as a device may have no 64-bit types."""
        tensors = {
            name: value if isinstance(value, Tensor) else self.gpu.asarray(value)
            for name, value in given.items()
            if type(value) not in (float, int)
        }
        has_doubles = any(tensor.dtype == np.float64 for tensor in (*tensors.values(), *self._state))
        number_types: dict[type, DTypeLike] = {
            float: np.float64 if has_doubles else np.float32,
            int: np.int64 if self.gpu.device.has_long else np.int32,
        }
        return {
            name: tensors[name] if name in tensors else self.gpu.asarray(value, number_types[type(value)])
            for name, value in given.items()
        }

    def _trace(self, inputs: dict[str, Tensor], positional: int, fixed: dict[str, object]) -> tuple[Graph, object]:
        """The graph, and what the function returned with the name of an output in the place of each tensor."""
        numbers = count()

        def declare(name: str, like: Tensor) -> Tensor:
            tensor = graph.input(name, like.shape, like.dtype)
            return lib.as_image(tensor) if lib.is_image(like) else tensor

        def mark(tensor: Operand) -> str:
            name = f"output {next(numbers)}"
            graph.output(name, tensor)
            return name

        with Graph(self.gpu, self._options) as graph:
            for tensor in self._state:
                graph.state(tensor)
            traced = [(name, declare(name, tensor)) for name, tensor in inputs.items()]
            returned = self._build(*(each for _, each in traced[:positional]), **dict(traced[positional:]), **fixed)
            return graph, map_leaves(mark, returned)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a gpuc.Function cannot be pickled; send the Python function, and wrap it on the other side")
