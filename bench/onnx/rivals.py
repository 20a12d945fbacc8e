"""Each runtime as a function from NumPy inputs to the first output, so that every call copies in and out."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..peers.library import DTYPES, Context, Value, shape_of
from ..peers.ncnn_network import Network
from .cases import Array, session

Forward = Callable[[], Array]


class Gpuc:
    """It lasts as long as its context."""

    def __init__(self, context: Context, folder: Path, inputs: Sequence[Array]) -> None:
        self.context, self.library, self.inputs = context, context.library, inputs
        self.model = self.library.gpuc_load_onnx(context.handle, bytes(folder / "model.onnx"), None)
        self.tensors = [
            self.library.gpuc_from_host(context.handle, DTYPES[x.dtype.name], shape_of(x.shape), x.ctypes.data)
            for x in inputs
        ]
        context.require(self.model and all(self.tensors))
        self.values = (Value * len(inputs))(*map(self.library.gpuc_tensor_value, self.tensors))

    def __call__(self) -> Array:
        library, require = self.library, self.context.require
        for tensor, x in zip(self.tensors, self.inputs, strict=True):
            require(library.gpuc_write(tensor, DTYPES[x.dtype.name], x.ctypes.data, x.size) == 0)
        require(library.gpuc_onnx_run(self.model, self.values, len(self.values)) == 0)
        result = library.gpuc_onnx_result(self.model, None)
        shape = library.gpuc_tensor_shape(result)
        out = np.empty(shape.sizes[: shape.rank], np.float32)
        require(library.gpuc_read(result, DTYPES["float32"], out.ctypes.data, out.size) == 0)
        return out

    def launches(self) -> int:
        return int(self.library.gpuc_get_graph_stats(self.library.gpuc_onnx_graph(self.model, 0)).contents[1])


def onnx_runtime(folder: Path, inputs: Sequence[Array], threads: int) -> Forward:
    """With its default settings, which include all of its optimisations."""
    runtime = session(folder, threads)
    feed = {port.name: x for port, x in zip(runtime.get_inputs(), inputs, strict=True)}
    return lambda: runtime.run(None, feed)[0]


def ncnn_on_vulkan(folder: Path, image: Array, device_name: str, winograd: bool) -> Forward:
    """In float32, on the device of that name."""
    network = Network(folder / "model.ncnn.param", folder / "model.ncnn.bin", winograd, device_name)
    return lambda: network(image[0]).reshape(1, -1)
