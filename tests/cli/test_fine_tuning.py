"""Configs that start from a saved model, of nequip's or ours."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from exchange import FILES, FRAMES, KINDS, assert_predicts, assert_same_tensors, description, imported
from program import refusal, run
from safetensors.numpy import load_file

CASES = yaml.safe_load((FILES / "cases.yaml").read_text())
PACKAGE = FILES / "nequip_full.nequip.zip"
SCALES, SHIFTS = (f"model.func.per_type_energy_scale_shift.{name}" for name in ("scales", "shifts"))
STILL = "training_module.optimizer.lr=0"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FRAMES, tmp_path)


def config(model, path="config.yaml", **others):
    """The fixtures' own config, with another model."""
    common = CASES["common"]
    trainer = {"_target_": "lightning.Trainer", "max_epochs": 2}
    whole = common | {"trainer": trainer, "training_module": common["training_module"] | {"model": model}}
    Path(path).write_text(yaml.safe_dump(whole | others, sort_keys=False))
    return path


def from_package(path=PACKAGE):
    return {"_target_": "nequip.model.ModelFromPackage", "package_path": str(path)}


def from_checkpoint(path):
    return {
        "_target_": "nequip.model.ModelFromCheckpoint",
        "checkpoint_path": str(path),
        "compile_mode": "eager",
    }


def modified(model=None, **arguments):
    modifiers = [
        {"modifier": "enable_OpenEquivariance"},
        {"modifier": "modify_PerTypeScaleShift"} | arguments,
    ]
    return {"_target_": "nequip.model.modify", "model": model or from_package(), "modifiers": modifiers}


def train(*arguments, out="out"):
    run("train", *arguments, "--out", out)
    return Path(out) / "model.safetensors"


@pytest.mark.parametrize("loader", [from_package, from_checkpoint])
@pytest.mark.parametrize("kind", [*KINDS, "ours"])
def test_starts_as_the_saved_model(loader, kind, tmp_path):
    ours = imported(FILES / "allegro_bessel.ckpt", "ours.safetensors")
    model = train(config(loader(ours if kind == "ours" else FILES / f"allegro_bessel{kind}")), STILL)
    assert_same_tensors(model, ours)
    assert_predicts(model, FILES / "allegro_bessel.json", "float32", tmp_path)


@pytest.mark.parametrize("name", ["tuned_from_package", "tuned_from_checkpoint"])
def test_trains_to_the_weights_that_nequip_reached(name, tmp_path):
    shutil.copy(PACKAGE, tmp_path)
    shutil.copy(FILES / "allegro_spline.ckpt", tmp_path)
    best = {"_target_": "lightning.pytorch.callbacks.ModelCheckpoint", "monitor": "val0_epoch/weighted_sum"}
    trainer = {"_target_": "lightning.Trainer", "max_epochs": 2, "callbacks": [best]}
    model = train(config(CASES["cases"][name]["model"], trainer=trainer))
    tolerance = {"float64": 1e-8, "float32": 1e-5}[description(model)["model_dtype"]]
    reached = load_file(imported(FILES / f"{name}.ckpt", "nequips.safetensors"))
    for key, tensor in load_file(model).items():
        np.testing.assert_allclose(tensor, reached[key], rtol=0, atol=tolerance, err_msg=key, strict=True)


def test_modifier_changes_only_what_it_names():
    before = load_file(imported(PACKAGE, "parent.safetensors"))
    model = train(config(modified(shifts={"Al": -3.5})))
    after = load_file(model)
    assert after[SHIFTS].ravel().tolist() == [before[SHIFTS][0, 0], -3.5, before[SHIFTS][2, 0]]
    np.testing.assert_array_equal(after[SCALES], before[SCALES])
    assert not description(model)["per_type_energy_scales_trainable"]


def test_modifier_takes_statistics():
    shifts = "${training_data_stats:per_atom_energy_mean}"
    after = load_file(train(config(modified(from_package(FILES / "nequip_plain.nequip.zip"), shifts=shifts))))
    nequips = load_file(imported(FILES / "allegro_spline.ckpt", "other.safetensors"))[SHIFTS].item()
    assert after[SHIFTS].ravel().tolist() == pytest.approx([nequips] * 3, rel=1e-12)
    assert after[SCALES].ravel().tolist() == [0.7] * 3


