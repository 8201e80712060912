"""DFT output and databases, beside what ASE and the programs themselves make of them."""

import json
import shutil

import ase.io
import numpy as np
import pytest
from ase import units
from ase.calculators.singlepoint import SinglePointCalculator
from program import ROOT, run

DFT = ROOT / "tests/fixtures/dft"


@pytest.fixture
def converted(tmp_path):
    def convert(path, *options):
        run("convert", path, *options, "-o", tmp_path / "converted.xyz")
        frames = ase.io.read(tmp_path / "converted.xyz", ":")
        (tmp_path / "converted.xyz").unlink()
        return frames

    return convert


def assert_alike(found, expected, tolerance):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert list(ours.numbers) == list(theirs.numbers)
        assert list(ours.pbc) == list(theirs.pbc)
        np.testing.assert_allclose(ours.positions, theirs.positions, rtol=tolerance, atol=tolerance)
        np.testing.assert_allclose(ours.cell, theirs.cell, rtol=tolerance, atol=tolerance)
        for label in "energy", "forces", "stress":
            assert (label in ours.calc.results) == (label in theirs.calc.results)
            np.testing.assert_allclose(
                ours.calc.results.get(label, 0), theirs.calc.results.get(label, 0), rtol=tolerance
            )


@pytest.mark.parametrize("name", ["scf", "relax", "md", "vc-relax", "vc-md"])
def test_pw_is_read_as_ase_reads_it(converted, name):
    path = DFT / f"pw/{name}.out.gz"
    assert_alike(converted(path), ase.io.read(path, ":", format="espresso-out"), 2e-7)  # ASE has CODATA 2006


def test_a_hybrid_functional_gives_its_last_energy(converted):
    (frame,) = converted(DFT / "pw/hybrid.out.gz")
    assert frame.get_potential_energy() == pytest.approx(-14.36794806 * units.Ry, rel=1e-7)


@pytest.mark.parametrize("name", ["npt", "geo", "cell"])
def test_a_step_of_cp2k_is_what_it_gives_for_that_structure_alone(converted, name):
    alone = json.loads((DFT / f"cp2k/{name}.json").read_text())
    frame = converted(DFT / f"cp2k/{name}-pos-1.xyz")[1]
    assert frame.get_potential_energy() == pytest.approx(alone["energy"] * units.Hartree, rel=1e-7)
    np.testing.assert_allclose(frame.get_forces() * units.Bohr / units.Hartree, alone["forces"], atol=1e-8)
    np.testing.assert_array_equal(frame.cell[:].ravel(), np.loadtxt(DFT / f"cp2k/{name}-1.cell")[1, 2:11])
    np.testing.assert_array_equal(
        frame.positions, ase.io.read(DFT / f"cp2k/{name}-pos-1.xyz", 1, "xyz").positions
    )


@pytest.mark.parametrize("name", ["mixed.traj", "mixed.db"])
def test_frames_of_any_size_and_periodicity_come_back(converted, work, name):
    frames = ase.io.read("train.xyz", ":5") + ase.io.read(DFT / "ase/frames.traj", ":2")
    frames[-1].pbc = [True, False, True]
    frames[-1].calc = SinglePointCalculator(frames[-1], **frames[-1].calc.results)
    frames[0].info = {"note": 'a "b" = c\n', "odd key": 1, "gap": np.nan, "nested": {"a": [1, [2]]}}
    ase.io.write(name, frames)
    assert_alike(converted(name), frames, 0)


def test_a_trajectory_gives_the_free_energy_and_keeps_its_keys(converted, work):
    (atoms,) = ase.io.read(DFT / "ase/frames.traj", ":1")
    atoms.calc = SinglePointCalculator(atoms, energy=-1.0, free_energy=-2.0, forces=atoms.get_forces())
    atoms.info = {"note": 'a "b" = c', "dipole_of_mine": [1.0, 2.0, 3.5]}
    atoms.write("one.traj")
    inspected = run("inspect", "one.traj", "--keys", "energy=free_energy", "--json")
    assert json.loads(inspected.stdout)["sum_energy"] == -2
    (frame,) = converted("one.traj")
    assert frame.info["note"] == 'a "b" = c'
    assert list(frame.info["dipole_of_mine"]) == [1, 2, 3.5]


def test_a_folder_sums_up_the_steps_that_it_leaves_out(tmp_path):
    shutil.copytree(DFT / "pw", tmp_path / "runs")
    for file in DFT.glob("cp2k/nve*"):
        shutil.copy(file, tmp_path / "runs")
    result = run("inspect", tmp_path / "runs", "--json", status=None)
    assert "leaving out 6 of 22 steps: 4 unconverged, 2 not written in full" in result.stderr


def test_any_container_trains_the_same_model_from_a_config(work):
    def model(kind, path):
        transforms = (
            "[{_target_:nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper,model_type_names:${types}},"
            "{_target_:nequip.data.transforms.NeighborListTransform,r_max:${cutoff}}]"
        )
        dataset = f"{{_target_:nequip.data.dataset.{kind},file_path:'{DFT / path}',transforms:{transforms}}}"
        run(
            *("train", "config.yaml", "--out", "out", "--threads", 1, "--fresh", "types=[Al,Cu]"),
            *(
                "data._target_=nequip.data.datamodule.NequIPDataModule",
                "~data.transforms",
                "~data.test_file_path",
            ),
            *("~data.split_dataset", f"+data.split_dataset=[{{dataset:{dataset},train:8,val:2,test:2}}]"),
            "+trainer.max_steps=2",
        )
        return (work / "out/model.safetensors").read_bytes()

    assert model("NequIPLMDBDataset", "nequip/frames.lmdb.gz") == model("ASEDataset", "ase/frames.aselmdb.gz")

    run("predict", "out", DFT / "vasp/OUTCAR", "-o", "predicted.xyz")
    labels = [atoms.info["original_dataset_energy"] for atoms in ase.io.read("predicted.xyz", ":")]
    frames = ase.io.read(DFT / "ase/frames.traj", ":")
    np.testing.assert_allclose(labels, [frames[k].get_potential_energy() for k in (0, 4, 5)], atol=1e-8)


def test_training_takes_a_file_with_no_ending_for_data(work):
    shutil.copy(DFT / "vasp/OUTCAR", work)
    shutil.copytree(DFT / "deepmd/npy", work / "system")
    for data in "OUTCAR", "system":
        run("train", data, "--size", "small", "--threads", 1, "trainer.max_steps=1", "--out", f"of-{data}")
        assert (work / f"of-{data}/model.safetensors").exists()

    # VASP's energy is the free energy, so the model is tested against that.
    (atoms,) = ase.io.read(DFT / "ase/frames.traj", ":1")
    atoms.calc = SinglePointCalculator(atoms, energy=-1.0, free_energy=-2.0, forces=atoms.get_forces())
    atoms.write("both.traj")
    assert "taking the free energy" in run("test", "of-OUTCAR", "both.traj").stderr
