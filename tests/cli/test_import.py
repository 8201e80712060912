"""Models that the real nequip trained, in and out again."""

import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from exchange import (
    FILES,
    FRAMES,
    KINDS,
    NAMES,
    assert_predicts,
    assert_same_tensors,
    description,
    imported,
    in_nequip,
    members_of,
    with_changed_checkpoint,
    write_zip,
)
from program import refusal, run
from safetensors.numpy import load_file

FULL = FILES / "nequip_full.ckpt"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", NAMES)
def test_predicts_what_nequip_does(name, kind, tmp_path):
    model = imported(FILES / f"{name}{kind}", "model.safetensors")
    assert_predicts(model, FILES / f"{name}.json", description(model)["model_dtype"], tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_checkpoint_gives_the_very_weights_that_nequip_packaged(name):
    assert_same_tensors(*(imported(FILES / f"{name}{kind}", f"from{kind}.safetensors") for kind in KINDS))


def test_typed_neighbour_count_survives_a_float32_package():
    model = imported(FILES / "older_nequip.nequip.zip", "model.safetensors")
    assert description(model)["avg_num_neighbors"] == [9.7]


@pytest.mark.parametrize("kind", KINDS)
def test_predict_and_test_take_nequips_files(kind, tmp_path):
    source = FILES / f"allegro_spline{kind}"
    assert_predicts(source, FILES / "allegro_spline.json", "float64", tmp_path)
    model = imported(source, "model.safetensors")
    assert run("test", source, FRAMES, "--json").stdout == run("test", model, FRAMES, "--json").stdout


def test_a_checkpoint_of_the_full_builder_is_judged_by_its_irreps():
    def spelt_out(hidden):
        def change(checkpoint):
            model = checkpoint["hyper_parameters"]["model"]
            for key in ("num_layers", "l_max", "num_features"):
                del model[key]
            model["_target_"] = "nequip.model.FullNequIPGNNModel"
            model |= {"irreps_edge_sh": 2, "feature_irreps_hidden": [hidden, hidden, "4x0e"]}
            model |= {"radial_mlp_depth": [1] * 3, "radial_mlp_width": [4] * 3}

        return with_changed_checkpoint(FULL, "spelt.ckpt", change)

    usual = spelt_out("4x0e+4x0o+3x1e+3x1o+2x2e+2x2o")
    assert (
        imported(usual, Path("a.safetensors")).read_bytes()
        == imported(FULL, Path("b.safetensors")).read_bytes()
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "all_even", "second_layer"),
    [("early_even", True, "2x0e+2x1e+2x2e"), ("earliest_parity", False, "2x0e+2x1e+2x2e+2x1o+2x2o")],
)
def test_a_model_of_before_0_16_keeps_its_irreps(name, all_even, second_layer, kind):
    found = description(imported(FILES / f"{name}{kind}", "model.safetensors"))
    assert (found["even_harmonics"], found["feature_irreps_hidden"][1]) == (all_even, second_layer)


def test_checkpoint_saved_during_validation_has_its_weights_swapped():
    def mark_swapped(checkpoint):
        checkpoint["state_dict"]["ema._extra_state"]["is_holding_ema_weights"] = False
        held.update(checkpoint["state_dict"])

    held = {}
    swapped = load_file(
        imported(with_changed_checkpoint(FULL, "swapped.ckpt", mark_swapped), "a.safetensors")
    )
    usual = load_file(imported(FULL, "b.safetensors"))
    for name, tensor in swapped.items():
        np.testing.assert_array_equal(tensor, held[f"model.sole_model.{name}"])
    shifts = "model.func.per_type_energy_scale_shift.shifts"
    assert not np.array_equal(swapped[shifts], usual[shifts])


def test_views_and_other_pickle_protocols():
    import torch

    checkpoint = torch.load(FULL, weights_only=True)
    state = checkpoint["state_dict"]
    for name, tensor in state.items():
        if torch.is_tensor(tensor) and tensor.ndim == 2:
            state[name] = torch.cat([tensor, tensor]).T.contiguous().T[len(tensor) :]
    torch.save(checkpoint, "views.ckpt", pickle_protocol=5)
    assert_same_tensors(imported("views.ckpt", "a.safetensors"), imported(FULL, "b.safetensors"))


