"""What a run prints, and what it does with its folder."""

import fcntl
import os
import re
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from program import MODEL, ROOT, logged, refusal, run, summary

FILES = ["checkpoints", "config.yaml", "metrics.csv", "model.safetensors", "report.html", "summary.json"]
CHECKPOINT = "{_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:${monitored},mode:max}"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def epoch_lines(output):
    return [line for line in output.splitlines() if re.match(r" *\d+ .*\|", line)]


def test_output_has_a_line_for_each_epoch_and_an_ending(work):
    result = run("train", "config.yaml", "--out", "run", "--ranks", 2)
    assert result.stderr == ""
    assert "\033" not in result.stdout
    assert sorted(contents("run")) == FILES
    lines = epoch_lines(result.stdout)
    assert len(lines) == 3
    assert lines[0].endswith("*")

    facts = summary(work / "run")
    assert (facts["steps"], facts["epochs"], facts["stop_reason"]) == (12, 3, "max_epochs")
    assert facts["train_frames_per_second"] > 0
    by_type = [facts["metrics"][f"val0_epoch/per_type_forces_mae_{name}"] for name in "HCO"]
    shown = [float(cell) for cell in lines[-1].split("|")[-2].split()]
    assert shown == pytest.approx([*by_type, np.mean(by_type)], rel=5e-3)  # three digits are shown
    ending = result.stdout.split("Training stopped: ")[1]
    assert f"{facts['metrics']['test0_epoch/forces_mae']:.6g}" in ending
    assert "is run/model.safetensors\n" in ending


@pytest.mark.parametrize(
    ("overrides", "reason", "steps"),
    [
        (["+trainer.max_steps=5"], "max_steps", 5),
        (["+trainer.max_time=00:00:00:00"], "max_time", 1),
        (["+trainer.callbacks.0={min_delta:1e9,patience:1}"], "early_stopping", 8),
    ],
)
def test_the_test_stage_follows_any_stop(overrides, reason, steps, work):
    run("train", "config.yaml", *overrides, "--out", "run", "--ranks", 2)
    facts = summary(work / "run")
    assert (facts["stop_reason"], facts["steps"]) == (reason, steps)
    assert "test0_epoch/forces_mae" in facts["metrics"]


def test_the_saved_model_is_that_of_the_monitored_best_epoch(work):
    result = run("train", "config.yaml", f"trainer.callbacks=[{CHECKPOINT}]", "--out", "best")
    best = int(np.argmax(logged(work / "best", "val0_epoch/weighted_sum")))
    assert summary(work / "best")["best_epoch"] == best < 2
    assert not epoch_lines(result.stdout)[2].endswith("*")
    run("train", "config.yaml", f"trainer.max_epochs={best + 1}", "--out", "short")
    assert contents("best")["model.safetensors"] == contents("short")["model.safetensors"]


def test_init_from_a_model_predicts_what_that_model_does(work, trained):
    other_statistics = ["data.seed=8", "run=[test]", f"{MODEL}.seed=9"]
    start = ["--init", trained / "model.safetensors"]
    result = run("train", "config.yaml", *other_statistics, *start, "--out", "run")
    assert "keeps its own per_type_energy_shifts" in result.stderr
    tested = {name: value for name, value in summary(trained)["metrics"].items() if name.startswith("test0")}
    assert tested.items() <= summary(work / "run")["metrics"].items()


def test_statistics_are_written_into_the_config(work):
    run(
        "train",
        "config.yaml",
        "~data.split_dataset",
        "+data.train_file_path=train.xyz",
        "+data.val_file_path=[test.xyz,train.xyz]",
        "--out",
        "run",
    )
    model = yaml.safe_load(Path("run/config.yaml").read_text())["training_module"]["model"]
    frames = ase.io.read("train.xyz", ":")
    shift = np.mean([atoms.get_potential_energy() / len(atoms) for atoms in frames])
    oxygen = np.concatenate([atoms.get_forces()[atoms.numbers == 8] for atoms in frames])
    assert model["per_type_energy_shifts"] == pytest.approx(shift, rel=1e-12)
    assert model["per_type_energy_scales"]["O"] == pytest.approx(np.sqrt(np.mean(oxygen**2)), rel=1e-12)
    metrics = summary(work / "run")["metrics"]
    assert (
        metrics["val0_epoch/forces_mae"]
        == metrics["test0_epoch/forces_mae"]
        != metrics["val1_epoch/forces_mae"]
    )


@pytest.mark.parametrize("naming", [["+data.key_mapping={E:total_energy}"], ["--keys", "energy=E"]])
def test_labels_under_other_names(naming, work, trained):
    for file in (work / "train.xyz", work / "test.xyz"):
        file.write_text(file.read_text().replace(" energy=", " energy=0 E="))
    run("train", "config.yaml", *naming, "--out", "run")
    assert contents("run")["model.safetensors"] == contents(trained)["model.safetensors"]


def test_notices_come_once_on_several_ranks(work):
    lacked = ["+trainer.accelerator=gpu", f"+{MODEL}.compile_mode=compile", "+spare=1"]
    no_gpu = {"LS_DEVICE": "", "CUDA_VISIBLE_DEVICES": ""}
    lines = run("train", "config.yaml", *lacked, "--ranks", 3, env=no_gpu).stderr.splitlines()
    assert sorted(line.split(":")[0] for line in lines) == ["notice", "notice", "warning"]


def test_a_run_is_replaced_only_on_request_and_after_its_input_is_accepted(work):
    run("train", "config.yaml")
    (folder,) = Path("runs").iterdir()
    assert re.fullmatch(r"config-[0-9a-f]{8}", folder.name)
    (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    assert "--fresh" in run("train", "config.yaml", "data.seed=8", "--out", folder, status=2).stderr
    assert "--init" in refusal(
        "train", "config.yaml", "--fresh", "--out", folder, "--init", folder / "model.safetensors"
    )
    assert "absent.xyz" in refusal(
        "train", "config.yaml", "data.test_file_path=absent.xyz", "--fresh", "--out", folder
    )
    assert contents(folder) == before

    run("train", "config.yaml", "trainer.max_epochs=1", "--fresh")
    assert summary(folder)["epochs"] == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_users_own_config_is_never_overwritten(work):
    before = contents(work)
    assert "config.yaml would be overwritten" in refusal("train", "config.yaml", "--out", ".", "--fresh")
    assert contents(work) == before


def test_a_folder_in_use_is_refused(work):
    os.mkdir("run")
    descriptor = os.open("run", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "another run is using run" in refusal("train", "config.yaml", "hydra.run.dir=run", "--fresh")
    os.close(descriptor)


def test_a_loss_that_is_not_finite_fails_with_status_1(work):
    result = run(
        "train", "config.yaml", "training_module.optimizer.lr=1e30", "--out", "run", "--ranks", 2, status=1
    )
    assert len(result.stderr.splitlines()) == 1
    assert "finite" in result.stderr
    assert not Path("run/model.safetensors").exists()


def test_the_example_config_runs(tmp_path):
    run("train", ROOT / "examples/aspirin/config.yaml", "+trainer.max_steps=2", cwd=tmp_path)
    (folder,) = (tmp_path / "runs").iterdir()
    assert summary(folder)["steps"] == 2
