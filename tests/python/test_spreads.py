"""A committee's spread in Python and ASE, and that of a list of models."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.calculator import PropertyNotImplementedError
from ase.calculators.fd import calculate_numerical_forces
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import lockstep
from lockstep.ase import LockstepCalculator

COMMITTEE = Path(__file__).parents[1] / "fixtures/formats/committee-v2.safetensors"
KCAL_PER_MOL = 4184 / (6.02214076e23 * 1.602176634e-19)
with safe_open(COMMITTEE, "numpy") as file:
    METADATA = file.metadata()


def write_member(prefix, path, **changes):
    """As a plain model, in the way that docs/model-file.md describes."""
    description = json.loads(METADATA["model"]) | changes
    del description["committee"]
    tensors = load_file(COMMITTEE)
    own = {name: tensors[prefix + name] for name in tensors if name.startswith("model.")}
    save_file(
        own, path, {"format": "lockstep-model", "format_version": "1", "model": json.dumps(description)}
    )
    return path


@pytest.fixture
def members(tmp_path):
    return [write_member(prefix, tmp_path / f"{prefix}safetensors") for prefix in ("", "member2.")]


def ethanol(model):
    atoms = molecule("CH3CH2OH", vacuum=1, pbc=True)
    atoms.calc = LockstepCalculator(model)
    return atoms


def results(model):
    atoms = ethanol(model)
    atoms.get_stresses()
    return atoms.calc.results


def test_a_list_of_the_members_gives_the_committee_but_for_its_calibration(members):
    joined, listed = results(COMMITTEE), results(members)
    calibration = json.loads(METADATA["calibration"])
    factors = {"energy_std": calibration["energy"]} | dict.fromkeys(
        ["forces_std", "max_forces_std"], calibration["forces"]
    )

    assert joined.keys() == listed.keys() >= factors.keys()
    for name, value in joined.items():
        np.testing.assert_allclose(
            value, factors.get(name, 1) * listed[name], rtol=1e-10, atol=1e-12, err_msg=name
        )


def test_each_of_a_list_is_converted_from_its_own_unit(members, tmp_path):
    other = write_member("", tmp_path / "other.safetensors", energy_unit="kcal/mol")
    assert results([members[0], other])["energy"] == pytest.approx(
        results(members[0])["energy"] * (1 + KCAL_PER_MOL) / 2
    )


def test_the_forces_are_the_gradient_of_the_mean_energy():
    atoms = ethanol(COMMITTEE)
    forces = atoms.get_forces()
    numerical = calculate_numerical_forces(atoms, 2e-3, iatoms=[0, 2, 3])
    np.testing.assert_allclose(forces[[0, 2, 3]], numerical, atol=1e-3 * np.abs(forces).max())  # float32


def test_a_batch_has_the_spreads_that_the_calculator_gives(members):
    frames = [molecule("H2O"), ethanol(COMMITTEE)]
    batch, single = lockstep.Potential(COMMITTEE).predict(frames), results(COMMITTEE)
    assert np.array_equal(batch.forces_std[3:], single["forces_std"])
    assert (batch.energy_std[1], batch.max_forces_std[1]) == (single["energy_std"], single["max_forces_std"])
    assert lockstep.Potential(members[0]).predict(frames).forces_std is None


def test_a_list_survives_a_pickle_and_one_model_has_no_spread(members):
    atoms = ethanol(members)
    copy = pickle.loads(pickle.dumps(atoms.calc))
    assert copy.get_property("max_forces_std", atoms) == atoms.calc.get_property("max_forces_std", atoms) > 0
    with pytest.raises(PropertyNotImplementedError, match="needs a committee"):
        LockstepCalculator(members[:1]).get_property("forces_std", atoms)
    with pytest.raises(lockstep.ArgumentError, match="empty"):
        LockstepCalculator([])
