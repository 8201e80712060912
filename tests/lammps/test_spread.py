"""compute lockstep/std must give what the C API gives, however LAMMPS divides the atoms."""

import re
from pathlib import Path

import numpy as np
import pytest
from md import (
    assert_agree,
    by_library,
    crystal,
    lammps,
    measured,
    measuring,
    pair_style,
    system,
    write_committee,
    write_model,
)

import lockstep

WATCH = "compute std all lockstep/std\n"


def spreads(atoms):
    return lockstep.Potential("model.safetensors").predict(atoms).forces_std


@pytest.mark.parametrize("architecture", ["nequip", "allegro"])
@pytest.mark.parametrize(("ranks", "counts"), [(1, (4, 3, 3)), (4, (7, 6, 4)), (3, (9, 1, 2))])
def test_each_atom_and_the_largest_of_a_group(architecture, ranks, counts):
    write_committee(architecture)
    atoms = crystal(counts, tilt=0.2)
    watching = f"""{WATCH}group hydrogen type 2
compute of_hydrogen hydrogen lockstep/std
dump std all custom 1 std.dump id c_std
dump_modify std sort id format float %.17g
fix both all ave/time 1 1 1 c_std c_of_hydrogen file largest.txt format " %.17g"
"""
    lammps(system(atoms) + pair_style() + watching + measuring(), ranks)

    assert_agree(measured()[0], by_library(atoms))
    wanted = spreads(atoms)
    np.testing.assert_allclose(np.loadtxt("std.dump", skiprows=9)[:, 1], wanted, rtol=1e-9)
    np.testing.assert_allclose(
        np.loadtxt("largest.txt")[1:], [wanted.max(), wanted[atoms.numbers == 1].max()], rtol=1e-9
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_fix_halt_stops_at_the_first_step_past_its_limit(ranks):
    write_committee("nequip")
    atoms = crystal((6, 3, 3))
    limit = 1.2 * spreads(atoms).max()
    squeezing = f"""{WATCH}variable worst equal c_std
fix stop all halt 1 v_worst > {limit} error continue
fix squeeze all deform 1 x erate -20 remap x
thermo_style custom step c_std
thermo 1
run 40
"""
    printed = lammps(system(atoms) + pair_style() + squeezing, ranks)

    assert "Fix halt condition" in printed
    *before, last = map(float, re.findall(r"^ *\d+ +(\d\S*) *$", printed, re.MULTILINE))
    assert max(before) <= limit < last


def test_it_has_the_units_of_lammps_under_a_hybrid_style():
    write_committee("nequip")
    atoms = crystal((3, 3, 3))
    hybrid = "pair_style hybrid/overlay lockstep zero 2\npair_coeff * * zero\n"
    hybrid += "pair_coeff * * lockstep model.safetensors O H C\n"
    saving = 'thermo_style custom step c_std\nrun 0\nprint "$(c_std:%.17g)" file largest.txt\n'
    lammps(system(atoms, "real") + hybrid + WATCH + saving)
    assert float(Path("largest.txt").read_text()) == pytest.approx(23.060548 * spreads(atoms).max())


def test_a_single_model_or_another_style_is_refused():
    write_model("nequip")
    start = system(crystal((3, 3, 3)))
    assert "is not a committee" in lammps(start + pair_style() + WATCH + "run 0\n", fails=True)
    other = "pair_style zero 2\npair_coeff * *\n"
    assert "needs pair_style lockstep" in lammps(start + other + WATCH + "run 0\n", fails=True)
