from __future__ import annotations

import functools
import os
import pathlib
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gpuc import _library as lib
from gpuc._graph import GraphOptions, Port, Runnable, graph_options, listed
from gpuc._kernel import Kernel
from gpuc._tensor import Tensor
from gpuc._types import NUMPY_TYPES, Path

if TYPE_CHECKING:
    from gpuc._gpu import GPU


class ModelOptions(GraphOptions, total=False):
    data_root: Path  # the folder of its external data; by default the file's own, and none for bytes
    operators: Mapping[str, Kernel[Any]]  # for operators such as "Gelu" or "com.example::Warp"
    eager: bool  # calls each operator at each run, with no graph


class _SourceFile:
    """A model's file, held open so that the model can be pickled without a second copy of it in memory."""

    def __init__(self, path: Path) -> None:
        self.path = os.path.abspath(path)
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)
        self.version = self._version()

    def _version(self) -> tuple[int, int]:
        status = os.fstat(self.descriptor)
        return status.st_size, status.st_mtime_ns

    def __bytes__(self) -> bytes:
        content = os.pread(self.descriptor, self.version[0], 0)
        if self._version() != self.version or len(content) != self.version[0]:
            raise ValueError(f"the model cannot be pickled, as {self.path} has changed since it was loaded")
        return content


def _port(port: lib.OnnxPort) -> Port:
    sizes: Any = port["shape"]
    if sizes is not None:
        sizes = tuple(size if size >= 0 else name for size, name in zip(sizes, port["size_names"], strict=False))
    return Port(port["name"], NUMPY_TYPES.get(port["dtype"]), sizes, port["optional"])


def _unpickle(gpu: GPU, content: bytes, link: str | None, options: ModelOptions) -> Model:
    """A model that is a link may have its external data where that leads, which only its path can allow."""
    is_here = link and os.path.isfile(link) and pathlib.Path(link).read_bytes() == content
    return Model(gpu, link if link and is_here else content, options)


class Model(Runnable):
    """An ONNX model, which is compiled at its first run with each set of input shapes. GPU.load_onnx() makes one."""

    def __init__(self, gpu: GPU, source: Path | bytes, options: ModelOptions) -> None:
        if unknown := options.keys() - ModelOptions.__optional_keys__:
            raise TypeError(f"a model has no option '{min(unknown)}'")
        self.gpu = gpu
        self._options: ModelOptions = {**options, "operators": dict(options.get("operators", {})), "progress": None}
        if "data_root" in options:
            self._options["data_root"] = os.path.abspath(options["data_root"])
        elif not isinstance(source, bytes):
            self._options["data_root"] = os.path.dirname(os.path.abspath(source))
        root = self._options.get("data_root")
        kernels = {name: kernel._handle for name, kernel in self._options["operators"].items()}
        chosen: lib.OnnxOptions = {
            "data_root": os.fsencode(root) if root else None,
            "operators": [
                {"domain": name.rpartition("::")[0], "name": name.rpartition("::")[2], "kernel": kernel}
                for name, kernel in kernels.items()
            ],
            "eager": options.get("eager", False),
            "graph": graph_options(options.get("fuse", True), options.get("progress")),
        }
        self._source: bytes | _SourceFile
        if isinstance(source, bytes):
            self._handle, self._source = lib.parse_onnx(gpu, source, chosen), source
        else:
            self._handle, self._source = lib.load_onnx(gpu, os.fsencode(source), chosen), _SourceFile(source)
        for kernel in self._options["operators"].values():
            kernel._models.add(self)
        self.inputs = [_port(port) for port in listed(functools.partial(lib.onnx_input_port, self._handle))]
        self.outputs = [_port(port) for port in listed(functools.partial(lib.onnx_output_port, self._handle))]

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(port.name for port in ports) for ports in (self.inputs, self.outputs))
        return f"<gpuc.Model ({inputs}) -> ({outputs})>"

    @property
    def info(self) -> lib.OnnxInfo:
        return lib.get_onnx_info(self._handle)

    def _queue(self, values: Sequence[lib.Value]) -> None:
        lib.onnx_run(self._handle, values)

    def _result(self, name: str) -> Tensor:
        return lib.onnx_result(self._handle, name)

    def __reduce__(self) -> tuple[Any, ...]:
        path = None if isinstance(self._source, bytes) else self._source.path
        link = path if path and os.path.islink(path) else None
        return _unpickle, (self.gpu, bytes(self._source), link, self._options)
