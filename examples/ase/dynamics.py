"""Relaxes a structure with a Lockstep potential, and then runs molecular dynamics at constant energy.

make demo
python examples/ase/dynamics.py runs/demo examples/aspirin/test.xyz
"""

import argparse

import ase.io
import numpy as np
from ase import units
from ase.md.verlet import VelocityVerlet
from ase.optimize import LBFGS

from lockstep.ase import LockstepCalculator

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("model", help="a model.safetensors, or its run folder")
parser.add_argument("structure", help="any file that ASE reads; its last frame is used")
parser.add_argument("--kelvin", type=float, default=300, help="of the starting velocities")
parser.add_argument("--steps", type=int, default=1000, help="of 0.5 fs")
parser.add_argument("--trajectory", help="a .traj file to write")
options = parser.parse_args()

atoms = ase.io.read(options.structure)
atoms.calc = LockstepCalculator(options.model)

LBFGS(atoms, logfile=None).run(fmax=0.01, steps=500)
print(f"relaxed to {atoms.get_potential_energy():.4f} eV")

spread = np.sqrt(atoms.get_masses() * units.kB * options.kelvin)
atoms.set_momenta(spread[:, None] * np.random.default_rng(0).normal(size=(len(atoms), 3)))
dynamics = VelocityVerlet(atoms, 0.5 * units.fs, trajectory=options.trajectory, loginterval=10)
energies = [(atoms.get_potential_energy(), atoms.get_total_energy()) for _ in dynamics.irun(options.steps)]
potential_range, total_range = np.ptp(energies, axis=0)
print(f"range of the potential energy: {potential_range:.6f} eV")
print(f"range of the total energy: {total_range:.6f} eV")
