"""Runs docs/torchsim.md, and TorchSim's own checks of a model, with the real package."""

import copy
import pickle

import ase.io
import numpy as np
import pytest
import torch
import torch_sim as ts
from ase.build import bulk, molecule
from ase.calculators.morse import MorsePotential
from ase.filters import FrechetCellFilter
from ase.optimize import LBFGS
from crystals import labelled, shaken, train, train_copper
from devices import SHARED_KERNELS, TEST_DEVICE
from manual import TORCHSIM, blocks_of
from program import MODEL
from reader import Reader
from torch_sim.models.interface import SumModel, validate_model_outputs
from torch_sim.models.lennard_jones import LennardJonesModel

import lockstep
from lockstep.ase import LockstepCalculator
from lockstep.torchsim import LockstepModel

ON_EACH_DEVICE = pytest.mark.parametrize("device", ["cpu", TEST_DEVICE])
KINDS = [bulk("Si", cubic=True), bulk("Mg").repeat(2), bulk("Fe").repeat(2), molecule("C6H6", vacuum=4)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    train_copper(folder / "runs/copper", 600)
    return folder


@pytest.fixture(scope="module")
def committee(tmp_path_factory):
    """Of the elements that TorchSim's checks use."""
    folder = tmp_path_factory.mktemp("committee") / "run"
    morse = MorsePotential(r0=2, rho0=2)
    frames = [labelled(atoms, morse) for kind in KINDS for atoms in shaken(kind, 8)]
    train(folder, frames, 4, "--committee", 2, *SHARED_KERNELS, f"{MODEL}.num_features=8")
    return folder


def relaxed_by_ase(model):
    crystal = bulk("Cu")
    crystal.calc = LockstepCalculator(model)
    LBFGS(FrechetCellFilter(crystal), logfile=None).run(fmax=1e-4)
    return crystal


def test_the_page_finds_the_crystal_that_ase_does(home):
    reader = Reader(home)
    for block in blocks_of(TORCHSIM):
        reader.follow(block)

    crystal, relaxed = relaxed_by_ase(home / "runs/copper"), ase.io.read(home / "relaxed.xyz", ":")
    sizes = np.array([len(atoms) for atoms in relaxed])
    assert (len(relaxed), set(sizes)) == (1000, {2, 4})
    assert np.loadtxt(home / "energies.txt") / sizes == pytest.approx(
        crystal.get_potential_energy(), abs=1e-3
    )
    assert [atoms.get_volume() / len(atoms) for atoms in relaxed] == pytest.approx(
        [crystal.get_volume()] * 1000, rel=0.01
    )


@ON_EACH_DEVICE
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_torchsims_own_checks_pass(committee, device, dtype):
    model = LockstepModel(committee, device=device, dtype=dtype)
    assert model.runs_on.startswith(device)
    validate_model_outputs(model, model.device, dtype)


@ON_EACH_DEVICE
def test_a_batch_has_the_bits_of_the_ase_calculator(committee, device):
    frames = [atoms for kind in KINDS for atoms in shaken(kind, 2)] + [molecule("CH4")]
    frames[0].pbc = [True, False, True]
    model = LockstepModel(committee, device=device, energy_units_to_eV=0.3)
    state = ts.io.atoms_to_state(frames, model.device, model.dtype)
    calculator = LockstepCalculator(committee, energy_units_to_eV=0.3)

    for same in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        found = {name: values.cpu().numpy() for name, values in same(state).items()}
        for index, atoms in enumerate(frames):
            rows = state.system_idx.cpu().numpy() == index
            atoms.calc = calculator
            assert found["energy"][index] == atoms.get_potential_energy()
            assert (found["forces"][rows] == atoms.get_forces()).all()
            assert (found["forces_std"][rows] == calculator.get_property("forces_std", atoms)).all()
            assert (found["stress"][index] == (atoms.get_stress(voigt=False) if atoms.cell else 0)).all()


@pytest.mark.parametrize("optimizer", [ts.Optimizer.fire, ts.Optimizer.lbfgs, ts.Optimizer.bfgs])
def test_an_optimizer_ends_at_the_same_bits_on_a_device(home, optimizer):
    frames = list(shaken(bulk("Cu", a=3.6, cubic=True), 6, strains=(0.99, 1.01), rattles=(0.02, 0.08)))
    ends = []
    for device in ("cpu", TEST_DEVICE):
        model = LockstepModel(home / "runs/copper", device=device)
        relaxed = ts.optimize(
            frames,
            model,
            optimizer=optimizer,
            convergence_fn=ts.generate_force_convergence_fn(force_tol=0.005),
            autobatcher=ts.InFlightAutoBatcher(model, memory_scales_with="n_atoms", max_memory_scaler=16),
        )
        assert relaxed.forces.norm(dim=1).max() < 0.005
        ends.append((model.device, relaxed.positions.cpu()))

    (first_place, first), (second_place, second) = ends
    torch.testing.assert_close(
        first, second, rtol=0, atol=0 if first_place == second_place else 1e-3
    )  # torch's own sums


def test_dynamics_in_bins_conserves_energy(home):
    model = LockstepModel(home / "runs/copper", device="cpu")
    frames = [bulk("Cu", a=3.6, cubic=True).repeat((2, 1, size)) for size in (1, 2, 1)]
    batcher = ts.BinningAutoBatcher(model, memory_scales_with="n_atoms", max_memory_scaler=16)
    options = {"integrator": ts.Integrator.nve, "temperature": 600, "timestep": 0.002, "autobatcher": batcher}
    torch.manual_seed(0)
    start = ts.integrate(frames, model, n_steps=1, **options)
    end = ts.integrate(start, model, n_steps=40, **options)

    def total(state):
        return state.energy + ts.calc_kinetic_energy(
            masses=state.masses, momenta=state.momenta, system_idx=state.system_idx
        )

    assert ((total(end) - total(start)).abs() < 0.02 * (end.energy - start.energy).abs()).all()


def test_it_can_be_summed_with_a_model_of_torchsims(home):
    ours = LockstepModel(home / "runs/copper", device="cpu")
    theirs = LennardJonesModel(sigma=2.3, epsilon=0.01, cutoff=5, device=ours.device, dtype=ours.dtype)
    state = ts.io.atoms_to_state(list(shaken(bulk("Cu", cubic=True), 2)), ours.device, ours.dtype)
    assert torch.equal(
        SumModel(ours, theirs)(state)["forces"], ours(state)["forces"] + theirs(state)["forces"]
    )


@ON_EACH_DEVICE
def test_a_bad_structure_is_named(home, device):
    model = LockstepModel(home / "runs/copper", device=device)
    state = ts.io.atoms_to_state([bulk("Cu"), bulk("Si")], model.device, model.dtype)
    with pytest.raises(lockstep.InputError, match=r"structures\[1\]: atom 1 is Si"):
        model(state)
