"""Teaches a potential of a cold copper-gold cluster what the hot one does, with few reference calculations.

Each round trains a committee, heats the cluster with it, and labels the frames that `lockstep select` picks.
The same loop with frames picked at random is run for comparison.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms, units
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.cluster import Icosahedron
from ase.md.langevin import Langevin

from lockstep.ase import LockstepCalculator

COLD, HOT = 300, 1200  # K
FIRST_FRAMES, VALIDATION_FRAMES, TEST_FRAMES = 24, 8, 100
ROUNDS, NEW_FRAMES = 2, 8
POOL_FRAMES, STEPS_BETWEEN_FRAMES = 120, 10  # of 8 fs
TRAINING = ("--size=small", "--cutoff=5", "--committee=4", "--e0=Cu=3.51,Au=3.8", "trainer.max_steps=600")
LOST = 1.0  # eV/Å. Where the committee expects such an error, its dynamics mean nothing.

Random = np.random.Generator


def label(frames: Iterable[Atoms]) -> list[Atoms]:
    """The reference calculation. Put your DFT code here."""
    labelled = []
    for frame in frames:
        atoms = Atoms(frame.numbers, frame.positions, calculator=EMT())
        atoms.calc = SinglePointCalculator(
            atoms, energy=atoms.get_potential_energy(), forces=atoms.get_forces()
        )
        labelled.append(atoms)
    return labelled


def simulate(
    calculator: EMT | LockstepCalculator, temperatures: Iterable[float], random: Random
) -> list[Atoms]:
    """A frame for each temperature in turn, or fewer if the committee gets lost."""
    atoms: Atoms = Icosahedron("Cu", 2, latticeconstant=3.7)
    atoms.symbols[1:7] = "Au"
    atoms.calc = calculator
    dynamics = Langevin(
        atoms, 8 * units.fs, temperature_K=COLD, friction=0.01 / units.fs, rng=random, fixcm=False
    )

    frames = []
    for kelvin in temperatures:
        dynamics.set_temperature(temperature_K=kelvin)
        dynamics.run(STEPS_BETWEEN_FRAMES)
        if calculator.results.get("max_forces_std", 0) > LOST:
            break
        frames.append(Atoms(atoms.numbers, atoms.positions))
    return frames


def reference_frames(kelvin: float, count: int, random: Random) -> list[Atoms]:
    settling = 10
    return label(simulate(EMT(), [kelvin] * (settling + count), random)[settling:])


def lockstep(*words: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "lockstep", *map(str, words), "--quiet"], check=True, stdout=subprocess.DEVNULL
    )


def train(data: list[Path], seed: int, run: Path) -> Path:
    """The hot frames are only tested on: they have no say in the weights or in the picks."""
    sets = [
        *(f"--train-only={file}" for file in data),
        f"--val={run.with_name('validation.xyz')}",
        f"--test={run.parent.with_name('hot.xyz')}",
    ]
    lockstep("train", *sets, *TRAINING, f"training_module.model.seed={seed}", "--out", run)
    return run


def explore(run: Path, random: Random) -> Path:
    """Heats the cluster from cold to hot, and starts again if the committee gets lost on the way."""
    frames: list[Atoms] = []
    for _ in range(10):
        frames += simulate(LockstepCalculator(run, threads=1), np.linspace(COLD, HOT, POOL_FRAMES), random)
        if len(frames) >= POOL_FRAMES:
            break
    ase.io.write(pool := run.with_name(f"{run.name}-pool.xyz"), frames)
    return pool


def selected(run: Path, pool: Path, _: Random) -> list[Atoms]:
    lockstep("select", run, pool, "-n", NEW_FRAMES, "-o", picks := run.with_name(f"{run.name}-picks.xyz"))
    return list(ase.io.iread(picks))


def at_random(_: Path, pool: Path, random: Random) -> list[Atoms]:
    frames = list(ase.io.iread(pool))
    return [frames[index] for index in random.choice(len(frames), NEW_FRAMES, replace=False)]


def learn(first: Path, pool: Path, pick: Callable[[Path, Path, Random], list[Atoms]], seed: int) -> Path:
    """The loop, from the first run and the pool that it made. Returns the last run."""
    folder, run, random = first.parent, first, np.random.default_rng([seed, 1])
    data = [folder / "cold.xyz"]
    for number in range(1, ROUNDS + 1):
        name = f"{pick.__name__}-{number}"
        data.append(folder / f"{name}.xyz")
        ase.io.write(data[-1], label(pick(run, pool, random)))
        run = train(data, seed, folder / name)
        if number < ROUNDS:
            pool = explore(run, random)
    return run


def force_error(run: Path) -> float:
    """The RMSE on the hot frames, in meV/Å."""
    summary = json.loads((run / "summary.json").read_text(encoding="utf-8"))
    return 1000 * float(summary["metrics"]["test0_epoch/forces_rmse"])


def compare(folder: Path, seed: int) -> list[float]:
    """The errors on the hot frames: at first, after selected frames, and after random ones."""
    folder.mkdir()
    random = np.random.default_rng([seed, 0])
    ase.io.write(folder / "cold.xyz", reference_frames(COLD, FIRST_FRAMES, random))
    ase.io.write(folder / "validation.xyz", reference_frames(COLD, VALIDATION_FRAMES, random))

    first = train([folder / "cold.xyz"], seed, folder / "first")
    pool = explore(first, random)
    runs = [first, learn(first, pool, selected, seed), learn(first, pool, at_random, seed)]
    return [force_error(run) for run in runs]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new folder for the frames and the runs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} is there already: name a new folder")
    options.folder.mkdir(parents=True)

    ase.io.write(options.folder / "hot.xyz", reference_frames(HOT, TEST_FRAMES, np.random.default_rng(0)))
    print(f"Force RMSE in meV/Å at {HOT} K, before and after {ROUNDS * NEW_FRAMES} new labels")
    print("seed    before  selected    random")
    rows = []
    for seed in options.seeds:
        rows.append(compare(options.folder / f"seed-{seed}", seed))
        print(f"{seed:4}", *(f"{error:9.1f}" for error in rows[-1]), flush=True)
    print("mean", *(f"{error:9.1f}" for error in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
