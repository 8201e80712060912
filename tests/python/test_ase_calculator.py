import copy
import json
import multiprocessing
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk
from ase.calculators.calculator import PropertyNotImplementedError
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import lockstep
from lockstep.ase import LockstepCalculator


def copper(repeat=1):
    atoms = bulk("Cu", cubic=True).repeat(repeat)
    atoms.rattle(0.05, seed=0)
    return atoms


def with_unit(model, unit, path):
    with safe_open(model, "np") as file:
        metadata = file.metadata()
    metadata["model"] = json.dumps(json.loads(metadata["model"]) | {"energy_unit": unit})
    save_file(load_file(model), path, metadata)
    return path


def test_it_follows_every_change_of_the_atoms(alloy_model):
    atoms, potential = copper(2), lockstep.Potential(alloy_model)
    atoms.calc = LockstepCalculator(potential)
    seen = set()
    for change in [
        lambda: None,
        lambda: atoms.rattle(0.01),
        lambda: atoms.rattle(0.3),
        lambda: atoms.numbers.put(3, 79),
        lambda: atoms.set_cell(atoms.cell * 0.99),
        lambda: atoms.set_cell(atoms.cell * 0.85, scale_atoms=True),
        lambda: atoms.set_pbc([True, False, True]),
        lambda: atoms.pop(5),
        lambda: atoms.extend(Atoms("Au", [[0, -2.5, 0]])),
        lambda: atoms.set_pbc(False),
    ]:
        change()
        fresh = potential.predict(atoms)
        assert atoms.get_potential_energy() == fresh.energy[0]
        np.testing.assert_array_equal(atoms.get_forces(), fresh.forces)
        np.testing.assert_array_equal(atoms.get_stress(voigt=False), fresh.stress[0])
        seen.add(fresh.energy[0])
    assert len(seen) == 10


def test_no_atoms_have_no_energy(alloy_model):
    atoms = Atoms(calculator=LockstepCalculator(alloy_model))
    assert atoms.get_potential_energy() == 0
    assert atoms.get_forces().shape == (0, 3)


def test_a_refusal_names_the_cause_and_leaves_no_stale_result(alloy_model):
    calculator = LockstepCalculator(alloy_model)
    energy = calculator.get_potential_energy(copper())
    for _ in range(2):
        with pytest.raises(lockstep.InputError, match="atom 1 is Fe, an element that the model lacks"):
            calculator.get_potential_energy(bulk("Fe"))
    with pytest.raises(PropertyNotImplementedError, match="needs a cell with a volume"):
        calculator.get_stress(Atoms("Cu"))
    assert calculator.get_potential_energy(copper()) == energy


@pytest.mark.parametrize("option", [{"threads": 0}, {"skin": -1}, {"energy_units_to_eV": 0}])
def test_a_bad_option_is_refused_at_once(alloy_model, option):
    with pytest.raises(lockstep.ArgumentError, match=next(iter(option))):
        LockstepCalculator(alloy_model, **option)


def test_the_models_unit_becomes_ev(alloy_model, tmp_path):
    plain = LockstepCalculator(alloy_model)
    converted = LockstepCalculator(with_unit(alloy_model, "kcal/mol", tmp_path / "kcal"))
    for name in LockstepCalculator.implemented_properties:
        expected = plain.get_property(name, copper()) * (units.kcal / units.mol)
        # ASE's constants are those of CODATA 2014.
        np.testing.assert_allclose(converted.get_property(name, copper()), expected, rtol=1e-7)
    converted.set(energy_units_to_eV=2)
    assert converted.get_potential_energy(copper()) == 2 * plain.get_potential_energy(copper())


def test_an_unknown_unit_needs_a_factor(alloy_model, tmp_path):
    path = with_unit(alloy_model, "calories", tmp_path / "odd")
    with pytest.raises(lockstep.InputError, match=r"calories.*energy_units_to_eV"):
        LockstepCalculator(path)
    expected = LockstepCalculator(alloy_model).get_potential_energy(copper())
    assert LockstepCalculator(path, energy_units_to_eV=1).get_potential_energy(copper()) == expected


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_outlives_the_original_and_the_file(alloy_model, tmp_path, duplicate):
    path = shutil.copy(alloy_model, tmp_path / "model")
    original = LockstepCalculator(path, threads=2)
    expected = original.get_forces(copper(2))
    original.get_forces(copper())
    path.unlink()
    twin = duplicate(original)
    original.set(threads=1)
    del original
    assert twin.parameters["threads"] == 2
    np.testing.assert_array_equal(twin.get_forces(copper(2)), expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_change_no_bit_and_do_not_hang_a_forked_worker(alloy_model):
    threaded = LockstepCalculator(alloy_model, threads=3)
    forces = threaded.get_forces(copper(4))
    np.testing.assert_array_equal(forces, LockstepCalculator(alloy_model, threads=1).get_forces(copper(4)))
    threaded.reset()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(forces, pool.apply_async(threaded.get_forces, [copper(4)]).get(60))


@pytest.mark.parametrize("name", ["frames.traj", "frames.xyz", "frames.db"])
def test_ase_saves_the_results(alloy_model, tmp_path, name):
    atoms = copper()
    atoms.calc = LockstepCalculator(alloy_model.parent)
    forces = atoms.get_forces()
    ase.io.write(tmp_path / name, atoms)
    np.testing.assert_allclose(ase.io.read(tmp_path / name).get_forces(), forces, atol=1e-8)


def test_threads_that_share_a_calculator_get_their_own_results(alloy_model, request):
    calculator = LockstepCalculator(alloy_model, threads=1)
    frames = [bulk("Cu", a=3.5 + 0.01 * index) for index in range(40)]
    expected = calculator.potential.predict(frames, threads=1).energy
    earlier = sys.getswitchinterval()
    request.addfinalizer(lambda: sys.setswitchinterval(earlier))
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(calculator.get_potential_energy, frames * 4)) == list(expected) * 4


def test_results_that_another_thread_has_replaced_are_not_handed_over(alloy_model):
    calculator, mine, other = LockstepCalculator(alloy_model, threads=1), copper(), bulk("Cu")
    energy = calculator.get_potential_energy(mine)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(calculator.get_forces, mine).result()
        assert calculator.results["energy"] == energy
        pool.submit(calculator.get_forces, other).result()
    with pytest.raises(lockstep.ArgumentError, match="another thread"):
        calculator.results["energy"]
    assert calculator.get_potential_energy(mine) == energy
