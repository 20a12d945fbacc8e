"""Shapes of ONNX model that can be made any size. Each has two inputs of 64 floats, `a` and `b`."""

from collections.abc import Callable, Iterable
from functools import partial
from struct import pack

from .sources import Shape

FLOAT = 1


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    contents = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(contents)) + contents


def node(line: str) -> bytes:
    """As in "Add a b -> c"."""
    operator, *inputs, _, output = line.split()
    return field(1, b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator))


def weights(name: str, value: float) -> bytes:
    return field(5, field(1, 64) + field(2, FLOAT) + field(8, name) + field(9, pack("<f", value) * 64))


def model(step: Callable[[int], Iterable[bytes]], count: int) -> bytes:
    """Step i computes the value v(i + 1) from v(i)."""
    vector = field(1, field(1, FLOAT) + field(2, field(1, field(1, 64))))
    inputs = b"".join(field(11, field(1, name) + field(2, vector)) for name in "ab")
    steps = b"".join(piece for i in range(count) for piece in step(i))
    graph = inputs + node("Identity a -> v0") + steps + field(12, field(1, f"v{count}"))
    return field(1, 9) + field(8, field(2, 20)) + field(7, graph)


def chain(name: str, size: int, *lines: str, has_weights: bool = False) -> Shape:
    def step(i: int) -> Iterable[bytes]:
        if has_weights:
            yield weights(f"w{i}", 1 / (i + 1))
        yield from (node(line.replace("#", str(i)).replace("@", str(i + 1))) for line in lines)

    return Shape(f"{name}, onnx", size, partial(model, step))


def all_alive(count: int) -> bytes:
    """Every value of a first chain is kept for a second, as in a U-Net."""

    def step(i: int) -> Iterable[bytes]:
        kept = f"v{2 * count - 1 - i}" if i >= count else "b"
        return node(f"Add v{i} {kept} -> s{i}"), node(f"Softmax s{i} -> v{i + 1}")

    return model(step, 2 * count)


MODELS = [
    chain("element-wise nodes", 8000, "Add v# b -> s#", "Relu s# -> v@"),
    chain("nodes that do not fuse", 8000, "Softmax v# -> v@"),
    chain("layers with weights", 6000, "Mul v# w# -> p#", "Softmax p# -> s#", "Add s# v# -> v@", has_weights=True),
    chain("folded weights", 6000, "Softmax w# -> s#", "Add v# s# -> p#", "Softmax p# -> v@", has_weights=True),
    chain("one value with many readers", 6000, "Add a v# -> s#", "Softmax s# -> v@"),
    chain("shape arithmetic", 8000, "Shape v# -> s#", "Reshape v# s# -> v@"),
    Shape("values that stay alive, onnx", 6000, all_alive),
]
