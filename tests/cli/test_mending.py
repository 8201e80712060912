"""The options that mend a file's labels."""

import json
import shlex

import ase.io
import numpy as np
import pytest
import yaml
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.units import Bohr, GPa, Hartree
from program import refusal, run

BRIEF = ("--size", "small", "--threads", 1, "trainer.max_steps=2")
SUMS = ("sum_energy", "sum_abs_force", "sum_stress_trace", "sum_stress_xy", "pairs")
MENDS = shlex.split(
    "--convert-energy Hartree --convert-forces Hartree/Bohr --convert-stress kbar --convert-length Bohr "
    "--negate-forces --negate-stress --stress-order vasp"
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """good.xyz, and spoilt.xyz, which needs every option."""
    monkeypatch.chdir(tmp_path)
    for seed in range(12):
        atoms = bulk("Cu", a=3.55 + 0.01 * seed, cubic=True)
        atoms.rattle(0.1, seed=seed)
        atoms.calc = EMT()
        energy, forces, stress = atoms.get_potential_energy(), atoms.get_forces(), atoms.get_stress()
        ase.io.write("good.xyz", atoms, append=True)
        atoms.calc = None
        atoms.set_cell(atoms.cell / Bohr, scale_atoms=True)
        atoms.info = {"REF_energy": energy / Hartree, "REF_stress": -10 / GPa * stress[[0, 1, 2, 5, 3, 4]]}
        atoms.arrays["REF_forces"] = -forces * Bohr / Hartree
        ase.io.write("spoilt.xyz", atoms, append=True)


def test_inspect_sees_the_good_labels():
    good = json.loads(run("inspect", "good.xyz", "--json", "--cutoff", 4).stdout)
    mended = json.loads(run("inspect", "spoilt.xyz", "--json", "--cutoff", 4, *MENDS).stdout)
    assert [mended[name] for name in SUMS] == pytest.approx([good[name] for name in SUMS], rel=1e-5)


def test_a_run_records_the_options_and_other_commands_take_them(tmp_path):
    advice = run("train", "spoilt.xyz", *MENDS, *BRIEF, "-o", "first").stdout
    assert "--convert-length Bohr" in advice
    own = yaml.safe_load((tmp_path / "first/config.yaml").read_text())["lockstep"]
    assert (own["convert_forces"], own["negate_stress"], own["stress_order"]) == (
        "Hartree/Bohr",
        True,
        "vasp",
    )
    run("train", "first/config.yaml", "--threads", 1, "-o", "again")
    model = tmp_path / "first/model.safetensors"
    assert model.read_bytes() == (tmp_path / "again/model.safetensors").read_bytes()

    good = json.loads(run("test", model, "good.xyz", "--json").stdout)
    assert json.loads(run("test", model, "spoilt.xyz", "--json", *MENDS).stdout) == pytest.approx(
        good, rel=1e-3
    )
    run("predict", model, "spoilt.xyz", *MENDS, "-o", "out.xyz")
    written, expected = ase.io.read("out.xyz"), ase.io.read("good.xyz")
    assert np.allclose(written.positions, expected.positions, atol=1e-6)
    assert np.allclose(written.arrays["original_dataset_forces"], expected.get_forces(), atol=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("inspect good.xyz --convert-forces Hartree", "--convert-forces: unknown unit 'Hartree'"),
        ("inspect good.xyz --stress-order xx,yy,zz,xy,yx,zx", "--stress-order: unknown order"),
        ("train good.xyz lockstep.convert_stress=psi", "unknown unit 'psi'"),
        ("train good.xyz --convert-energy Ry --energy-unit Ry", "converted labels are in eV"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal(*words.split())
