import numpy as np
import pytest

import gpuc
from support import check, random


def test_a_trace_fuses_kernels_and_operators(gpu):
    weights, x = random(8, 4), random(3, 8)
    frozen = weights.copy()
    square, progress = gpu.create_kernel("x * x"), []
    with gpu.trace(progress=lambda *counts: progress.append(counts)) as graph:
        y = square(gpuc.relu(graph.input("x", (3, 8)) @ weights)) + 1
        assert y.is_traced and "traced" in repr(y)
        graph.output("y", y)
    weights[:] = 0
    assert graph.inputs == [gpuc.Port("x", np.float32, (3, 8))] and graph.outputs[0].shape == (3, 4)
    assert graph.stats["launches"] < graph.stats["calls"] and progress[-1][0] == progress[-1][1] > 0
    assert "relu" in graph.to_string() and "digraph" in graph.to_dot()

    first, second = graph.run({"x": x})["y"], graph.run([x[::-1]], pipeline=True)["y"]
    graph.run([0 * x])
    del graph
    check(first, np.maximum(x @ frozen, 0) ** 2 + 1)
    check(second, first[::-1])


def test_a_failed_trace_ends(gpu):
    with pytest.raises(gpuc.Error), gpu.trace() as graph:
        graph.input("x", 2).numpy()
    with pytest.raises(ValueError, match="failed"):
        graph.run([[1, 2]])
    with pytest.raises(RuntimeError, match="handler"), gpu.trace(progress=lambda *_: gpu.sync()) as graph:
        graph.output("y", graph.input("x", 2) + 1)
    assert (gpu.ones(2) + 1).tolist() == [2, 2]


def test_calls_can_run_inside_a_trace(any_gpu):
    with any_gpu.trace() as graph:
        x = graph.input("x", 2)
        with any_gpu.untraced():
            scale = (any_gpu.ones(2) + 1).sum().item()
        graph.output("y", x * scale)
    assert graph.run([np.float32([1, 2])])["y"].tolist() == [4, 8]


def test_a_function_is_traced_for_each_shape_and_keyword(gpu):
    traces = []

    @gpu.function(max_graphs=2)
    def moments(x, shift, axis=0):
        """Of the first and second order."""
        traces.append((x.shape, axis))
        return {"first": (x + shift).mean(axis), "rest": [(x * x).mean(axis)]}

    x = random(3, 4)
    for rows, shift, axis in [(3, 1.0, 0), (3, 2.5, 0), (3, 1.0, 1), (3, 0.0, 0), (2, 1.0, 0), (3, 1.0, 1)]:
        result = moments(x[:rows], shift, axis=axis)
        check(result["first"], (x[:rows] + shift).mean(axis))
        check(result["rest"][0], (x[:rows] ** 2).mean(axis))
    assert traces == [((3, 4), 0), ((3, 4), 1), ((2, 4), 0), ((3, 4), 1)]
    assert len(moments.graphs) == 2 and moments.__doc__ == "Of the first and second order."


def test_lists_take_the_type_of_their_input(any_gpu):
    with any_gpu.trace() as graph:
        graph.output("y", graph.input("x", 1) + graph.input("n", 1, np.uint8))
    assert graph.run([[0.5], [2]])["y"] == graph.run({"n": [2], "x": [0.5]})["y"] == 2.5
    with pytest.raises(gpuc.InvalidArgumentError):
        graph.run([[0.5], [2.5]])
    for too_large in (256, np.int64(256)):
        with pytest.raises(OverflowError):
            graph.run([[0.5], [too_large]])


def test_a_float_is_as_wide_as_the_tensors_of_a_function(any_gpu):
    time = any_gpu.zeros(1, np.float64)
    assert any_gpu.function(lambda step: time + step, state=[time])(0.1).item() == 0.1
    assert any_gpu.function(lambda x, step: x + step)([0.0], 0.1).item() == 0.1


def test_an_image_stays_one_in_a_function(gpu, tmp_path):
    white = gpu.full((1, 1, 4), 255, np.uint8)
    gpuc.save_png(white, tmp_path / "white.png")
    image = gpu.load_image(tmp_path / "white.png")
    red = gpu.create_kernel("function(picture) { return picture[0][0][0]; }", output=[1])
    traced = gpu.function(red)
    assert [traced(image).item(), traced(white).item()] == [red(image).item(), red(white).item()] == [1, 255]
    assert red(gpu.function(lambda x: x, pipeline=True)(image)).item() == 1


def test_a_function_may_write_into_its_own_tensors(gpu):
    def edit(x):
        y = x * 2
        y += 1
        y[0] = y[2]
        return y

    assert gpu.function(edit)(np.float32([1, 2, 3])).tolist() == [7, 5, 7]


def test_functions_nest_and_keep_state(gpu):
    total = gpu.zeros(2)
    double = gpu.function(lambda x: 2 * x)

    @gpu.function(state=[total], pipeline=True)
    def accumulate(x):
        total[...] += double(x)
        return total + 1

    results = [accumulate(np.float32([1, 2])) for _ in range(3)]
    assert [each.tolist() for each in results] == [[3, 5], [5, 9], [7, 13]] and total.tolist() == [6, 12]
