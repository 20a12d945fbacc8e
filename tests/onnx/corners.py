"""Writes node tests for the corners that ONNX's own leave out, with ONNX Runtime's results as the expected ones.

Usage: python -m tests.onnx.corners FOLDER
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
LOWEST, HIGHEST = -(2**63), 2**63 - 1
random = np.random.default_rng(8)


@dataclass
class Known:
    """An input that the model holds as a constant."""

    value: Array


@dataclass
class Case:
    operator: str
    inputs: tuple[Array | Known | None, ...]
    attributes: dict[str, object]
    opset: int
    outputs: int


def case(operator: str, *inputs: Array | Known | None, opset: int = 21, outputs: int = 1, **attributes: object) -> Case:
    return Case(operator, inputs, attributes, opset, outputs)


def draw(dtype: str, *shape: int, low: float = -9, high: float = 9) -> Array:
    return np.asarray(random.uniform(low, high, shape)).astype(dtype)


def longs(*numbers: int | list[int]) -> Array:
    return np.array(numbers, "i8")


def one(dtype: str, number: float) -> Array:
    return np.array(number, dtype)


def elements() -> Iterator[Case]:
    special = np.array([np.nan, np.inf, -np.inf, 0, -0.0, 1, -1.5, 2.5], "f4")
    for dtype in ("i4", "i8"):
        a, b = np.array([7, -7, 7, -7, 0], dtype), np.array([2, 2, -2, -2, 5], dtype)
        yield from (case("Div", a, b), case("Mod", a, b), case("Mod", a, b, fmod=1))
    yield case("Div", longs(HIGHEST, LOWEST + 1), longs(3, 7))
    yield case("Pow", longs(3, 7, -2), np.array([20, 11, 5], "f4"))
    yield case("Pow", one("i8", 3), np.array([30, 2], "i4"))
    yield case("Pow", one("f4", 1.2345), draw("f2", 4))
    yield case("Pow", draw("f4", 3), Known(np.array([[2]], "f4")))
    yield case("Pow", draw("f2", 5), Known(one("f4", 3)))
    yield case("Pow", special, Known(one("f4", 0.5)))
    yield case("Clip", longs(LOWEST, 0, HIGHEST), Known(one("i8", LOWEST + 1)), Known(one("i8", HIGHEST - 1)))
    yield case("Clip", draw("f2", 9), Known(one("f2", 0)), Known(one("f2", 6)))
    yield case("Clip", draw("f4", 9), None, Known(one("f4", 1)))
    yield case("Clip", draw("f4", 9), opset=10, min=-1.0)
    yield case("Max", special, one("f4", 0), draw("f4", 2, 1))
    yield case("Mean", draw("f4"), draw("f4"), draw("f4"))
    yield case("Add", draw("f4", 0, 3), draw("f4", 3))
    yield case("Where", draw("?", 2, 1), longs(LOWEST, HIGHEST), one("i8", 2**53 + 1))
    yield case("IsInf", special, detect_positive=0, detect_negative=0)
    yield case("IsInf", special.astype("f2"), detect_positive=0)
    yield case("Cast", special, to=onnx.TensorProto.BOOL)
    yield case("Cast", longs(HIGHEST, 257, -1), to=onnx.TensorProto.UINT8)
    yield case("Shrink", draw("i4", 9), lambd=2.5, bias=1.5)
    yield case("PRelu", draw("f4", 2, 3, 4), draw("f4", 3, 1))
    yield case("Dropout", draw("f4", 2, 3), opset=12, outputs=2)


def reductions() -> Iterator[Case]:
    for name in ("L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"):
        yield case(f"Reduce{name}", draw("i4", 3, 4, 2), Known(longs(-1, 0)), keepdims=0)
        yield case(f"Reduce{name}", draw("f4"))
    yield case("ReduceL2", draw("f2", 2, 40, low=200, high=300), opset=13, axes=[1])
    yield case("ReduceMean", draw("f2", 2, 400, low=200, high=300), opset=13, axes=[1])
    yield case("ReduceLogSumExp", draw("f4", 3, 4, low=200, high=300), longs(1))
    yield case("ReduceMax", longs([HIGHEST, HIGHEST - 1], [LOWEST, LOWEST + 1]), longs(1))
    yield case("ReduceMin", draw("f4", 2, 0, 3), longs(1))
    yield case("ReduceSum", draw("f4", 0, 3), longs(1))
    yield case("ArgMax", draw("i4", 3, 9, low=0, high=3), axis=-1, select_last_index=1, keepdims=0)
    yield case("CumSum", draw("i8", 2, 300), one("i4", -1), reverse=1, exclusive=1)
    yield case("TopK", draw("i8", 3, 70, 2), longs(9), axis=1, largest=0, outputs=2)
    yield case("TopK", draw("f4", 3, 4), longs(0), outputs=2)
    yield case("Det", draw("f4", 2, 3, 6, 6))
    yield case("Det", np.array([[0, 1, 2], [0, 3, 4], [0, 5, 7]], "f4"))


def shapes() -> Iterator[Case]:
    x = draw("f4", 3, 4, 5)
    bounds = [LOWEST, -6, -5, -1, 0, 2, 4, 5, HIGHEST - 1]
    for _ in range(40):
        starts, ends = random.choice(bounds, (2, 2))
        steps = random.choice([-(2**40), -2, -1, 1, 3, 2**40], 2)
        yield case("Slice", x, starts, ends, longs(-1, 0), steps)
    yield case("Slice", draw("f4", 0, 2), longs(-1), longs(LOWEST), longs(0), longs(-1))
    yield case("Slice", x, opset=9, starts=[1], ends=[HIGHEST])
    yield case("Reshape", draw("f4", 0, 3), longs(-1, 3))
    yield case("Reshape", draw("f4", 1, 1), longs())
    yield case("Flatten", x, axis=3)
    yield case("Flatten", draw("f4"), axis=0)
    yield case("Squeeze", draw("f4", 1, 3, 1))
    yield case("Unsqueeze", draw("f4"), longs(-1, 0))
    yield case("Expand", draw("i8", 3, 1), longs(2, 1, 0))
    yield case("Expand", x, longs())
    yield case("Tile", draw("f4", 1, 3), longs(4, 1))
    yield case("Tile", draw("u1", 2, 3, 2, 1, 2, low=0), longs(2, 1, 3, 2, 2))
    yield case("Tile", x, longs(1, 0, 2))
    yield case("Concat", draw("f2", 2, 0), draw("f2", 2, 3), draw("f2", 2, 1), axis=-1)
    yield case("Split", x, axis=-1, num_outputs=3, outputs=3)
    yield case("Split", x, opset=11, axis=1, split=[1, 0, 3], outputs=3)
    yield case("Pad", longs(1, 2), longs(1, 2), Known(one("i8", HIGHEST)))
    yield case("Pad", x, longs(-1, 2, 1, -1), Known(one("f4", -np.inf)), longs(-1, 0))
    yield case("Pad", x, longs(0, 2, -1, 0, 1, 2), mode="reflect")
    yield case("Pad", x, opset=10, pads=[0, 1, 0, 0, 0, 2], value=1.5)
    yield case("Trilu", draw("?", 2, 3, 4), one("i8", -1), upper=0)
    yield case("DepthToSpace", draw("f4", 2, 18, 2, 3), blocksize=3, mode="CRD")


def indices() -> Iterator[Case]:
    x = draw("f4", 3, 4, 5)
    yield case("Gather", x, Known(one("i8", -1)), axis=1)
    yield case("Gather", x, one("i4", 2), axis=-1)
    yield case("Gather", x, draw("i8", 2, 0))
    yield case("GatherElements", x, draw("i8", 2, 7, 3, low=-4, high=4), axis=1)
    yield case("GatherND", x, draw("i8", 3, 2, 2, 2, low=-4, high=4), batch_dims=1)
    yield case("GatherND", x, longs(-1, 2, 3))
    for reduction in ("add", "mul", "max", "min"):
        places = draw("i8", 2, 9, 1, low=-4, high=4)
        yield case("ScatterElements", x, places, draw("f4", 2, 9, 1), axis=1, reduction=reduction)
        yield case(
            "ScatterND", draw("i8", 2, 2, 3), draw("i8", 7, 2, low=-2, high=2), draw("i8", 7, 3), reduction=reduction
        )
    yield case("ScatterND", draw("?", 4, 3), longs([3], [0]), np.zeros((2, 3), "?"))
    yield case("ScatterND", x, draw("i8", 0, 1), draw("f4", 0, 4, 5))
    yield case("OneHot", longs([0, -1, 3], [-4, HIGHEST, LOWEST]), one("i8", 3), np.array([2, 5], "f4"), axis=0)
    yield case("ReverseSequence", x, longs(0, 4, 2), batch_axis=0, time_axis=1)
    yield case("NonZero", draw("i4", 3, 50, 4, low=-2, high=2))
    yield case("NonZero", np.zeros((2, 3), "f4"))
    yield case("Compress", x, np.array([0, 1, 1], "?"), axis=-1)
    yield case("Unique", draw("i8", 300), sorted=0, outputs=4)
    yield case("Unique", draw("i1", 2, 30, 2, low=0, high=2), axis=1, outputs=4)


def creation() -> Iterator[Case]:
    yield case("Range", one("i8", 2**53 + 1), one("i8", 2**53 + 1025), one("i8", 256))
    yield case("Range", one("i2", 30000), one("i2", -30000), one("i2", -7000))
    yield case("Range", one("f4", 1), one("f4", 0), one("f4", 1))
    yield case("ConstantOfShape", longs(), value=numpy_helper.from_array(longs(HIGHEST)))
    yield case("ConstantOfShape", longs(40, 500), value=numpy_helper.from_array(longs(LOWEST + 1)))
    yield case("EyeLike", draw("f4", 3, 5), k=-1, dtype=onnx.TensorProto.INT64)
    yield case("DFT", draw("f8", 2, 6, 3, 2), one("i8", 8), one("i8", 1))
    yield case("DFT", draw("f8", 2, 7, 1), one("i8", 5), onesided=1)
    yield case("STFT", draw("f8", 2, 50, 1), one("i8", 7), draw("f8", 16))


def write(made: Case, folder: Path) -> None:
    names = ["" if given is None else f"x{i}" for i, given in enumerate(made.inputs)]
    fed = {name: given for name, given in zip(names, made.inputs, strict=True) if isinstance(given, np.ndarray)}
    held = [
        numpy_helper.from_array(x.value, name)
        for name, x in zip(names, made.inputs, strict=True)
        if isinstance(x, Known)
    ]
    outputs = [f"y{i}" for i in range(made.outputs)]
    graph = helper.make_graph(
        [helper.make_node(made.operator, names, outputs, **made.attributes)],
        folder.name,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        held,
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", made.opset)])
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, fed)
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    for kind, arrays in (("input", fed.values()), ("output", results)):
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"{kind}_{i}.pb")


def main() -> None:
    root = Path(sys.argv[1])
    for family in (elements, reductions, shapes, indices, creation):
        for number, made in enumerate(family()):
            write(made, root / f"test_{family.__name__}_{number}_{made.operator}")


if __name__ == "__main__":
    main()
