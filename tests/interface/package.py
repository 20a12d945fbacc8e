"""The entries of the Python package. In a signature, a semicolon comes before the parameters that need keywords."""

import dataclasses
import inspect
import re

import gpuc
from tests.interface.listing import Entry

UNLISTED = {"__init__", "__reduce__", "__repr__"}


def specimens():
    """An object of each class that has attributes which its class does not show."""
    gpu = gpuc.GPU("cpu")
    with gpu.trace() as graph:
        graph.output("y", graph.input("x", 1))
    objects = [gpu, gpu.device, gpu.create_kernel("x"), gpu.function(abs), gpu.load_onnx("examples/dense.onnx")]
    return {type(each): each for each in [*objects, graph, graph.inputs[0]]}


def spelled(parameter):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "*" if parameter.kind == parameter.VAR_POSITIONAL else "**"
    name = "_" if parameter.kind == parameter.POSITIONAL_ONLY else parameter.name
    default = getattr(parameter.default, "__name__", repr(parameter.default).replace(" ", ""))
    return name if parameter.default is parameter.empty else f"{name}={default}"


def signature(function):
    positional, keywords = [], []
    for parameter in inspect.signature(function).parameters.values():
        if options := re.fullmatch(r"Unpack\[(\w+)\]", str(parameter.annotation)):
            keywords += [f"{name}=..." for name in inspect.unwrap(function).__globals__[options[1]].__annotations__]
        elif parameter.name != "self":
            is_keyword = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
            (keywords if is_keyword else positional).append(spelled(parameter))
    return f"({', '.join(positional)}{'; ' if keywords else ''}{', '.join(keywords)})"


def members(name, kind, specimen):
    is_constructed = kind is gpuc.GPU or dataclasses.is_dataclass(kind)
    yield Entry("python", name, signature(kind) if is_constructed else "")
    if issubclass(kind, Exception):
        yield from (Entry("python", f"{name} extends {base.__name__}") for base in kind.__bases__)
    inherited = dir(kind.__bases__[0]) if issubclass(kind, Exception) else ()
    for member in set(dir(specimen or kind)) - set(inherited) - UNLISTED:
        value = inspect.getattr_static(kind, member, None)
        is_method = inspect.isfunction(value) or isinstance(value, staticmethod)
        if not member.startswith("_"):
            yield Entry("python", f"{name}.{member}", signature(getattr(kind, member)) if is_method else "")
            if isinstance(value, property) and value.fset:
                yield Entry("python", f"{name}.{member} can be set")
        elif is_method and member.endswith("__") and not dataclasses.is_dataclass(kind):
            yield Entry("python", f"{name}.{member}", signature(value) if member == "__call__" else "")


def entries():
    objects = specimens()
    for name, value in vars(gpuc).items():
        if name.startswith("_"):
            continue
        if inspect.isclass(value) and value.__module__.startswith("gpuc"):
            yield from members(name, value, objects.get(value))
        else:
            yield Entry("python", name, signature(value) if inspect.isfunction(value) else "")
