"""Writes cases again with their inputs as constants, so that the host computes them where it can.

Usage: python -m tests.onnx.folded FOLDER SOURCE...
It takes each case in the SOURCE folders that is one node of an operator in the table of stdlib/onnx/fold.c.
"""

import re
import shutil
import sys
from pathlib import Path

import onnx

FOLDED = set(re.findall(r'\{"(\w+)", fold_', Path("stdlib/onnx/fold.c").read_text()))
PLAIN_TYPES = {*range(1, 8), *range(9, 14)}


def rewrite(case: Path, folder: Path) -> None:
    model = onnx.load(case / "model.onnx")
    graph = model.graph
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    if len(graph.node) != 1 or graph.node[0].op_type not in FOLDED or not types <= PLAIN_TYPES:
        return
    for index, port in enumerate(graph.input):
        graph.initializer.append(onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb"))
        graph.initializer[-1].name = port.name
    del graph.input[:]
    shutil.copytree(case, folder, ignore=shutil.ignore_patterns("input_*"), dirs_exist_ok=True)
    onnx.save(model, folder / "model.onnx")


if __name__ == "__main__":
    for source in sys.argv[2:]:
        for each in sorted(Path(source).glob("test_*")):
            rewrite(each, Path(sys.argv[1], f"folded_{each.name}"))
