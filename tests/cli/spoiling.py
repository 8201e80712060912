"""Good data of many kinds, as arrays, and the ways in which people's files spoil them."""

from dataclasses import dataclass, replace
from functools import cache

import ase.io
import numpy as np
from ase import units
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from program import ROOT

KCAL, KJ = units.kcal / units.mol, units.kJ / units.mol


@dataclass(frozen=True)
class Frames:
    """The fields are the arrays of an npz file. The stress has six components."""

    Z: np.ndarray
    pos: np.ndarray
    cell: np.ndarray | None
    energy: np.ndarray | None
    forces: np.ndarray | None
    stress: np.ndarray | None

    def arrays(self):
        return {name: value for name, value in vars(self).items() if value is not None}

    def __len__(self):
        return len(self.pos)

    def __getitem__(self, rows):
        return replace(self, **{name: value[rows] for name, value in self.arrays().items()})

    def times(self, **factors):
        """`length` stands for the positions and the cell."""
        length = factors.pop("length", 1)
        factors |= {"pos": length, "cell": length}
        return replace(self, **{name: value * factors.get(name, 1) for name, value in self.arrays().items()})

    def without(self, *names):
        return replace(self, **dict.fromkeys(names))

    def some(self, count, random):
        return self[np.sort(random.choice(len(self), count, replace=False))]

    def save(self, path):
        np.savez(path, **self.arrays())
        return path


def frames_of(structures):
    is_periodic = structures[0].pbc.all()
    for atoms in structures:
        atoms.calc = atoms.calc or EMT()
    return Frames(
        Z=np.array([atoms.numbers for atoms in structures]),
        pos=np.array([atoms.positions for atoms in structures]),
        cell=np.array([atoms.cell for atoms in structures]) if is_periodic else None,
        energy=np.array([atoms.get_potential_energy() for atoms in structures]),
        forces=np.array([atoms.get_forces() for atoms in structures]),
        stress=np.array([atoms.get_stress() for atoms in structures]) if is_periodic else None,
    )


def deformed(atoms, random, strain=0.0, rattle=0.0, swelling=0.0):
    atoms = atoms.copy()
    shape = random.normal(scale=strain, size=(3, 3))
    atoms.set_cell(atoms.cell @ ((1 + swelling) * np.eye(3) + (shape + shape.T) / 2), scale_atoms=True)
    atoms.positions += random.normal(scale=rattle, size=atoms.positions.shape)
    return atoms


@cache
def aspirin():
    return frames_of(ase.io.read(ROOT / "examples/aspirin/train.xyz", ":300"))


@cache
def metal(name="Cu", count=60, strain=0.02, rattle=0.08, swelling=(0, 0)):
    random, crystal = np.random.default_rng(count), bulk(name, cubic=True)
    swellings = np.linspace(*swelling, count)
    return frames_of([deformed(crystal, random, strain, rattle, swelling) for swelling in swellings])


@cache
def alloy():
    random, structures = np.random.default_rng(1), []
    for index in range(60):
        atoms = bulk("Ni", a=3.6 + 0.1 * (index % 3), cubic=True) * (2, 1, 1)
        atoms.symbols[random.choice(8, 2 + 2 * (index % 3), replace=False)] = "Pt"
        structures.append(deformed(atoms, random, 0.02, 0.06))
    return frames_of(structures)


@cache
def ethanol():
    random, structures = np.random.default_rng(2), [molecule("CH3CH2OH") for _ in range(30)]
    for atoms in structures:
        atoms.positions += random.normal(scale=0.04, size=atoms.positions.shape)
    return frames_of(structures)


@cache
def phase(lattice, seed):
    """Copper at its usual density, and nearly at rest."""
    atoms_in_cube, random = {"fcc": 4, "bcc": 2, "sc": 1}[lattice], np.random.default_rng(seed)
    crystal = bulk("Cu", lattice, a=(11.6 * atoms_in_cube) ** (1 / 3), cubic=True) * (
        4 // atoms_in_cube,
        1,
        1,
    )
    return frames_of([deformed(crystal, random, rattle=0.02) for _ in range(12)])


@cache
def relaxation(moves_cell):
    atoms, path = deformed(bulk("Cu", cubic=True), np.random.default_rng(3), 0.03, 0.1), []
    atoms.calc = EMT()
    optimizer = BFGS(FrechetCellFilter(atoms) if moves_cell else atoms, logfile=None)
    optimizer.attach(lambda: path.append(atoms.copy()))
    optimizer.run(fmax=1e-5, steps=25)
    return frames_of(path)


def noisy(frames, random, strength):
    """Each label gets noise of `strength` times its own spread."""
    labels = {name: frames.arrays().get(name) for name in ("energy", "forces", "stress")}
    return replace(
        frames,
        **{
            name: value + random.normal(scale=strength * value.std(), size=value.shape)
            for name, value in labels.items()
            if value is not None
        },
    )


def with_all_electrons(frames):
    """The energies count from bare nuclei, as a quantum chemist's do."""
    in_hartree = np.zeros(9)
    in_hartree[[1, 6, 8]] = -0.6, -38.1, -75.2
    totals = in_hartree[frames.Z].sum(axis=1) * units.Hartree
    return replace(frames, energy=frames.energy - frames.energy.mean() + totals)


def in_unit(frames, size):
    return frames.times(energy=1 / size, forces=1 / size, stress=1 / size)


def reordered(frames, order):
    return replace(frames, stress=frames.stress[:, order])


def as_virial(frames):
    return replace(frames, stress=-frames.stress * np.linalg.det(frames.cell)[:, None])


FAULTS_OF_ANY = {
    "gradients": lambda f: f.times(forces=-1),
    "energies in Hartree": lambda f: f.times(energy=1 / units.Hartree),
    "energies in kcal/mol": lambda f: f.times(energy=1 / KCAL),
    "energies in meV": lambda f: f.times(energy=1000),
    "forces in Hartree/Bohr": lambda f: f.times(forces=units.Bohr / units.Hartree),
    "forces in kcal/mol": lambda f: f.times(forces=1 / KCAL),
    "all in Hartree": lambda f: in_unit(f, units.Hartree),
    "all in kcal/mol": lambda f: in_unit(f, KCAL),
    "gradients in Hartree/Bohr": lambda f: in_unit(f, units.Hartree).times(forces=-units.Bohr),
    "atomic units": lambda f: in_unit(f, units.Hartree).times(
        length=1 / units.Bohr, forces=units.Bohr, stress=units.Bohr**3
    ),
    "lengths in Bohr": lambda f: f.times(length=1 / units.Bohr),
    "kJ/mol and nm": lambda f: in_unit(f, KJ).times(length=0.1, forces=10, stress=KJ / units.bar),
}

FAULTS_OF_STRESS = {
    "pressure": lambda f: f.times(stress=-1),
    "GPa": lambda f: f.times(stress=1 / units.GPa),
    "kbar": lambda f: f.times(stress=10 / units.GPa),
    "Hartree/Bohr^3": lambda f: f.times(stress=units.Bohr**3 / units.Hartree),
    "order of VASP": lambda f: reordered(f, [0, 1, 2, 5, 3, 4]),
    "order of LAMMPS": lambda f: reordered(f, [0, 1, 2, 5, 4, 3]),
    "all of VASP": lambda f: reordered(f, [0, 1, 2, 5, 3, 4]).times(stress=-10 / units.GPa),
    "gradients and pressure": lambda f: f.times(forces=-1, stress=-1),
    "virial": as_virial,
}
