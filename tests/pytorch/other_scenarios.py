"""Usage: other_scenarios.py RANKS NAME ... What is too slow for every run of the tests, or needs a GPU."""

import lightning.pytorch as pl
import torch
from lightning_scenarios import standard
from plain_scenarios import compare_reducers
from torch_toys import RANKS, Model, Samples, arrays, fit, loader, ours, run_scenarios


def old_name():
    import pytorch_lightning

    import lockstep.pytorch_lightning  # noqa: F401

    class Small(pytorch_lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = Model().network

        def training_step(self, batch, _):
            return (self.network(batch[0]) - batch[1]).square().mean()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    model = Small()
    options = {"max_epochs": 1, "barebones": True, "accumulate_grad_batches": 4 // RANKS}
    pytorch_lightning.Trainer(strategy="lockstep_sharded", accelerator="cpu", devices=RANKS, **options).fit(
        model, loader()
    )
    return {"weights": arrays(model.state_dict())}


def compiled():
    class Lean(Model):
        def training_step(self, batch, _):
            return (self.network(batch[0]) - batch[1]).square().mean()

    result = fit(ours("sharded"), torch.compile(Lean()), loader(Samples(44)))  # one shape, so one graph
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] > 0
    return result


def on_cuda():
    torch.use_deterministic_algorithms(True)
    return standard(ours("sharded"), accelerator="cuda")


SCENARIOS = {
    "standard": lambda: standard(ours("sharded")),
    "old_name": old_name,
    "compiled": compiled,
    "cuda": on_cuda,
    "cuda_reducers": lambda: compare_reducers(f"cuda:{torch.cuda.current_device()}"),
}

if __name__ == "__main__":
    pl.seed_everything(7, verbose=False)
    run_scenarios(SCENARIOS)
