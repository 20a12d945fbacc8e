"""ncnn on Vulkan, with its defaults except that it keeps to float32."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .command import BenchError


class Network:
    """Its first layer is the input `in0`, and its result is `out0`."""

    def __init__(self, description: Path, weights: Path, winograd: bool, device_name: str = "") -> None:
        self.ncnn: Any = importlib.import_module("ncnn")
        self.net = self.ncnn.Net()
        self.net.opt.use_vulkan_compute = True
        if device_name:
            self.choose_device(device_name)
        self.net.opt.use_winograd_convolution = winograd
        for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
            setattr(self.net.opt, f"use_{option}", False)
        if self.net.load_param(str(description)) or self.net.load_model(str(weights)):
            raise BenchError("ncnn could not load the network")
        if not self.net.opt.use_vulkan_compute or not all(layer.support_vulkan for layer in self.net.layers()[1:]):
            raise BenchError("ncnn would run a layer on the processor")

    def choose_device(self, name: str) -> None:
        names = [self.ncnn.get_gpu_info(index).device_name() for index in range(self.ncnn.get_gpu_count())]
        if name not in names:
            raise BenchError(f"ncnn finds {names}, and not {name}")
        self.net.set_vulkan_device(names.index(name))

    def __call__(self, x: Array) -> Array:
        with self.net.create_extractor() as extractor:
            extractor.input("in0", self.ncnn.Mat(x).clone())
            status, result = extractor.extract("out0")
        if status:
            raise BenchError(f"ncnn failed with the status {status}")
        return np.array(result)
