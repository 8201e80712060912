"""The same command again: it goes on, extends, changes nothing, or is refused."""

import gzip
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml
from folders import TRAIN, newest, offered_command, results, run_in_shell, state
from jobs import ENDLESS, Job
from program import MODEL, ROOT, logged, refusal, run, summary

CALLBACKS = "lightning.pytorch.callbacks"
BEST = f"{{_target_:{CALLBACKS}.ModelCheckpoint,monitor:${{monitored}}}}"
WRITER = "{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:predicted/test}"
OUTPUTS = [
    f"trainer.callbacks=[{WRITER}]",
    "+trainer.logger=[{_target_:lightning.pytorch.loggers.CSVLogger,save_dir:'${hydra:runtime.output_dir}'},"
    "{_target_:lightning.pytorch.loggers.CSVLogger,save_dir:logs,version:mine}]",
]


@pytest.mark.parametrize(
    ("common", "short", "long"),
    [
        ([], "trainer.max_epochs=1", "trainer.max_epochs=3"),
        ([f"trainer.callbacks=[{BEST}]"], "+trainer.max_steps=5", "+trainer.max_steps=11"),
        (["run=[val,train,test]"], "+trainer.max_time=00:00:00:00", "+trainer.max_time=01:00:00:00"),
        (
            ["+trainer.callbacks.0.min_delta=1e9", "trainer.max_epochs=9"],
            "trainer.callbacks.0.patience=1",
            "trainer.callbacks.0.patience=3",
        ),
    ],
)
def test_a_larger_limit_extends_a_run_to_the_bytes_of_one_that_had_it_from_the_start(
    common, short, long, work
):
    run(*TRAIN, *common, long, "--out", "whole")
    run(*TRAIN, *common, short)
    (folder,) = Path("runs").iterdir()
    steps = summary(folder)["steps"]
    assert steps < summary(work / "whole")["steps"]
    assert f"resume  after step {steps}," in run(*TRAIN, *common, long).stdout
    assert results(folder) == results("whole")
    assert summary(folder)["metrics"] == summary(work / "whole")["metrics"]


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (OUTPUTS, []),
        (OUTPUTS, ["--ranks=2", "trainer.max_epochs=2", "trainer.log_every_n_steps=2"]),
        (["+trainer.enable_checkpointing=false"], []),
        (["run=[test]"], []),
    ],
)
def test_on_a_finished_run_the_command_changes_nothing_and_says_so(first, again, work):
    run(*TRAIN, *first, "--out", "run")
    before = state()
    result = run(*TRAIN, *first, *again, "--out", "run")
    assert "has finished, and nothing was changed" in result.stdout
    assert "  folder  run\n" in result.stdout
    assert state() == before


