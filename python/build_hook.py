"""Builds the extension for a wheel, by running make. pyproject.toml names this file."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILT = ("_library.abi3.so", "_library.pyi")


def check_prerequisites() -> None:
    if sys.platform != "linux" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("gpuc needs Linux, and a Python that has the GIL")
    if not shutil.which("make"):
        sys.exit("gpuc is built with make and a C compiler (Debian: build-essential). Install them, and try again")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("gpuc needs Python's headers (Debian: python3-dev). Install them, and try again")


class Make(BuildHookInterface):  # type: ignore[misc,type-arg,unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        check_prerequisites()
        # A folder of its own, so that no object from a build with other flags gets in.
        self.folder = tempfile.TemporaryDirectory(prefix="gpuc-")
        settings = [f"BUILD={self.folder.name}", f"PYTHON={sys.executable}", f"CFLAGS={os.getenv('CFLAGS', '-O2')}"]
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        if subprocess.run(["make", jobs, *settings, "python"], cwd=self.root).returncode != 0:
            subprocess.run(["sh", "tools/packages.sh", "--name", "build", "python"], cwd=self.root)
            sys.exit("gpuc could not be built; the cause is above")

        for name in BUILT:
            built = Path(self.folder.name, "python", "gpuc", name)
            if version == "editable":
                Path(self.root, "python", "gpuc", name).unlink(missing_ok=True)
                shutil.copy(built, Path(self.root, "python", "gpuc"))
            else:
                build_data["force_include"][str(built)] = f"gpuc/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
