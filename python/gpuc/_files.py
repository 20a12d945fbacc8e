import os
from collections.abc import Mapping

from gpuc import _library as lib
from gpuc._gpu import GPU
from gpuc._tensor import Tensor
from gpuc._types import Operand, Path


def save_safetensors(tensors: Mapping[str, Operand], path: Path) -> None:
    """A save that fails leaves any old file intact."""
    gpu = next((each.gpu for each in tensors.values() if isinstance(each, Tensor)), None) or GPU.shared("cpu")
    views = [gpu.asarray(each)[...] for each in tensors.values()]
    for name, view in zip(tensors, views, strict=True):
        if not name:
            raise ValueError("a tensor cannot be saved under an empty name")
        view.name = name
    lib.save_safetensors(tuple(views), os.fsencode(path))


def save_png(image: Operand, path: Path) -> None:
    lib.save_png(image if isinstance(image, Tensor) else GPU.shared("cpu").asarray(image), os.fsencode(path))
