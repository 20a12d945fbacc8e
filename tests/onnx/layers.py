"""Writes node tests for the layers, with random attributes and shapes, and ONNX Runtime's results.

Usage: python -m tests.onnx.layers FOLDER [CASES_OF_EACH_KIND [SEED]]

ONNX's own tests leave most combinations of attributes out. A case that ONNX Runtime refuses is not written.
"""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper

from bench.onnx.cases import save_tensors

Array = NDArray[Any]
T = TypeVar("T")
random = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 0)


@dataclass
class Case:
    operator: str
    inputs: Sequence[Array | None]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = 21
    domain: str = ""


def pick(*choices: T) -> T:
    return choices[int(random.integers(len(choices)))]


def whole(low: int, high: int) -> int:
    return int(random.integers(low, high + 1))


def wholes(count: int, low: int, high: int) -> list[int]:
    return [whole(low, high) for _ in range(count)]


def floats(*shape: int, low: float = -1, high: float = 1) -> Array:
    return np.asarray(random.uniform(low, high, shape), np.float32)


def codes(dtype: type[np.integer[Any]], *shape: int) -> Array:
    """Signed codes use 7 bits, as ONNX Runtime's products saturate on some processors otherwise."""
    return np.asarray(random.integers(*((-64, 64) if dtype is np.int8 else (0, 256)), shape), dtype)


def perhaps(value: T) -> T | None:
    return pick(value, None)


def windows(sides: int) -> dict[str, Any]:
    taps = wholes(sides, 2, 3)
    moves: dict[str, Any] = {"kernel_shape": taps, "strides": wholes(sides, 1, 2)}
    if pick(True, False):
        return moves | {"auto_pad": pick("VALID", "SAME_UPPER", "SAME_LOWER")}
    return moves | {"pads": wholes(2 * sides, 0, 1), "dilations": wholes(sides, 1, 2)}


def conv() -> Case:
    sides, groups = whole(1, 3), whole(1, 2)
    moves = windows(sides) | {"group": groups}
    x = floats(whole(1, 2), 2 * groups, *wholes(sides, 5, 7))
    return Case("Conv", [x, floats(3 * groups, 2, *moves["kernel_shape"]), perhaps(floats(3 * groups))], moves)


def conv_transpose() -> Case:
    sides, groups = whole(1, 3), whole(1, 2)
    moves = windows(sides) | {"group": groups}
    x = floats(whole(1, 2), 2 * groups, *wholes(sides, 3, 5))
    if pick(True, False):
        moves["output_padding"] = [whole(0, stride - 1) for stride in moves["strides"]]
    elif pick(True, False):
        moves["output_shape"] = [x.shape[2 + side] * moves["strides"][side] - whole(0, 1) for side in range(sides)]
    return Case("ConvTranspose", [x, floats(2 * groups, 3, *moves["kernel_shape"]), perhaps(floats(3 * groups))], moves)


def pool() -> Case:
    sides = whole(1, 3)
    x, moves = floats(2, 2, *wholes(sides, 5, 8)), windows(sides) | {"ceil_mode": whole(0, 1)}
    return pick(
        Case("MaxPool", [x], moves | {"storage_order": whole(0, 1)}, outputs=2, opset=22),
        Case("AveragePool", [x], moves | {"count_include_pad": whole(0, 1)}, opset=22),
        Case("LpPool", [x], moves | {"p": whole(1, 3)}, opset=22),
    )


def product() -> Case:
    m, k, n = wholes(3, 0, 4)
    flips = {"transA": whole(0, 1), "transB": whole(0, 1)}
    a, b = floats(m, k), floats(k, n)
    bias = pick(None, floats(), floats(n), floats(m, 1), floats(m, n))
    factors = {"alpha": pick(1.0, 0.5), "beta": pick(1.0, 0.0, 2.0)}
    return pick(
        Case("Gemm", [a.T if flips["transA"] else a, b.T if flips["transB"] else b, bias], flips | factors),
        Case("MatMul", [pick(floats(k), a, floats(2, 1, m, k)), pick(floats(k), b, floats(3, k, n))]),
    )


def einsum() -> Case:
    sizes = dict(zip("abcD", wholes(4, 1, 4), strict=True))
    terms = ["".join(pick(*sizes) for _ in range(whole(1, 3))) for _ in range(whole(1, 3))]
    result = "".join(label for label in random.permutation(sorted(set("".join(terms)))) if pick(True, False))
    equation = ",".join("..." + term for term in terms) + pick("", "->..." + result)
    return Case("Einsum", [floats(pick(1, 2), *(sizes[c] for c in term)) for term in terms], {"equation": equation})


