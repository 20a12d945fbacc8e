"""The Python package, and the pickles that gpuc 0.1.0 stored."""

import pickle
from pathlib import Path

import numpy as np

import gpuc

with gpuc.GPU() as gpu:
    a = np.float32([[1, 2], [3, 4]])
    matmul = gpu.load_kernel("kernels.gpuc", name="matmul")
    assert matmul(a, b=a).tolist() == [[7, 10], [15, 22]] and matmul.parameters == ("a", "b")

    @gpu.function
    def centre(x, axis=-1):
        return gpuc.relu(x - x.mean(axis, keepdims=True))

    assert centre(a, axis=0).tolist() == [[0, 0], [1, 1]]
    assert gpu.tensor(a)[::-1, 0].numpy().tolist() == [3, 1]
    assert gpu.load_safetensors("stored.safetensors")["int4"].quantization == ("int4", 3, 1)
    try:
        gpu.create_kernel("float f(float x) { return y; }")
    except gpuc.CompileError as error:
        assert (error.line, error.column) == (1, 27)
    else:
        raise AssertionError("the kernel was accepted")

stored = pickle.loads(Path("stored.pickle").read_bytes())
assert stored["tensor"].tolist() == [[1, -2.5], [3, 4]] and stored["tensor"].name == "x"
assert stored["quantized"].tolist() == [[7, -1, 2]] and stored["quantized"].quantization == ("int4", 3, 1)
assert stored["kernel"]().tolist() == [5, 7]
assert stored["model"].run([np.float32([[1, 2, 3]])])["y"].tolist() == [[7.5, 0]]
