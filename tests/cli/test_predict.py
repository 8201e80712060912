"""predict and test, against nequip's predictions and as the real ASE reads them."""

import json
from pathlib import Path

import ase.io
import numpy as np
import pytest
from program import CASES, refusal, run, summary
from safetensors.numpy import load_file


@pytest.mark.parametrize("case", ["l1_parity_zbl", "l2_parity_mixed_pbc", "l3_parity_triclinic"])
def test_ase_reads_the_predictions_that_nequip_makes(case, tmp_path):
    folder = CASES / case
    run(
        "train",
        folder / "config.yaml",
        "trainer.max_epochs=0",
        "--init",
        folder / "weights.safetensors",
        "--out",
        tmp_path,
    )
    run("predict", tmp_path / "model.safetensors", folder / "frames.xyz", "-o", tmp_path / "out.xyz")
    frames, inputs = ase.io.read(tmp_path / "out.xyz", ":"), ase.io.read(folder / "frames.xyz", ":")
    expected = load_file(folder / "expected.safetensors")

    def assert_close(found, name):
        np.testing.assert_allclose(found, expected[name], rtol=0, atol=1e-8, err_msg=name)

    assert_close([atoms.get_potential_energy() for atoms in frames], "total_energy")
    assert_close(np.concatenate([atoms.get_potential_energies() for atoms in frames]), "atomic_energy")
    assert_close(np.concatenate([atoms.get_forces() for atoms in frames]), "forces")
    for atoms, given, stress in zip(frames, inputs, expected["stress"], strict=True):
        assert atoms == given
        assert atoms.info["original_dataset_energy"] == given.get_potential_energy()
        np.testing.assert_array_equal(atoms.arrays["original_dataset_forces"], given.get_forces())
        if atoms.pbc.any():
            np.testing.assert_allclose(atoms.get_stress(voigt=False), stress, rtol=0, atol=1e-8)


def test_predict_needs_no_labels_keeps_other_fields_and_order(work, trained):
    inputs = [atoms.copy() for atoms in ase.io.read("train.xyz", ":") * 3]
    for number, atoms in enumerate(inputs):
        atoms.info |= {"number": number, "note": 'two "words"'}
        atoms.set_tags(range(len(atoms)))
    ase.io.write("bare.xyz", inputs)
    model = trained / "model.safetensors"
    run("predict", model, "bare.xyz", "-o", "out.xyz", "--threads", 2)
    for atoms, given in zip(ase.io.read("out.xyz", ":"), inputs, strict=True):
        assert atoms.info == given.info
        assert list(atoms.get_tags()) == list(given.get_tags())
        assert np.isfinite(atoms.get_forces()).all()
    assert (
        run("predict", model, "bare.xyz", "-o", "/dev/stdout", "--threads", 1).stdout
        == Path("out.xyz").read_text()
    )
    assert "no energy or forces" in refusal("test", model, "bare.xyz")


def test_errors_agree_with_the_run_and_with_the_predictions(work, trained):
    model = trained / "model.safetensors"
    errors = json.loads(run("test", model, "test.xyz", "train.xyz", "--json").stdout)
    for name in ("forces_mae", "forces_rmse", "total_energy_mae", "per_atom_energy_rmse"):
        assert errors[f"test0_epoch/{name}"] == summary(trained)["metrics"][f"test0_epoch/{name}"]

    run("predict", model, "train.xyz", "-o", "out.xyz")
    misses = [
        atoms.get_forces() - atoms.arrays["original_dataset_forces"] for atoms in ase.io.read("out.xyz", ":")
    ]
    assert errors["test1_epoch/forces_mae"] == pytest.approx(np.abs(np.concatenate(misses)).mean(), abs=1e-8)

    rows = [line.split() for line in run("test", model, "test.xyz").stdout.splitlines()]
    assert ["test0_epoch/forces_mae", f"{errors['test0_epoch/forces_mae']:.6g}", "eV/Å"] in rows


def test_keys_choose_the_labels(work, trained):
    Path("other.xyz").write_text(Path("test.xyz").read_text().replace(":forces:", ":F:"))
    model = trained / "model.safetensors"
    renamed = run("test", model, "other.xyz", "--keys", "forces=F", "--json")
    assert renamed.stdout == run("test", model, "test.xyz", "--json").stdout


def test_a_failed_prediction_loses_nothing(work, trained):
    model = trained / "model.safetensors"
    Path("silicon.xyz").write_text(Path("test.xyz").read_text().replace("\nC ", "\nSi "))
    Path("out.xyz").write_text("earlier")
    before = {path: path.read_bytes() for path in work.iterdir()}
    for command in (["predict", model, "silicon.xyz", "-o", "out.xyz"], ["test", model, "silicon.xyz"]):
        message = refusal(*command)
        assert "silicon.xyz: frame 2" in message
        assert "Si" in message
    assert "overwrite" in refusal("predict", model, "test.xyz", "-o", "./test.xyz")
    assert "absent/out.xyz" in refusal("predict", model, "test.xyz", "-o", "absent/out.xyz")
    assert {path: path.read_bytes() for path in work.iterdir()} == before
