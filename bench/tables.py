"""A benchmark's results, as Markdown to paste and as JSON."""

import json
import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, runs: Iterable[Mapping[str, Any]], key: str, scale: float = 1) -> "Spread":
        values = [scale * run[key] for run in runs]
        return cls(statistics.median(values), min(values), max(values))

    def __truediv__(self, other: "Spread") -> float:
        return self.median / other.median


Cell = str | int | float | Spread


def rate(runs: Iterable[Mapping[str, Any]]) -> Spread:
    return Spread.of(runs, "train_frames_per_second")


def milliseconds(runs: Iterable[Mapping[str, Any]]) -> Spread:
    return Spread.of(runs, "seconds", 1e3)


def show(cell: Cell) -> str:
    """Measured numbers get three digits, or all that come before the point."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Spread):
        return show(cell.median) + (f" ({show(cell.low)} to {show(cell.high)})" * (cell.low < cell.high))
    if isinstance(cell, int) or cell == 0 or not math.isfinite(cell):
        return f"{cell:,.0f}"
    if abs(cell) < 1e-3:
        return f"{cell:.1e}"
    return f"{cell:,.{max(0, 2 - math.floor(math.log10(abs(cell))))}f}"


@dataclass
class Table:
    title: str
    note: str = ""
    rows: list[dict[str, Cell]] = field(default_factory=list)  # all with the same keys

    def markdown(self) -> str:
        parts = [f"### {self.title}"]
        if self.rows:
            columns = list(self.rows[0])
            lines = [columns, ["---"] * len(columns), *([show(row[c]) for c in columns] for row in self.rows)]
            parts.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
        return "\n\n".join(filter(None, [*parts, self.note])) + "\n"


@dataclass
class Report:
    """Prints each table as it comes, so that a later failure loses none."""

    setting: str
    tables: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(self.setting, end="\n\n", flush=True)

    def add(self, tables: Iterable[Table]) -> None:
        for table in tables:
            print(table.markdown(), flush=True)
            self.tables.append(table)

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")