def test_package_that_was_renamed_and_zipped_again():
    members = members_of(FILES / "nequip_plain.nequip.zip")
    renamed = {"modèle 1/" + name.split("/", 1)[1]: content for name, content in members.items()}
    write_zip("Model (1).ZIP", {"__MACOSX/._x": b"", "modèle 1/": b""} | renamed, zipfile.ZIP_DEFLATED)
    run("import", "Model (1).ZIP", "-o", "a.safetensors", env={"LC_ALL": "C"})
    assert_same_tensors("a.safetensors", imported(FILES / "nequip_plain.ckpt", "b.safetensors"))


def test_elements_follow_the_runs_own_map():
    def rename(mapping):
        def change(checkpoint):
            settings = checkpoint["hyper_parameters"]
            settings["model"]["type_names"] = ["host", "Al", "guest"]
            settings["info_dict"]["data"]["transforms"][0]["chemical_species_to_atom_type_map"] = mapping

        return with_changed_checkpoint(FILES / "nequip_plain.ckpt", "renamed.ckpt", change)

    result = run("import", rename({"Ni": "host", "Cu": "host"}), "-o", "model.safetensors")
    assert description("model.safetensors")["chemical_species_to_atom_type_map"] == {
        "Ni": "host",
        "Cu": "host",
        "Al": "Al",
    }
    assert "no element is known for guest" in result.stderr


def test_parent_of_a_checkpoint_is_found_beside_it_or_asked_for(tmp_path):
    def move_parent(checkpoint):
        checkpoint["hyper_parameters"]["model"]["checkpoint_path"] = "/cluster/gone/allegro_spline.ckpt"

    child = with_changed_checkpoint(FILES / "tuned_from_checkpoint.ckpt", "child.ckpt", move_parent)
    assert "fine-tuned from /cluster/gone/allegro_spline.ckpt" in refusal(
        "import", child, "-o", "m.safetensors"
    )
    shutil.copy(FILES / "allegro_spline.ckpt", tmp_path)
    assert "taking allegro_spline.ckpt for that" in run("import", child, "-o", "m.safetensors").stderr
    assert_predicts("m.safetensors", FILES / "tuned_from_checkpoint.json", "float64", tmp_path)


@pytest.mark.parametrize("command", ["import", "export"])
def test_no_file_is_replaced(command, tmp_path):
    (tmp_path / "precious").write_text("mine")
    assert "precious is there already" in refusal(command, FULL, "-o", "precious")
    assert (tmp_path / "precious").read_text() == "mine"
    assert "too few arguments" in refusal(command, FULL)
    assert "no/folder" in refusal(command, FULL, "-o", "no/folder/out")


@pytest.mark.parametrize("name", ["model.nequip.zip", "model.nequip.v2.nequip.pt2"])
def test_export_refuses_a_name_that_nequip_would_misread(name):
    assert "name it NAME.ckpt" in refusal("export", FULL, "-o", name)


def test_name_of_a_published_model_gets_advice():
    assert "fetch the package of" in refusal("import", "nequip.net:group/model:0.1", "-o", "m.safetensors")


@pytest.mark.parametrize("kind", KINDS)
def test_fixtures_hold_no_source_and_no_absolute_path(kind):
    for name in NAMES:
        for member, content in members_of(FILES / f"{name}{kind}").items():
            assert not member.endswith(".py")
            assert not re.search(rb"/(tmp|home|opt|root|usr|var)/", content), (name, member)


@pytest.mark.parametrize("name", NAMES)
def test_export_and_import_give_the_same_file(name, tmp_path):
    model = imported(FILES / f"{name}.ckpt", tmp_path / "model.safetensors", "--energy-unit", "Hartree")
    assert description(model)["energy_unit"] == "Hartree"
    run("export", model, "-o", "out.ckpt")
    assert imported("out.ckpt", tmp_path / "again.safetensors").read_bytes() == model.read_bytes()


def test_round_trip_through_the_real_nequip(trained, pristine, tmp_path):
    """A model trained here. Its package is whole, with nequip's sources in it."""
    model, frames = trained / "model.safetensors", pristine / "test.xyz"
    run("export", model, "-o", "out.ckpt")
    in_nequip("use_export.py", frames, "out.ckpt")
    assert_predicts(model, tmp_path / "out.json", "float32", tmp_path, frames)
    assert any(name.endswith(".py") for name in members_of("out.nequip.zip"))
    assert_same_tensors(imported("out.nequip.zip", "again.safetensors"), model)
