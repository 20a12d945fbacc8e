"""Runs the Python of the README and docs/python.md in order. A comment after print() is what that must print."""

import re

from support import ROOT, run_python


def test_the_manual(device, tmp_path, monkeypatch):
    pages = (ROOT / "README.md").read_text() + (ROOT / "docs/python.md").read_text()
    program = "".join(re.findall(r"^```python\n(.*?)^```", pages, re.S | re.M))
    expected = re.findall(r"^\s*print\(.*\) +# (.*)", program, re.M)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("GPUC_DEVICE", device)
    # The reader is assumed to have a model.
    given = (
        "import examples.dask_cluster as e, pathlib; pathlib.Path('digits.onnx').write_bytes(e.digit_classifier())\n"
    )
    assert expected and run_python(given + program, folder=tmp_path).splitlines() == expected