@pytest.mark.parametrize(
    "lost",
    [
        ["run/summary.json"],
        ["run/model.safetensors"],
        ["predicted/test_dataset0.xyz"],
        ["run/summary.json", "run/model.safetensors", "predicted/test_dataset0.xyz", "run/checkpoints"],
    ],
)
def test_what_is_missing_after_fitting_is_completed(lost, work):
    """With no checkpoint either, the run starts again, over its own logs."""

    def products():
        names = ("*.csv", "*.xyz", "*.safetensors")
        return {path: path.read_bytes() for name in names for path in work.rglob(name)}

    run(*TRAIN, *OUTPUTS, "--out", "run")
    before, metrics = products(), summary(work / "run")["metrics"]
    for path in map(Path, lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert ("resume" in run(*TRAIN, *OUTPUTS, "--out", "run").stdout) == (len(lost) == 1)
    assert products() == before
    assert summary(work / "run")["metrics"] == metrics


def test_a_kill_just_after_a_logger_took_its_number_leaves_no_gap(work):
    Path("run/lightning_logs/version_0").mkdir(parents=True)
    run(*TRAIN, *OUTPUTS, "--out", "run")
    assert [str(path) for path in Path("run").glob("*/version_*/*")] == [
        "run/lightning_logs/version_0/metrics.csv"
    ]


def test_data_and_folder_may_move_and_the_resolved_config_resumes_too(work, trained):
    run(*TRAIN, OUTPUTS[1], "trainer.max_epochs=1", "--out", "run")
    Path("run").rename("moved")
    Path("elsewhere.xyz.gz").write_bytes(gzip.compress(Path("train.xyz").read_bytes()))
    Path("train.xyz").unlink()
    moved = ["data.split_dataset.file_path=elsewhere.xyz.gz", "--out", "moved"]
    same_batch = ["data.train_dataloader.batch_size=2", "+trainer.devices=2"]
    assert "after step 4," in run(*TRAIN, OUTPUTS[1], "trainer.max_epochs=2", *moved, *same_batch).stdout
    assert (
        "after step 8," in run("train", "moved/config.yaml", "trainer.max_epochs=3", "--out", "moved").stdout
    )
    assert results("moved") == results(trained)
    assert [path.name for path in Path("moved/lightning_logs").iterdir()] == ["version_0"]


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("training_module.optimizer.lr=0.02", "training_module.optimizer.lr: was 0.01, and is now 0.02"),
        ("data.train_dataloader.batch_size=3", "batch: was 4 frames, and is now 3 frames"),
        ("+training_module.lr_scheduler.frequency=2", "lr_scheduler.frequency: was absent, and is now 2"),
        ("~trainer.gradient_clip_val", "trainer.gradient_clip_val: was 0.5, and is now absent"),
        ("data.seed=8", "train set (train.xyz): was 13 frames with fingerprint"),
        ("lockstep.energy_shifts=least_squares", "lockstep.energy_shifts: was absent"),
        (f"trainer.callbacks=[{BEST}]", "monitor: was absent, and is now val0_epoch/weighted_sum"),
    ],
)
def test_a_changed_run_is_refused_with_the_difference_and_a_command_that_works(change, shown, work, trained):
    folder = shutil.copytree(trained, work / "it's $a run")
    before = state()
    message = run(*TRAIN, change, f"--out={folder}", status=2).stderr
    assert shown in message
    assert state() == before
    run_in_shell(offered_command(message))
    carried = logged(work / "it's $a run-2", "train_loss_step/weighted_sum")
    assert len(carried) >= 12
    assert carried[0] != logged(trained, "train_loss_step/weighted_sum")[0]


def test_one_changed_digit_of_the_data_is_refused_and_an_unfinished_run_offers_its_checkpoint(work):
    run(*TRAIN, "--out", "run")
    Path("run/summary.json").unlink()
    lines = Path("test.xyz").read_text().splitlines()
    lines[-1] = lines[-1][:-1] + str((int(lines[-1][-1]) + 1) % 10)
    Path("test.xyz").write_text("\n".join(lines) + "\n")
    message = run(*TRAIN, "-o", "run", "--ranks", 2, status=2).stderr
    assert (
        message.count("test set 0 (test.xyz): was 4 frames with fingerprint") == message.count(": was") == 1
    )
    assert f"--init {newest('run')} --out run-2" in message
    assert "leak" not in run_in_shell(offered_command(message)).stderr


def test_no_init_command_is_offered_for_a_model_of_another_shape(work, trained):
    shutil.copytree(trained, "run")
    message = run(*TRAIN, f"{MODEL}.num_features=4", "--out", "run", status=2).stderr
    assert "num_features: was 8, and is now 4" in message
    assert "do not fit the new model" in message
    assert "--init" not in message


def test_a_run_with_init_resumes_only_with_those_weights_and_records_the_shifts_that_it_kept(work, trained):
    command = [*TRAIN, "data.seed=8", "--init", trained / "model.safetensors"]
    run(*command, "--out", "whole")
    run(*command, "trainer.max_epochs=1", "--out", "run")
    assert "--init: was weights" in run(*TRAIN, "data.seed=8", "--out", "run", status=2).stderr
    run(*command, "--out", "run")
    assert results("run") == results("whole")

    def model_of(folder):
        return yaml.safe_load((folder / "config.yaml").read_text())["training_module"]["model"]

    for key in ("avg_num_neighbors", "per_type_energy_scales"):
        assert model_of(work / "run")[key] == model_of(trained)[key]
    assert set(model_of(work / "run")["per_type_energy_shifts"]) == set("HCO")  # trained, so one for each


def test_a_signal_gives_75_and_the_command_that_goes_on(work):
    folder = "hydra.run.dir=at ${now:%s}"
    with Job(*TRAIN, *ENDLESS, folder, "--fresh") as job:
        job.await_epoch()
        job.process.send_signal(signal.SIGUSR1)
        message = job.end(75)[1]
    (stopped,) = work.glob("at *")
    assert not (stopped / "model.safetensors").exists()
    limit = f"+trainer.max_steps={int(re.search(r'after step ([0-9]+)', message)[1]) + 5}"
    assert "resume" in run_in_shell(f"{offered_command(message)} {limit}").stdout
    run(*TRAIN, *ENDLESS, limit, "--out", "whole")
    assert results(stopped) == results("whole")


