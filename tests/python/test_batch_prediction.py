import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase.build import bulk

import lockstep
from lockstep import Structure

DIMER = [[0, 0, 0], [0, 0, 2.3]]


@pytest.fixture(scope="module")
def potential(alloy_model):
    return lockstep.Potential(alloy_model)


def test_it_describes_the_model(potential):
    described = (potential.species, potential.cutoff, potential.energy_unit, potential.precision)
    assert described == (("Cu", "Au"), 4.0, "eV", "float64")


def test_a_batch_is_what_the_command_predicts(potential, alloy_config, tmp_path):
    data, out = alloy_config.with_name("alloys.xyz"), tmp_path / "out.xyz"
    subprocess.run([sys.executable, "-m", "lockstep", "predict", potential.path, data, "-o", out], check=True)
    written, batch = ase.io.read(out, ":"), potential.predict(ase.io.iread(data))
    assert batch.offsets.tolist() == list(range(0, 161, 4))
    for ours, theirs in [
        (batch.energy, [atoms.get_potential_energy() for atoms in written]),
        (batch.atom_energies, np.concatenate([atoms.get_potential_energies() for atoms in written])),
        (batch.forces, np.concatenate([atoms.get_forces() for atoms in written])),
        (batch.stress, [atoms.get_stress(voigt=False) for atoms in written]),
        (batch.virial, [-atoms.get_stress(voigt=False) * atoms.get_volume() for atoms in written]),
    ]:
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


def test_neither_threads_nor_company_change_a_bit(potential):
    frames = [bulk("Cu").repeat(size) for size in (5, 1, 3, 2)] + [Structure([29, 79], DIMER)]
    for seed, atoms in enumerate(frames[:-1]):
        atoms.rattle(0.1, seed=seed)
    batch = potential.predict(frames, threads=3)
    for index, frame in enumerate(frames):
        alone = potential.predict(frame, threads=1)
        np.testing.assert_array_equal(batch.forces[slice(*batch.offsets[index : index + 2])], alone.forces)
        np.testing.assert_array_equal(batch.stress[index], alone.stress[0])
    assert np.isnan(batch.stress).any(axis=(1, 2)).tolist() == [False] * 4 + [True]


def test_arrays_of_any_type_and_layout_are_read_as_what_they_mean(potential):
    atoms = bulk("Cu", a=3.5, cubic=True)
    numbers, positions = (
        np.repeat(atoms.numbers, 2).astype("u1")[::2],
        np.asfortranarray(atoms.positions, "f4"),
    )
    assert (
        potential.predict(Structure(numbers, positions, atoms.cell.tolist())).energy
        == potential.predict(atoms).energy
    )


def test_an_empty_batch_has_empty_arrays(potential):
    batch = potential.predict([])
    assert (batch.energy.shape, batch.forces.shape, batch.stress.shape) == ((0,), (0, 3), (0, 3, 3))


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        (Structure([29], DIMER), r"positions has the shape \(2, 3\); expected \(1, 3\)"),
        (Structure(["Cu", "Cu"], DIMER), "an atomic number for each atom"),
        (Structure([29, 2**32 + 29], DIMER), "an atomic number for each atom"),
        (Structure([29, 29.5], DIMER), "an atomic number for each atom"),
        (Structure([29, 29], [[0, 0, 0], [1, 1]]), "rectangular"),
        (Structure([29, 29], DIMER, [5, 5, 5]), r"cell has the shape \(3,\)"),
        (Structure([29, 29], DIMER, np.eye(3), [True, False]), "pbc has the shape"),
        (Structure([29, 29], DIMER, pbc=True), "cell"),
        (Structure([29, 29], [[0, 0, 0], [0, 0, np.nan]]), "atom 2 has the coordinate nan"),
        (Structure([29, 8], DIMER), r"\bO\b"),
    ],
)
def test_a_bad_structure_is_named_with_its_fault(potential, structure, cause):
    with pytest.raises(lockstep.InputError, match=r"structures\[1\]: .*" + cause):
        potential.predict([Structure([29, 29], DIMER), structure], threads=2)


def test_a_file_that_is_no_model_is_refused(alloy_config):
    for path in (alloy_config, alloy_config.with_name("absent")):
        with pytest.raises(lockstep.InputError, match=path.name):
            lockstep.Potential(path)
