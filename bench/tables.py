"""A benchmark's results, as Markdown, as JSON and in the manual."""

import json
import math
import os
import statistics
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pages


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, runs: Iterable[Mapping[str, Any]], key: str, scale: float = 1) -> "Spread":
        values = [scale * run[key] for run in runs]
        return cls(statistics.median(values), min(values), max(values))

    @classmethod
    def of_quartiles(cls, values: Iterable[float]) -> "Spread":
        low, median, high = statistics.quantiles(values)
        return cls(median, low, high)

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

    def grid(self) -> str:
        if not self.rows:
            return ""
        columns = list(self.rows[0])
        lines = [columns, ["---"] * len(columns), *([show(row[c]) for c in columns] for row in self.rows)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def markdown(self) -> str:
        return "\n\n".join(filter(None, [f"### {self.title}", self.grid(), self.note])) + "\n"

    def quote(self, column: str, names: Sequence[str]) -> str:
        """The range of a column, over the rows whose first cell is among the names, or else over all."""
        cells = [row[column] for row in self.rows if not names or next(iter(row.values())) in names]
        numbers = [c.median if isinstance(c, Spread) else c for c in cells if not isinstance(c, str)]
        if not numbers or len(numbers) < len(names):
            sys.exit(f"the manual quotes rows of '{self.title}' that this run has not measured")
        return " to ".join(dict.fromkeys(map(show, (min(numbers), max(numbers)))))


@dataclass
class Report:
    """Prints each table as it comes, so that a later failure loses none.
    With UPDATE_MANUAL=1 in the environment, it also writes each to the pages that ask for it."""

    setting: str  # the machine, and whatever else holds for all the tables
    tables: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        print(self.setting, end="\n\n", flush=True)

    def add(self, tables: Iterable[Table]) -> None:
        for table in tables:
            print(table.markdown(), flush=True)
            self.tables.append(table)
            if os.environ.get("UPDATE_MANUAL") == "1":
                self.publish(table)

    def publish(self, table: Table) -> None:
        caption = " ".join(filter(None, [table.note, self.setting, f"From `{pages.this_command()}`."]))
        for page in pages.update(table.title, f"{table.grid()}\n\n<sub>{caption}</sub>", table.quote):
            print(f"(written to {page.name})\n", file=sys.stderr)

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")
