"""Small models and data for the scenarios, and the running of those on a rank."""

import logging
import pickle
import random
import sys
import time
import warnings
from pathlib import Path

import lightning.pytorch as pl
import numpy as np
import torch
import torchmetrics
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset

import lockstep.lightning

RANKS = int(sys.argv[1])
BATCH, FEATURES = 4, 6
STRATEGIES = {
    "sharded": lockstep.lightning.LockstepShardedStrategy,
    "ddp": lockstep.lightning.LockstepDDPStrategy,
    "simple": lockstep.lightning.LockstepSimpleStrategy,
}
logging.disable(logging.INFO)
warnings.filterwarnings("ignore", module="lightning")


class Samples(Dataset):
    """50 make 13 micro-batches, the last of them short, which neither 2 nor 4 ranks can share evenly."""

    def __init__(self, count=50, noisy=True):
        self.inputs = torch.randn(count, FEATURES, generator=torch.Generator().manual_seed(count))
        self.noisy = noisy

    def __len__(self):
        return len(self.inputs)

    def __getitem__(self, index):
        noise = torch.randn(FEATURES) + random.random() + np.random.rand() if self.noisy else 0
        return self.inputs[index] + 0.1 * noise, self.inputs[index].sin().sum(), index


class Stream(IterableDataset):
    def __init__(self, takes):
        self.takes = takes  # whether a rank takes micro-batch number n

    def __iter__(self):
        samples = Samples(noisy=False)
        return (samples[i] for i in range(len(samples)) if self.takes(i // BATCH, rank()))


def rank():
    return torch.distributed.get_rank()


def loader(dataset=None, **options):
    return DataLoader(Samples() if dataset is None else dataset, BATCH, **options)


def network(dropout=0.2, norm=nn.Identity):
    torch.manual_seed(1)
    layers = [nn.Linear(FEATURES, 70), norm(70), nn.Tanh(), nn.Dropout(dropout), nn.Linear(70, 37), nn.Tanh()]
    return nn.Sequential(*layers, nn.Linear(37, 1), nn.Flatten(0))


def adam(parameters):
    return torch.optim.AdamW(parameters, 0.01, weight_decay=0.1)


class Model(pl.LightningModule):
    """`rare` has a gradient in a few micro-batches, and `unused` in none."""

    def __init__(self, optimizer=adam, **shape):
        super().__init__()
        self.network, self.make_optimizer = network(**shape), optimizer
        self.extras = nn.ParameterDict({"rare": torch.ones(30, 20), "unused": torch.ones(20, 20)})
        self.error = torchmetrics.MeanAbsoluteError()
        self.trained, self.validated, self.holds_gradients = [], [], set()

    def loss(self, batch):
        inputs, targets, indices = batch
        loss = (self.network(inputs) - targets).square().mean()
        return (
            loss + (indices % 16 == 3).sum() * self.extras["rare"].square().sum()
            if 3 in indices % 16
            else loss
        )

    def training_step(self, batch, _):
        if not getattr(self.trainer.strategy, "is_filler", False):
            self.trained += batch[2].tolist()
        self.log("trained_index", batch[2].float().mean(), on_step=False, on_epoch=True, sync_dist=True)
        return self.loss(batch)

    def on_after_backward(self):
        self.holds_gradients.add(any(type(parameter.grad) is torch.Tensor for parameter in self.parameters()))

    def validation_step(self, batch, _):
        self.validated += batch[2].tolist()
        self.error.update(batch[2].float(), torch.zeros(len(batch[2]), device=self.device))
        self.log("index", batch[2].float().mean(), sync_dist=True)
        self.log("pooled_index", self.error)

    def configure_optimizers(self):
        optimizer = self.make_optimizer(self.parameters())
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def make_trainer(strategy, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    defaults = {"max_epochs": 2, "num_sanity_val_steps": 0, "enable_checkpointing": "callbacks" in options}
    return pl.Trainer(
        strategy=strategy, **{"accelerator": "cpu", "devices": RANKS, **quiet, **defaults, **options}
    )


def ours(kind, units=4, **options):
    """In buckets so small that the toy has several."""
    return STRATEGIES[kind](micro_batches_per_step=units, bucket_cap_mb=0.003, **options)


def arrays(tensors):
    return {name: tensor.detach().cpu().double().numpy().copy() for name, tensor in tensors.items()}


def optimizer_arrays(state):
    entries = state.get("state", {}).items()
    return arrays(
        {f"{n}.{key}": torch.as_tensor(value) for n, entry in entries for key, value in entry.items()}
    )


def fit(strategy, model=None, data=None, validation=None, ckpt_path=None, **options):
    model, trainer = Model() if model is None else model, make_trainer(strategy, **options)
    trainer.fit(model, loader() if data is None else data, validation, ckpt_path=ckpt_path)
    return {
        "weights": arrays(model.state_dict()),
        "state": optimizer_arrays(trainer.strategy.optimizer_state(trainer.optimizers[0])),
        "steps": trainer.global_step,
        "metrics": {name: float(value) for name, value in trainer.callback_metrics.items()},
        "kept": sum(
            v.numel()
            for entry in trainer.optimizers[0].state.values()
            for v in entry.values()
            if torch.is_tensor(v) and v.dim()
        ),
        **{name: getattr(model, name) for name in ("trained", "validated", "holds_gradients")},
    }


def refusal(action):
    try:
        action()
    except lockstep.LockstepError as error:
        return f"{type(error).__name__}: {error}"
    return "nothing was refused"


def run_scenarios(scenarios):
    """Any arguments after the rank count choose among them."""
    for name, scenario in scenarios.items():
        if name in sys.argv[2:] or not sys.argv[2:]:
            began = time.perf_counter()
            result = scenario()
            Path(f"{name}.{RANKS}.{rank()}").write_bytes(pickle.dumps(result))
            if rank() == 0:
                print(f"{name} took {time.perf_counter() - began:.1f} s", flush=True)
