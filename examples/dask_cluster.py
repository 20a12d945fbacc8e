"""A weighted average and a batch of inferences over Dask arrays, on a cluster.

Usage: python examples/dask_cluster.py [SCHEDULER], with gpuc, dask, distributed and onnx installed. Without the address
of a scheduler, it starts two worker processes on this machine.

A kernel or a model pickles as its source and settings, and each worker unpickles it into its one shared GPU. Dask
does all the scheduling, and repeats the tasks of a worker that is lost.
"""

import sys
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from distributed import Client, LocalCluster
from onnx import TensorProto, helper, numpy_helper

import gpuc

DIGITS = Path(__file__).parent / "digits"

SUMS = """
float2 sums(float values[n], float weights[n]) shape(1) {
    float total = 0, weight = 0;
    for (int i = 0; i < n; i++) {
        total += values[i] * weights[i];
        weight += weights[i];
    }
    return float2(total, weight);
}
"""


def weighted_average(gpu: gpuc.GPU, values: Any, weights: Any) -> Any:
    """Each chunk gives its two sums, and Dask adds those."""
    kernel = delayed(gpu.create_kernel(SUMS))  # a task of its own, so it is not sent again with each chunk
    parts = da.map_blocks(call, kernel, values, weights, new_axis=1, chunks=(1, 2), meta=np.empty((0, 2), np.float32))
    sums = parts.sum(axis=0, dtype=np.float64)
    return sums[0] / sums[1]


def call(kernel: gpuc.Kernel[Any], *chunks: Any) -> Any:
    return kernel(*chunks)


def classify(gpu: gpuc.GPU, images: Any) -> Any:
    """images [N, 1, 8, 8] gives logits [N, 10]."""
    model = delayed(gpu.load_onnx(digit_classifier()))
    return da.blockwise(
        infer, "nk", model, None, images, "nchw", new_axes={"k": 10}, concatenate=True, meta=np.empty((0, 10), "f4")
    )


def infer(model: gpuc.Model, images: Any) -> Any:
    return model.run({"images": images})["logits"]


def digit_classifier() -> bytes:
    """The network of digits.c, as an ONNX model."""
    nodes = []
    for layer, source in (("conv1", "images"), ("conv2", "conv1_pooled")):
        nodes += [
            helper.make_node("Conv", [source, f"{layer}_weight", f"{layer}_bias"], [layer], pads=[1, 1, 1, 1]),
            helper.make_node("Relu", [layer], [f"{layer}_relu"]),
            helper.make_node("MaxPool", [f"{layer}_relu"], [f"{layer}_pooled"], kernel_shape=[2, 2], strides=[2, 2]),
        ]
    nodes += [
        helper.make_node("Flatten", ["conv2_pooled"], ["features"]),
        helper.make_node("Gemm", ["features", "dense_weight", "dense_bias"], ["logits"], transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 1, 8, 8])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(np.load(path), path.stem) for path in sorted(DIGITS.glob("*_*.npy"))],
    )
    return bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]).SerializeToString())


def local_cluster() -> Any:
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def main() -> None:
    random = da.random.default_rng(1)
    values, weights = (random.random(1 << 24, dtype=np.float32, chunks=1 << 20) for _ in range(2))
    images = da.from_array(np.load(DIGITS / "images.npy"), chunks=(30, 1, 8, 8))

    gpu = gpuc.GPU()  # with no device named, each worker chooses its own best one
    with Client(sys.argv[1] if len(sys.argv) > 1 else local_cluster()):
        average, logits = da.compute(weighted_average(gpu, values, weights), classify(gpu, images))
    correct = (logits.argmax(axis=1) == np.load(DIGITS / "labels.npy")).sum()
    print(f"The weighted average of {len(values):,} rows is {average:.6f}")
    print(f"{correct} of {len(images)} digits are classified correctly")


if __name__ == "__main__":
    main()
