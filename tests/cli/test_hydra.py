"""The ways in which Hydra finds and composes a config, and dry runs."""

import re
from pathlib import Path

import pytest
import yaml
from program import MODEL, refusal, run, summary

FILES = {
    "conf/main.yaml": "defaults: [base, size: small, optional absent: x, _self_, last]\na: 1\nb: 1\n",
    "conf/size/small.yaml": "defaults: [detail: fine]\nwidth: 4\n",
    "conf/size/big.yaml": "width: 64\n",
    "conf/size/detail/fine.yaml": "grain: 1\n",
    "conf/size/detail/coarse.yaml": "grain: 9\n",
    "conf/last.yaml": "b: 2\nsize: {depth: 2}\nc: ???\n",
    "conf/experiment/wide.yaml": "# @package _global_\ndefaults:\n- override /size: big\na: 7\n",
    "conf/rate/low.yaml": "# @package training_module.optimizer\nlr: 0.001\n",
}


def dry(*arguments):
    text = run("train", *arguments, "--dry-run").stdout
    return yaml.safe_load(text.split("The resolved config:")[1].split("This was a dry run")[0])


@pytest.fixture
def composed(work):
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("conf/base.yaml").write_text(Path("config.yaml").read_text() + "a: 0\nc: 0\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-cn config",
        "-cn=config.yaml",
        "--config-name config --config-path=.",
        "-cp conf -cd . -cn config",
    ],
)
def test_hydras_spellings_find_the_config(arguments, work):
    assert dry(*arguments.split(), "cutoff=3")["cutoff"] == 3


SMALL = {"detail": {"grain": 1}, "width": 4, "depth": 2}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("", {"a": 1, "b": 2, "c": 0, "size": SMALL}),
        ("size=big size.depth=3", {"size": {"width": 64, "depth": 3}}),
        ("size/detail=coarse", {"size": SMALL | {"detail": {"grain": 9}}}),
        ("~size", {"size": {"depth": 2}}),
        ("+experiment=wide", {"a": 7, "size": {"width": 64, "depth": 2}}),
        ("+experiment=wide size=small", {"a": 7, "size": SMALL}),
        ("+size@other=big", {"other": {"width": 64}}),
        (r"+d=x\,y +e=${concat_lists:[1],[2]}", {"d": "x,y", "e": [1, 2]}),
    ],
)
def test_defaults_compose_as_in_hydra(overrides, expected, composed):
    config = dry("-cp", "conf", "-cn", "main", *overrides.split())
    assert {key: config[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_may_name_its_package_however_it_was_saved(encoding, line_end, composed):
    Path("conf/rate/low.yaml").write_text(FILES["conf/rate/low.yaml"], encoding, newline=line_end)
    assert dry("conf/main.yaml", "+rate=low")["training_module"]["optimizer"]["lr"] == 0.001


def test_what_cannot_be_composed_is_refused(composed):
    assert "no file conf/size/huge.yaml" in refusal("train", "conf/main.yaml", "size=huge")
    assert "+ adds one" in refusal("train", "conf/main.yaml", "rate=low")
    Path("conf/last.yaml").write_text("defaults: [main]\n")
    assert "include itself" in refusal("train", "conf/main.yaml")


def test_the_run_folder_may_hold_the_time_and_the_configs_name(work):
    text = run("train", "hydra.run.dir=out/${hydra.job.config_name}/${now:%H:%M}", "--dry-run").stdout
    assert re.search(r"folder +out/config/\d\d:\d\d\n", text)
    message = refusal("train", "types=${type_names_from_package:a.nequip.zip}")
    assert "there is no file a.nequip.zip" in message


def test_a_dry_run_shows_the_plan_and_writes_nothing(work, trained):
    before = set(work.rglob("*"))
    loaders = ["+data.train_dataloader.num_workers=2", "+data.val_dataloader={num_workers:2}"]
    text = run("train", "config.yaml", *loaders, "--dry-run", "--threads", 1).stdout
    assert set(work.rglob("*")) == before
    assert f"{summary(trained)['parameters']} parameters" in text
    assert re.search(r"memory +about [1-9]\d* MiB", text)
    assert text.count("num_workers: no loader") == 2
    assert f"{MODEL}.r_max: ${{cutoff}} is 3.5" in text


@pytest.mark.parametrize(
    "override",
    [
        f"{MODEL}._target_=nequip.model.ZBLPairPotential",
        f"{MODEL}.type_names=3",
        f"{MODEL}.r_max=-1",
        "training_module._target_=nequip.train.ConFIGLightningModule",
        "data._target_=mine.Module",
        "data.transforms.0._target_=mine.Mapper",
        "training_module.loss._target_=mine.Loss",
    ],
)
def test_one_fault_brings_no_others_with_it(override, work):
    assert override.split("=")[0] in refusal("train", override)


def test_all_problems_come_in_one_go(work):
    message = run("train", "+trainer.max_epoch=1", f"+{MODEL}.lmax=1", "data.seed=x", status=2).stderr
    assert "3 problems" in message
    assert len(message.splitlines()) == 4
