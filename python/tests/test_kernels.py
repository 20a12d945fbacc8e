import copy
import pickle

import numpy as np
import pytest

import gpuc
from support import MATMUL, check, random

STEP = "void step(float x[n], out float y[n]) shape(n) { int i = this.thread.x; if (i > 0) y[i] = x[i - 1] + 1; }"
MAPPED = "function twice(x) { return 2 * x; } function(a) { return twice(a[this.thread.x]) + 1; }"


def test_numpy_in_and_out(gpu):
    a, b = random(33, 17), random(17, 9)
    c = gpu.create_kernel(MATMUL)(a, b)
    assert type(c) is np.ndarray and c.dtype == np.float32 and c.flags.writeable
    check(c, a @ b)


def test_pipeline_keeps_tensors(gpu):
    kernel = gpu.create_kernel("x * 2 + 1", pipeline=True)
    result = kernel(kernel(np.arange(4, dtype=np.float32)))
    assert isinstance(result, gpuc.Tensor) and result.tolist() == [3, 7, 11, 15]


def test_arguments_by_name_and_of_each_kind(gpu):
    kernel = gpu.create_kernel("float f(float a, int b, bool c) { return c ? a - b : 0; }")
    assert (kernel.name, kernel.parameters, kernel.output_names) == ("f", ("a", "b", "c"), ("result",))
    assert kernel(5.5, 2, True) == kernel(2, True, a=5.5) == kernel(np.float32(5.5), np.int8(2), np.True_) == 3.5
    assert kernel([1, 2], b=1, c=True).tolist() == [0, 1]
    for wrong in (lambda: kernel(1, 2, True, 4), lambda: kernel(1, 2, True, d=4), lambda: kernel(1, 2, 3, c=True)):
        with pytest.raises(gpuc.InvalidArgumentError):
            wrong()
    with pytest.raises(OverflowError):
        kernel(1, 2**64, True)
    with pytest.raises(TypeError, match="no type for"):
        kernel("one", 2, True)


def test_whole_numbers_keep_64_bits(cpu):
    assert cpu.create_kernel("uint64_t f(uint64_t x) { return x - 1; }")(2**64 - 1) == 2**64 - 2


def test_settings(gpu):
    table = np.array([10, 20, 30], np.float32)
    source = "function() { return this.constants.table[this.thread.x] + this.constants.step * this.thread.y; }"
    kernel = gpu.create_kernel(source, output=[3, 2], constants={"table": table, "step": 1})
    table[:] = 0
    assert kernel().tolist() == [[10, 20, 30], [11, 21, 31]]
    result = kernel.configure(shape=(2, 1), constants={"step": 5}, result_type=np.int32, schedule="none")()
    assert result.dtype == np.int32 and result.tolist() == [[10], [15]]
    assert kernel.invoke(shape=(2, 2), constants={"step": 7})["result"].tolist() == [[10, 20], [17, 27]]
    assert kernel.settings["shape"] == (2, 1) and "output" not in kernel.settings
    twin = copy.copy(kernel).configure(constants={"step": 0})
    assert twin.gpu is gpu and (twin().tolist(), kernel().tolist()) == ([[10], [10]], [[10], [15]])
    with pytest.raises(gpuc.InvalidArgumentError):
        kernel.configure(schedule="quickly")
    assert kernel.settings["schedule"] == "none"
    with pytest.raises(TypeError, match="outptu"):
        gpu.create_kernel(source, outptu=[1])


def test_a_map_gives_several_outputs(gpu):
    outputs = gpu.create_kernel(MAPPED, output=2, map={"doubled": "twice"}).outputs([1, 2])
    assert {name: array.tolist() for name, array in outputs.items()} == {"result": [3, 5], "doubled": [2, 4]}


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_writing_into_arrays(gpu, dtype):
    kernel = gpu.create_kernel("x + 1")
    grid = np.zeros((2, 3), dtype)
    column = grid[:, 1]
    assert kernel([1.0, 2.0], out=column) is column
    assert grid.tolist() == [[0, 2, 0], [0, 3, 0]]

    row = np.arange(40, dtype=dtype)
    kernel(row[::-1], out=row)
    assert row.tolist() == list(range(40, 0, -1))
    gpu.create_kernel(STEP)(row, row)
    assert row.tolist() == [40, *range(41, 2, -1)]

    row.flags.writeable = False
    with pytest.raises(TypeError, match="writable"):
        kernel(row, out=row)