def norm() -> Case:
    x = floats(2, 4, *wholes(2, 1, 4))
    axis, each = whole(-4, 3), [floats(4), floats(4)]
    return pick(
        Case(pick("Softmax", "LogSoftmax", "Hardmax"), [x], {"axis": axis}, opset=pick(11, 13)),
        Case("BatchNormalization", [x, *each, floats(4), floats(4, low=0.1)], opset=pick(9, 15)),
        Case("InstanceNormalization", [x, *each]),
        Case("GroupNormalization", [x, *each], {"num_groups": pick(1, 2)}),
        Case("LayerNormalization", [x, floats(*x.shape[axis:])], {"axis": axis}, outputs=3),
        Case("LpNormalization", [x], {"axis": axis, "p": whole(1, 2)}),
        Case("LRN", [x], {"size": pick(1, 3, 5), "alpha": 0.5}),
        Case("GlobalLpPool", [x], {"p": whole(1, 3)}),
    )


def resize() -> Case:
    mode = pick("nearest", "linear", "cubic")
    placing = pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric")
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": placing}
    x = floats(1, 2, *wholes(2 if mode == "cubic" else pick(2, 2, 3), 3, 9))
    scales = np.array([1, 1, *(pick(0.4, 0.5, 0.75, 1.5, 2, 3) for _ in x.shape[2:])], np.float32)
    if mode == "nearest":
        attributes["nearest_mode"] = pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif placing == "half_pixel":
        attributes |= {"antialias": whole(0, 1), "exclude_outside": whole(0, 1)}
    # ONNX Runtime does not crop an axis whose size stays the same.
    sizes = np.array([1, 2, *(size + pick(-2, -1, 1, 5) for size in x.shape[2:])])
    crop = np.array([0, 0, *floats(x.ndim - 2, low=-0.3), 1, 1, *floats(x.ndim - 2, low=0, high=1.3)], np.float32)
    cropping = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    return pick(
        Case("Resize", [x, None, scales], attributes),
        Case("Resize", [x, None, None, sizes], attributes),
        Case("Resize", [x, crop, None, sizes], {"mode": mode} | cropping),
        Case("Resize", [x, scales], {"mode": pick("nearest", "linear")}, opset=10),
    )


def grid_sample() -> Case:
    sides = whole(2, 3)
    attributes = {
        "mode": pick("nearest", "linear", "cubic"),
        "padding_mode": pick("zeros", "border", "reflection"),
        "align_corners": whole(0, 1),
    }
    grid = floats(2, *wholes(sides, 2, 4), sides, low=-3, high=3)
    return Case("GridSample", [floats(2, 2, *wholes(sides, 2, 5)), grid], attributes)


def roi_align() -> Case:
    corner = floats(5, 2, low=-3, high=10)
    attributes = {
        "coordinate_transformation_mode": pick("half_pixel", "output_half_pixel"),
        "mode": pick("avg", "max"),
        "output_height": whole(1, 3),
        "output_width": whole(1, 3),
        "sampling_ratio": whole(0, 2),
        "spatial_scale": pick(1.0, 0.5),
    }
    boxes = np.hstack([corner, corner + floats(5, 2, low=0, high=9)])
    return Case("RoiAlign", [floats(2, 2, 7, 9), boxes, np.array(wholes(5, 0, 1))], attributes)


def nms() -> Case:
    count = pick(0, 7, 700)
    limit = np.array([pick(0, 5, 2**63 - 1)])
    inputs = [floats(2, count, 4, low=0), floats(2, 3, count), limit, floats(1, low=0), perhaps(floats(1))]
    return Case("NonMaxSuppression", inputs, {"center_point_box": whole(0, 1)})


def recurrent() -> Case:
    operator, gates, functions = pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction, ways = pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    steps, batch, size = whole(1, 7), 3, 5
    rows = gates * size
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": size, "clip": perhaps(0.8)}
    if pick(True, False):
        attributes["activations"] = [pick("Tanh", "Softsign", "HardSigmoid") for _ in range(ways * functions)]
    inputs = [floats(steps, batch, 2), floats(ways, rows, 2), floats(ways, rows, size), perhaps(floats(ways, 2 * rows))]
    inputs += [perhaps(np.array(wholes(batch, 1, steps), np.int32)), perhaps(floats(ways, batch, size))]
    if operator == "GRU":
        attributes["linear_before_reset"] = whole(0, 1)
    if operator != "LSTM":
        return Case(operator, inputs, attributes, outputs=2)
    inputs += [perhaps(floats(ways, batch, size)), perhaps(floats(ways, 3 * size))]
    return Case(operator, inputs, attributes | {"input_forget": whole(0, 1)}, outputs=3)


