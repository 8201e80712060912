"""`lockstep convert`, on the flat configs of nequip 0.6 and allegro 0.3."""

from pathlib import Path

import pytest
import yaml
from program import refusal, run, summary

OLD = """
run_name: mine
seed: 4
r_max: 3.0
r_max: 3.5
num_layers: 2
l_max: 1
dataset: ase
dataset_file_name: train.xyz
chemical_symbol_to_type: {C: 1, O: 2, H: 0}
n_train: 50%
n_val: 3
max_epochs: 2
use_ema: true
loss_coeffs:
  forces: 1
  total_energy: [3, PerAtomMSELoss]
optimizer_betas: !!python/tuple [0.8, 0.99]
lr_scheduler_name: ReduceLROnPlateau
lr_scheduler_patience: 7
early_stopping_patiences: {validation_loss: 5}
early_stopping_lower_bounds: {LR: 1.0e-5}
"""
OLD_MODELS = [
    "num_features: 4\ninvariant_neurons: 6\n",
    "model_builders: [Allegro]\nenv_embed_multiplicity: 2\nlatent_mlp_latent_dimensions: [4, 8]\n",
]


@pytest.mark.parametrize("model", OLD_MODELS, ids=["nequip", "allegro"])
def test_an_old_config_is_recognised_converted_and_trained(model, work):
    Path("old.yaml").write_text(OLD + model)
    assert "`lockstep convert old.yaml" in refusal("train", "old.yaml")
    differences = run("convert", "old.yaml", "-o", "new.yaml").stderr
    assert "another network" in differences
    assert "run_name, early_stopping_lower_bounds" in differences
    config = yaml.safe_load(Path("new.yaml").read_text())
    assert (config["r_max"], config["type_names"]) == (3.5, ["H", "C", "O"])
    assert [config["data"]["split_dataset"][part] for part in ("train", "val", "test")] == [8, 3, 5]
    module = config["training_module"]
    assert (module["optimizer"]["betas"], module["lr_scheduler"]["scheduler"]["patience"]) == ([0.8, 0.99], 7)
    run("train", "new.yaml", "--out", "run")
    errors = summary(work / "run")["metrics"]
    loss = (errors["val0_epoch/forces_rmse"] ** 2 + 3 * errors["val0_epoch/per_atom_energy_rmse"] ** 2) / 4
    assert errors["val0_epoch/weighted_sum"] == pytest.approx(loss)
    assert "is there already" in refusal("convert", "old.yaml", "-o", "new.yaml")
    assert "not a flat config" in refusal("convert", "new.yaml")


def converted(settings):
    """The new config, once it has trained, and the list of differences."""
    base = "dataset_file_name: train.xyz\nn_train: 8\nn_val: 3\nmax_epochs: 1\nloss_coeffs: forces\n"
    Path("old.yaml").write_text(base + "r_max: 3.0\nnum_layers: 2\nl_max: 1\nnum_features: 4\n" + settings)
    differences = run("convert", "old.yaml", "-o", "new.yaml").stderr
    run("train", "new.yaml", "--out", "run")
    return yaml.safe_load(Path("new.yaml").read_text()), differences


@pytest.mark.parametrize(
    ("types", "shifts"),
    [
        ("chemical_symbols: [O, C, H]", {"H": -1, "C": -2, "O": -3}),
        ("chemical_symbol_to_type: {H: 2, O: 0, C: 1}", {"O": -1, "C": -2, "H": -3}),
        ("chemical_symbols: null\ntype_names: [C, O, H]", {"C": -1, "O": -2, "H": -3}),
    ],
)
def test_old_lists_by_species_keep_their_meaning(types, shifts, work):
    config, _ = converted(f"{types}\nper_species_rescale_shifts: [-1.0, -2.0, -3.0]\n")
    values = config["training_module"]["model"]["per_type_energy_shifts"]
    assert dict(zip(config["type_names"], values, strict=True)) == shifts


@pytest.mark.parametrize(
    ("name", "length", "interval", "remark"),
    [
        ("CosineAnnealingWarmRestarts", "T_0", "epoch", "T_0 is still in epochs"),
        ("CosineAnnealingLR", "T_max", "step", "never stepped CosineAnnealingLR"),
    ],
)
def test_an_old_schedule_says_what_its_length_counts(name, length, interval, remark, work):
    settings = f"chemical_symbols: [H, C, O]\nlr_scheduler_name: {name}\nlr_scheduler_{length}: 10\n"
    config, differences = converted(settings)
    schedule = config["training_module"]["lr_scheduler"]
    assert (schedule["interval"], schedule["scheduler"][length]) == (interval, 10)
    assert remark in differences


FORCES_RMS = "${training_data_stats:forces_rms}"


@pytest.mark.parametrize(
    ("settings", "key", "value"),
    [
        ("avg_num_neighbors: null", "avg_num_neighbors", 1.0),
        ("per_species_rescale_shifts: null", "per_type_energy_shifts", None),
        ("per_species_rescale_scales: null\nglobal_rescale_scale: null", "per_type_energy_scales", None),
        ("per_species_rescale_scales: null\nglobal_rescale_scale: 2.5", "per_type_energy_scales", 2.5),
        ("per_species_rescale_scales: null", "per_type_energy_scales", FORCES_RMS),
        ("global_rescale_scale: null", "per_type_energy_scales", FORCES_RMS),
        ("model_builders: [RescaleEnergyEtc]\nglobal_rescale_scale: null", "per_type_energy_scales", None),
    ],
)
def test_an_old_null_turns_its_own_step_off(settings, key, value, work):
    config, _ = converted(f"chemical_symbols: [H, C, O]\n{settings}\n")
    assert config["training_module"]["model"][key] == value


def test_what_old_nequip_saved_in_its_run_folder_trains(work):
    saved = (
        "max_gradient_norm: .inf\noptimizer_eps: 0.1\noptimizer_kwargs: {eps: 0.2}\noptimizer_amsgrad: true\n"
    )
    config, _ = converted("chemical_symbols: [H, C, O]\nlr_scheduler_kwargs: null\n" + saved)
    assert "gradient_clip_val" not in config["trainer"]
    optimizer = config["training_module"]["optimizer"]
    assert (optimizer["eps"], optimizer["amsgrad"]) == (0.2, True)


@pytest.mark.parametrize(
    ("train", "val", "shares"),
    [("90%", "10%", [15, 1, None]), ("30%", "70%", [4, 12, None]), ("80%", "10%", [12, 1, 3])],
)
def test_percentages_are_rounded_as_they_were(train, val, shares, work):
    Path("old.yaml").write_text(f"dataset_file_name: train.xyz\nn_train: {train}\nn_val: {val}\n")
    split = yaml.safe_load(run("convert", "old.yaml").stdout)["data"]["split_dataset"]
    assert [split.get(part) for part in ("train", "val", "test")] == shares


@pytest.mark.parametrize("name", ["npz", "NpzDataset", "nequip.data.NpzDataset"])
def test_each_name_of_the_npz_data_set(name, work):
    Path("old.yaml").write_text(f"dataset: {name}\ndataset_file_name: frames.npz\n")
    assert "nequip.data.dataset.NPZDataset" in run("convert", "old.yaml").stdout
