"""lockstep train DATA --model mace"""

import ase.io
import numpy as np
import pytest
import yaml
from program import run, summary
from test_no_config import alloys

SMALL = ("--model", "mace", "--size", "small")
MODEL = "training_module.model"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("mace") / "alloys.xyz"
    ase.io.write(path, alloys(80))
    return path


def test_it_learns_from_data_alone(data, tmp_path):
    run("train", data, *SMALL, "trainer.max_steps=150", "--out", tmp_path / "a", "--threads", 1)
    spread = np.abs([atoms.get_forces() for atoms in ase.io.read(data, ":")]).mean()
    assert summary(tmp_path / "a")["metrics"]["test0_epoch/forces_mae"] < spread / 5

    model = yaml.safe_load((tmp_path / "a/config.yaml").read_text())["training_module"]["model"]
    assert model["_target_"] == "lockstep.model.MACEModel"
    assert model["pair_potential"]["_target_"] == "lockstep.nn.MACEZBL"


def test_its_config_repeats_the_run_on_other_ranks(data, tmp_path):
    blocks = (f"{MODEL}.first_interaction=plain", f"{MODEL}.interaction=residual_nonlinear")
    run("train", data, *SMALL, *blocks, "trainer.max_steps=4", "--out", tmp_path / "a", "--threads", 1)
    run("train", tmp_path / "a/config.yaml", "--out", tmp_path / "b", "--ranks", 2)
    assert (tmp_path / "b/model.safetensors").read_bytes() == (tmp_path / "a/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "allegro"], "expected nequip or mace"),
        (["--model", "mace", "--init", "parent.model"], "that of --init has its own"),
        ([*SMALL, f"{MODEL}.interaction=dense"], "density_residual"),
        ([*SMALL, f"{MODEL}.feature_l_max=3"], "feature_l_max is 3; expected at most l_max"),
        ([*SMALL, f"+{MODEL}.per_type_energy_scales_trainable=true"], "does not go with MACE's ZBL"),
    ],
)
def test_bad_input_is_refused(data, tmp_path, arguments, message):
    assert message in run("train", data, *arguments, "--out", tmp_path / "a", "--threads", 1, status=2).stderr
