"""Results as Markdown, with columns padded so that it also reads well in a terminal."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Row = TypeVar("Row")
Column = tuple[str, Callable[[Row], str]]


def figure(value: float | None, unit: str = "", scale: float = 1, digits: int = 3) -> str:
    """So many significant digits, without an exponent. Nothing for a value that was not measured."""
    if value is None:
        return ""
    value *= scale
    decimals = max(0, digits - 1 - math.floor(math.log10(value))) if value >= 1 else digits - 1
    return f"{value:,.{decimals}f}{unit}"


def table(title: str, rows: Sequence[Row], columns: Sequence[Column[Row]]) -> str:
    """Leaves out empty columns, and the whole table if it has no rows."""
    if not rows:
        return ""
    cells = [[heading, *map(cell, rows)] for heading, cell in columns if any(map(cell, rows))]
    for index, column in enumerate(cells):
        width = max(3, *map(len, column))
        column[:] = [text.rjust(width) if index else text.ljust(width) for text in column]
        column.insert(1, "-" * (width - 1) + (":" if index else "-"))
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in zip(*cells, strict=True))


@dataclass
class Target:
    subject: str
    measured: float
    bound: float
    is_ceiling: bool = False

    @property
    def is_met(self) -> bool:
        return self.measured <= self.bound if self.is_ceiling else self.measured >= self.bound


TARGETS: list[Column[Target]] = [
    ("Target", lambda row: row.subject),
    ("Measured", lambda row: figure(row.measured, "×")),
    ("Bound", lambda row: f"{'≤' if row.is_ceiling else '≥'} {row.bound:g}×"),
    ("Result", lambda row: "met" if row.is_met else "**missed**"),
]


def publish(folder: Path, parts: Sequence[str], failures: Sequence[str], measurements: object) -> None:
    """Prints a page of the parts that are not empty. Saves it as results.md, and the measurements as results.json."""
    page = "\n".join(filter(None, [*parts, "".join(f"- **Failed:** {failure}\n" for failure in failures)]))
    print("\n" + page)
    (folder / "results.md").write_text(page, encoding="utf-8")
    (folder / "results.json").write_text(json.dumps(measurements, indent=1) + "\n")
