"""The ASE calculator and batch prediction give the CPU's bits on a device."""

import dataclasses
import multiprocessing
import pickle

import numpy as np
import pytest
from ase import units
from ase.build import bulk
from ase.md.verlet import VelocityVerlet
from devices import SHARED_KERNELS, TEST_DEVICE
from program import MODEL

import lockstep
from lockstep import Structure
from lockstep.ase import LockstepCalculator

pytestmark = pytest.mark.device


@pytest.fixture(scope="module")
def potential(alloy_config):
    overrides = [
        *SHARED_KERNELS,
        f"{MODEL}.model_dtype=float32",
        "++lockstep.committee=2",
        "trainer.max_epochs=1",
    ]
    out = alloy_config.with_name("committee")
    return lockstep.Potential(lockstep.train(alloy_config, overrides, out=out, threads=1, quiet=True).model)


def alloy(repeats, seed=0):
    atoms = bulk("Cu", a=3.7).repeat(repeats)
    atoms.symbols[::3] = "Au"
    atoms.rattle(0.1, seed=seed)
    return atoms


def test_dynamics_follow_the_path_of_the_cpu(potential):
    ends = []
    for device in ("cpu", TEST_DEVICE):
        atoms = alloy((2, 2, 1))
        atoms.calc = pickle.loads(pickle.dumps(LockstepCalculator(potential, device=device)))
        VelocityVerlet(atoms, 5 * units.fs).run(4)
        atoms.get_stresses()
        assert atoms.calc.runs_on.startswith(device)
        ends.append(
            atoms.calc.results | {"positions": atoms.positions, "flux": atoms.calc.get_heat_flux(atoms)}
        )
    np.testing.assert_equal(*ends)

    atoms.calc.set(device="cpu")
    assert atoms.calc.runs_on == "cpu"


def test_a_batch_and_its_features_are_those_of_the_cpu(potential):
    frames = [alloy((size, 1, 2), size) for size in (1, 3, 2)]
    frames += [Structure([], np.empty((0, 3))), Structure([29, 79], [[0, 0, 0], [0, 0, 2.3]])]
    on_cpu, on_device = (
        dataclasses.asdict(potential.predict(frames, device=d)) for d in ("cpu", TEST_DEVICE)
    )
    np.testing.assert_equal(on_device, on_cpu)
    np.testing.assert_equal(potential.features(frames, device=TEST_DEVICE), potential.features(frames))
    assert potential._on_devices[TEST_DEVICE].device.startswith(TEST_DEVICE)

    with pytest.raises(lockstep.InputError, match=r"structures\[5\]: .*same spot"):
        potential.predict([*frames, Structure([29, 29], np.zeros((2, 3)))], device=TEST_DEVICE)


def predict_after_a_fork(potential):
    with pytest.raises(lockstep.ArgumentError, match="spawn"):
        potential.predict(alloy(1), device=TEST_DEVICE)
    with pytest.raises(lockstep.ArgumentError, match="spawn"):
        LockstepCalculator(potential, device=TEST_DEVICE)
    assert np.isfinite(potential.predict(alloy(1)).energy)


def test_a_forked_process_is_refused_the_device_and_keeps_the_cpu(potential):
    potential.predict(alloy(1), device=TEST_DEVICE)
    child = multiprocessing.get_context("fork").Process(
        target=predict_after_a_fork, args=(potential,), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("device", ["gpu", "", "cpu\0", 0, "opencl:63"])
def test_a_device_that_is_not_there_is_refused(potential, device):
    with pytest.raises(ValueError, match=r"opencl|OpenCL"):
        LockstepCalculator(potential, device=device)
