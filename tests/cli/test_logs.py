"""Optimizers, schedules, batch limits and loggers, against the logs that nequip-train wrote."""

import csv
import shutil
from pathlib import Path

import pytest
import yaml
from program import CASES, logged, refusal, run, summary
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

LOGS = CASES.parent / "logs"
LISTED = yaml.safe_load((LOGS / "cases.yaml").read_text())
LOGGERS = "lightning.pytorch.loggers"
RATE_MONITOR = "trainer.callbacks=[{_target_:lightning.pytorch.callbacks.LearningRateMonitor}]"


def records(path):
    with Path(path).open() as file:
        return [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(file)]


def header(path):
    return Path(path).read_text().splitlines()[0].split(",")


def without_steps(rows):
    """Where a step has several batches, Lightning logs the last one's loss, and the rate before each."""
    return [row | {"step": 0} for row in rows if any("_epoch/" in name for name in row)]


@pytest.mark.parametrize("case", LISTED["cases"])
def test_the_csv_log_is_lightnings_on_any_launch(case, tmp_path):
    shutil.copytree(CASES / "l1_minimal", tmp_path, dirs_exist_ok=True)
    command = [
        "train",
        "config.yaml",
        *LISTED["shared"],
        *LISTED["cases"][case],
        "--init",
        "weights.safetensors",
    ]
    run(*command, "--out", "one", "--threads", 1, cwd=tmp_path)
    run(*command, "--out", "two", "--ranks", 2, cwd=tmp_path)
    first, second = (tmp_path / f"logs/lightning_logs/version_{n}/metrics.csv" for n in range(2))
    assert first.read_bytes() == second.read_bytes()

    # Errors by type are logged here without being asked for.
    shared = [name for name in header(first) if "per_type" not in name]
    assert shared == header(LOGS / f"{case}.csv")
    ours = [{name: row[name] for name in shared if name in row} for row in records(first)]
    theirs = records(LOGS / f"{case}.csv")
    if any("accumulate" in override for override in LISTED["cases"][case]):
        ours, theirs = without_steps(ours), without_steps(theirs)
    assert ours == [pytest.approx(row, rel=1e-8) for row in theirs]


def test_tensorboard_reads_what_the_csv_log_has(work):
    place = "save_dir:${hydra:runtime.output_dir},name:both,version:7"
    loggers = f"[{{_target_:{LOGGERS}.CSVLogger,{place}}},{{_target_:{LOGGERS}.TensorBoardLogger,{place}}}]"
    run(
        "train",
        "config.yaml",
        f"+trainer.logger={loggers}",
        RATE_MONITOR,
        "trainer.max_epochs=33",
        "--threads=1",
        "--out",
        "run",
    )
    rows = records("run/both/version_7/metrics.csv")
    assert rows[-1]["step"] > 127  # which takes two bytes in an event
    events = EventAccumulator("run/both/version_7").Reload()
    assert set(events.Tags()["scalars"]) == {name for row in rows for name in row} - {"step"}
    for name in events.Tags()["scalars"]:
        expected = [
            (row["step"], pytest.approx(row[name], rel=1e-7, nan_ok=True)) for row in rows if name in row
        ]
        assert [(event.step, event.value) for event in events.Scalars(name)] == expected


def test_a_log_is_replaced_only_on_request(work):
    logger = f"+trainer.logger={{_target_:{LOGGERS}.CSVLogger,save_dir:logs,name:null,version:mine}}"
    run("train", "config.yaml", logger, "--out", "first")
    assert "lr-AdamW" not in header("logs/mine/metrics.csv")
    assert "logs/mine/metrics.csv exists" in refusal("train", "config.yaml", logger, "--out", "second")
    run("train", "config.yaml", logger, "--out", "second", "--fresh")


def test_a_logger_leaves_the_runs_own_log_alone(work, trained):
    logger = f"+trainer.logger={{_target_:{LOGGERS}.CSVLogger,save_dir:run,name:'',version:''}}"
    assert "takes its place" in run("train", "config.yaml", logger, "--out", "run").stderr
    assert Path("run/metrics.csv").read_bytes() == (trained / "metrics.csv").read_bytes()


def test_a_trial_validation_changes_nothing(work, trained):
    run("train", "config.yaml", "+trainer.num_sanity_val_steps=-1", "--out", "run")
    for name in ("metrics.csv", "model.safetensors"):
        assert (work / "run" / name).read_bytes() == (trained / name).read_bytes()


def test_limits_of_zero_leave_stages_out(work):
    plain = ["train", "config.yaml", "~training_module.lr_scheduler", "~trainer.callbacks"]
    run(*plain, "+trainer={limit_val_batches:0,limit_test_batches:0.0}", "--out", "unseen")
    assert not [name for name in summary(work / "unseen")["metrics"] if name.startswith(("val", "test"))]
    run(*plain, "+trainer.limit_train_batches=0", "--out", "untrained")
    assert summary(work / "untrained")["steps"] == 0


def test_only_every_nth_epoch_can_be_the_best(work):
    checkpoint = (
        "{_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:${monitored},every_n_epochs:2}"
    )
    result = run("train", "config.yaml", f"trainer.callbacks=[{checkpoint}]", "--out", "run")
    values = logged(work / "run", "val0_epoch/weighted_sum")
    assert min(values) < values[1]
    assert "best epoch (1)" in result.stdout


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+trainer.limit_train_batches=0.2", "limit_train_batches: 0.2 of 4 batches is less than one"),
        ("+trainer.limit_val_batches=1.5", "a share from 0.0 to 1.0"),
        ("+trainer.val_check_interval=5", "more than an epoch's 4 batches"),
        ("+trainer.val_check_interval='00:01:00:00'", "depend on the machine"),
        ("+trainer={val_check_interval:0.5,check_val_every_n_epoch:null}", "must be a whole number"),
        ("+training_module.lr_scheduler.scheduler.min_lr=[0,0]", "one number for each parameter group"),
    ],
)
def test_options_that_cannot_hold_are_refused(override, message, work):
    assert message in refusal("train", "config.yaml", override)
