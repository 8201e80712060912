"""Unmodified nequip-train, on two ranks under our strategies and on one under its own."""

import csv

import pytest
from torch_launch import HERE, assert_close, run

pytestmark = pytest.mark.long

MODELS = {
    "nequip": "{_target_: nequip.model.NequIPGNNModel, num_features: 16, radial_mlp_width: 32}",
    "allegro": "{_target_: allegro.model.AllegroModel, num_scalar_features: 16, num_tensor_features: 4, "
    "radial_chemical_embed: {_target_: allegro.nn.TwoBodyBesselScalarEmbed}}",
}
# The exact sum keeps 64 bits below a block's largest term, but Adam magnifies the rounding of tiny gradients.
ROUNDING = 1e-9


def train(folder, model, *overrides):
    import torch

    frames = "".join((HERE.parents[1] / "examples/aspirin/test.xyz").read_text().splitlines(True)[: 21 * 23])
    (folder / "frames.xyz").write_text(frames)
    settings = [f"+frames={folder}/frames.xyz", f"+training_module.model={MODELS[model]}", "hydra.run.dir=."]
    run(["-m", "nequip.scripts.train", "-cp", HERE, "-cn", "nequip", *settings, *overrides], folder)
    weights = torch.load(folder / "final.ckpt", weights_only=False)["state_dict"]
    with (folder / "logs/version_0/metrics.csv").open() as log:
        metrics = {name: float(cell) for row in csv.DictReader(log) for name, cell in row.items() if cell}
    return {name: value.numpy() for name, value in weights.items() if torch.is_tensor(value)}, metrics


@pytest.fixture(scope="module", params=MODELS)
def reference(request, tmp_path_factory):
    return request.param, *train(tmp_path_factory.mktemp(request.param), request.param)


@pytest.mark.parametrize("kind", ["Sharded", "DDP", "Simple"])
def test_two_ranks_match_one(tmp_path, reference, kind):
    model, expected_weights, expected_metrics = reference
    strategy = f"trainer.strategy._target_=lockstep.lightning.Lockstep{kind}Strategy"
    weights, metrics = train(
        tmp_path, model, strategy, "trainer.devices=2", "data.train_dataloader.batch_size=2"
    )
    assert_close(weights, expected_weights, ROUNDING)
    assert {
        "train_metric_epoch/forces_mae",
        "val0_epoch/forces_mae",
        "test0_epoch/forces_mae",
    } <= metrics.keys()
    assert metrics == pytest.approx(expected_metrics, rel=1e-6)  # Lightning logs in float32
