"""What a part of the benchmark found."""

from dataclasses import dataclass, field

from ..peers.report import Column, figure
from ..peers.timing import Rounds


@dataclass
class Target:
    title: str
    measured: float
    bound: float
    is_most: bool

    @property
    def is_met(self) -> bool:
        return self.measured <= self.bound if self.is_most else self.measured >= self.bound


@dataclass
class Findings:
    table: str
    versions: list[str]
    rounds: Rounds
    targets: list[Target] = field(default_factory=list)


TARGET_COLUMNS: list[Column[Target]] = [
    ("Target", lambda row: row.title),
    ("Measured", lambda row: figure(row.measured, "×")),
    ("Bound", lambda row: f"{'≤' if row.is_most else '≥'} {row.bound:g}×"),
    ("Result", lambda row: "met" if row.is_met else "**missed**"),
]
