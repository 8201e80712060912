"""ASE drives the calculator, and checks it by its own means."""

from pathlib import Path

import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk, fcc111, molecule
from ase.calculators.emt import EMT
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.filters import FrechetCellFilter
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS

from lockstep.ase import LockstepCalculator


def crystal():
    atoms = bulk("Cu", a=3.7, cubic=True)
    atoms.symbols[0] = "Au"
    atoms.set_cell(atoms.cell + np.array([[0, 0.2, -0.1], [0.1, 0, 0.3], [0, -0.2, 0]]), scale_atoms=True)
    return atoms


def cluster(**box):
    return Atoms("Cu2Au", [[0, 0, 0], [2.4, 0, 0], [1.1, 2.3, 0.4]], **box)


SYSTEMS = {
    "triclinic crystal": crystal,
    "one atom and its images": lambda: bulk("Cu", a=3.5),
    "slab": lambda: fcc111("Cu", (2, 1, 3), vacuum=4),
    "molecule with a dummy cell": lambda: cluster(cell=[1, 1, 1]),
    "molecule in a periodic box": lambda: cluster(cell=[12, 12, 12], pbc=True),
    "lone atom": lambda: Atoms("Au", cell=[9, 9, 9]),
    "slab with no third vector": lambda: fcc111("Cu", (2, 1, 3)),
    "molecule with no cell": cluster,
    "lone atom with no cell": lambda: Atoms("Au"),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_forces_and_stress_are_the_slopes_of_the_energy(alloy_model, name):
    atoms = SYSTEMS[name]()
    atoms.rattle(0.05, seed=1)
    atoms.calc = LockstepCalculator(alloy_model)
    # Central differences in float64 err by about step², times a third derivative below 1000.
    close = {"rtol": 1e-6, "atol": 1e-7}
    np.testing.assert_allclose(atoms.get_forces(), calculate_numerical_forces(atoms, 1e-5), **close)
    assert atoms.get_potential_energies().sum() == pytest.approx(atoms.get_potential_energy(), abs=1e-12)
    assert (np.abs(atoms.get_forces()).max() > 0.01) == (len(atoms) > 1)
    if atoms.cell.rank == 3:
        np.testing.assert_allclose(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-6), **close)
        np.testing.assert_allclose(atoms.get_stresses().sum(axis=0), atoms.get_stress(), atol=1e-12)
        assert (np.abs(atoms.get_stress()).max() > 1e-4) == (name != "lone atom")


def test_allegro_in_float32_agrees_with_its_differences_too():
    atoms = molecule("CH3OH", vacuum=3)
    atoms.calc = LockstepCalculator(Path(__file__).parents[1] / "fixtures/formats/allegro-v1.safetensors")
    for exact, numerical in [
        (atoms.get_forces(), calculate_numerical_forces(atoms, 2e-3)),
        (atoms.get_stress(), calculate_numerical_stress(atoms, 2e-3)),
    ]:
        # float32's rounding of the energy, over a step of 2e-3.
        np.testing.assert_allclose(exact, numerical, atol=2e-3 * np.abs(exact).max())


def relaxed_copper(calculator):
    atoms = bulk("Cu", a=3.72, cubic=True)
    atoms.set_cell(atoms.cell + np.array([[0, 0.08, 0], [0, -0.1, 0], [0.05, 0, 0]]), scale_atoms=True)
    atoms.rattle(0.04, seed=2)
    atoms.calc = calculator
    assert BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=1e-4, steps=100)
    return atoms


def test_a_strained_cell_relaxes_to_the_cube_that_the_labels_have(alloy_model):
    atoms = relaxed_copper(LockstepCalculator(alloy_model))
    lengths, angles = np.split(atoms.cell.cellpar(), 2)
    assert np.abs(atoms.get_stress()).max() < 1e-4
    np.testing.assert_allclose(angles, 90, atol=0.02)
    np.testing.assert_allclose(lengths, relaxed_copper(EMT()).cell.lengths(), rtol=0.01)


def nve(calculator, femtoseconds, steps):
    atoms = bulk("Cu", a=3.62, cubic=True).repeat((2, 2, 1))
    atoms.symbols[0] = "Au"
    spread = np.sqrt(atoms.get_masses() * units.kB * 1500)[:, None]
    atoms.set_momenta(spread * np.random.default_rng(3).normal(size=(len(atoms), 3)))
    atoms.calc = calculator
    energies = [
        (atoms.get_total_energy(), atoms.get_potential_energy())
        for _ in VelocityVerlet(atoms, femtoseconds * units.fs).irun(steps)
    ]
    return atoms, *np.ptp(energies, axis=0)


def test_nve_conserves_energy_to_second_order_in_the_step(alloy_model):
    _, coarse, _ = nve(LockstepCalculator(alloy_model), 4, 75)
    _, fine, exchanged = nve(LockstepCalculator(alloy_model), 2, 150)
    assert fine < 2e-3 * exchanged
    assert coarse / fine == pytest.approx(4, rel=0.1)


def test_a_reused_neighbour_list_changes_no_bit_of_a_trajectory(alloy_model):
    searched, reused = (nve(LockstepCalculator(alloy_model, skin=skin), 4, 60)[0] for skin in (0, 0.6))
    np.testing.assert_array_equal(searched.positions, reused.positions)
    assert searched.calc._workspaces[0].search_count == 61
    assert 1 < reused.calc._workspaces[0].search_count < 20
