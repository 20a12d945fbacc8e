import gc
import pickle

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import gpuc
from support import check, onnx_model, random

WEIGHTS = random(8, 4)


def dense():
    nodes = [make_node("MatMul", ["x", "w"], ["product"]), make_node("Relu", ["product"], ["y"])]
    return onnx_model(nodes, {"x": ["batch", 8]}, {"y": ["batch", 4], "product": [None, 4]}, {"w": WEIGHTS})


@pytest.mark.parametrize("eager", [False, True])
def test_running(gpu, eager):
    progress = []
    model = gpu.load_onnx(dense().SerializeToString(), eager=eager, progress=lambda *counts: progress.append(counts))
    gc.collect()
    assert model.inputs == [gpuc.Port("x", np.float32, ("batch", 8))] and model.outputs[1].shape == (None, 4)
    assert model.info["nodes"] == 2
    x = random(8, 3).T
    first, second = model.run({"x": x}), model.run([-x], pipeline=True)
    check(first["y"], np.maximum(x @ WEIGHTS, 0))
    check(second["product"], -x @ WEIGHTS)
    assert bool(progress) != eager
    with pytest.raises(gpuc.InvalidShapeError):
        model.run({"x": x.T})
    with pytest.raises(TypeError, match="dict or a list"):
        model.run(x)


def test_an_output_that_is_an_input(gpu):
    model = gpu.load_onnx(onnx_model([make_node("Identity", ["x"], ["y"])], {"x": [2]}, {"y": [2]}).SerializeToString())
    x = np.float32([1, 2])
    outputs = [model.run([x])["y"], model.run([x], pipeline=True)["y"]]
    x[:] = 0
    assert [y.tolist() for y in outputs] == [[1, 2], [1, 2]]


def test_pickling_with_a_kernel_as_an_operator(gpu):
    node = make_node("Scale", ["x"], ["y"], domain="com.example", gain=3.0)
    source = onnx_model([node], {"x": [2]}, {"y": [2]}, domains=["com.example"]).SerializeToString()
    with pytest.raises(gpuc.UnsupportedError, match="Scale"):
        gpu.load_onnx(source)
    model = gpu.load_onnx(source, operators={"com.example::Scale": gpu.create_kernel("x * gain")})
    assert pickle.loads(pickle.dumps(model)).run([np.float32([1, 2])])["y"].tolist() == [3, 6]


def test_pickling_needs_no_file(any_gpu, tmp_path):
    path, x = tmp_path / "dense.onnx", random(3, 8)
    onnx.save(dense(), path)
    gone = any_gpu.load_onnx(path)
    path.unlink()
    check(pickle.loads(pickle.dumps(gone)).run([x])["product"], x @ WEIGHTS)

    onnx.save(dense(), path)
    changed = any_gpu.load_onnx(path)
    path.write_bytes(b"something else")
    with pytest.raises(ValueError, match="has changed"):
        pickle.dumps(changed)


def test_pickling_finds_external_data(any_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(dense(), "dense.onnx", save_as_external_data=True, size_threshold=0)
    pickled, x = pickle.dumps(any_gpu.load_onnx("dense.onnx")), random(3, 8)
    monkeypatch.undo()
    check(pickle.loads(pickled).run([x])["product"], x @ WEIGHTS)


def test_pickling_a_model_of_links(any_gpu, tmp_path):
    blobs, snapshot, x = tmp_path / "blobs", tmp_path / "snapshot", random(3, 8)
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(dense(), blobs / "dense.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    for name in ("dense.onnx", "weights"):
        (snapshot / name).symlink_to(blobs / name)
    pickled = pickle.dumps(any_gpu.load_onnx(snapshot / "dense.onnx"))
    check(pickle.loads(pickled).run([x])["product"], x @ WEIGHTS)


def test_an_operator_keeps_its_settings(any_gpu):
    kernel = any_gpu.create_kernel("float f(float x) { return x * this.constants.gain; }", constants={"gain": 2})
    model = any_gpu.load_onnx(dense().SerializeToString(), operators={"Relu": kernel})
    with pytest.raises(ValueError, match="operator of a model"):
        kernel.configure(constants={"gain": 5})
    del model
    assert kernel.configure(constants={"gain": 5})(np.float32([1])) == 5
