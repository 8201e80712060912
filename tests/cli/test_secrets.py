"""Settings that nothing acts on are never expanded into a run's files or messages."""

from pathlib import Path

import pytest
import yaml
from folders import TRAIN, results
from program import refusal, run

SECRET = "hunter2-f00d"
SETTINGS = """
token: ${oc.env:LS_TEST_SECRET}
mine: {note: "Bearer ${oc.env:LS_TEST_SECRET}"}
services:
  - {_target_: lightning.pytorch.loggers.CSVLogger, save_dir: "${oc.env:LS_TEST_LOGS}"}
  - {_target_: lightning.pytorch.loggers.CometLogger, api_key: "${oc.env:LS_TEST_SECRET}", project: alloys}
  - {_target_: lightning.pytorch.loggers.WandbLogger, config: "${mine}", notes: "a ${token}"}
  - {_target_: lightning.pytorch.loggers.NeptuneLogger, api_key: hunter2-f00d}
  - {_target_: lightning.pytorch.loggers.MLFlowLogger, tracking_uri: "https://me:hunter2-f00d@example.org"}
"""
OVERRIDES = ["+trainer.logger=${services}", "cutoff=${oc.decode:${oc.env:LS_TEST_CUTOFF}}"]
USED = {"LS_TEST_LOGS": "logs", "LS_TEST_CUTOFF": "3.5"}


@pytest.fixture
def config(work):
    Path("config.yaml").write_text(Path("config.yaml").read_text() + SETTINGS)


@pytest.mark.usefixtures("config")
def test_no_output_holds_a_secret_and_the_run_repeats_without_its_environment(work, trained):
    env = USED | {"LS_TEST_SECRET": SECRET}
    typed = f"trainer.callbacks=[{{_target_:nequip.train.callbacks.WandbWatch,api_key:{SECRET}}}]"
    for flags in (["--dry-run", typed], []):
        result = run(*TRAIN, *OVERRIDES, "--out=run", *flags, env=env)
        assert SECRET not in result.stdout + result.stderr
    for path in {*work.rglob("*")} - {work / "config.yaml"}:
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path

    written = yaml.safe_load(Path("run/config.yaml").read_text())
    csv, comet = written["trainer"]["logger"][:2]
    assert (csv["save_dir"], written["training_module"]["model"]["r_max"]) == ("logs", 3.5)
    assert (comet["api_key"], comet["project"]) == ("${oc.env:LS_TEST_SECRET}", "alloys")
    assert run("report", "run").stderr == ""
    run("train", "run/config.yaml", "--out=again", "--threads=1")
    assert results("again") == results(trained)


@pytest.mark.usefixtures("config")
@pytest.mark.parametrize("name", USED)
def test_a_variable_that_is_used_must_be_set(name):
    env = {other: value for other, value in USED.items() if other != name}
    assert f"the environment variable {name} is not set" in refusal(*TRAIN, *OVERRIDES, env=env)
