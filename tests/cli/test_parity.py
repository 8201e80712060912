"""Three Adam steps from nequip's weights must give what nequip got."""

import numpy as np
import pytest
from program import CASES, MODEL, isas, logged, run, summary
from safetensors.numpy import load_file

# From tests/fixtures/README.md. A loss or a metric is held to the relative tolerance of the gradients.
WEIGHT_TOLERANCE = {"float64": 1e-8, "float32": 1e-3}
ENERGY_TOLERANCE = {"float64": 1e-9, "float32": 1e-4}
RELATIVE_TOLERANCE = {"float64": 1e-9, "float32": 2e-4}

pytestmark = [
    pytest.mark.parametrize("case", sorted(path.parent.name for path in CASES.glob("*/config.yaml"))),
    pytest.mark.parametrize("dtype", ["float64", "float32"]),
    pytest.mark.parametrize("isa", isas()),
]


def train(case, dtype, isa, out, *overrides):
    arguments = [CASES / case / "config.yaml", f"{MODEL}.model_dtype={dtype}", "+trainer.log_every_n_steps=1"]
    weights = CASES / case / "weights.safetensors"
    run("train", *arguments, *overrides, "--init", weights, "--out", out, env={"LS_ISA": isa})


def expected(case, prefix):
    arrays = load_file(CASES / case / "expected.safetensors")
    found = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    assert found
    return found


def assert_weights(out, wanted, dtype):
    weights = load_file(out / "model.safetensors")
    for name, array in wanted.items():
        np.testing.assert_allclose(weights[name], array, rtol=0, atol=WEIGHT_TOLERANCE[dtype], err_msg=name)


def test_losses_averaged_weights_and_metrics(case, dtype, isa, tmp_path):
    train(case, dtype, isa, tmp_path)
    relative = RELATIVE_TOLERANCE[dtype]
    losses = logged(tmp_path, "train_loss_step/weighted_sum")
    assert losses == pytest.approx(list(expected(case, "step_loss")[""]), rel=relative)
    for term, value in expected(case, "loss/").items():
        assert logged(tmp_path, f"train_loss_step/{term}")[0] == pytest.approx(value.item(), rel=relative), (
            term
        )

    assert_weights(tmp_path, expected(case, "ema3/"), dtype)

    metrics = summary(tmp_path)["metrics"]
    for name, value in expected(case, "val3/").items():
        absolute = ENERGY_TOLERANCE[dtype] if "energy" in name else 0
        assert metrics[f"val0_epoch/{name}"] == pytest.approx(value.item(), rel=relative, abs=absolute), name


def test_raw_weights(case, dtype, isa, tmp_path):
    no_average = ["training_module._target_=nequip.train.NequIPLightningModule", "~training_module.ema_decay"]
    train(case, dtype, isa, tmp_path, *no_average)
    assert_weights(tmp_path, expected(case, "adam3/"), dtype)
