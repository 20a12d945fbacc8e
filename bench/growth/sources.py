"""Shapes of source that can be made any size. Each is a kernel of two arrays of 64 floats, `a` and `b`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    name: str
    size: int  # the smaller of the two that are measured
    make: Callable[[int], str | bytes]  # a kernel's source, or an ONNX model


def many(piece: str, count: int) -> str:
    """The piece `count` times, with each # in it standing for the count so far and each @ for the next."""
    return "".join(piece.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))


def in_c(body: str, before: str = "") -> str:
    return (
        f"{before}\nfloat f(float a[n], float b[n]) shape(n) {{\n"
        f"int t = this.thread.x, k = (int)b[t]; float x = a[t];\n{body}\nreturn x; }}"
    )


def in_script(body: str, before: str = "") -> str:
    return (
        f"{before}\nfunction f(a, b) {{\n"
        f"const t = this.thread.x, n = a.length; let k = b[t] | 0, x = a[t];\n{body}\nreturn x; }}"
    )


def in_both(name: str, size: int, body: Callable[[int], str]) -> list[Shape]:
    """The body is in the C form, and has no types but float and int, and no math but sin()."""

    def translated(count: int) -> str:
        return in_script(body(count).replace("float ", "let ").replace("int ", "let ").replace("sin(", "Math.sin("))

    return [Shape(name, size, lambda count: in_c(body(count))), Shape(f"{name}, js", size, translated)]


def repeating(name: str, size: int, piece: str, before: str = "", after: str = "") -> list[Shape]:
    return in_both(name, size, lambda count: before + many(piece + "\n", count) + after)


def nesting(name: str, size: int, opening: str, inside: str) -> list[Shape]:
    return in_both(name, size, lambda count: many(opening + "\n", count) + inside + "}" * count)


def in_workgroups(body: str) -> str:
    return (
        "void f(float a[n], out float b[n]) shape(n) workgroup(64) {\n"
        f"shared float s[64]; int t = this.thread.x; float x = a[t];\n{body}\nb[t] = x; }}"
    )


def doubling(count: int) -> str:
    depth = count.bit_length() - 1
    helpers = "float g0(float x) { return x * x + 0.1; }" + many("float g@(float x) { return g#(g#(x)); }", depth)
    return in_c(f"x = g{depth}(x);", helpers)


SOURCES = [
    *repeating("statements", 1000, "x = x * x + 0.#;"),
    *repeating("integer statements", 500, "k = (k * 31 + #) ^ (k >> 3);", after="x += k;"),
    *in_both("variables", 500, lambda n: many("float v# = x * 1.#;", n) + many("x = x * x + v#;", n)),
    *repeating("loads", 250, "x += a[t + #] * b[#];"),
    *repeating("gathers", 500, "k = (k + (a[k] > 0.#)) & 63;", after="x += k;"),
    *repeating("math calls", 25, "x = x * 0.# + sin(x);"),
    *repeating("branches", 250, "if (x > 0.#) x -= 0.25; else x = x * x + 0.5;"),
    *repeating("early returns", 250, "if (x == @) return #; x = x * x + 0.1;"),
    *repeating("returns and variables", 240, "if (x == @) return #; float v# = x * x; x = v# + 0.1;"),
    *repeating("cases", 250, "case #: x = x * 1.# + 1; break;", "switch (k) {", "}"),
    *repeating("breaks", 100, "if (x == @) break; x = x * x + 0.1;", "for (int i = 0; i < n; i++) {", "}"),
    *repeating("asserts", 100, "assert(x != @ + 0.5); x = x * 0.5 + 0.1;"),
    *repeating("sums", 25, "for (int i = 0; i < n; i++) x += a[i] * b[(t + i + #) & 63];"),
    *repeating("shared sums", 25, "float s# = 0; for (int i = 0; i < n; i++) s# += a[i] * 1.#; x = x * s# + 1;"),
    *repeating("divergent loops", 25, "while (x > 0.# + 0.01) x *= 0.5; x += 0.3;"),
    *repeating("short loops", 100, "for (int i = 0; i < 4; i++) x = x * x + 0.#;"),
    *in_both(
        "sums in one loop",
        50,
        lambda n: (
            many("float s# = 0;", n)
            + "for (int i = 0; i < n; i++) {"
            + many("s# += a[i] * b[(t + i + #) & 63];", n)
            + "}"
            + many("x = x * 0.5 + s#;", n)
        ),
    ),
    *nesting("nested loops", 12, "for (int i# = 0; i# < k; i#++) { x += 0.5;", "x *= 0.5;"),
    *nesting("nested short loops", 4, "for (int i# = 0; i# < 2; i#++) { if (k < 0) x += i#;", ""),
    *nesting("nested branches", 25, "if (x > 0.00#) { x = x * x + 0.1;", ""),
    *in_both("one long sum", 200, lambda n: "x = x" + many(" + a[t + #]", n) + ";"),
    Shape("helpers", 500, lambda n: in_c(many("x = g#(x);", n), many("float g#(float x) { return x * x + 0.#; }", n))),
    Shape(
        "helpers, js",
        500,
        lambda n: in_script(many("x = g#(x);", n), many("function g#(x) { return x * x + 0.#; }", n)),
    ),
    Shape("closures, js", 500, lambda n: in_script(many("const g# = () => { x = x * x + 0.#; }; g#();\n", n))),
    Shape("helpers that double", 1024, doubling),
    Shape("constants", 1000, lambda n: in_c(many("x = x * x + C#;", n), many("const float C# = 0.#;", n))),
    Shape("a table", 4000, lambda n: in_c("x += T[k];", f"const float T[] = {{{many('0.#,', n)}}};")),
    Shape("a table, js", 4000, lambda n: in_script(f"const T = [{many('0.#,', n)}]; x += T[k];")),
    Shape("tables", 400, lambda n: in_c(many("x += T#[k];", n), many("const float T#[] = {1, 2, 3, 0.#};", n))),
    Shape("local arrays", 25, lambda n: in_c(many("float v#[32]; v#[k] = x; x += v#[t & 31];\n", n))),
    Shape("a local array", 250, lambda n: in_c(f"float v[{n}];" + many("v[#] = x * #;", n) + "x = v[k];")),
    Shape("prints", 50, lambda n: in_c(many('if (x == @) printf("%f #", x);\n', n))),
    Shape("barriers", 25, lambda n: in_workgroups(many("s[t] = x; barrier(); x += s[t ^ 1]; barrier();\n", n))),
]
