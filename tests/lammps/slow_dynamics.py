"""Every network gives the CPU's bits on a device, in ASE and in LAMMPS: `make test-dynamics`."""

import dataclasses
from pathlib import Path

import md
import numpy as np
import pytest
from ase import units
from ase.md.verlet import VelocityVerlet
from devices import TEST_DEVICE, mock_cuda
from md import crystal, lammps, measuring, pair_style, system, write_committee, write_model
from on_devices import SPREADS, assert_same_on_a_device, slab
from program import ROOT

from lockstep import Potential
from lockstep.ase import LockstepCalculator

pytestmark = pytest.mark.device

FOREIGN = {
    "mace": ("mace/tiny_two_heads.model", "pt_head", ["Cu", "H", "Al"]),
    "mace_nonlinear": ("mace/tiny_nonlinear.model", "omat_pbe", ["Cu", "H", "Al"]),
    "sevennet": ("sevennet/two_modes.pth", "PBE", ["Cu", "Ni", "Al"]),
}


@pytest.fixture(params=["nequip", "allegro", "nequip_committee", "allegro_committee", *FOREIGN])
def potential(request, monkeypatch):
    """md.TYPES are its elements. The committees are in float64."""
    if request.param in FOREIGN:
        file, head, types = FOREIGN[request.param]
        monkeypatch.setattr(md, "TYPES", types)
        return Potential(ROOT / "tests/fixtures" / file, head=head)

    architecture, _, committee = request.param.partition("_")
    if committee:
        write_committee(architecture)
    else:
        write_model(architecture, dtype="float32")
    return Potential("model.safetensors")


def test_dynamics_in_ase(potential):
    ends = []
    for device in ("cpu", TEST_DEVICE):
        atoms = crystal((2, 3, 3), tilt=0.2)
        atoms.set_velocities(np.random.default_rng(0).normal(scale=0.2, size=(len(atoms), 3)))
        atoms.calc = LockstepCalculator(potential, device=device, skin=0.2)
        VelocityVerlet(atoms, 0.5 * units.fs).run(12)
        assert atoms.calc.runs_on.startswith(device)
        assert 1 < atoms.calc._workspaces[0].search_count < 12

        atoms.get_stresses()
        ends.append(
            atoms.calc.results | {"positions": atoms.positions, "flux": atoms.calc.get_heat_flux(atoms)}
        )
    np.testing.assert_equal(*ends)


def test_a_batch(potential):
    frames = [crystal((1 + seed % 3, 2, 1 + seed % 2), tilt=0.2, seed=seed) for seed in range(8)]
    for seed, atoms in enumerate(frames):
        atoms.pbc = [seed & 1, seed & 2, seed & 4]
    found = [dataclasses.asdict(potential.predict(frames, device=name)) for name in ("cpu", TEST_DEVICE)]
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_a_slab_that_leaves_a_rank_empty(potential, ranks, monkeypatch):
    options = {"head": potential.head, "settings": SPREADS * (potential.members > 1)}
    atoms = assert_same_on_a_device(slab(ranks), potential.path, ranks, monkeypatch, **options)
    assert len(set(atoms.get_tags())) == max(ranks - 1, 1)


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "comm_style tiled\nfix share all balance 8 0.9 rcb\n",
        "unfix move\nfix move all npt temp 3000 3000 0.1 tri 0 0 0.1\n",
        "fix swap all atom/swap 3 3 1 1e5 types 1 3\n",
        "fix squeeze all deform 1 x scale 0.7 y scale 0.7\n",
        "compute j all lockstep/heat/flux\nfix j all ave/time 2 1 2 c_j[*] file j.dump format ' %.17g'\n",
    ],
    ids=["bricks", "tiles", "pressure", "swaps", "more pairs at each step", "heat flux"],
)
def test_a_crystal_with_inner_atoms(settings, monkeypatch):
    write_model("nequip", dtype="float32")
    start = "processors 2 1 1\n" + system(crystal((14, 3, 3), tilt=0.02))
    assert_same_on_a_device(start, "model.safetensors", 2, monkeypatch, settings=settings, steps=20)


def test_the_device_may_change_between_runs(monkeypatch):
    write_model("nequip", dtype="float32")
    there_and_back = (
        f"run 2\npair_style lockstep device {TEST_DEVICE}\nrun 2\npair_style lockstep device cpu\nrun 2\n"
    )
    output = lammps(system(crystal((3, 3, 3))) + pair_style() + there_and_back + "run 2\n")
    assert [line.split()[5] for line in output.splitlines() if "Lockstep runs" in line] == [
        "cpu",
        TEST_DEVICE,
        "cpu",
    ]


def test_two_atoms_on_one_spot_are_named():
    write_model("nequip", dtype="float32")
    atoms = crystal((4, 3, 3))
    atoms.positions[22] = atoms.positions[19]
    output = lammps(system(atoms) + pair_style(options=f"device {TEST_DEVICE}") + "run 0\n", 2, fails=True)
    assert "same spot" in output
    assert "atom IDs 20 and 23" in output or "atom IDs 23 and 20" in output


def on_mock_gpus(monkeypatch, count, fault=""):
    """The start of a script for a machine that has them."""
    write_model("nequip", dtype="float32")
    for name, value in mock_cuda(count, fault).items():
        monkeypatch.setenv(name, value)
    return system(crystal((4, 4, 2))) + pair_style(options="device auto")


@pytest.mark.parametrize("partitions", [(), ("-partition", "2x2", "-pscreen", "screen")])
def test_ranks_are_dealt_to_the_gpus_of_cuda(partitions, monkeypatch):
    output = lammps(on_mock_gpus(monkeypatch, 4) + measuring(2), 4, arguments=partitions)
    output += "".join(screen.read_text() for screen in Path().glob("screen.*"))
    assert all(f"runs 1 rank on cuda:{index} " in output for index in range(4))


def test_ranks_that_see_other_gpus_each_take_their_first(monkeypatch, tmp_path):
    binder = tmp_path / "bind.sh"
    binder.write_text(
        "#!/bin/sh\nfirst=$((2 * ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}))\n"
        f'CUDA_VISIBLE_DEVICES=$first,$((first + 1)) exec "{md.LAMMPS}" "$@"\n'
    )
    binder.chmod(0o755)
    monkeypatch.setattr(md, "LAMMPS", binder)
    output = lammps(on_mock_gpus(monkeypatch, 4) + "run 0\n", 2)
    assert "runs 1 rank on cuda:0 Mock GPU 0" in output
    assert "runs 1 rank on cuda:0 Mock GPU 2" in output


def test_a_gpu_that_is_lost_ends_the_job(monkeypatch):
    output = lammps(on_mock_gpus(monkeypatch, 2, "lost:400") + "fix move all nve\nrun 100\n", 2, fails=True)
    assert "Pair style lockstep: cuda:" in output
    assert "atom IDs" not in output
