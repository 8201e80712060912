import ase.io
import numpy as np
import pytest
from ase import Atoms

import lockstep


def test_an_atoms_energy_is_linear_in_its_features(alloy_model, alloy_config):
    potential = lockstep.Potential(alloy_model)
    frames = ase.io.read(alloy_config.with_name("alloys.xyz"), ":")
    features = potential.features(frames, threads=2)
    assert features.shape == (160, 8)
    np.testing.assert_array_equal(features[4:8], potential.features(frames[1]))

    is_copper = np.concatenate([atoms.numbers for atoms in frames]) == 29
    energies = potential.predict(frames).atom_energies[is_copper]
    columns = np.column_stack([features[is_copper], np.ones(len(energies))])
    assert energies.std() > 0.01
    np.testing.assert_allclose(columns @ np.linalg.lstsq(columns, energies)[0], energies, atol=1e-9)


def test_no_atoms_have_no_features_and_a_strange_one_is_refused(alloy_model):
    potential = lockstep.Potential(alloy_model)
    assert potential.features([]).shape == potential.features(Atoms()).shape == (0, 8)
    with pytest.raises(lockstep.InputError, match=r"structures\[0\]: atom 1 is Fe"):
        potential.features(Atoms("Fe"))
