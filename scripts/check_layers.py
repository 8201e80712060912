"""Checks that every #include follows the arrows between the project's parts, and that none closes a circle.

Usage: python scripts/check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

BASICS = "include/lockstep/{status,dtype}.h"  # public, and shared by the engine and the potentials
POTENTIAL_API = "include/lockstep/potential.h"
ENGINE_API = "include/lockstep"  # the other public headers: the only way into the engine from outside
DEVICE_MODEL = "src/engine/device_model.h"  # but for these two, which are not installed
DEFERRAL = "src/engine/deferral.h"
LIMBS, BINS = "src/engine/sum/limbs.h", "src/engine/metrics/bins.h"  # and the layouts that its kernels fill

# A part may include its own headers, those of the parts listed here, and whatever those may include.
MAY_USE = {
    BASICS: [],
    POTENTIAL_API: [BASICS],
    ENGINE_API: [BASICS],
    "src/base": [BASICS],
    LIMBS: ["src/base"],
    BINS: [LIMBS],
    DEVICE_MODEL: [BINS, ENGINE_API],
    DEFERRAL: [ENGINE_API],
    "src/engine": [DEVICE_MODEL, DEFERRAL],  # the few files that all of its folders share
    "src/engine/sum": ["src/engine"],
    "src/engine/world": ["src/engine/sum"],
    "src/engine/optim": ["src/engine/sum"],
    "src/engine/metrics": ["src/engine/sum"],
    "src/engine/strategy": ["src/engine/world", "src/engine/optim"],
    "src/engine/device": ["src/engine/optim"],
    "src/engine/checkpoint": ["src/engine"],
    "src/engine/step": ["src/engine/strategy", "src/engine/checkpoint", "src/engine/device"],
    "src/engine/trainer": ["src/engine/step", "src/engine/metrics"],
    "src/engine/layers": ["src/engine/trainer"],
    "src/pickle": ["src/base"],
    "src/atoms": ["src/base"],
    "src/potential": ["src/atoms"],
    "src/potential/api": ["src/import", POTENTIAL_API],
    "src/data": ["src/atoms", "src/pickle"],
    "src/fit": [DEVICE_MODEL, DEFERRAL, "src/potential", "src/data"],
    "src/labels": ["src/fit"],
    "src/select": ["src/labels"],
    "src/physics": ["src/labels"],
    "src/config": ["src/base"],
    "src/exchange": ["src/config", "src/pickle", "src/potential"],
    "src/plan": ["src/config", "src/fit"],
    "src/import": ["src/plan", "src/exchange"],
    "src/run": ["src/import", "src/physics"],
    "src/automatic": ["src/run"],
    "src/report": ["src/run"],
    "src/cli": ["src/automatic", "src/report", "src/select"],
    "examples": [ENGINE_API, POTENTIAL_API],
    "bench": [ENGINE_API, POTENTIAL_API],
    "bench/internal": ["bench", "src/potential", "src/data"],  # probes of what no public header shows
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def part_of(file: Path) -> str | None:
    if file.parent == Path(ENGINE_API) and file.name in ("status.h", "dtype.h"):
        return BASICS
    return max((part for part in MAY_USE if file.is_relative_to(part)), key=len, default=None)


def reach(part: str) -> set[str]:
    found = [part]
    for user in found:
        found += [used for used in MAY_USE[user] if used not in found]
    return set(found)


def find_header(root: Path, file: Path, name: str) -> Path | None:
    """The project's file that the compiler would open, or None for a system or generated header."""
    for folder in (file.parent, "include", "src"):
        header = (root / folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root)
    return None


def includes(root: Path, file: Path) -> Iterator[tuple[int, str]]:
    """The line and the name of each."""
    for number, line in enumerate((root / file).read_text(encoding="utf-8").splitlines(), start=1):
        if include := INCLUDE.match(line):
            yield number, include[1]


def file_faults(root: Path, file: Path) -> Iterator[str]:
    part = part_of(file)
    if part is None:
        yield f"{file}: belongs to no part; add its folder to the table in scripts/check_layers.py"
        return
    for number, name in includes(root, file):
        if Path(name).name == "mpi.h":
            yield f"{file}:{number}: MPI is loaded at run time, so nothing may include mpi.h"
        elif (header := find_header(root, file, name)) and part_of(header) not in reach(part):
            yield f"{file}:{number}: {part} may not include {header}"


def circles(arrows: Mapping[str, Iterable[str]]) -> Iterator[list[tuple[str, str]]]:
    """Circles that share no arrow, each as its pairs of a user and what that uses."""
    left = {user: sorted(used) for user, used in arrows.items()}
    while True:
        try:
            TopologicalSorter(left).prepare()
            return
        except CycleError as error:
            steps = list(pairwise(reversed(error.args[1])))
        yield steps
        for user, used in steps:
            left[user].remove(used)


def part_circles() -> Iterator[str]:
    for steps in circles(MAY_USE):
        yield "scripts/check_layers.py: the table has a circle: " + ", ".join(
            f"{a} uses {b}" for a, b in steps
        )


def module_circles(root: Path, files: list[Path]) -> Iterator[str]:
    """A module is x.c with x.h."""
    arrows: dict[str, dict[str, str]] = {}
    for file in files:
        module = str(file.with_suffix(""))
        for number, name in includes(root, file):
            if (header := find_header(root, file, name)) and (used := str(header.with_suffix(""))) != module:
                arrows.setdefault(module, {}).setdefault(used, f"{file}:{number}: includes {header}")
    for steps in circles(arrows):
        yield "\n  ".join(["these includes form a circle:", *(arrows[user][used] for user, used in steps)])


def faults(root: Path) -> list[str]:
    root = root.resolve()
    folders = {Path(part).parts[0] for part in MAY_USE}
    files = sorted(file.relative_to(root) for folder in folders for file in (root / folder).rglob("*.[ch]"))
    crossings = [fault for file in files for fault in file_faults(root, file)]
    return [*part_circles(), *crossings, *module_circles(root, files)]


if __name__ == "__main__":
    found = faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1])
    sys.exit("\n".join(found) or None)
