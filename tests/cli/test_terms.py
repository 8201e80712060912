"""Terms of the user's own, their schedules, weights of frames, shifts and written predictions."""

import json

import ase.io
import numpy as np
import pytest
import yaml
from program import MODEL, ROOT, logged, refusal, run, summary

EPOCHS = ROOT / "tests/fixtures/epochs"
SHORT = ["trainer.max_epochs=1", "--threads", 1]
WRITER = (
    "trainer.callbacks=[{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,"
    "out_file:'${hydra:runtime.output_dir}/test',output_fields_from_original_dataset:[total_energy,forces]}]"
)


def own_loss(*entries):
    terms = [f"{{field:{field},coeff:1,metric:{{_target_:nequip.train.{name}}}}}" for field, name in entries]
    return f"+training_module.loss={{_target_:nequip.train.MetricsManager,metrics:[{','.join(terms)}]}}"


def change_frames(path, change):
    frames = ase.io.read(path, ":")
    for index, atoms in enumerate(frames):
        change(index, atoms)
    ase.io.write(path, frames)


def shifts_of(folder):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    return config["training_module"]["model"]["per_type_energy_shifts"]


def test_three_epochs_follow_what_nequip_logged_on_any_launch(tmp_path):
    command = ["train", EPOCHS / "config.yaml", "--init", EPOCHS / "weights.safetensors"]
    run(*command, "--threads", 1, "--out", tmp_path / "one")
    for name, values in json.loads((EPOCHS / "logged.json").read_text()).items():
        # The tolerance of one step's float64 loss, in tests/fixtures/README.md.
        assert logged(tmp_path / "one", name) == pytest.approx(values, rel=1e-9, nan_ok=True), name
    assert set(logged(tmp_path / "one", "lr-Adam")) == {0.01, 0.005}
    run(*command, "--ranks", 3, "--threads", 2, "--out", tmp_path / "three")
    for file in ("metrics.csv", "model.safetensors"):
        assert (tmp_path / "one" / file).read_bytes() == (tmp_path / "three" / file).read_bytes()


@pytest.mark.parametrize("name", ["RootMeanSquaredError", "MaximumAbsoluteError"])
def test_a_loss_that_needs_the_whole_batch_is_refused_by_name(name, work):
    assert f"{name} is not supported as a loss" in refusal("train", "config.yaml", own_loss(("forces", name)))


def test_two_terms_cannot_share_a_name(work):
    twice = own_loss(("forces", "HuberLoss"), ("forces", "HuberLoss"))
    assert "F_huber log the same name" in refusal("train", "config.yaml", twice)


def test_energies_alone_train(work):
    for path in ("train.xyz", "test.xyz"):
        change_frames(path, lambda _, atoms: atoms.calc.results.pop("forces"))
    overrides = [
        "training_module.loss._target_=nequip.train.EnergyOnlyLoss",
        "training_module.val_metrics._target_=nequip.train.EnergyOnlyMetrics",
        f"{MODEL}.per_type_energy_scales=${{training_data_stats:per_atom_energy_std}}",
    ]
    assert "force" not in run("train", "config.yaml", *overrides, "--out", work / "run").stdout
    losses = logged(work / "run", "train_loss_epoch/per_atom_energy_mse")
    assert losses[-1] < losses[0]


def test_weights_scale_the_loss_and_leave_the_metrics(work):
    change_frames("train.xyz", lambda _, atoms: atoms.info.update(weight=2, config_type="gas"))
    plain = run("train", "config.yaml", *SHORT, "--out", "plain")
    assert "the `weight` of 13 training frames is not used" in plain.stderr
    weights = ["lockstep.frame_weights=true", "lockstep.config_type_weights={gas:1.5,solid:9}"]
    weighted = run("train", "config.yaml", *SHORT, *weights, "--out", "weighted")
    assert "no training frame has the config_type 'solid'" in weighted.stderr
    for name, factor in [("train_loss_step/weighted_sum", 3), ("train_metric_step/forces_rmse", 1)]:
        assert logged(work / "weighted", name)[0] == pytest.approx(factor * logged(work / "plain", name)[0])
    change_frames("train.xyz", lambda _, atoms: atoms.info.update(weight=-1))
    assert "the weight is -1" in refusal("train", "config.yaml", *weights)


