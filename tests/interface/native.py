"""The entries of the library, its headers and the command. Offsets and sizes are the C compiler's."""

import os
import re
import shlex
import subprocess

from python.extension.generate import declarations
from tests.interface.listing import Entry

CC = shlex.split(os.environ.get("CC", "cc"))


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def joined(spelling, rest):
    return spelling + ("" if spelling.endswith("*") else " ") + rest


def prototype(result, parameters):
    return joined(result, f"({', '.join(joined(each.spelling, each.name) for each in parameters) or 'void'})")


def handlers(headers):
    found = re.findall(r"typedef ([\w *]+?) ?\b(gpuc_\w+)\((.*?)\);", headers.text)
    return {name: (result, declarations(parameters, ",")) for result, name, parameters in found}


def functions(headers, library, faults):
    exported = set(output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split())
    declared = {f"gpuc_{name}": prototype(*parts) for name, parts in headers.functions.items()}
    faults += [f"{name} is exported, and no header declares it" for name in exported - set(declared)]
    faults += [f"{name} is declared, and the library does not export it" for name in set(declared) - exported]
    yield Entry("library", re.search(r"SONAME\s+(\S+)", output_of("objdump", "-p", library))[1])
    yield from (Entry("function", name, summary) for name, summary in declared.items())
    yield from (Entry("handler", name, prototype(*parts)) for name, parts in handlers(headers).items())
    yield from (Entry("handle", name) for name in headers.handles)


def enumerations(headers, faults):
    for name, body in headers.enums.items():
        members = tuple(each.strip() for each in body.split(",") if each.strip())
        faults += [f"{each} needs a number of its own" for each in members if not re.fullmatch(r"\w+ = \d+", each)]
        yield Entry("enum", name, members=members)


def fields_of(body):
    """Each as its declaration, and the path to it. Those of a union are taken one by one."""
    for union, union_name, plain in re.findall(r"union \{(.*?)\} (\w+);|([^;]+);", body.replace(" union", "union")):
        for each in declarations(union or plain, "[;,]"):
            path = f"{union_name}.{each.name}" if union else each.name
            yield joined(each.spelling, path + (f"[{each.length}]" if each.length else "")), path


def evaluate(expressions, scratch):
    prints = "".join(f'printf("%zu\\n", {each});' for each in expressions)
    source = f"#include <gpuc.h>\n#include <stdio.h>\nint main(void) {{ {prints} }}"
    output_of(*CC, "-Iinclude", "-xc", "-", "-o", scratch / "layouts", given=source)
    return dict(zip(expressions, map(int, output_of(scratch / "layouts").split()), strict=True))


def fixed_structs(headers):
    """Those whose size is built into programs: they pass by value, or the caller lays them out with no size."""
    signatures = [*headers.functions.values(), *handlers(headers).values()]
    parts = [each for _, parameters in signatures for each in parameters]
    parts += [each for body in headers.structs.values() for each in declarations(body, "[;,]")]
    given = {each.spelling.removeprefix("const ").rstrip(" *") for each in parts}
    return (given - sized_structs(headers)) | {result for result, _ in signatures}


def sized_structs(headers):
    return {name for name, body in headers.structs.items() if body.startswith(" size_t size;")}


def structs(headers, scratch, faults):
    fields = {name: list(fields_of(body)) for name, body in headers.structs.items()}
    offsets = [f"offsetof({name}, {path})" for name in fields for _, path in fields[name]]
    lasts = {name: f"sizeof((({name} *)0)->{fields[name][-1][1]})" for name in fields}
    measured = evaluate([*offsets, *lasts.values(), *(f"sizeof({name})" for name in fields)], scratch)
    fixed, sized = fixed_structs(headers), sized_structs(headers)
    for name in fields:
        size = measured[f"sizeof({name})"]
        places = [(measured[f"offsetof({name}, {path})"], declaration) for declaration, path in fields[name]]
        if name in sized and places[-1][0] + measured[lasts[name]] != size:
            faults.append(f"{name} ends in padding, where a later release would take stray bytes for its new field")
        members = tuple(f"{declaration} at {offset}" for offset, declaration in places)
        yield Entry("struct", name, f"fixed at {size}" if name in fixed else "may grow", members)


def macros():
    definitions = output_of(*CC, "-std=c11", "-Iinclude", "-dM", "-E", "include/gpuc.h")
    for name, parameters, body in re.findall(r"^#define ((?:gpuc|GPUC)_\w+)(\(.*?\))? (.+)", definitions, re.MULTILINE):
        if "PRIVATE" not in name and name != "GPUC_API":
            yield Entry("macro", name, re.sub(r"\w+", "_", parameters) or (body if body.isdigit() else ""))


def command_line(command):
    usage = output_of(command, "--help")
    yield from (Entry("command", name) for name in set(re.findall(r"^(?:Usage:| {6}) gpuc (\w+)", usage, re.MULTILINE)))
    for name, value in dict(re.findall(r"^  (--?[a-z-]+)( [A-Z])?", usage, re.MULTILINE)).items():
        yield Entry("option", name, "takes a value" if value else "")