def test_writing_into_tensors(gpu):
    tensor = gpu.tensor([5, 5, 5], np.float32)
    assert gpu.create_kernel(STEP, pipeline=True)(y=tensor, x=np.float32([1, 2, 3])) is tensor
    assert tensor.tolist() == [5, 2, 3]


def test_a_compile_error_keeps_its_caret(any_gpu, tmp_path):
    path = tmp_path / "bad.gpuc"
    path.write_text("float f(float x) {\n    return x + y;\n}\n")
    with pytest.raises(gpuc.CompileError) as caught:
        any_gpu.load_kernel(path)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.file, error.line, error.column) == (str(path), 2, 16)
        _, source, caret, *_ = str(error).splitlines()
        assert source.index("y") == caret.index("^")


@pytest.mark.parametrize(
    ("body", "settings", "kind"),
    [
        ("return x[5];", {"checks": True}, gpuc.IndexOutOfRangeError),
        ('assert(x[0] > 9, "too small"); return 0;', {}, gpuc.KernelAssertionError),
        ("float t = 0; while (t < 99) t += x[0]; return t;", {"loop_limit": 10}, gpuc.LoopLimitError),
    ],
)
def test_faults_are_raised(gpu, body, settings, kind):
    kernel = gpu.create_kernel(f"float f(float x[]) {{ {body} }}", **settings)
    with pytest.raises(kind):
        kernel(np.ones(2, np.float32))
    gpu.sync()


def test_other_errors(any_gpu, tmp_path):
    with pytest.raises(gpuc.InvalidShapeError):
        any_gpu.create_kernel(MATMUL)(random(2, 3), random(4, 2))
    with pytest.raises(OSError, match="missing.png"):
        any_gpu.load_image(tmp_path / "missing.png")
    with pytest.raises(gpuc.FileFormatError):
        any_gpu.load_safetensors(b"not a file of tensors")
    with pytest.raises(gpuc.Error, match="abacus"):
        gpuc.GPU("abacus")
    with pytest.raises(ValueError, match="NUL"):
        any_gpu.create_kernel("x\0 + 1")


def test_prints_go_to_python(device, capsys):
    with gpuc.GPU(device) as gpu:
        kernel = gpu.create_kernel("function(x) { console.log('got', x); return x; }")
        kernel(3)
        assert capsys.readouterr().out == "got 3\n"
        lines = []
        gpu.on_print = lines.append
        kernel(3)
    assert lines == ["got 3\n"] and capsys.readouterr().out == ""


def test_code_profiles_and_seeds(gpu, tmp_path):
    kernel = gpu.create_kernel("float noise() { return random(); }", shape=8)
    assert "noise" in kernel.emit("ir")[0]
    if gpu.device.kind != "cpu":
        assert kernel.emit("spirv")[0].startswith(b"\x03\x02\x23\x07")
    calls = gpu.stats["calls"]
    with gpu.profiling():
        gpu.random_seed = 2**63 + 1
        first, second = kernel(), kernel()
    gpu.random_seed = gpu.random_seed
    assert (kernel() == first).all() and (first != second).any()
    assert [launch["kernel"] for launch in gpu.get_profile()] == ["noise", "noise"] and "noise" in gpu.format_profile()
    gpu.save_trace(tmp_path / "trace.json")
    assert "noise" in (tmp_path / "trace.json").read_text()
    assert gpu.stats["calls"] == calls + 3 and gpu.device in gpuc.devices()


def test_pickling_keeps_settings_and_helpers(device):
    with gpuc.GPU(device) as gpu:
        gpu.add_functions("float lift(float x) { return x + 100; }")
        kernel = gpu.create_kernel(
            "float f(float x) { return lift(own(x)) + this.constants.table[this.thread.x]; } float g() { return 0; }",
            name="f",
            functions="float own(float x) { return 2 * x; }",
            constants={"table": np.float32([1, 2])},
            pipeline=True,
        )
        gpu.add_functions("float lift(float x) { return 0; }")
        pickled = pickle.dumps(kernel.configure(output=2, result_type=np.int32))
    result = pickle.loads(pickled)(5)
    assert result.dtype == np.int32 and result.tolist() == [111, 112]
    assert pickle.loads(pickled).gpu is result.gpu
    with pytest.raises(gpuc.CompileError):
        gpuc.GPU.shared(device).create_kernel("lift(x)")
