"""compute lockstep/heat/flux must give what the C API gives, however LAMMPS divides the atoms."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from ase.units import fs
from md import crystal, lammps, measured, measuring, pair_style, system, write_committee, write_model
from program import ROOT

from lockstep._inference import Model, Workspace

KINETIC_UNIT = {
    "metal": 1.0364269e-4,
    "real": 48.88821291**2,
}  # LAMMPS's own, for a mass times a velocity squared
EV = {"metal": 1, "real": 23.060547830619}
FLUX = "compute flux all lockstep/heat/flux\n"
MOVING = "velocity all create 900 1\nfix move all nve\ntimestep $(0.1*dt)\n"


def flux_after(steps, start, ranks):
    """The compute's nine numbers at the last step, and the atoms' masses and velocities there."""
    saving = f"""{FLUX}fix save all ave/time 1 1 1 c_flux[*] file flux.txt format " %.17g"
dump moving all custom {steps} moving.dump id mass vx vy vz
dump_modify moving sort id format float %.17g
"""
    lammps(start + saving + measuring(steps), ranks)
    rows = np.loadtxt(Path("moving.dump").read_text().split("ITEM: ATOMS")[-1].splitlines()[1:])
    return np.loadtxt("flux.txt")[-1, 1:], rows[:, 1], rows[:, 2:]


def assert_equals_the_librarys(found, masses, velocities, units="metal"):
    potential, energies = Workspace(Model("model.safetensors"), 1, 0).heat_flux(
        measured(units)[1], velocities
    )
    kinetic = 0.5 * KINETIC_UNIT[units] * masses * (velocities**2).sum(axis=1)
    convective, potential = (EV[units] * energies + kinetic) @ velocities, EV[units] * potential
    for mine, wanted in zip(
        found.reshape(3, 3), [convective + potential, convective, potential], strict=True
    ):
        np.testing.assert_allclose(
            mine, wanted, rtol=0, atol=1e-10 * np.abs(wanted).max()
        )  # sums' orders differ


@pytest.mark.parametrize(
    ("architecture", "write", "ranks", "counts", "units"),
    [
        ("nequip", write_model, 1, (3, 2, 1), "real"),
        ("nequip", write_model, 2, (5, 3, 1), "metal"),
        ("allegro", write_model, 2, (5, 3, 2), "metal"),
        ("nequip", write_committee, 4, (6, 5, 2), "metal"),
    ],
)
def test_it_equals_the_librarys_after_some_steps(architecture, write, ranks, counts, units):
    write(architecture)
    start = system(crystal(counts, tilt=0.2), units) + pair_style() + MOVING
    assert_equals_the_librarys(*flux_after(3, start, ranks), units)


def test_a_rank_may_be_empty_and_a_fix_may_move_atoms_after_their_forces():
    write_model("nequip")
    atoms = crystal((3, 3, 2))
    atoms.cell[0, 0] *= 4
    squeezing = "fix squeeze all deform 1 y erate -20 remap x\n"
    found = flux_after(2, system(atoms) + pair_style() + MOVING + squeezing, ranks=2)
    assert not measured()[1].get_tags().any()
    assert_equals_the_librarys(*found)


def test_it_changes_no_bit_of_a_trajectory():
    write_model("nequip")
    start = system(crystal((5, 3, 2))) + pair_style() + MOVING
    flux_after(3, start, ranks=2)
    watched = Path("atoms.dump").read_text()
    lammps(start + measuring(3), ranks=2)
    assert Path("atoms.dump").read_text() == watched


OWN_FLUX = """compute ke all ke/atom
compute pe all pe/atom
compute stress all stress/atom NULL virial
compute flux {} heat/flux ke pe stress
"""
HYBRID = """pair_style hybrid lockstep lj/cut 3
pair_coeff * * lockstep model.safetensors O H NULL
pair_coeff * 3 lj/cut 0.01 1
group outside type 3
"""


@pytest.mark.parametrize(
    ("commands", "complaint"),
    [
        (pair_style() + OWN_FLUX.format("all"), 'use "compute ID all lockstep/heat/flux"'),
        (HYBRID + FLUX, "not under a hybrid style"),
        (pair_style() + "group some type 1\ncompute flux some lockstep/heat/flux\n", "no flux of its own"),
    ],
    ids=["lammps's own", "hybrid", "group"],
)
def test_a_flux_that_would_be_wrong_is_refused(commands, complaint):
    write_model("nequip")
    assert complaint in lammps(system(crystal((3, 3, 2))) + commands + "run 0\n", fails=True)


def test_bonds_are_refused():
    write_model("nequip")
    box = "units metal\natom_style bond\nregion box block 0 9 0 9 0 9\ncreate_box 3 box bond/types 1\n"
    bonds = "mass * 1\nbond_style harmonic\nbond_coeff 1 1 1\n"
    assert "style harmonic" in lammps(box + pair_style() + bonds + FLUX + "run 0\n", fails=True)


def test_lammps_own_compute_stays_for_atoms_that_the_model_does_not_see():
    write_model("nequip")
    printed = lammps(system(crystal((3, 3, 2))) + HYBRID + OWN_FLUX.format("outside") + "run 0\n")
    assert "Loop time" in printed


def test_the_two_green_kubo_examples_make_the_same_conductivity_of_one_flux():
    """Each converts its own units, so a wrong factor in either would show."""
    write_model("nequip")
    atoms = crystal((3, 3, 2))
    system(atoms)
    with Path("atoms.data").open("a") as data:
        data.write("\nMasses\n\n1 15.999\n2 1.008\n3 12.011\n")
    settings = {"model": "model.safetensors", "data": "atoms.data", "species": "O H C", "timestep": 0.0001}
    settings |= {"settle": 10, "steps": 40, "every": 2, "lags": 8}
    arguments = [word for name, value in settings.items() for word in ("-var", name, str(value))]
    printed = lammps((ROOT / "examples/lammps/in.green_kubo").read_text(), arguments=arguments)

    kelvin, *found = map(float, re.search(r"At (\S+) K: (\S+) W.*flux, (\S+) from", printed).groups())
    conductivities = runpy.run_path(ROOT / "examples/ase/green_kubo.py")["conductivities"]
    picosecond = 1000 * fs
    flux = np.loadtxt("flux.txt")[:, 1:] / picosecond
    for mine, part in zip(found, (flux[:, :3], flux[:, 6:]), strict=True):
        wanted = conductivities(part, 0.0002 * picosecond, 8, atoms.get_volume(), kelvin)[-1]
        assert mine == pytest.approx(wanted, rel=2e-5)  # it prints six digits
