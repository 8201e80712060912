import contextlib
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf

import lockstep


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_path_a_mapping_and_two_ranks_give_one_model(alloy_config, alloy_mapping):
    by_path = lockstep.train(alloy_config, ["trainer.max_epochs=3"], threads=1)
    assert by_path.folder.parent == Path.cwd() / "runs"
    assert by_path.summary == json.loads((by_path.folder / "summary.json").read_text())
    assert by_path.summary["epochs"] == 3
    by_mapping = lockstep.train(
        alloy_mapping, {"trainer.max_epochs": np.int64(3)}, out="-a b", ranks=2, threads=1
    )
    assert (by_mapping.folder.name, by_mapping.summary["ranks"]) == ("-a b", 2)
    by_omegaconf = lockstep.train(
        OmegaConf.load(alloy_config),
        ["trainer.max_epochs=3", f"data.split_dataset.file_path={alloy_config.with_name('alloys.xyz')}"],
        threads=1,
    )
    assert by_path.model.read_bytes() == by_mapping.model.read_bytes() == by_omegaconf.model.read_bytes()


def test_a_finished_run_is_returned_as_it_is(alloy_config):
    first, again = (lockstep.train(alloy_config, threads=1, timeout=90.5, restarts=0) for _ in range(2))
    assert first == again


def test_advice_is_a_call_that_works(alloy_mapping):
    lockstep.train(alloy_mapping, out="it's", threads=1)
    alloy_mapping["training_module"]["optimizer"]["lr"] = 1e-3
    with pytest.raises(lockstep.InputError, match="To start a new run from its weights") as caught:
        lockstep.train(alloy_mapping, out="it's", threads=1)
    changes = re.search(r"call lockstep\.train again with (init=.*)", str(caught.value))[1]
    assert lockstep.train(alloy_mapping, threads=1, **eval(f"dict({changes})")).folder.name == "it's-2"


def test_values_arrive_as_they_were_given(alloy_mapping):
    values = {
        "text": ['a "b", c\\d: [e] # é😀\x85', "true", "007", ""],
        "other": [None, True, -3, 1e-20, np.inf],
    }
    run = lockstep.train(alloy_mapping | {"inside": values}, {"beside": values}, threads=1)
    resolved = OmegaConf.load(run.folder / "config.yaml")
    assert resolved.inside == resolved.beside == values


def test_a_mapping_takes_its_defaults_from_the_working_directory(alloy_config):
    Path("base.yaml").write_text(alloy_config.read_text())
    Path("alloys.xyz").symlink_to(alloy_config.with_name("alloys.xyz"))
    run = lockstep.train({"defaults": ["base", "_self_"], "trainer": {"max_epochs": 1}}, threads=1)
    assert run.summary["epochs"] == 1


def test_progress_goes_to_pythons_streams_as_in_a_notebook(alloy_config, capfd):
    for quiet in (False, True):
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
        ):
            lockstep.train(alloy_config, {"unused": 1}, threads=1, fresh=True, quiet=quiet)
        assert "model.safetensors" in out.getvalue() if not quiet else out.getvalue() == ""
        assert "warning: " in err.getvalue()
    assert capfd.readouterr() == ("", "")


def test_bad_input_raises_with_every_problem(alloy_mapping, capfd):
    alloy_mapping["trainer"] |= {"max_epoch": 1, "devicez": 1}
    with pytest.raises(lockstep.InputError, match=r"(?s)max_epoch.*devicez") as caught:
        lockstep.train(alloy_mapping)
    assert "lockstep-" not in str(caught.value)
    assert capfd.readouterr() == ("", "")
    with pytest.raises(lockstep.InputError, match=r"absent\.yaml"):
        lockstep.train("absent.yaml")
    with pytest.raises(TypeError, match="not set"):
        lockstep.train({"run": {"train"}})


def test_a_folder_of_any_name_is_found_and_advised_overrides_are_named(alloy_config):
    run = lockstep.train(alloy_config, {"trainer.max_epochs": 1}, out="a\tb", threads=1, quiet=True)
    assert run.folder == Path.cwd() / "a\tb"
    shutil.copy(next(run.folder.glob("checkpoints/step-*.ckpt")), "old.ckpt")
    changed = {"ckpt_path": "old.ckpt", "training_module.optimizer.lr": 0.5}
    advice = r"again with init='old.ckpt', out='new-2', the override '\+\+ckpt_path=null', fresh=False"
    with pytest.raises(lockstep.InputError, match=advice):
        lockstep.train(alloy_config, changed, out="new", threads=1)
