"""Makes train.xyz and test.xyz: aspirin frames from molecular dynamics with GFN2-xTB.

Usage: OMP_NUM_THREADS=1 python make_data.py [OUTPUT_FOLDER]
Needs ase and tblite, and takes a few minutes.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import ase.io
import numpy as np
from ase import Atoms, units
from ase.calculators.singlepoint import SinglePointCalculator
from ase.md.langevin import Langevin
from ase.optimize import BFGS
from tblite.ase import TBLite

KELVIN = 500
TIME_STEP = 1.0 * units.fs
FRICTION = 0.01 / units.fs
WARM_UP_STEPS = 500
STEPS_BETWEEN_FRAMES = 20
# File name: (seed, frames). Each file has a trajectory of its own.
TRAJECTORIES = {"train.xyz": (1, 500), "test.xyz": (2, 100)}

# Every atom but the ring's first three carbons, as (element, a, b, c, length, angle, dihedral): it is
# bonded to atom a, makes the angle with a and b, and the dihedral with a, b and c. In Å and degrees.
Z_MATRIX = [
    ("C", 2, 1, 0, 1.39, 120, 0),  # 3 to 5: the rest of the ring
    ("C", 3, 2, 1, 1.39, 120, 0),
    ("C", 4, 3, 2, 1.39, 120, 0),
    ("C", 0, 1, 2, 1.49, 120, 180),  # 6 to 9: the carboxyl group
    ("O", 6, 0, 1, 1.21, 125, 0),
    ("O", 6, 0, 1, 1.35, 113, 180),
    ("H", 8, 6, 0, 0.97, 106, 180),
    ("O", 1, 2, 3, 1.39, 120, 180),  # 10 to 16: the acetoxy group
    ("C", 10, 1, 0, 1.37, 118, 80),
    ("O", 11, 10, 1, 1.20, 124, 0),
    ("C", 11, 10, 1, 1.50, 110, 180),
    ("H", 13, 11, 12, 1.09, 109.5, 0),
    ("H", 13, 11, 12, 1.09, 109.5, 120),
    ("H", 13, 11, 12, 1.09, 109.5, 240),
    ("H", 2, 1, 0, 1.08, 120, 180),  # 17 to 20: the ring's hydrogens
    ("H", 3, 2, 1, 1.08, 120, 180),
    ("H", 4, 3, 2, 1.08, 120, 180),
    ("H", 5, 4, 3, 1.08, 120, 180),
]


def sketch() -> Atoms:
    """Aspirin with textbook bond lengths and angles."""
    atoms = Atoms("C3", [(0, 0, 0), (1.39, 0, 0), (2.085, 1.204, 0)])
    for element, a, b, c, length, angle, dihedral in Z_MATRIX:
        new = len(atoms)
        atoms += Atoms(element, [atoms.positions[a] + (0.3, 0.5, 0.8)])  # anywhere off the bond's axis
        atoms.set_distance(a, new, length, fix=0)
        atoms.set_angle(b, a, new, angle)
        atoms.set_dihedral(c, b, a, new, dihedral)
    return atoms


def trajectory(seed: int, frames: int) -> Iterator[Atoms]:
    atoms = sketch()
    atoms.calc = TBLite(method="GFN2-xTB", verbosity=0)
    BFGS(atoms, logfile=None).run(fmax=0.05)

    dynamics = Langevin(
        atoms,
        TIME_STEP,
        temperature_K=KELVIN,
        friction=FRICTION,
        fixcm=False,
        rng=np.random.default_rng(seed),
    )
    dynamics.run(WARM_UP_STEPS)

    for _ in range(frames):
        dynamics.run(STEPS_BETWEEN_FRAMES)
        frame = Atoms(atoms.numbers, atoms.positions - atoms.get_center_of_mass())
        frame.calc = SinglePointCalculator(
            frame, energy=atoms.get_potential_energy(), forces=atoms.get_forces()
        )
        yield frame


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for name, (seed, frames) in TRAJECTORIES.items():
        ase.io.write(folder / name, list(trajectory(seed, frames)), format="extxyz")


if __name__ == "__main__":
    main()
