"""Which labels train and test find in a file, and what they refuse."""

import json
import re
import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from ase.units import kcal, mol
from program import ROOT, refusal, run
from safetensors.numpy import load_file

BRIEF = ("--size", "small", "--threads", 1, "trainer.max_steps=2")
CONFIG = ("config.yaml", "--threads", 1, "trainer.max_epochs=1")
pytestmark = pytest.mark.usefixtures("work")


def rewrite(pattern, replacement, count=0, path="other.xyz"):
    Path(path).write_text(re.sub(pattern, replacement, Path("train.xyz").read_text(), count=count))
    return path


def tensors(folder):
    return {name: values.tobytes() for name, values in load_file(f"{folder}/model.safetensors").items()}


@pytest.fixture(scope="module")
def control(pristine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")
    run("train", pristine / "train.xyz", *BRIEF, "-o", folder)
    return tensors(folder)


def with_rubbish(keys):
    """The training frames, and then other geometries with absurd labels."""
    text = re.sub(r"energy=\S+", f"energy=500 {keys}", Path("test.xyz").read_text())
    Path("other.xyz").write_text(Path("train.xyz").read_text() + text)


@pytest.mark.parametrize(
    ("spoil", "notice", "key"),
    [
        (lambda: rewrite(":forces:", ":forces_pbe:"), "the forces from forces_pbe", "guess_keys"),
        (lambda: rewrite("energy=", "potential_energy="), "the energy from potential_energy", "guess_keys"),
        (
            lambda: rewrite("energy=", "energy=0.5 free_energy="),
            "taking the free energy",
            "prefer_free_energy",
        ),
        (lambda: with_rubbish("weight=0"), "leaving out 4 of 20 frames", "frame_weights"),
        (
            lambda: with_rubbish("config_energy_weight=0 config_forces_weight=0"),
            "leaving out 4 of 20 frames",
            "frame_weights",
        ),
    ],
)
def test_data_alone_give_the_model_of_the_plain_file(spoil, notice, key, control):
    spoil()
    assert notice in run("train", "other.xyz", *BRIEF, "-o", "run").stderr
    assert tensors("run") == control
    assert yaml.safe_load(Path("run/config.yaml").read_text())["lockstep"][key] is True


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause", "way_on"),
    [
        (r"energy=(\S+)", r"energy_a=\1 energy_b=3", "under energy_a, energy_b", "energy=energy_a"),
        ("energy=", "energy=1 REF_energy=", "REF_energy differs from energy", "energy=REF_energy"),
        ("energy=", "U=", "no energy is among species, pos, forces, U", "energy="),
        (":forces:", ":dEdR:", "the forces are under dEdR", "forces=dEdR"),
    ],
)
def test_a_label_is_not_dropped_in_silence(pattern, replacement, cause, way_on):
    assert cause in refusal("train", rewrite(pattern, replacement), *BRIEF)
    run("train", "other.xyz", *BRIEF, "--keys", way_on, "--dry-run")


@pytest.mark.parametrize(("column", "cause"), [("forces_pbe", "forces_pbe may"), ("momenta", "pos, momenta")])
def test_a_config_guesses_no_key_and_lists_those_that_there_are(column, cause):
    assert cause in refusal(
        "train", *CONFIG, f"data.split_dataset.file_path={rewrite(':forces:', f':{column}:')}"
    )


def test_a_model_of_the_free_energy_is_tested_against_it():
    run("train", rewrite("energy=", "energy=0.5 free_energy="), *BRIEF, "-o", "run")
    assert (
        run("test", "run", "other.xyz", "--json").stdout == run("test", "run", "train.xyz", "--json").stdout
    )


def test_a_config_takes_the_energy_as_nequip_does():
    run("train", *CONFIG, "-o", "plain")
    rewrite("energy=", "free_energy=0.5 energy=", path="train.xyz")
    assert "taking the energy, as nequip does" in run("train", *CONFIG, "-o", "run").stderr
    assert tensors("run") == tensors("plain")


def test_a_config_must_say_what_a_weight_of_zero_means():
    run("train", *CONFIG, "-o", "plain")
    rewrite("energy=", "config_forces_weight=0 energy=", count=5, path="train.xyz")
    assert "lockstep.frame_weights=true" in refusal("train", *CONFIG)
    run("train", *CONFIG, "lockstep.frame_weights=false", "-o", "ignored")
    run("train", *CONFIG, "lockstep.frame_weights=true", "-o", "used")
    assert tensors("plain") == tensors("ignored") != tensors("used")