def test_resolvers_and_a_path_beside_the_config(tmp_path):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    imported(PACKAGE, folder / "parent.safetensors", "--energy-unit", "kJ/mol")
    model = train(
        config(from_package("${parent}"), folder / "config.yaml", parent="parent.safetensors"),
        "data.transforms.0.model_type_names=${type_names_from_package:${parent}}",
        "data.transforms.1.r_max=${cutoff_radius_from_package:${parent}}",
    )
    assert description(model)["energy_unit"] == "kJ/mol"
    assert train("out/config.yaml", out="again").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.transforms.0.model_type_names=[Al,Ni,Cu]", "in the same order: Ni, Al and Cu"),
        ("data.transforms.1.r_max=5.0", "the data's cutoff is 5.0, but the model's r_max is 4"),
        ("+data.transforms.1.per_edge_type_cutoff={Al:3.0}", "from Al to Ni is 3, but the model's is 3.6"),
        ("+training_module.model.modifiers.1.shifts={Au:1}", "Au"),
        ("training_module.model.modifiers.0.modifier=enable_Levitation", "enable_Levitation"),
        ("+training_module.model.model.r_max=4", "r_max"),
        ("training_module.model.model.package_path=absent.nequip.zip", "there is no file absent.nequip.zip"),
        ("training_module.model.model.package_path='nequip.net:a/b:0.1'", "nothing is downloaded"),
    ],
)
def test_config_that_disagrees_with_the_model(override, message):
    assert message in refusal("train", config(modified()), override)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["nequip_full", "nequip_plain", "allegro_spline"])
def test_init_takes_nequips_files(name, kind):
    source = FILES / f"{name}{kind}"
    model = train(config(CASES["cases"][name]["model"]), STILL, "--init", source)
    assert_same_tensors(model, imported(source, "imported.safetensors"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"r_max": 4.5}, "r_max is 4.0 in the model"),
        ({"type_names": ["Al", "Ni", "Cu"]}, 'type_names is ["Ni"'),
    ],
)
def test_init_catches_another_cutoff_or_type_order(change, message):
    model = CASES["cases"]["nequip_plain"]["model"] | change
    data = [
        "data.transforms.0.model_type_names=${training_module.model.type_names}",
        "data.stats_manager.type_names=${training_module.model.type_names}",
        "data.transforms.1.r_max=${training_module.model.r_max}",
    ]
    assert message in refusal("train", config(model), *data, "--init", FILES / "nequip_plain.nequip.zip")


def test_run_is_known_by_the_parents_content(tmp_path):
    def folders(source, name):
        shutil.copy(source, name)
        run("train", config(from_package(name)), "--fresh")
        return len(list((tmp_path / "runs").iterdir()))

    assert folders(PACKAGE, "parent.nequip.zip") == 1
    assert folders(PACKAGE, "moved.nequip.zip") == 1
    assert folders(FILES / "tuned_from_package.nequip.zip", "parent.nequip.zip") == 2


def test_parent_is_never_replaced():
    model = train(config(from_package()))
    before = model.read_bytes()
    refusal("train", config(from_checkpoint(model)), "--out", "out", "--fresh")
    assert model.read_bytes() == before


def test_goes_on_after_a_stop_and_on_two_ranks():
    tuning = config(modified(shifts=0.25, shifts_trainable=True))
    train(tuning, "trainer.max_epochs=1", out="stopped")
    assert train(tuning, out="stopped").read_bytes() == train(tuning, "--ranks", 2).read_bytes()


def test_checkpoint_of_ours_is_a_parent_too():
    first = train(config(from_package()), out="first")
    newest = max(Path("first/checkpoints").glob("step-*.ckpt"))
    assert_same_tensors(train(config(from_checkpoint(newest)), STILL), first)


def test_parent_with_other_fixed_shifts_is_another_run():
    shutil.copy(train(config(modified(shifts=1.0)), STILL, out="a"), "parent.safetensors")
    train(config(from_package("parent.safetensors")), "trainer.max_epochs=1")
    shutil.copy(train(config(modified(shifts=2.0)), STILL, out="b"), "parent.safetensors")
    result = run("train", config(from_package("parent.safetensors")), "--out", "out", status=2)
    assert "was weights with fingerprint" in result.stderr


def test_ckpt_path_of_nequips_gets_advice():
    assert "--init" in refusal("train", config(from_package()), f"+ckpt_path={FILES / 'nequip_full.ckpt'}")
