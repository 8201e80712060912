"""ModelCheckpoint and ckpt_path, and checkpoints as weights."""

import shutil
from pathlib import Path

import pytest
from folders import TRAIN, newest, offered_command, results, run_in_shell, state
from program import MODEL, logged, refusal, run, summary

IN_RUN = "dirpath:'${hydra:runtime.output_dir}'"
TUTORIAL = f"monitor:${{monitored}},{IN_RUN},filename:best,save_last:true"
GETS_WORSE = "monitor:${monitored},mode:max"


def keeping(*options):
    items = [f"{{_target_:lightning.pytorch.callbacks.ModelCheckpoint,{each}}}" for each in options]
    return f"trainer.callbacks=[{','.join(items)}]"


def names(folder):
    return sorted(path.name for path in Path(folder).glob("*.ckpt") if not path.name.startswith("step-"))


def errors(weights):
    return run("test", weights, "test.xyz", "--json").stdout


def test_the_files_of_a_launch_that_left_nothing_to_resume_are_taken_over(work):
    second = "filename:blocked,enable_version_counter:false"
    command = [*TRAIN, keeping("save_last:true", second), "trainer.max_epochs=2", "--out", "run"]
    Path("run/checkpoints/blocked.ckpt").mkdir(parents=True)
    run(*command, status=1)
    Path("run/checkpoints/blocked.ckpt").rmdir()
    assert names("run/checkpoints") == ["epoch=0-step=4.ckpt", "last.ckpt"]
    assert not list(Path("run/checkpoints").glob("step-*"))
    run(*command)
    assert names("run/checkpoints") == ["blocked.ckpt", "epoch=1-step=8.ckpt", "last.ckpt"]
    assert Path("run/checkpoints/.lock").read_text() == ""


def test_the_settings_of_nequips_tutorial(work):
    command = [*TRAIN, keeping(TUTORIAL + ",mode:max"), "+trainer.enable_checkpointing=true"]
    run(*command, "--out", "whole")
    assert run(*command, "trainer.max_epochs=2", "--out", "run").stderr == ""
    assert summary(work / "run")["best_epoch"] == 0
    assert errors("run/best.ckpt") == errors("run/model.safetensors") != errors("run/last.ckpt")
    # last.ckpt has moved on though the best has not.
    assert "after step 8," in run(*command, "++ckpt_path=run/last.ckpt", "--out", "next").stdout
    assert results("next")[0] == results("whole")[0]
    assert (
        logged(work / "next", "val0_epoch/forces_mae") == logged(work / "whole", "val0_epoch/forces_mae")[1:]
    )
    run(*command, "++ckpt_path=run/last.ckpt", "--out", "run")
    assert results("run") == results("whole")
    assert names("run") == names("whole") == ["best.ckpt", "last.ckpt"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("verbose:true", ["epoch=2-step=12"]),
        (f"{GETS_WORSE},save_top_k:2", ["epoch=0-step=4", "epoch=1-step=8"]),
        ("every_n_train_steps:5,save_top_k:-1", ["epoch=1-step=5", "epoch=2-step=10"]),
        ("every_n_epochs:2,filename:'e{epoch:02d}',auto_insert_metric_name:false", ["e01"]),
        ("save_top_k:0,save_last:link", ["last"]),
        ("train_time_interval:{_target_:datetime.timedelta,seconds:0}", ["epoch=2-step=12"]),
    ],
)
def test_files_are_named_and_kept_as_in_lightning(options, expected, work):
    run(*TRAIN, keeping(options), "--out", "run")
    assert names("run/checkpoints") == [f"{name}.ckpt" for name in expected]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("save_top_k:2", "needs a `monitor`"),
        ("every_n_epochs:1,every_n_train_steps:1", "only one of"),
        ("dirpath:'s3://bucket'", "URL"),
        ("dirpath:train.xyz/below", "Not a directory"),
        ("filename:'{epoch'", "{epoch"),
        ("monitor:val0_epoch/nothing,save_top_k:0", "val0_epoch/nothing"),
    ],
)
def test_bad_options_are_refused_before_any_folder_is_made(options, cause, work):
    before = state()
    logger = "+trainer.logger={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:logs}"
    assert cause in refusal(*TRAIN, logger, keeping(options))
    assert state() == before


