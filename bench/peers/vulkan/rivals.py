"""Each peer's form of a case, in float32, with its result checked and no transfer in its time."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..cases import Case, Problem
from ..command import BenchError
from ..ncnn_network import Network
from ..peers import import_forms, reference
from ..studies import check
from ..timing import Run

CHAIN = 3  # layers in ncnn's longer network


@dataclass
class Rival:
    """The time of one call is the sum of these runs' times, each multiplied by its weight."""

    runs: list[tuple[Run, float]]
    error: float


def taichi(case: Case, problem: Problem, expected: Array) -> Rival:
    forms = import_forms("taichi")
    arrays = []
    for argument in problem.arguments:
        assert isinstance(argument, np.ndarray)
        arrays.append(forms.ti.ndarray(forms.ti.f32, argument.shape))
        arrays[-1].from_numpy(argument)
    out = forms.ti.ndarray(forms.ti.f32, problem.shape)
    kernel = getattr(forms, case.function)

    def run() -> None:
        kernel(*arrays, out)
        forms.ti.sync()

    run()
    return Rival([(run, 1)], check("Taichi", case, out.to_numpy(), expected))


def ncnn_layer(case: Case, weights: Array) -> tuple[str, str]:
    """The layer's type, and its parameters by their numbers in ncnn's list of operators."""
    if weights.shape[0] != weights.shape[1]:
        raise BenchError("ncnn's layer is chained, so its result must have the shape of its input")
    width = len(weights)
    if case.function == "convolution":
        return "Convolution", f"0={width} 1=3 4=1 5=0 6={weights.size}"  # outputs, window, padding, no bias
    return "Gemm", f"5=1 6=1 8={width} 9={width} 10=-1"  # B is constant, and there is no C


def ncnn_chain(case: Case, weights: Array, layers: int, winograd: bool) -> Network:
    """So many copies of the layer, each reading the one before."""
    kind, parameters = ncnn_layer(case, weights)
    names = ["in0", *(f"x{i}" for i in range(1, layers)), "out0"]
    lines = ["7767517", f"{layers + 1} {layers + 1}", "Input input 0 1 in0"]
    lines += [f"{kind} layer{i} 1 1 {names[i]} {names[i + 1]} {parameters}" for i in range(layers)]
    with tempfile.TemporaryDirectory() as folder:
        description, model = Path(folder, "network.param"), Path(folder, "network.bin")
        description.write_text("\n".join(lines) + "\n")
        model.write_bytes((bytes(4) + weights.tobytes()) * layers)  # a tag of zero means float32
        return Network(description, model, winograd)


def ncnn(case: Case, problem: Problem, expected: Array, winograd: bool = True) -> Rival:
    """Its Python interface always copies in and out. A longer chain less a single layer leaves the layers alone."""
    x, weights = problem.arguments
    assert isinstance(x, np.ndarray) and isinstance(weights, np.ndarray)
    single, chain = (ncnn_chain(case, weights, layers, winograd) for layers in (1, CHAIN))
    error = check("ncnn", case, single(x), expected)
    for _ in range(CHAIN - 1):
        expected = reference(case, replace(problem, arguments=[expected, weights]))
    check("ncnn", case, chain(x), expected)
    return Rival([(lambda: chain(x), 1 / (CHAIN - 1)), (lambda: single(x), -1 / (CHAIN - 1))], error)


def ncnn_direct(case: Case, problem: Problem, expected: Array) -> Rival:
    return ncnn(case, problem, expected, winograd=False)
