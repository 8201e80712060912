"""Frames for the benchmarks: read from a data set, tiled into large cells, or made up."""

import itertools
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Vector = list[float]

ELEMENTS = re.findall(
    "[A-Z][a-z]?",
    "HHeLiBeBCNOFNeNaMgAlSiPSClArKCaScTiVCrMnFeCoNiCuZnGaGeAsSeBrKrRbSrYZrNbMoTcRuRhPdAgCdInSnSbTeIXe"
    "CsBaLaCePrNdPmSmEuGdTbDyHoErTmYbLuHfTaWReOsIrPtAuHgTlPbBiPoAtRnFrRaAc",
)
ETHANOL = [
    ("C", [0.0, 0.0, 0.0]),
    ("C", [1.52, 0.0, 0.0]),
    ("O", [1.99, 1.35, 0.0]),
    ("H", [2.95, 1.33, 0.0]),
    ("H", [1.9, -0.53, 0.89]),
    ("H", [1.9, -0.53, -0.89]),
    ("H", [-0.39, -1.02, 0.0]),
    ("H", [-0.38, 0.52, 0.89]),
    ("H", [-0.38, 0.52, -0.89]),
]
SPRING = 10.0  # eV/Å²


def joined(numbers: Iterable[object]) -> str:
    return " ".join(map(str, numbers))


@dataclass(frozen=True)
class Frame:
    symbols: list[str]
    positions: list[Vector]
    forces: list[Vector]
    energy: float
    cell: Vector | None = None  # its three vectors end to end, if the frame is periodic
    stress: Vector | None = None

    def tiled(self, *copies: int) -> "Frame":
        """The same crystal in a larger cell, so its labels still hold."""
        assert self.cell
        cell = self.cell
        shifts = [
            [sum(n * cell[3 * axis + k] for axis, n in enumerate(place)) for k in range(3)]
            for place in itertools.product(*map(range, copies))
        ]
        positions = [[x[k] + shift[k] for k in range(3)] for shift in shifts for x in self.positions]
        count, larger = len(shifts), [copies[i // 3] * x for i, x in enumerate(cell)]
        return Frame(
            self.symbols * count, positions, self.forces * count, self.energy * count, larger, self.stress
        )

    def as_numbers(self) -> str:
        """The input of infer.c."""
        head = [len(self.symbols), int(self.cell is not None), *(self.cell or [0] * 9)]
        atoms = ([ELEMENTS.index(s) + 1, *x] for s, x in zip(self.symbols, self.positions, strict=True))
        return "\n".join(map(joined, [head, *atoms])) + "\n"

    def as_xyz(self) -> str:
        keys = f"Properties=species:S:1:pos:R:3:forces:R:3 energy={self.energy}"
        keys += f' Lattice="{joined(self.cell)}" pbc="T T T"' if self.cell else ""
        keys += f' stress="{joined(self.stress)}"' if self.stress else ""
        atoms = (
            joined([s, *x, *f]) for s, x, f in zip(self.symbols, self.positions, self.forces, strict=True)
        )
        return "\n".join([str(len(self.symbols)), keys, *atoms]) + "\n"


def read_frames(path: Path) -> Iterator[Frame]:
    """Reads only as much of extended XYZ as the benchmark's own data sets use."""
    with path.open(encoding="utf-8") as lines:
        for count in lines:
            keys = {
                key: value.strip('"').split() for key, value in re.findall(r'(\w+)=(".*?"|\S+)', next(lines))
            }
            columns = keys["Properties"][0].split(":")
            first = sum(map(int, columns[2 : columns.index("forces") : 3]))
            atoms = [line.split() for line in itertools.islice(lines, int(count))]
            yield Frame(
                symbols=[atom[0] for atom in atoms],
                positions=[list(map(float, atom[1:4])) for atom in atoms],
                forces=[list(map(float, atom[first : first + 3])) for atom in atoms],
                energy=float(keys["energy"][0]),
                cell=list(map(float, keys["Lattice"])) if "T" in keys["pbc"] else None,
                stress=list(map(float, keys["stress"])) if "stress" in keys else None,
            )


def write_frames(path: Path, frames: Iterable[Frame]) -> Path:
    path.write_text("".join(frame.as_xyz() for frame in frames), encoding="utf-8")
    return path


def shaken_ethanol(count: int) -> Iterator[Frame]:
    """Nine atoms a frame. The labels, from springs that tie each atom to its place, serve for timing only."""
    draw = random.Random(0)
    for _ in range(count):
        moves = [[draw.gauss(0, 0.05) for _ in range(3)] for _ in ETHANOL]
        yield Frame(
            symbols=[symbol for symbol, _ in ETHANOL],
            positions=[
                [x[k] + move[k] for k in range(3)] for (_, x), move in zip(ETHANOL, moves, strict=True)
            ],
            forces=[[-SPRING * d for d in move] for move in moves],
            energy=SPRING / 2 * sum(d * d for move in moves for d in move),
        )
