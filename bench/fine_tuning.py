"""Fine-tunes a model of the periodic table on 20 frames of silicon, with and without replay.

bench/README.md describes the method.
"""

import argparse
import json
import resource
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms
from ase.build import bulk
from harness import BUILD, Bench, Launch, cpu_name, require_files
from tables import Cell, Report, Table

TRAIN_FILE, TEST_FILE = "mlearn_si/Si_train.xyz", "mlearn_si/Si_test.xyz"
FRAMES = 20
SIDES = ("tuned", "replay", "scratch")

# Each crystal's formula, structure and lattice constant in Å. The elements take those that ASE has.
SYMBOLS = "Li Na Al K Ca V Cr Fe Ni Cu Nb Mo Pd Ag Ta W Pt Au Pb"
METALS = [(symbol, None, None) for symbol in SYMBOLS.split()]
COMPOUNDS = [
    ("C", "diamond", 3.57),
    ("Ge", "diamond", 5.66),
    ("MgO", "rocksalt", 4.21),
    ("CaO", "rocksalt", 4.81),
    ("NaCl", "rocksalt", 5.64),
    ("LiF", "rocksalt", 4.03),
    ("LiH", "rocksalt", 4.08),
    ("TiN", "rocksalt", 4.24),
    ("TiC", "rocksalt", 4.33),
    ("GaAs", "zincblende", 5.65),
    ("ZnS", "zincblende", 5.41),
]
NEVER_REPLAYED = [
    ("KCl", "rocksalt", 6.29),
    ("NiO", "rocksalt", 4.18),
    ("AlAs", "zincblende", 5.66),
    ("NiAl", "cesiumchloride", 2.89),
    ("VN", "rocksalt", 4.13),
]

Crystal = tuple[str, str | None, float | None]


def shaken(crystals: Sequence[Crystal], copies: int, seed: int) -> list[Atoms]:
    random = np.random.default_rng(seed)
    frames = []
    for formula, structure, constant in list(crystals) * copies:
        atoms = bulk(formula, structure, a=constant, cubic=True)
        atoms *= (8 // len(atoms) if len(atoms) > 2 else 2, 1 if len(atoms) > 2 else 2, 1)
        atoms.set_cell(atoms.cell * random.uniform(0.96, 1.04), scale_atoms=True)
        atoms.positions += random.normal(scale=random.uniform(0.03, 0.15), size=atoms.positions.shape)
        frames.append(atoms)
    return frames


def write_inputs(bench: Bench) -> None:
    frames = ase.io.read(bench.data / TRAIN_FILE, ":")
    ase.io.write(bench.scratch / "silicon.xyz", [frames[k * len(frames) // FRAMES] for k in range(FRAMES)])
    ase.io.write(bench.scratch / "replay.xyz", shaken(METALS + COMPOUNDS, 10, seed=1))
    ase.io.write(bench.scratch / "alike.xyz", shaken(METALS + COMPOUNDS, 1, seed=2))
    ase.io.write(bench.scratch / "unlike.xyz", shaken(NEVER_REPLAYED, 2, seed=3))


def forces_of(bench: Bench, model: Path, name: str) -> np.ndarray:
    predicted = bench.scratch / "predicted.xyz"
    predicted.unlink(missing_ok=True)
    bench.output([bench.build / "lockstep", "predict", model, bench.scratch / name, "-o", predicted])
    return np.concatenate([atoms.get_forces() for atoms in ase.io.read(predicted, ":")])


def test_errors(bench: Bench, model: Path) -> dict[str, Cell]:
    errors = json.loads(bench.output([bench.build / "lockstep", "test", model, TEST_FILE, "--json"]))
    names = {
        "Force MAE, meV/Å": "forces_mae",
        "RMSE": "forces_rmse",
        "Energy MAE, meV an atom": "per_atom_energy_mae",
    }
    return {title: 1e3 * errors[f"test0_epoch/{name}"] for title, name in names.items()}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def study(bench: Bench, options: argparse.Namespace) -> Table:
    parent = options.parent.resolve()
    drifts = {"Drift, meV/Å: replayed crystals": "alike.xyz", "Other crystals": "unlike.xyz"}
    before = {name: forces_of(bench, parent, name) for name in drifts.values()}
    rows: list[dict[str, Cell]] = [{"Model": "parent", **test_errors(bench, parent)}]

    limit = f"trainer.max_steps={options.steps}" if options.steps else f"--time={options.minutes}m"
    flags = {"tuned": ["--init", parent], "scratch": []}
    flags["replay"] = [*flags["tuned"], "--replay", bench.scratch / "replay.xyz"]
    for side in options.sides:
        began = cpu_seconds()
        words = [bench.scratch / "silicon.xyz", *options.overrides, limit, *flags[side]]
        run = bench.train_with(words, Launch(threads=options.threads), side)
        cost: dict[str, Cell] = {"Steps": run["steps"], "CPU time, s": cpu_seconds() - began}
        row = {"Model": side, **test_errors(bench, run["model"]), **cost}
        for title, name in drifts.items() if side != "scratch" else ():
            row[title] = 1e3 * float(np.abs(forces_of(bench, run["model"], name) - before[name]).mean())
        rows.append(row)
        if options.out:
            shutil.copytree(run["model"].parent, options.out / side, dirs_exist_ok=True)

    blanks: dict[str, Cell] = {title: "" for row in rows for title in row}
    rows = [blanks | row for row in rows]
    note = f"The parent is `{parent.name}`. A drift is the mean change of a force component."
    return Table("Fine-tuning on 20 frames of silicon", note, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("parent", type=Path, help="a model of the periodic table")
    parser.add_argument("overrides", nargs="*", help="of the config that is chosen, for every run")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    parser.add_argument("--minutes", type=float, default=5, help="of each run")
    parser.add_argument("--steps", type=int, help="in place of --minutes, which makes the result repeatable")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--out", type=Path, help="a folder in which to keep the runs")
    parser.add_argument("--build", type=Path, default=BUILD, help="the build folder")
    options = parser.parse_args()
    files = [options.data / TRAIN_FILE, options.data / TEST_FILE, options.parent, options.build / "lockstep"]
    require_files(parser, files)

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), options.build.resolve())
        write_inputs(bench)
        Report(f"On {cpu_name()}.").add([study(bench, options)])


if __name__ == "__main__":
    main()
