"""The calculator's heat flux, against a trajectory that ASE integrates."""

import numpy as np
import pytest
from ase import units
from ase.build import bulk
from ase.md.verlet import VelocityVerlet

from lockstep import InputError
from lockstep.ase import LockstepCalculator


def moving_cluster(calculator):
    atoms = bulk("Cu", a=3.7, cubic=True).repeat((3, 1, 1))
    atoms.pbc = False
    atoms.symbols[::3] = "Au"
    atoms.rattle(0.1, seed=0)
    atoms.set_velocities(np.random.default_rng(0).normal(scale=0.02, size=(len(atoms), 3)))
    atoms.calc = calculator
    return atoms


def first_moment(atoms):
    kinetic = 0.5 * (atoms.get_momenta() * atoms.get_velocities()).sum(axis=1)
    return (atoms.get_potential_energies() + kinetic) @ atoms.positions


@pytest.mark.parametrize(("copies", "unit"), [(1, None), (2, 0.3)])
def test_it_is_the_rate_of_the_energys_first_moment(alloy_model, copies, unit):
    atoms = moving_cluster(LockstepCalculator([alloy_model] * copies, energy_units_to_eV=unit))
    step = 0.002 * units.fs
    dynamics = VelocityVerlet(atoms, step)

    before = first_moment(atoms)
    dynamics.run(1)
    flux = atoms.calc.get_heat_flux(atoms)
    dynamics.run(1)

    rate = (first_moment(atoms) - before) / (2 * step)  # off by about the step squared
    np.testing.assert_allclose(flux.total, rate, rtol=0, atol=1e-6 * np.abs(flux.potential).max())


def test_it_follows_the_velocities_and_leaves_the_results_alone(alloy_model):
    atoms = moving_cluster(LockstepCalculator(alloy_model))
    forces = atoms.get_forces()
    first = atoms.calc.get_heat_flux(atoms)

    atoms.set_momenta(-2 * atoms.get_momenta())
    np.testing.assert_array_equal(atoms.calc.get_heat_flux(atoms).potential, -2 * first.potential)
    np.testing.assert_array_equal(atoms.calc.results["forces"], forces)

    atoms.arrays["momenta"][4, 0] = np.nan
    with pytest.raises(InputError, match="atom 5 has the velocity"):
        atoms.calc.get_heat_flux(atoms)
