"""Checkpoints that the real sevenn built, with random weights. slow_sevennet.py has the released ones."""

import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import yaml
from exchange import (
    FRAMES,
    assert_agrees,
    assert_same_tensors,
    description,
    imported,
    in_precision,
    members_of,
    predicted_by,
    with_replaced,
    write_zip,
)
from program import ROOT, logged, refusal, run

FILES = ROOT / "tests/fixtures/sevennet"
RECORDED = {path.stem: json.loads(path.read_text()) for path in sorted(FILES.glob("*.json"))}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "mode"), [(name, mode) for name in RECORDED for mode in RECORDED[name]])
def test_predicts_what_sevenn_does(name, mode, tmp_path):
    source, head = FILES / f"{name}.pth", ["--head", mode] if mode else []
    model = imported(source, "model.safetensors", *head)
    assert_agrees(
        predicted_by(source, tmp_path, *head), RECORDED[name][mode], description(model)["model_dtype"]
    )

    exact = in_precision(model, "float64", "exact.safetensors")
    assert_agrees(predicted_by(exact, tmp_path), RECORDED[name][mode], "float64")


def test_a_mode_must_be_chosen_among_those_that_there_are():
    assert "choose R2SCAN or PBE" in refusal("import", FILES / "two_modes.pth", "-o", "out")
    assert "no head 'pbe'" in refusal("import", FILES / "two_modes.pth", "-o", "out", "--head", "pbe")
    assert "no heads" in refusal("import", FILES / "oldest.pth", "-o", "out", "--head", "PBE")


def test_nequip_gets_no_sevennet():
    assert "nequip has no SevenNet network" in refusal("export", FILES / "oldest.pth", "-o", "out.ckpt")


def config_for(model):
    """Its `model` is the file's description, under the class's name."""
    keys = description(model) | {"_target_": "lockstep.model.SevenNetModel", "seed": 1}
    for key in ("architecture", "energy_unit", "chemical_species_to_atom_type_map"):
        del keys[key]
    config = yaml.safe_load((FRAMES.parent / "cases.yaml").read_text())["common"]
    config["data"] |= {"train_file_path": str(FRAMES), "val_file_path": str(FRAMES)}
    config["data"]["transforms"][0]["model_type_names"] = keys["type_names"]
    del config["data"]["stats_manager"], config["trainer"]["callbacks"]
    config["training_module"] |= {"model": keys, "_target_": "nequip.train.NequIPLightningModule"}
    config["training_module"]["optimizer"] = {"_target_": "torch.optim.Adam", "lr": 0.01}
    Path("config.yaml").write_text(yaml.safe_dump(config | {"lockstep": {"energy_shifts": "least_squares"}}))
    return "config.yaml"


@pytest.mark.parametrize(("name", "head"), [("oldest", []), ("both_parities", ["--head", "mpa"])])
def test_a_config_describes_it_and_trains_it(name, head, tmp_path):
    model = imported(FILES / f"{name}.pth", "model.safetensors", *head)
    for ranks, strategy in [(1, "ddp"), (2, "ddp_sharded")]:
        launch = ["--ranks", ranks, "--strategy", strategy, "--out", f"run{ranks}"]
        run("train", config_for(model), "--init", model, *launch, "trainer.max_epochs=10")

    errors = logged(tmp_path / "run1", "val0_epoch/forces_rmse")
    assert errors[-1] < errors[0]
    assert description("run1/model.safetensors") == description(model)
    assert_same_tensors("run1/model.safetensors", "run2/model.safetensors")


def text(words):
    """As a pickle of protocol 2 has it."""
    return b"X" + struct.pack("<I", len(words)) + words.encode()


def refused(path):
    before = set(os.listdir())
    message = refusal("import", path, "-o", "model.safetensors")
    assert set(os.listdir()) == before
    return message


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("0.9.1", "1.0.0", "made by SevenNet 1.0.0"),
        ("version", "release", "which release of SevenNet"),
        ("silu", "ssp", "act_radial is 'ssp'"),
        ("tanh", "abs", "act_scalar.o is 'abs'"),
        ("XPLOR", "cosine", "cutoff_function_name is 'cosine'"),
        ("cutoff_on", "cutoff_off", "the cutoff_on of its config"),
        ("linear", "none", "self_connection_type is 'none'"),
        ("_type_map", "_types", "the _type_map of its config"),
        ("4x0e+3x1e+2x2e", "4x0e+3x1e+2x9e", "irreps_manual has '4x0e+3x1e+2x9e'"),
        ("4x0e+3x1e+2x2e", "4x0e+3x1o+2x2e", "no product of the layer's input"),
        ("4x0e+3x1e+2x2e", "3x1e+4x0e+2x2e", "the scalars must come first"),
        ("4x0e+3x1e+2x2e", "4096x0e+4096x1e", "has 36 values, and the file's config implies 32768"),
        ("1 convolution.denumerator", "1 convolution.divisor", "needs 1_convolution.denominator"),
        ("onehot_to_feature_x.linear.output_mask", "lora.weight", "has the tensor lora.weight"),
    ],
)
def test_what_we_do_not_know_is_refused_by_name(old, new, complaint):
    assert complaint in refused(
        with_replaced(FILES / "oldest.pth", "bad.pth", "data.pkl", text(old), text(new))
    )


@pytest.mark.parametrize(
    ("values", "factor", "complaint"),
    [
        (27, np.resize([1, 1, -1], 27), "_w3j_1_1_1 is no Wigner symbol"),
        (27, 2, "_w3j_1_1_1 is no Wigner symbol"),
        (1, 0, "denominator is 0"),
        (12, np.nan, "not finite"),
    ],
)
def test_spoilt_tensors_are_refused(values, factor, complaint):
    members = members_of(FILES / "oldest.pth")
    for name, content in members.items():
        if "/data/" in name and len(content) == 4 * values:
            members[name] = (np.frombuffer(content, np.float32) * factor).astype(np.float32).tobytes()
    assert complaint in refused(write_zip("bad.pth", members))


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9, 0.999])
def test_a_checkpoint_that_was_cut_off(share):
    whole = (FILES / "oldest.pth").read_bytes()
    Path("cut.pth").write_bytes(whole[: int(share * len(whole))])
    assert "cut.pth: " in refused("cut.pth")