def test_shifts_are_those_of_numpys_least_squares(work):
    whole = ["~data.split_dataset", "+data={train_file_path:train.xyz,val_file_path:test.xyz}"]
    run("train", "config.yaml", *SHORT, *whole, "lockstep.energy_shifts=least_squares", "--out", "run")
    frames = ase.io.read("train.xyz", ":")
    numbers = [[atoms.symbols.count(symbol) for symbol in "HCO"] for atoms in frames]
    expected = np.linalg.lstsq(numbers, [atoms.get_potential_energy() for atoms in frames], rcond=None)[0]
    assert shifts_of(work / "run") == pytest.approx(dict(zip("HCO", expected, strict=True)), rel=1e-11)


def test_shifts_of_isolated_atoms(work):
    command = ["train", "config.yaml", *SHORT, "lockstep.energy_shifts=isolated_atoms", "--out", "run"]
    assert "no frame is an isolated atom of type H" in refusal(*command)
    energies = {"H": -13.5, "C": -1030.25, "O": -2042.0}
    with open("train.xyz", "a") as file:
        for symbol, energy in energies.items():
            file.write(
                f"1\nProperties=species:S:1:pos:R:3:forces:R:3 energy={energy}\n{symbol} 0 0 0 0 0 0\n"
            )
    run(*command, "data.split_dataset.val=6")
    assert shifts_of(work / "run") == energies
    one_from_the_split = ["data.split_dataset={train:1,val:18}", "+data.train_file_path=test.xyz"]
    run(*command, *one_from_the_split, "--fresh")
    assert shifts_of(work / "run") == energies


def test_the_writer_gives_each_frame_once_in_file_order_on_any_ranks(work):
    (work / "many.xyz").write_text((work / "train.xyz").read_text() * 5)
    change_frames("many.xyz", lambda index, atoms: atoms.info.update(index=index))
    split = "+data.split_dataset={file_path:many.xyz,train:5,val:2,test:73}"
    run("train", "config.yaml", *SHORT, WRITER, split, "--out", "one")
    run("train", "config.yaml", *SHORT, WRITER, split, "--ranks", 3, "--out", "three")
    for name in ("test_dataset0.xyz", "test_dataset1.xyz"):
        assert (work / "one" / name).read_bytes() == (work / "three" / name).read_bytes()
    frames = ase.io.read("one/test_dataset1.xyz", ":")
    indices = [atoms.info["index"] for atoms in frames]
    assert len(indices) == 73
    assert indices == sorted(set(indices))
    errors = np.concatenate([a.get_forces() - a.arrays["original_dataset_forces"] for a in frames])
    assert abs(errors).mean() == pytest.approx(summary(work / "one")["metrics"]["test1_epoch/forces_mae"])


def test_the_writer_keeps_a_file_that_is_there(work):
    (work / "mine_dataset0.xyz").write_text("precious")
    message = refusal("train", "config.yaml", WRITER, "trainer.callbacks.0.out_file=mine")
    assert "mine_dataset0.xyz is there already" in message


def test_init_warns_of_a_split_that_its_weights_were_not_trained_on(pristine, trained, tmp_path):
    command = ["train", pristine / "config.yaml", *SHORT, "--init", trained / "model.safetensors"]
    assert "leak" not in run(*command, "--out", tmp_path / "same").stderr
    assert "which leak into its errors" in run(*command, "data.seed=8", "--out", tmp_path / "other").stderr


def test_init_warns_of_a_split_whose_file_has_grown(work):
    command = ["train", "config.yaml", *SHORT, "data.split_dataset={train:0.75,val:0.25}"]
    run(*command, "--out", "first")
    (work / "train.xyz").write_text((work / "train.xyz").read_text() * 2)
    assert "leak into" in run(*command, "--init", "first/model.safetensors", "--out", "second").stderr


def test_a_monitor_that_does_not_count_draws_a_warning(pristine, tmp_path):
    checkpoint = "_target_:lightning.pytorch.callbacks.ModelCheckpoint"
    callbacks = f"++trainer.callbacks=[{{{checkpoint}}},{{{checkpoint},monitor:val0_epoch/weighted_sum}}]"
    result = run("train", pristine / "config.yaml", *SHORT, callbacks, "--out", tmp_path)
    assert "the first ModelCheckpoint chooses" in result.stderr
