"""Writes the node tests of the installed onnx package, which holds them as code, into the folder that is named."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


def serialise(value: object) -> bytes:
    """Sequences and optionals are left empty, as their models are refused before anything reads them."""
    if isinstance(value, np.ndarray | np.generic):
        value = numpy_helper.from_array(np.asarray(value))
    return value.SerializeToString() if isinstance(value, onnx.TensorProto) else b""


def main(root: Path) -> None:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        for number, (inputs, outputs) in enumerate(case.data_sets):
            folder = root / case.name / f"test_data_set_{number}"
            folder.mkdir(parents=True, exist_ok=True)
            for kind, values in (("input", inputs), ("output", outputs)):
                for index, value in enumerate(values):
                    (folder / f"{kind}_{index}.pb").write_bytes(serialise(value))
        (root / case.name / "model.onnx").write_bytes(case.model.SerializeToString())
        is_bfloat16 = all(
            port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in case.model.graph.output
        )
        relative = max(case.rtol, 2**-6) if is_bfloat16 else case.rtol  # as in that package's own runner
        (root / case.name / "data.json").write_text(json.dumps({"rtol": relative, "atol": case.atol}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
