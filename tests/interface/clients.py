"""Each release's folder, such as 0.1/, holds programs that were written against it and files that it stored."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.interface.listing import Entry

HERE = Path(__file__).parent
BUILD_AND_RUN = '-pedantic-errors -I"$INCLUDE" "$0" -L"$BUILD" -lgpuc -lm -Wl,-rpath,"$BUILD" -o client && ./client'
RECIPES = {
    ".c": "${CC:-cc} -std=c11 " + BUILD_AND_RUN,
    ".cpp": "${CXX:-c++} -std=c++11 " + BUILD_AND_RUN,
    ".sh": 'PATH="$BUILD:$PATH" sh "$0"',
    ".py": f'{shlex.quote(sys.executable)} -B "$0"',
}


def frozen_files():
    return sorted(HERE.glob("[0-9]*/*"))


def entries():
    for path in frozen_files():
        yield Entry("frozen", str(path.relative_to(HERE)), hashlib.sha256(path.read_bytes()).hexdigest()[:16])


def passes(client, build, scratch):
    """It runs in a copy of its folder, on $GPUC_DEVICE or else on cpu."""
    name = client.relative_to(HERE)
    folder = shutil.copytree(client.parent, scratch / name)
    paths = {"BUILD": build.resolve(), "INCLUDE": Path("include").resolve(), "GPUC_CACHE_DIR": scratch / "cache"}
    ended = subprocess.run(
        ["sh", "-c", f"exec 2>&1; {RECIPES[client.suffix]}", client.name],
        cwd=folder,
        env={"GPUC_DEVICE": "cpu", **os.environ, **paths},
        stdout=subprocess.PIPE,
        text=True,
    )
    print(f"  FAIL  {name}, with status {ended.returncode}:\n{ended.stdout}" if ended.returncode else f"  ok    {name}")
    return ended.returncode == 0


def all_pass(build, scratch):
    clients = [path for path in frozen_files() if path.suffix in RECIPES]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(lambda client: passes(client, build, scratch), clients)))
