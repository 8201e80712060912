"""predict and test, against nequip's predictions and as the real ASE reads them."""

import bz2
import gzip
import json
import lzma
import os
import re
from pathlib import Path

import ase.io
import numpy as np
import pytest
from program import CASES, refusal, run, summary, under_mpiexec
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
    run("predict", model, "test.xyz", "-o", "out.xyz")
    before = {path: path.read_bytes() for path in work.iterdir()}
    for command in (["predict", model, "silicon.xyz", "-o", "out.xyz"], ["test", model, "silicon.xyz"]):
        message = refusal(*command)
        assert "silicon.xyz: frame 2" in message
        assert "Si" in message
    assert "overwrite" in refusal("predict", model, "test.xyz", "-o", "./test.xyz")
    assert "absent/out.xyz" in refusal("predict", model, "test.xyz", "-o", "absent/out.xyz")
    assert {path: path.read_bytes() for path in work.iterdir()} == before


@pytest.mark.parametrize("labels", ["energy=oops", "REF_energy=1 dft_energy=2"])
def test_only_predict_passes_over_unclear_labels(labels, work, trained):
    Path("bad.xyz").write_text(re.sub(r"energy=\S+", labels, Path("train.xyz").read_text(), count=1))
    command = ["train", "config.yaml", "data.test_file_path=null", "--out", "out"]
    command.append("data.split_dataset={file_path:bad.xyz,train:10,val:3,test:3}")
    writer = "trainer.callbacks=[{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:written}]"
    message = refusal(*command, writer)
    assert "bad.xyz: frame 1" in message
    assert message == refusal(*command)
    run("predict", trained / "model.safetensors", "bad.xyz", "-o", "out.xyz")


@pytest.mark.parametrize(
    ("pattern", "replacement", "notice"),
    [
        ("energy=", "MACE_energy=", "the energy, which no frame has"),
        (":forces:", ":gradients:", "the forces, which no frame has"),
        (r"energy=\S+", "energy=nan", "the energy, as no frame has a value but NaN"),
        (
            "energy=",
            'stress="nan nan nan nan nan nan" energy=',
            "the stress, as no frame has a value but NaN",
        ),
    ],
)
def test_a_label_that_no_frame_gives_is_left_out_with_a_notice(pattern, replacement, notice, work, trained):
    Path("other.xyz").write_text(re.sub(pattern, replacement, Path("test.xyz").read_text()))
    result = run("test", trained / "model.safetensors", "test.xyz", "other.xyz", "--json")
    (line,) = result.stderr.splitlines()
    assert f"other.xyz: leaving out {notice}" in line
    assert json.loads(result.stdout)


@pytest.mark.parametrize("command", ["train", "test", "predict"])
def test_several_ranks_refuse_a_pipe(command, work, trained):
    os.mkfifo("pipe.xyz")
    model = trained / "model.safetensors"
    arguments = {
        "train": ["config.yaml", "data.test_file_path=pipe.xyz", "--out", "out"],
        "test": [model, "pipe.xyz"],
        "predict": [model, "pipe.xyz", "-o", "out.xyz"],
    }
    result = run(command, *arguments[command], **under_mpiexec(2))
    assert result.stdout.count("rank ended with 2") == 2
    assert result.stderr.count("pipe.xyz is not a regular file") == 1


def test_one_rank_reads_a_pipe(work, trained):
    command = ["test", trained / "model.safetensors", "--json"]
    piped = run(*command, "/dev/stdin", launcher=["sh", "-c", 'cat test.xyz | "$@"', "sh"])
    assert piped.stdout == run(*command, "test.xyz").stdout


def test_predicting_again_takes_no_result_for_a_label(work, trained):
    given = ase.io.read("test.xyz")
    energy = given.get_potential_energy()
    given.cell = [20, 20, 20]
    given.calc.atoms.cell = given.cell
    ase.io.write("boxed.xyz", given)
    run("predict", trained / "model.safetensors", "boxed.xyz", "-o", "once.xyz")
    run("predict", trained / "model.safetensors", "once.xyz", "-o", "twice.xyz")
    atoms = ase.io.read("twice.xyz")
    names = {*atoms.info, *atoms.arrays}
    originals = {name for name in names if name.startswith("original_dataset_")}
    assert originals == {"original_dataset_energy", "original_dataset_forces"}
    assert {"previous_energy", "previous_energies", "previous_forces", "previous_stress"} <= names
    assert atoms.info["original_dataset_energy"] == energy


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", None)])
def test_the_output_is_compressed_as_its_name_says(ending, module, work, trained):
    command = ["predict", trained / "model.safetensors", "train.xyz", "-o"]
    run(*command, "out.xyz")
    run(*command, f"out.xyz.{ending}")
    packed, plain = (work / f"out.xyz.{ending}").read_bytes(), (work / "out.xyz").read_bytes()
    assert module.decompress(packed) == plain if module else packed.startswith(b"\x28\xb5\x2f\xfd")
    assert run("inspect", f"out.xyz.{ending}", "--json").stdout == run("inspect", "out.xyz", "--json").stdout
    (work / f"full.{ending}").symlink_to("/dev/full")
    assert "No space left" in run(*command, f"full.{ending}", status=1).stderr
