"""Folders that cannot be written, disks that fill, frames that blow up, and ranks with nothing to do."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import ase.io
import numpy as np
import pytest
from folders import TRAIN, newest, results, state
from program import PROGRAM, TIMEOUT, logged, refusal, run, summary

NOBODY = 65534


@pytest.fixture
def as_plain_user(pristine):
    """Runs the program without root's powers, in a folder that such a user can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(pristine, name, dirs_exist_ok=True))
        program = shutil.copy(PROGRAM, folder)
        folder.chmod(0o777)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

        def start(*arguments):
            options = {"capture_output": True, "text": True, "timeout": TIMEOUT, "cwd": folder}
            return subprocess.run([program, *TRAIN, *arguments], check=False, **options, **user)

        yield folder, start


def test_an_unwritable_folder_is_found_before_training(as_plain_user):
    folder, start = as_plain_user
    (folder / "closed").mkdir(mode=0o555)
    for out in ("closed", "closed/below/run"):
        result = start("--out", out)
        assert (result.returncode, result.stdout) == (2, "")
        assert f"folder {out}" in result.stderr
        assert "Permission denied" in result.stderr


def test_a_finished_run_may_be_read_only_until_it_is_extended(as_plain_user):
    folder, start = as_plain_user
    assert start("--out", "run").returncode == 0
    for closed in ("run/checkpoints", "run"):
        (folder / closed).chmod(0o555)
        before = state(folder)
        assert "has finished" in start("--out", "run").stdout
        result = start("--out", "run", "trainer.max_epochs=4")
        assert result.returncode == 2
        assert "Permission denied" in result.stderr
        assert state(folder) == before


def check_nothing_was_lost(result, cause, good, trained):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr
    assert newest("run").read_bytes() == good
    assert not list(Path("run").rglob("*.part"))
    assert "after step 4," in run(*TRAIN, "--out", "run").stdout
    assert results("run") == results(trained)


def test_a_full_disk_keeps_the_last_good_checkpoint(work, trained):
    run(*TRAIN, "trainer.max_epochs=1", "--out", "before")
    good = newest("before").read_bytes()
    Path("before/report.html").unlink()  # the run would, and so make room
    used = sum(-(-path.stat().st_size // 4096) * 4096 for path in Path("before").rglob("*") if path.is_file())
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={used + len(good) // 2} tmpfs disk"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, mount], check=False).returncode != 0:
        pytest.skip("this user may not mount a file system; the next test stands in")
    script = f'{mount} && cp -r before/. disk && "$@"; status=$?; cp -r disk run; exit $status'
    result = run(*TRAIN, "--out", "disk", launcher=[*private, script, "sh"], status=None)
    check_nothing_was_lost(result, "No space left on device", good, trained)


def test_a_limit_on_file_size_keeps_the_last_good_checkpoint(work, trained):
    run(*TRAIN, "trainer.max_epochs=1", "--out", "run")
    good = newest("run").read_bytes()
    result = run(*TRAIN, "--out", "run", launcher=["prlimit", f"--fsize={len(good) // 2}"], status=None)
    check_nothing_was_lost(result, "File too large", good, trained)


@pytest.fixture
def with_a_wild_frame(work):
    """Overrides under which the seventh training frame has a force whose square no float32 holds."""
    frames = ase.io.read("train.xyz", ":")
    frames[6].calc.results["forces"][0, 0] = 1e25
    ase.io.write("wild.xyz", frames)
    return [
        "~data.split_dataset",
        "+data={train_file_path:wild.xyz,val_file_path:test.xyz,train_dataloader:{shuffle:false}}",
        "training_module.model.per_type_energy_scales=1.0",
    ]


def test_a_loss_that_is_not_finite_names_its_frame_or_is_skipped_and_counted(work, with_a_wild_frame):
    command = [*TRAIN, *with_a_wild_frame, "lockstep.checkpoint_interval=0"]
    error = run(*command, "--out", "run", "--ranks", 2, status=1).stderr.splitlines()[-1]
    assert "wild.xyz: frame 7" in error
    assert "forces_mse is not finite" in error
    assert "lockstep.on_non_finite=skip" in error

    skip = "lockstep.on_non_finite=skip"
    output = run(*command, skip, "--out", "run", "--ranks", 3).stdout
    assert "after step 1," in output
    assert "Skipped, as not finite: 3 steps" in output
    assert (summary(work / "run")["steps"], summary(work / "run")["skipped_steps"]) == (12, 3)
    assert np.isfinite(logged(work / "run", "train_loss_epoch/weighted_sum")).all()
    run(*command, skip, "--out", "whole")
    assert results("run") == results("whole")


@pytest.mark.parametrize("launch", [[], ["--ranks=4", "--strategy=ddp_sharded"]])
def test_a_gradient_that_is_not_finite_names_its_frame_though_the_loss_is_finite(launch, work):
    """The errors are ordinary, and the frame's weight makes only their slopes too large for a float32."""
    frames = ase.io.read("train.xyz", ":")
    for number, frame in enumerate(frames, 1):
        frame.info["weight"] = 1e60 if number == 7 else 1.0
    ase.io.write("heavy.xyz", frames)
    data = ["~data.split_dataset", "+data={train_file_path:heavy.xyz,val_file_path:test.xyz}"]
    error = run(*TRAIN, *data, "lockstep.frame_weights=true", *launch, status=1).stderr.splitlines()[-1]
    assert re.search(r"heavy.xyz: frame 7, line \d+: the gradient of \S+ is not finite", error)


def test_ranks_beyond_the_frames_of_a_step_draw_a_warning(work):
    small = [*TRAIN, "data.train_dataloader.batch_size=1", "--ranks=2", "--dry-run"]
    assert "work for only 1 of the 2 ranks" in run(*small).stderr
    assert run(*small, "+trainer.accumulate_grad_batches=2").stderr == ""


def test_validation_that_would_never_run_draws_a_warning(work):
    assert "no epoch is validated" in run(*TRAIN, "+trainer.check_val_every_n_epoch=4", "--dry-run").stderr
    assert run(*TRAIN, "+trainer.check_val_every_n_epoch=3", "--dry-run").stderr == ""


def test_a_refused_run_leaves_no_folder_of_its_loggers_or_predictions(work):
    Path("old/version_1").mkdir(parents=True)
    Path("old/version_1/metrics.csv").touch()
    before = state()
    logger = "_target_:lightning.pytorch.loggers.CSVLogger,save_dir:."
    assert "metrics.csv exists" in refusal(
        *TRAIN,
        f"+trainer.logger=[{{{logger}}},{{{logger},name:old,version:1}}]",
        "trainer.callbacks=[{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:new/test}]",
    )
    assert state() == before


def test_skipping_is_not_advised_for_weights_that_are_not_finite(work):
    ruin = ["training_module.optimizer.lr=1e39", "+trainer.max_steps=1"]
    error = run(*TRAIN, *ruin, status=1).stderr
    assert "not finite" in error
    assert "on_non_finite" not in error
