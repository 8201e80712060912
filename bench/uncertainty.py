"""Trains a committee at one temperature, and asks how well it knows its errors at twice that.

The frames are from Langevin dynamics of a copper-gold alloy, and ASE's EMT labels them. It exits with 1
if the committee ranks the hot frames too badly, or misjudges the size of their errors.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms, units
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.md.langevin import Langevin
from harness import BUILD

LEAST_CORRELATION, MOST_FACTOR = 0.6, 1.5
SETTLING_STEPS, STEPS_BETWEEN_FRAMES = 200, 15  # of 6 fs
TRAJECTORIES = 5  # in a set, each with its own arrangement of the two elements


def trajectory(kelvin: float, count: int, random: np.random.Generator) -> list[Atoms]:
    atoms = bulk("Cu", a=3.9, cubic=True).repeat(2)
    atoms.symbols[random.permutation(len(atoms))[: len(atoms) // 2]] = "Au"
    spread = np.sqrt(atoms.get_masses() * units.kB * 2 * kelvin)  # half of it becomes potential energy
    atoms.set_momenta(spread[:, None] * random.normal(size=(len(atoms), 3)))
    atoms.calc = EMT()
    dynamics = Langevin(
        atoms, 6 * units.fs, temperature_K=kelvin, friction=0.01 / units.fs, rng=random, fixcm=False
    )
    dynamics.run(SETTLING_STEPS)

    frames = []
    for _ in range(count):
        dynamics.run(STEPS_BETWEEN_FRAMES)
        frame = Atoms(atoms.numbers, atoms.positions, cell=atoms.cell, pbc=True)
        frame.calc = SinglePointCalculator(
            frame, energy=atoms.get_potential_energy(), forces=atoms.get_forces()
        )
        frames.append(frame)
    return frames


def write_set(path: Path, kelvin: float, count: int, random: np.random.Generator) -> None:
    ase.io.write(
        path,
        [frame for _ in range(TRAJECTORIES) for frame in trajectory(kelvin, count // TRAJECTORIES, random)],
    )


def judge(predicted: Path) -> bool:
    """Prints the figures, and says whether they are good enough."""
    frames = ase.io.read(predicted, ":")
    made = np.array(
        [np.linalg.norm(f.get_forces() - f.arrays["original_dataset_forces"], axis=1) for f in frames]
    )
    expected = np.array([f.arrays["forces_std"] for f in frames])

    factors = []
    for name, mine, true in [
        ("atom", expected.ravel(), made.ravel()),
        ("frame's worst atom", expected.max(1), made.max(1)),
    ]:
        correlation = np.corrcoef(mine.argsort().argsort(), true.argsort().argsort())[0, 1]  # of the ranks
        factors.append(true.mean() / mine.mean())
        print(
            f"Each {name}: Spearman {correlation:.2f}; mean force error {1000 * true.mean():.1f} meV/Å, "
            f"{factors[-1]:.2f} times the expected {1000 * mine.mean():.1f}"
        )
    return bool(correlation > LEAST_CORRELATION and np.abs(np.log(factors)).max() < np.log(MOST_FACTOR))


def measure(folder: Path, options: argparse.Namespace) -> bool:
    def lockstep(*words: object) -> None:
        subprocess.run(
            [BUILD / "lockstep", *map(str, words), "--quiet"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    random = np.random.default_rng(options.seed)
    write_set(folder / "cold.xyz", options.kelvin, options.frames, random)
    write_set(folder / "hot.xyz", 2 * options.kelvin, options.frames, random)

    settings = (f"trainer.max_steps={options.steps}", f"training_module.model.seed={options.seed}")
    lockstep("train", "cold.xyz", "--size=small", "--committee=4", *settings, "--out=run", "--fresh")
    lockstep("predict", "run", "hot.xyz", "-o", "predicted.xyz")
    print(
        f"Trained at {options.kelvin:g} K, and tried on {options.frames} frames at {2 * options.kelvin:g} K"
    )
    return judge(folder / "predicted.xyz")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kelvin", type=float, default=500, help="of the training frames")
    parser.add_argument("--frames", type=int, default=150, help="at each temperature")
    parser.add_argument("--steps", type=int, default=2000, help="of training")
    parser.add_argument("--seed", type=int, default=1, help="of the dynamics and the weights")
    parser.add_argument("--keep", type=Path, help="a new folder for the frames and the run")
    options = parser.parse_args()

    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        is_good = measure(options.keep or Path(scratch), options)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(
        "CPU time: {:.0f} s for the labels and {:.0f} s for Lockstep".format(
            *(u.ru_utime + u.ru_stime for u in usages)
        )
    )
    sys.exit(0 if is_good else 1)


if __name__ == "__main__":
    main()
