"""Usage: generate.py TABLES.c STUB.pyi

Describes each function of the public headers that the package calls as `lib.name`: to the extension in C tables, and
to the type checker in a stub. So the C compiler checks the tables against the headers, and mypy checks the package.
"""

import re
import sys
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


@dataclass(frozen=True)
class Type:
    kind: str
    symbol: str  # of its c_type
    given: str  # its Python type as an argument
    returned: str  # and as a result
    has_tensors: bool = False


@dataclass(frozen=True)
class Declaration:
    """Such as `const char *size_names[8]`."""

    spelling: str
    name: str
    length: str = ""


@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    partner: str | None

    def row(self, struct: str) -> str:
        partner = f"offsetof({struct}, {self.partner})" if self.partner else "0"
        return f'{{"{self.name}", &{self.type.symbol}, offsetof({struct}, {self.name}), {partner}}}'


# For each C type that has a conversion of its own: its kind, and its Python types as an argument and as a result.
SIMPLE = {
    "bool": ("BOOL", "bool", "bool"),
    "double": ("DOUBLE", "float", "float"),
    **dict.fromkeys(["int", "int32_t", "int64_t"], ("SIGNED", "int", "int")),
    **dict.fromkeys(["size_t", "uint32_t", "uint64_t"], ("UNSIGNED", "int", "int")),
    "const char *": ("STRING", "str | bytes | None", "Any"),
    "char *": ("TEXT", "", "str"),
    "const int64_t *": ("SIZES", "Sizes", ""),
    "gpuc_shape": ("SHAPE", "Sizes", "tuple[int, ...]"),
    "gpuc_axes": ("AXES", "Sizes | None", ""),
    "gpuc_value": ("VALUE", "Value", ""),
    "gpuc_context *": ("CONTEXT", "Context", ""),
    "gpuc_tensor *": ("TENSOR", "Operand | None", "Tensor"),
    "gpuc_progress_handler *": ("PROGRESS", "Callable[[int, int], object] | None", ""),
}
COUNT = re.compile(r"(\w+_)?(count|size|capacity)")
CREATES = re.compile(r"(create|load|open|parse)_\w+|trace_begin")


def declarations(text: str, separator: str) -> list[Declaration]:
    """The fields of a struct, or the parameters of a function. The `b` of `int a, b` takes the type of the `a`."""
    found: list[Declaration] = []
    for part in re.split(separator, text):
        if match := re.fullmatch(r"\s*(.*?)\s*(\w+)(?:\[(\w+)\])?\s*", part):
            spelling, name, length = match.groups("")
            if name != "void":
                found.append(Declaration(spelling if spelling.strip("*") else found[-1].spelling, name, length))
    return found


class Headers:
    def __init__(self) -> None:
        text = "".join(path.read_text() for path in sorted((ROOT / "include").rglob("*.h")))
        text = " ".join(re.sub(r"//.*|^#.*", "", text, flags=re.MULTILINE).split())
        self.text = text
        self.enums = dict(re.findall(r"typedef enum (\w+) \{(.*?)\}", text))
        self.structs = dict(re.findall(r"typedef struct (\w+) \{(.*?)\} \1;", text))
        self.handles = set(re.findall(r"typedef struct (\w+) \1;", text))
        self.functions = {
            name: (result.strip(), declarations(parameters, ","))
            for result, name, parameters in re.findall(r"GPUC_API ([\w *]+?)\bgpuc_(\w+) ?\((.*?)\);", text)
        }


