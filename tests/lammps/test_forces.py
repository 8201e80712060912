"""LAMMPS must give what the C API gives, however it divides the atoms."""

import numpy as np
import pytest
from md import (
    Result,
    assert_agree,
    by_library,
    crystal,
    lammps,
    measured,
    measuring,
    pair_style,
    system,
    write_model,
)

both_models = pytest.mark.parametrize("architecture", ["nequip", "allegro"])
any_ranks = pytest.mark.parametrize("ranks", [1, 2, 4])
WARM = (
    "velocity all create 3000 1\nfix move all nve\ntimestep 0.0005\nneighbor 0.4 bin\nneigh_modify delay 0\n"
)


@both_models
@any_ranks
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 2e-5)])
def test_a_triclinic_crystal(architecture, ranks, dtype, tolerance):
    write_model(architecture, dtype=dtype)
    atoms = crystal((7, 6, 4), tilt=0.3)
    assert "WARNING: Pair" not in lammps(system(atoms) + pair_style() + measuring(), ranks)
    got, ended = measured()
    assert len(set(ended.get_tags())) == ranks
    assert_agree(got, by_library(atoms), tolerance)


@both_models
@any_ranks
def test_a_box_thinner_than_the_cutoff(architecture, ranks):
    """Atoms see their own images, and rows pass through ranks on their way."""
    write_model(architecture)
    atoms = crystal((3, 1, 2), tilt=0.4)
    lammps(f"processors {ranks} 1 1\n" + system(atoms) + pair_style() + measuring(), ranks)
    assert_agree(measured()[0], by_library(atoms))


@both_models
@any_ranks
def test_a_slab_that_leaves_a_rank_empty(architecture, ranks):
    write_model(architecture)
    atoms = crystal((3, 3, 5))
    atoms.cell[2, 2] *= 2 if ranks == 2 else 4 / 3
    atoms.pbc[2] = False
    lammps(f"processors 1 1 {ranks}\n" + system(atoms) + pair_style() + measuring(), ranks)
    got, ended = measured()
    assert len(set(ended.get_tags())) == max(ranks - 1, 1)
    assert_agree(got, by_library(atoms))


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "comm_style tiled\nfix share all balance 10 0.9 rcb\n",
        "unfix move\nfix move all npt temp 3000 3000 0.1 aniso 0 0 0.1\n",
        "fix swap all atom/swap 7 3 1 1e5 types 1 3\n",
    ],
    ids=["bricks", "tiles", "pressure", "swaps"],
)
def test_after_atoms_have_changed_ranks(settings):
    write_model("nequip")
    start = system(crystal((5, 5, 4))) + pair_style(options="threads 2") + WARM + settings
    output = lammps("atom_modify sort 5 2\n" + start + measuring(steps=60), ranks=4)
    assert int(output.split("Neighbor list builds =")[1].split()[0]) > 5
    got, ended = measured()
    assert_agree(got, by_library(ended))


@pytest.mark.parametrize(
    ("model_unit", "units", "factor"),
    [("eV", "real", 23.06054783), ("kcal/mol", "metal", 1 / 23.06054783), ("kcal/mol", "real", 1)],
)
def test_units_are_converted(model_unit, units, factor):
    write_model("nequip", energy_unit=model_unit)
    atoms = crystal((3, 3, 3))
    assert f"energies in {model_unit}" in lammps(system(atoms, units) + pair_style() + measuring())
    assert_agree(measured(units)[0], Result(*(factor * part for part in by_library(atoms))), 1e-9)


@both_models
@pytest.mark.parametrize("ranks", [1, 4])
def test_an_overlay_on_some_types(architecture, ranks):
    write_model(architecture)
    atoms = crystal((6, 5, 4), tilt=0.2)
    lammps(system(atoms) + "pair_style lj/cut 4.5\npair_coeff * * 0.01 1.2\n" + measuring())
    wanted = measured()[0]
    overlay = """
pair_style hybrid/overlay lj/cut 4.5 lockstep
pair_coeff * * lj/cut 0.01 1.2
pair_coeff * * lockstep model.safetensors O NULL C
"""
    lammps(system(atoms) + overlay + measuring(), ranks)
    covered = atoms.numbers != 1
    part = by_library(atoms[covered])
    for whole, added in zip(wanted[2:], part[2:], strict=True):
        whole[covered] += added
    wanted = wanted._replace(energy=wanted.energy + part.energy, virial=wanted.virial + part.virial)
    assert_agree(measured()[0], wanted)


def test_two_models_overlaid_after_a_clear():
    write_model("nequip", "first")
    write_model("allegro", "second")
    atoms = crystal((5, 4, 3))
    overlay = """
pair_style hybrid/overlay lockstep lockstep
pair_coeff * * lockstep 1 second O H C
pair_coeff * * lockstep 2 second O H C
run 0
pair_coeff * * lockstep 1 first O H C
"""
    lammps("clear\n" + system(atoms) + overlay + measuring(), ranks=2)
    parts = zip(by_library(atoms, "first"), by_library(atoms, "second"), strict=True)
    assert_agree(measured()[0], Result(*(first + second for first, second in parts)))


def test_two_models_mixed_by_weights():
    write_model("nequip", "first")
    write_model("allegro", "second")
    atoms = crystal((5, 4, 3))
    mixture = """
pair_style hybrid/scaled 0.25 lockstep 0.75 lockstep
pair_coeff * * lockstep 1 first O H C
pair_coeff * * lockstep 2 second O H C
"""
    lammps(system(atoms) + mixture + measuring(), ranks=2)
    parts = zip(by_library(atoms, "first"), by_library(atoms, "second"), strict=True)
    assert_agree(measured()[0], Result(*(0.25 * first + 0.75 * second for first, second in parts)))


def test_a_minimisation():
    write_model("nequip")
    atoms = crystal((4, 3, 3))
    lammps(system(atoms) + pair_style() + "neighbor 0.3 bin\nminimize 0 0 30 100\n" + measuring(), ranks=2)
    got, ended = measured()
    assert got.energy < by_library(atoms).energy - 1
    assert_agree(got, by_library(ended))


@both_models
def test_energy_is_conserved_over_2000_steps(architecture):
    write_model(architecture, dtype="float32")
    record = 'timestep 0.0001\nfix log all print 10 "$(etotal:%.17g) $(ke)" file energy.txt screen no\n'
    output = lammps(system(crystal((4, 3, 3))) + pair_style() + WARM + record + "run 2000\n")
    assert int(output.split("Neighbor list builds =")[1].split()[0]) > 50
    total, kinetic = np.loadtxt("energy.txt").T
    assert len(total) >= 200
    # Of the 30 eV that turn into heat, Verlet's own error at this step is up to 0.007 eV.
    assert np.ptp(total) < 1e-3 * np.ptp(kinetic)