def test_ckpt_path_never_sets_a_folder_back(work, trained):
    run(*TRAIN, "+trainer.max_steps=3", "--out", "first")
    named = f"+ckpt_path={shutil.copy(newest('first'), 'named.ckpt')}"
    assert "after step 3," in run(*TRAIN, named, "+trainer.max_steps=6", "--out", "run").stdout
    result = run(*TRAIN, named, "--out", "run")
    assert "after step 6," in result.stdout
    assert "ckpt_path is not used" in result.stderr
    assert results("run")[0] == results(trained)[0]


def test_a_ckpt_path_that_cannot_be_continued_is_refused(work, trained):
    assert "no checkpoint at absent.ckpt" in refusal(*TRAIN, "+ckpt_path=absent.ckpt")
    assert "--init" in refusal(*TRAIN, f"+ckpt_path={trained}/model.safetensors")
    message = run(*TRAIN, f"+ckpt_path={newest(trained)}", "training_module.ema_decay=0.5", status=2).stderr
    assert "ema_decay: was 0.9, and is now 0.5" in message
    assert not Path("runs").exists()
    assert "  init " in run_in_shell(offered_command(message)).stdout


@pytest.mark.parametrize(
    "overrides",
    [
        [],
        [f"~{MODEL}.per_type_energy_shifts", f"{MODEL}.per_type_energy_shifts_trainable=false"],
        ["training_module._target_=nequip.train.NequIPLightningModule", "~training_module.ema_decay"],
    ],
)
def test_a_checkpoint_stands_for_the_model_of_its_step(overrides, work):
    command = [*TRAIN, *overrides]
    run(*command, "--out", "run")
    checkpoint = newest("run")
    for weights, name in ((checkpoint, "a"), ("run/model.safetensors", "b")):
        run("predict", weights, "test.xyz", "-o", f"{name}.xyz")
        run(*command, "--init", weights, "trainer.max_epochs=1", "--out", name)
    assert Path("a.xyz").read_bytes() == Path("b.xyz").read_bytes()
    assert results("a") == results("b")
    run(*command, "run=[test]", f"+ckpt_path={checkpoint}", "--out", "tested")
    assert logged(work / "tested", "test0_epoch/forces_mae") == logged(work / "run", "test0_epoch/forces_mae")


def test_fresh_removes_only_what_is_the_runs_own(work):
    command = [*TRAIN, keeping(TUTORIAL, "dirpath:shared"), "--out", "run"]
    run(*command)
    others = [Path(name) for name in ("run/mine.ckpt", "run/checkpoints/mine.ckpt", "run/checkpoints/notes")]
    for path in others:
        path.write_text("mine")
    before = state()
    assert "would remove" in refusal(*command, "--fresh", "--init", "run/best.ckpt")
    assert "would remove" in refusal(*command, "--fresh", f"+ckpt_path={newest('run')}")
    assert state() == before

    assert "resume" not in run(*command, "--fresh", "trainer.max_epochs=1").stdout
    assert newest("run").stem.endswith("4")
    assert names("run") == ["best.ckpt", "last.ckpt", "mine.ckpt"]
    assert all(path.read_text() == "mine" for path in others)
    assert "epoch=2-step=12.ckpt" in names("shared")


def test_advised_overrides_come_after_the_users_own_and_flags_before_a_double_dash(work, trained):
    changed = [f"+ckpt_path={newest(trained)}", "training_module.ema_decay=0.5", "trainer.max_epochs=1"]
    message = run("train", "--fresh", "-o", "-o", "--", "config.yaml", *changed, status=2).stderr
    assert offered_command(message).endswith(" ++ckpt_path=null")
    assert "  folder  -o-2\n" in run_in_shell(offered_command(message)).stdout
