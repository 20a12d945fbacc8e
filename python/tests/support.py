import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]

MATMUL = (ROOT / "examples/matmul.gpuc").read_text()
COPY = "auto copy(auto x) { return x; }"
# Takes some milliseconds for each million steps.
SLOW = "float slow(float x, int steps) { for (int i = 0; i < steps; i++) x = sqrt(x + 2); return x; }"


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def check(actual, expected, tolerance=2e-5):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def run_python(source, *arguments, folder=ROOT):
    """What a program prints. It must succeed, and print no error."""
    command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=300)
    assert done.returncode == 0, done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "Exception", "Fatal")), done.stderr
    return done.stdout


def onnx_model(nodes, inputs, outputs, weights=None, domains=()):
    """A model of floats, from a shape for each input and output."""

    def ports(shapes):
        return [helper.make_tensor_value_info(name, 1, shape) for name, shape in shapes.items()]

    initializers = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), initializers)
    opsets = [helper.make_opsetid("", 20), *(helper.make_opsetid(domain, 1) for domain in domains)]
    return helper.make_model(graph, opset_imports=opsets)
