"""Each runtime as a function from NumPy inputs to the first output, so that every call copies in and out."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..peers.library import DTYPES, Context, GpucError, Value, shape_of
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
    ncnn: Any = importlib.import_module("ncnn")
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    if device_name not in names:
        raise GpucError(f"ncnn finds {names}, and not {device_name}")
    network = ncnn.Net()
    network.opt.use_vulkan_compute = True
    network.set_vulkan_device(names.index(device_name))
    network.opt.use_winograd_convolution = winograd
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        setattr(network.opt, f"use_{option}", False)
    if network.load_param(str(folder / "model.ncnn.param")) or network.load_model(str(folder / "model.ncnn.bin")):
        raise GpucError("ncnn could not load the model")
    if not network.opt.use_vulkan_compute:
        raise GpucError("ncnn would run the model on the processor")

    def forward() -> Array:
        with network.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]).clone())
            status, result = extractor.extract("out0")
        if status:
            raise GpucError(f"ncnn failed with the status {status}")
        return np.array(result).reshape(1, -1)

    return forward
