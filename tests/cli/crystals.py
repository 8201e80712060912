"""Small crystals with labels from ASE's calculators, and models that have learnt them."""

import ase.io
import numpy as np
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from program import run


def labelled(atoms, calculator, unit=1):
    """`unit` is that of the labels, in eV."""
    atoms.calc = calculator
    names = ["energy", "forces", "stress"] if atoms.pbc.all() else ["energy", "forces"]
    atoms.calc = SinglePointCalculator(
        atoms, **{name: calculator.get_property(name, atoms) / unit for name in names}
    )
    return atoms


def shaken(crystal, count, strains=(0.94, 1.06), rattles=(0.02, 0.2)):
    random = np.random.default_rng(0)
    for _ in range(count):
        atoms = crystal.copy()
        strain = random.uniform(*strains) * np.eye(3) + random.normal(scale=0.015, size=(3, 3))
        atoms.set_cell(atoms.cell @ strain, scale_atoms=True)
        atoms.rattle(random.uniform(*rattles), rng=random)
        yield atoms


def train(folder, frames, steps, *options):
    """With no config. Gives what it printed."""
    folder.parent.mkdir(exist_ok=True)
    ase.io.write(folder.with_suffix(".xyz"), frames)
    arguments = ["--size", "small", "--threads", 1, "--out", folder, f"trainer.max_steps={steps}", *options]
    return run("train", folder.with_suffix(".xyz"), *arguments)


def train_copper(folder, steps):
    frames = [labelled(atoms, EMT()) for atoms in shaken(bulk("Cu", a=3.59).repeat(2), 100)]
    train(folder, frames, steps)