def attention() -> Case:
    # ONNX Runtime lets a lone query see all the new keys, even if it is causal.
    queries, keys, past = whole(2, 4), whole(4, 6), pick(0, 3)
    q, k, v = floats(2, 4, queries, 8), floats(2, 2, keys, 8), floats(2, 2, keys, 6)
    mask = floats(*pick((), (2, 1), (2, 4)), queries, past + keys)
    mask[..., 0] = 1
    cache = [floats(2, 2, past, 8), floats(2, 2, past, 6)] if past else []
    attributes = {"is_causal": whole(0, 1), "softcap": perhaps(0.5), "scale": perhaps(0.7)}
    return Case("Attention", [q, k, v, pick(None, mask, mask > 0), *cache], attributes, 3 if past else 1, opset=23)


def quantized() -> Case:
    dtype, each = pick(np.uint8, np.int8), pick((), (4,))
    x, zero, scale = codes(np.uint8, 2, 3, 5, 6), codes(np.uint8), floats(low=0.01, high=0.02)
    w, w_zero, w_scale = codes(dtype, 4, 3, 2, 2), codes(dtype), floats(*each, low=0.01, high=0.02)
    blocks = [floats(2, 3, 2, 6, low=0.01, high=0.02), codes(np.uint8, 2, 3, 2, 6)]
    moves = windows(2) | {"kernel_shape": [2, 2]}
    return pick(
        Case("MatMulInteger", [x, codes(dtype, 6, 4), zero, codes(dtype, *each)]),
        Case("ConvInteger", [x, w, zero, w_zero], moves),
        Case("QLinearConv", [x, scale, zero, w, w_scale, w_zero, scale * 3, zero, np.arange(4, dtype=np.int32)], moves),
        Case("QuantizeLinear", [floats(*x.shape), *blocks], {"axis": 2, "block_size": 3}),
        Case("DequantizeLinear", [x, *blocks], {"axis": -2, "block_size": 4}),
        Case("DynamicQuantizeLinear", [floats(3, 50) * pick(0, 1, 1) + pick(0, 0, 2)], outputs=3),
    )


def quantized_lstm() -> Case:
    each = pick((2,), (2, 12))
    settings = [floats(*each, low=0.01, high=0.02), np.zeros(each, np.int8)] * 2
    inputs = [floats(3, 1, 4), codes(np.int8, 2, 4, 12), codes(np.int8, 2, 3, 12), floats(2, 24), *[None] * 4]
    attributes = {"direction": "bidirectional", "hidden_size": 3}
    return Case("DynamicQuantizeLSTM", inputs + settings, attributes, outputs=3, domain="com.microsoft")


MAKERS: list[Callable[[], Case]] = [
    *(conv, conv_transpose, pool, product, einsum, norm, resize, grid_sample, roi_align, nms),
    *(recurrent, attention, quantized, quantized_lstm),
]


def describe(name: str, array: Array) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def in_halves(case: Case) -> Case:
    """A resize's scales stay as they are. So does a quantiser, as ONNX Runtime does not divide in halves."""
    count = {"Resize": 1, "QuantizeLinear": 0}.get(case.operator, len(case.inputs))
    halves = [x if x is None or x.dtype != np.float32 else x.astype(np.float16) for x in case.inputs[:count]]
    return replace(case, inputs=[*halves, *case.inputs[count:]])


def write(case: Case, folder: Path, tolerance: float) -> bool:
    names = ["" if given is None else f"x{i}" for i, given in enumerate(case.inputs)]
    inputs = {name: np.array(given, order="C") for name, given in zip(names, case.inputs, strict=True) if name}
    outputs = [f"y{i}" for i in range(case.outputs)]
    node = helper.make_node(case.operator, names, outputs, domain=case.domain, **case.attributes)
    ports = [describe(name, given) for name, given in inputs.items()]
    graph = helper.make_graph([node], folder.name, ports, [onnx.ValueInfoProto(name=name) for name in outputs])
    opsets = [helper.make_opsetid("", case.opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    try:
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    except Exception:  # its errors have no base class of their own
        return False
    for port, result in zip(model.graph.output, results, strict=True):
        port.CopyFrom(describe(port.name, result))
    shutil.rmtree(folder, ignore_errors=True)
    save_tensors(folder, 0, "input", list(inputs.values()))
    save_tensors(folder, 0, "output", results)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": tolerance, "atol": tolerance}))
    return True


def main(root: Path, count: int) -> None:
    onnxruntime.set_default_logger_severity(4)
    for make in MAKERS:
        written = 0
        for number in range(count):
            case, folder = make(), root / f"{make.__name__}_{number}"
            written += (number % 4 == 3 and write(in_halves(case), folder, 2e-3)) or write(case, folder, 1e-5)
        if written < count / 2:
            sys.exit(f"ONNX Runtime ran only {written} of {count} cases of {make.__name__}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 12)
