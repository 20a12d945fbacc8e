"""Cases in the layout of ONNX's test data, with what ONNX Runtime gives as the expected outputs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnx import numpy_helper

Array = Any


def session(folder: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Without VNNI, its products of unsigned and signed bytes would otherwise saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])


def save_tensors(folder: Path, number: int, kind: str, arrays: Sequence[Array]) -> None:
    (folder / f"test_data_set_{number}").mkdir(parents=True, exist_ok=True)
    for index, array in enumerate(arrays):
        onnx.save_tensor(numpy_helper.from_array(array), folder / f"test_data_set_{number}" / f"{kind}_{index}.pb")


def load_tensors(folder: Path, kind: str) -> list[Array]:
    """Those of the first set."""
    count = len(list(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb")) for i in range(count)]


def is_complete(folder: Path) -> bool:
    return (folder / "data.json").exists()


def complete(folder: Path, input_sets: Sequence[Sequence[Array]], tolerance: float) -> None:
    """Adds the data to a folder that has its model. The tolerance is absolute."""
    runtime = session(folder)
    names = [port.name for port in runtime.get_inputs()]
    for number, inputs in enumerate(input_sets):
        outputs = runtime.run(None, dict(zip(names, inputs, strict=True)))
        largest = max(float(abs(output.astype(float)).max(initial=0)) for output in outputs)
        if number == 0 and not largest > 10 * tolerance:
            raise ValueError(f"the outputs of {folder.name} reach only {largest}, so zeros would nearly pass")
        save_tensors(folder, number, "input", inputs)
        save_tensors(folder, number, "output", outputs)
    (folder / "data.json").write_text(json.dumps({"rtol": 0.0, "atol": tolerance}) + "\n")