@pytest.mark.parametrize("is_labelled", [False, True])
def test_predictions_are_not_labels(is_labelled, trained):
    frames = ase.io.read("train.xyz", ":")
    ase.io.write("in.xyz", frames if is_labelled else [atoms.copy() for atoms in frames])
    run("predict", trained, "in.xyz", "-o", "out.xyz")
    message = refusal("test", trained, "out.xyz")
    assert "these are predictions" in message
    assert "these are predictions" in run("train", "out.xyz", *BRIEF, status=2).stderr
    run("train", "out.xyz", *BRIEF, "--trust-labels", "--dry-run")

    own, *original = re.findall(r"--keys (\S+?)\.?\s", message)
    errors = json.loads(run("test", trained, "out.xyz", "--keys", own, "--json").stdout)
    assert errors["test0_epoch/forces_mae"] == 0
    assert len(original) == is_labelled
    for keys in original:
        labels = run("test", trained, "out.xyz", "--keys", keys, "--json").stdout
        assert labels == run("test", trained, "train.xyz", "--json").stdout


def test_stated_units_are_not_converted_under_a_configs_own_shifts():
    shifts = "training_module.model.per_type_energy_shifts=-2"
    run("train", *CONFIG, shifts, "-o", "plain")
    rewrite("energy=", "energy_unit=kcal/mol force_unit=kcal/mol/Ang energy=", path="train.xyz")
    assert "set lockstep.energy_unit" in refusal("train", *CONFIG, shifts)
    run("train", *CONFIG, shifts, "lockstep.energy_unit=kcal/mol", "--trust-labels", "-o", "run")
    assert tensors("run") == tensors("plain")


def test_npz_padding_units_and_unusual_names():
    numbers = np.array([[8, 1, 1], [0, 1, 1]])
    positions = np.arange(18.0).reshape(2, 3, 3)
    positions[1, 0] = np.nan
    arrays = {"Z": numbers, "R": positions, "pbe_energy": [1.0, 2.0], "F": np.ones((2, 3, 3))}
    np.savez("padded.npz", **arrays, e_unit="kcal/mol", r_unit=b"nm")
    found = json.loads(run("inspect", "padded.npz", "--json").stdout)
    assert found["species"] == {"H": 4, "O": 1}
    assert (found["sum_energy"], found["sum_abs_force"]) == pytest.approx((3 * kcal / mol, 1.5 * kcal / mol))


def test_a_large_file_has_a_store_for_each_conversion():
    frame = "1\nenergy=1 note=" + "x" * 10000 + "\nH 0 0 0\n"
    Path("large.xyz").write_text(frame * 900)
    for words, total in [((), 900), (("--convert-energy", "meV"), 0.9)]:
        shown = run("inspect", "large.xyz", "--json", *words, env={"LS_STORE_DIR": "stores"}).stdout
        assert json.loads(shown)["sum_energy"] == pytest.approx(total)
    assert len(list(Path("stores").glob("*.store"))) == 2


def test_a_run_of_the_first_release_goes_on_with_its_own_reading():
    """The keys that are added here meant nothing to that release, so its checkpoint is of these frames."""
    stored = ROOT / "tests/fixtures/formats/run-v1"
    added = 'energy-unit=hartree config_forces_weight=0 virial="1 2 3 4 5 6" energy='
    Path("frames.xyz").write_text((stored / "frames.xyz").read_text().replace("energy=", added))
    Path("run/checkpoints").mkdir(parents=True)
    Path("run/config.yaml").write_text("# The resolved config of a Lockstep run.\n")
    shutil.copy(stored / "step-6.ckpt", "run/checkpoints/step-000000006.ckpt")
    shutil.copy(stored / "metrics.csv", "run")

    for start, epochs in [(6, 2), (8, 3)]:
        words = (stored / "config.yaml", f"trainer.max_epochs={epochs}", "--threads", 1)
        assert f"after step {start}," in run("train", *words, "-o", "run").stdout
    assert "weight of 0" in refusal("train", *words, "-o", "new")
