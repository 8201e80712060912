"""A model in LAMMPS on two ranks, beside what its own package recorded."""

import md
import numpy as np
from exchange import ENERGY_TOLERANCE, FORCE_TOLERANCE


def assert_lammps_agrees(path, head, frame, wanted, dtype):
    """The frame is taken twice over, and turned as LAMMPS wants its cells. md.TYPES must be its elements."""
    atoms = frame.repeat((2, 1, 1))
    cell, turn = atoms.cell.standard_form()
    atoms.set_cell(cell, scale_atoms=True)
    atoms.wrap()

    md.lammps(
        md.system(atoms) + md.pair_style(path, f"head {head}" if head else "") + md.measuring(), ranks=2
    )
    found, ended = md.measured()
    assert set(ended.get_tags()) == {0, 1}

    forces = np.tile(wanted["forces"], (2, 1)) @ turn.T
    virial = -(turn @ wanted["stress"] @ turn.T * atoms.get_volume())[md.VOIGT]
    assert abs(found.energy / 2 - wanted["energy"]) < ENERGY_TOLERANCE[dtype]
    for ours, theirs in ((found.forces, forces), (found.virial, virial)):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=FORCE_TOLERANCE[dtype] * np.abs(theirs).max())