class Generator:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.types: dict[str, Type] = {}
        self.tables = ['#include "python/extension/binding.h"']
        self.stub = [(HERE / "core.pyi").read_text()]

    def define(self, kind: str, spelling: str, given: str, returned: str, details: str = "") -> Type:
        symbol = {"gpuc_error": "error_type", "gpuc_tensor *": "tensor_type"}.get(spelling)
        storage = "" if symbol else "static "
        symbol = symbol or f"type_{len(self.tables)}"
        self.tables.append(
            f'{storage}const c_type {symbol} = {{KIND_{kind}, "{spelling}", sizeof({spelling}), {details}}};'
        )
        return Type(kind, symbol, given, returned, has_tensors=kind in ("TENSOR", "VALUE"))

    def container(self, kind: str, spelling: str, element: str, given: str, returned: str) -> Type:
        """`given` and `returned` have {} where the element's types go."""
        inner = self.type(element)
        details = f".element = &{inner.symbol}"
        outer = self.define(kind, spelling, given.format(inner.given), returned.format(inner.returned), details)
        return replace(outer, has_tensors=inner.has_tensors)

    def destructor(self, spelling: str, function: str) -> str:
        self.tables.append(f"static void {function}(void *pointer) {{ gpuc_{function}(({spelling})pointer); }}")
        return f".destroy = {function}"

    def type(self, spelling: str) -> Type:
        if (handle := re.fullmatch(r"const (\w+) \*", spelling)) and handle[1] in self.headers.handles:
            spelling = spelling.removeprefix("const ")
        if spelling not in self.types:
            self.types[spelling] = self.new_type(spelling)
        return self.types[spelling]

    def new_type(self, spelling: str) -> Type:
        bare = spelling.removeprefix("const ").rstrip(" *")
        name = bare.removeprefix("gpuc_").title().replace("_", "")
        if spelling in SIMPLE:
            kind, given, returned = SIMPLE[spelling]
            details = self.destructor(spelling, "release") if kind == "TENSOR" else ""
            return self.define(kind, spelling, given, returned, details)
        if spelling in self.headers.enums:
            return self.enumeration(spelling, name)
        if spelling in self.headers.structs:
            return self.record(spelling, name)
        if spelling == f"{bare} *" and bare in self.headers.handles:
            ends = (f"{verb}_{bare.removeprefix('gpuc_')}" for verb in ("destroy", "close"))
            details = self.destructor(spelling, next(end for end in ends if end in self.headers.functions))
            self.stub.append(f"class {name}Handle(Handle): ...")
            return self.define("HANDLE", spelling, f"{name}Handle", f"{name}Handle", details)
        if spelling == "gpuc_tensor **":
            return self.container("OUT", spelling, "gpuc_tensor *", "", "{}")
        if spelling == f"{bare} **":
            return self.container("LIST", spelling, f"const {bare} *", "", f"list[{name}]")
        if spelling == f"const {bare} *":
            return self.container("POINTER", spelling, bare, "{} | None", "{} | Any")
        sys.exit(f"generate.py: there is no conversion between Python and '{spelling}'")

    def enumeration(self, spelling: str, name: str) -> Type:
        constants = re.findall(r"GPUC_\w+(?= =)", self.headers.enums[spelling])
        prefix = commonprefix(constants).rpartition("_")[0] + "_"
        names = [constant.removeprefix(prefix).lower() for constant in constants]
        rows = "".join(f'{{"{word}", NULL, {constant}, 0}}, ' for word, constant in zip(names, constants, strict=True))
        self.stub.append(f"{name}: TypeAlias = Literal{names}")
        return self.define("ENUM", spelling, name, name, f".members = (const c_member[]){{{rows}{{0}}}}")

    def record(self, spelling: str, name: str) -> Type:
        fields = declarations(self.headers.structs[spelling], "[;,]")
        has_size = fields[0].name == "size"
        members = self.members(fields[has_size:])
        is_given = has_size or any(member.type.kind == "HANDLE" for member in members)
        types = {member.name: member.type.given if is_given else member.type.returned for member in members}
        pairs = ", ".join(f'"{key}": {value}' for key, value in types.items())
        self.stub.append(f'{name} = TypedDict("{name}", {{{pairs}}}, total={not is_given})')
        rows = "".join(f"{member.row(spelling)}, " for member in members)
        details = f".members = (const c_member[]){{{rows}{{0}}}}, .has_size = {int(has_size)}"
        record = self.define("RECORD", spelling, name, name, details)
        return replace(record, has_tensors=any(member.type.has_tensors for member in members))

    def members(self, declared: list[Declaration]) -> list[Member]:
        """A pointer and the count after it are one member, as are a callback and its state."""
        members = []
        remaining = list(declared)
        while remaining:
            this = remaining.pop(0)
            element = re.sub(r"^const (\w+) \*$|^(\w+ \*)const \*$|^(void) \*$", r"\1\2\3", this.spelling)
            is_counted = bool(remaining) and remaining[0].spelling == "size_t" and COUNT.fullmatch(remaining[0].name)
            if this.length:
                spelling = f"{this.spelling}[{this.length}]"
                found = self.container("ARRAY", spelling, this.spelling, "Sequence[{}]", "list[{}]")
            elif element == "void" or (is_counted and element == "char"):
                found = self.define("BUFFER", this.spelling, "bytes | NDArray[Any]", "bytes")
            elif is_counted and element != this.spelling:
                found = self.container("SEQUENCE", this.spelling, element, "Sequence[{}]", "")
            else:
                found = self.type(this.spelling)
            has_partner = found.kind in ("SEQUENCE", "PROGRESS") or (found.kind == "BUFFER" and is_counted)
            members.append(Member(this.name, found, remaining.pop(0).name if has_partner else None))
        return members

    def function(self, name: str) -> str:
        """Adds its frame and its call, and returns its row."""
        spelling, declared = self.headers.functions[name]
        parameters = self.members(declared)
        result = None if spelling == "void" else self.type(spelling)
        if spelling == "gpuc_status":
            result = self.define("STATUS", spelling, "", "None")

        frame = f"struct {name}_frame"
        fields = "".join(f"{each.spelling} {each.name}; " for each in declared)
        arguments = ", ".join(f"frame->{each.name}" for each in declared)
        self.tables.append(
            f"{frame} {{ {fields}{spelling if result else 'int'} returned; }};\n"
            f"static void call_{name}(void *memory) {{\n    {frame} *frame = memory;\n"
            f"    {'frame->returned = ' if result else ''}(gpuc_{name})({arguments});\n}}"
        )

        given = "".join(f"_{each.name}: {each.type.given}, " for each in parameters if each.type.kind != "OUT")
        returned = result.returned if result else "None"
        if others := [each.type.returned for each in parameters if each.type.kind == "OUT"]:
            returned = f"tuple[{', '.join([returned, *others])}]"
        self.stub.append(f"def {name}({given}{'/' if given else ''}) -> {returned}: ...")

        rows = "".join(f"{parameter.row(frame)}, " for parameter in parameters)
        is_question = bool(declared) and re.fullmatch(r"const gpuc_\w+ \*", declared[0].spelling) is not None
        has_tensors = any(each.type.has_tensors for each in parameters) or bool(result and result.has_tensors)
        return (
            f'{{{{"{name}", (PyCFunction)(void (*)(void))call_function, METH_FASTCALL, NULL}}, call_{name}, '
            f"sizeof({frame}), (const c_member[]){{{rows}{{0}}}}, "
            f"{Member('returned', result, None).row(frame) if result else '{0}'}, "
            f"{int(is_question)}, {int(has_tensors)}, {int(bool(CREATES.fullmatch(name)))}}},"
        )


def main() -> None:
    package = "".join(path.read_text() for path in (ROOT / "python/gpuc").glob("*.py"))
    by_hand = re.findall(r"^def (\w+)", (HERE / "core.pyi").read_text(), re.MULTILINE)
    called = sorted(set(re.findall(r"\b_?lib\.([a-z]\w*)", package)) - set(by_hand))
    generator = Generator(Headers())
    if unknown := [name for name in called if name not in generator.headers.functions]:
        sys.exit(f"generate.py: the package calls what no header declares: gpuc_{', gpuc_'.join(unknown)}")
    generator.type("gpuc_error")
    rows = [generator.function(name) for name in called]
    generator.tables += ["c_function functions[] = {", *rows, "{.call = NULL}};"]
    Path(sys.argv[1]).write_text("\n".join(generator.tables) + "\n")
    Path(sys.argv[2]).write_text("\n".join(generator.stub) + "\n")


if __name__ == "__main__":
    main()