def test_a_signal_with_checkpoints_off_is_a_failure(work):
    with Job(*TRAIN, *ENDLESS, "+trainer.enable_checkpointing=false") as job:
        job.await_epoch()
        job.process.terminate()
        assert "nothing was saved" in job.end(1)[1]


def test_a_live_run_keeps_others_out_and_a_dead_one_does_not(work):
    command = [*TRAIN, *ENDLESS, "--out", "run"]
    with Job(*command) as job:
        job.await_epoch()
        assert "another run is using run" in refusal(*command)
        assert "another run is using run" in refusal(*command, "--fresh")
    with Job(*command) as job:
        job.await_epoch()


def test_a_damaged_checkpoint_is_reported_and_the_one_before_it_used(work, trained):
    run(*TRAIN, "trainer.max_epochs=2", "lockstep.checkpoint_interval=0", "--out", "run")
    latest = newest("run")
    latest.write_bytes(latest.read_bytes()[:-9] + b"scratched")
    assert str(latest) in refusal("test", latest, "test.xyz")
    result = run(*TRAIN, "--out", "run")
    assert str(latest) in result.stderr
    assert "after step 7," in result.stdout
    assert results("run") == results(trained)

    for path in Path("run").glob("checkpoints/*.ckpt"):
        path.write_bytes(b"")
    assert "--fresh" in refusal(*TRAIN, "trainer.max_epochs=4", "--out", "run")


def test_a_result_with_no_checkpoint_is_not_overwritten(work):
    command = [*TRAIN, "+trainer.enable_checkpointing=false", "--out", "run"]
    run(*command)
    assert not Path("run/checkpoints").exists()
    assert "no checkpoint to go on from" in refusal(*command, "trainer.max_epochs=4")
    Path("run/summary.json").unlink()  # as if killed in the test stage
    assert "no checkpoint to go on from" in refusal(*command, "data.seed=8")
    assert "Training stopped" in run(*command).stdout


def test_a_dry_run_shows_where_it_would_resume_and_changes_nothing(work):
    run(*TRAIN, "trainer.max_epochs=1", "--out", "run")
    before = state()
    assert "resume  after step 4," in run(*TRAIN, "--out", "run", "--dry-run").stdout
    assert "data.seed: was 7" in run(*TRAIN, "data.seed=8", "--out", "run", "--dry-run").stderr
    assert state() == before


def test_the_table_of_a_resumed_run_has_its_heading_and_the_same_marks(work):
    def marks(*arguments):
        output = run(*TRAIN, "training_module.optimizer.lr=0.3", *arguments).stdout
        assert output.count("training loss") == 1
        return [line.endswith("*") for line in output.splitlines() if re.match(r" +\d+ .*\|", line)]

    whole = marks("trainer.max_epochs=8", "--out", "whole")
    pause = whole.index(False)
    assert marks(f"trainer.max_epochs={pause + 1}", "--out", "run") == whole[: pause + 1]
    assert marks("trainer.max_epochs=8", "--out", "run") == whole[pause:]  # it shows where it was


def test_a_limit_that_the_run_has_passed_draws_a_warning(work, trained):
    shutil.copytree(trained, "run")
    assert "past this limit" in run(*TRAIN, "trainer.max_epochs=2", "--out", "run").stderr
    assert run(*TRAIN, "+trainer.max_steps=12", "--out", "run").stderr == ""


def test_a_run_of_format_version_1_goes_on(tmp_path):
    stored = ROOT / "tests/fixtures/formats/run-v1"
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(stored / "step-6.ckpt", tmp_path / "checkpoints/step-000000006.ckpt")
    shutil.copy(stored / "metrics.csv", tmp_path)
    (tmp_path / "config.yaml").write_text("# The resolved config of a Lockstep run.\n")
    output = run(
        "train", stored / "config.yaml", "--out", tmp_path, "--ranks=2", "--strategy=ddp_sharded"
    ).stdout
    assert "after step 6," in output
    assert logged(tmp_path, "step") == logged(stored, "step")
    assert logged(tmp_path, "lr-Adam") == logged(stored, "lr-Adam")
    for name in ("train_loss_step/weighted_sum", "train_loss_epoch/weighted_sum", "val0_epoch/forces_mae"):
        # A release may round float32 otherwise, and ten steps of Adam magnify that.
        assert logged(tmp_path, name) == pytest.approx(logged(stored, name), rel=1e-3)
