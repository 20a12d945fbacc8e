"""Runs the code in the manual, and follows their links. docs/testing.md says what each kind of block must do."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
FENCE = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.M | re.S)
FILE_SCOPE = re.compile(r"^#include[^\n]*$|^static [^\n]*\{$.*?^\}$", re.M | re.S)


@dataclass
class Block:
    place: str
    language: str
    label: str
    text: str

    @property
    def is_host_code(self):
        return self.language == "c" and re.search(r"\b(gpuc_|GPUC_)", self.text)

    @property
    def is_fragment(self):
        return self.is_host_code and "int main(" not in self.text


class Failure(Exception):
    pass


def blocks_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        if found[2] != "unchecked":
            yield Block(f"{page}:{line}", *found.groups())


class Reader:
    """Follows one page from top to bottom, in a folder that looks like a checkout with gpuc installed."""

    def __init__(self, folder, build):
        self.folder = folder
        (folder / "build").symlink_to(build)
        for name in ("examples", "tests"):
            (folder / name).symlink_to(Path(name).resolve())
        installed = build / "installed"
        self.environment = os.environ | {
            "PATH": f"{installed}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": f"{installed}/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{installed}/lib",
            "GPUC_CACHE_DIR": str(folder / "cache"),
        }

    def shell(self, place, command, may_fail=False):
        done = subprocess.run(
            ["bash", "-ec", command], cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        if done.returncode and not may_fail:
            raise Failure(f"{place}: `{command.strip()}` failed:\n{done.stdout}{done.stderr}")
        return done

    def build(self, place, source, name):
        (self.folder / f"{name}.c").write_text(source)
        flags = f"-std=c11 -Wall -Wno-unused -Werror -I{shlex.quote(str(HERE))}"
        self.shell(place, f"cc {flags} {name}.c $(pkg-config --cflags --libs gpuc) -lm -o {name}")

    def program(self, place, source):
        self.build(place, source, "program")
        self.shell(place, "./program")

    def kernel(self, block):
        if not (self.folder / "check_kernel").exists():
            self.build(block.place, (HERE / "check_kernel.c").read_text(), "check_kernel")
        self.shell(block.place, f"./check_kernel {shlex.quote(block.text)}")

    def console(self, block):
        for exchange in re.split(r"^\$ ", block.text.replace("\\\n", ""), flags=re.M)[1:]:
            command, _, expected = exchange.partition("\n")
            is_error = "error: " in expected or expected.startswith("gpuc: ")
            done = self.shell(block.place, command, may_fail=is_error)
            if not (done.returncode and done.stderr.endswith(expected) if is_error else done.stdout == expected):
                raise Failure(f"{block.place}: `{command}` should print\n{expected}not\n{done.stdout}{done.stderr}")

    def fragments(self, page, blocks):
        """Each fragment sees the variables of those before it, and of the page's .given file."""
        given = HERE / f"{page.stem}.given"
        texts = [given.read_text() if given.exists() else "", *(block.text for block in blocks)]
        places = [given.name, *(block.place for block in blocks)]
        outside = "\n".join(part for text in texts for part in FILE_SCOPE.findall(text))
        steps = (
            f'{{\n{FILE_SCOPE.sub("", text)}\ncheck("{place}");\n' for text, place in zip(texts, places, strict=True)
        )
        body = "".join(steps) + "}" * len(texts)
        self.program(page, f'#include "given.h"\n{outside}\nint main(void) {{\ngpu = gpuc_open(NULL);\n{body}}}')

    def follow(self, page):
        blocks = list(blocks_of(page))
        for block in blocks:
            if block.label:
                (self.folder / block.label).write_text(block.text)
            if block.language == "console":
                self.console(block)
            elif block.language == "sh":
                self.shell(block.place, block.text)
            elif block.is_host_code and not block.is_fragment:
                self.program(block.place, block.text)
            elif block.language in ("c", "js") and not block.is_host_code:
                self.kernel(block)
        if fragments := [block for block in blocks if block.is_fragment]:
            self.fragments(page, fragments)


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_links(page):
    for link in re.findall(r"\]\((?!http)([^)]*)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            raise Failure(f"{page}: the link {link} leads nowhere")


def check_page(page, build):
    try:
        check_links(page)
        with tempfile.TemporaryDirectory() as folder:
            Reader(Path(folder), build).follow(page)
    except Failure as failure:
        print(f"  FAIL  {failure}", flush=True)
        return False
    print(f"  ok    {page}", flush=True)
    return True


def main():
    build = Path(sys.argv[1]).resolve()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda page: check_page(Path(page), build), sys.argv[2:]))
    return 0 if verdicts and all(verdicts) else 1


sys.exit(main())
