"""Usage: lightning_scenarios.py RANKS [NAME ...]. Fewer ranks resume the checkpoints of a run on 4."""

import os
from functools import partial
from unittest import mock

import lightning.pytorch as pl
import plain_scenarios
import torch
import torchmetrics
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.utilities import grad_norm
from torch import nn
from torch.utils.data import WeightedRandomSampler
from torch_toys import (
    RANKS,
    STRATEGIES,
    Model,
    Samples,
    Stream,
    adam,
    arrays,
    fit,
    loader,
    make_trainer,
    ours,
    rank,
    refusal,
    run_scenarios,
)

STOCK = "ddp_find_unused_parameters_true"


def standard(strategy, **options):
    return fit(strategy, validation=loader(Samples(11)), gradient_clip_val=0.5, **options)


def by_name(kind):
    return standard(f"lockstep_{kind}", accumulate_grad_batches=4 // RANKS, num_sanity_val_steps=2)


def by_messages():
    with mock.patch.dict(os.environ, LS_SHARED_MEMORY="0"):
        return standard(ours("sharded"))


def saving():
    every = {"dirpath": ".", "save_top_k": -1, "auto_insert_metric_name": False}
    epochs, steps = (
        ModelCheckpoint(filename="epoch{epoch}", **every),
        ModelCheckpoint(filename="step{step}", every_n_train_steps=1, **every),
    )
    return standard(ours("sharded"), callbacks=[epochs, steps])


def even(strategy, **options):
    """What stock ddp can do alike: no randomness, and micro-batches that fill every step."""
    model = Model(partial(torch.optim.SGD, lr=0.01, momentum=0.9), dropout=0)
    model.extras["rare"].requires_grad_(False)
    data = loader(Samples(48, noisy=False))
    return fit(strategy, model, data, accumulate_grad_batches=4 // RANKS, gradient_clip_val=0.5, **options)


def resumed_even(writer, reader):
    name = f"{writer}_on_{RANKS}"
    even(writer, max_epochs=1, callbacks=[ModelCheckpoint(".", name, enable_version_counter=False)])
    return even(reader, ckpt_path=f"{name}.ckpt")


class Adversaries(Model):
    """Two optimizers by hand. The first's backward also gives the second's parameters gradients to clear."""

    def __init__(self, accumulates):
        super().__init__(dropout=0.2 * accumulates)
        self.automatic_optimization, self.accumulates = False, accumulates

    def configure_optimizers(self):
        return adam(self.network[:4].parameters()), torch.optim.SGD(self.network[4:].parameters(), 0.01, 0.9)

    def training_step(self, batch, _):
        first, second = self.optimizers()
        if self.accumulates:
            for optimizer in first, second:
                with optimizer.toggle_model():
                    self.manual_backward(self.loss(batch))
            for optimizer in (first, second) if self.trainer.strategy.ends_step else ():
                self.clip_gradients(optimizer, 0.5, "norm")
                optimizer.step()
                optimizer.zero_grad()
            return
        first.zero_grad(set_to_none=False)
        self.manual_backward(self.loss(batch))
        first.step()
        self.network[4:].zero_grad()
        self.manual_backward(self.loss(batch))
        self.manual_backward(self.loss(batch) / 2)
        self.clip_gradients(second, 0.1, "value")
        second.step()


def alternating(strategy):
    model = Adversaries(accumulates=False)
    model.extras.requires_grad_(False)
    return fit(strategy, model, loader(Samples(48, noisy=False)), max_epochs=1)


class Slopes(Model):
    """Its loss has a derivative in it, as a potential's forces are. One weight is stored transposed."""

    def __init__(self):
        super().__init__()
        self.network[4].weight.data = self.network[4].weight.data.T.contiguous().T

    def loss(self, batch):
        inputs = batch[0].requires_grad_()
        (slopes,) = torch.autograd.grad(self.network(inputs).sum(), inputs, create_graph=True)
        return (slopes - inputs.cos()).square().mean()


class Thawing(Model):
    def on_train_epoch_start(self):
        self.network[0].requires_grad_(self.current_epoch > 0)

    def setup(self, stage):
        self.network[0].requires_grad_(False)


class Switching(Model):
    def on_train_epoch_start(self):
        if self.current_epoch == 1:
            self.trainer.strategy.setup_optimizers(self.trainer)


def muon(parameters):
    return torch.optim.Muon([parameter for parameter in parameters if parameter.dim() == 2], 0.01)


def scaled(fused):
    """The scale starts so high that the first steps overflow float16."""
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**19)
    model = Model(partial(torch.optim.Adam, lr=0.01, fused=fused))
    plugin = MixedPrecision("16-mixed", "cpu", scaler)
    result = fit(ours("sharded"), model, plugins=[plugin], gradient_clip_val=None if fused else 0.5)
    return {**result, "scale": scaler.get_scale()}


class Pooled(Model):
    """Its loss is pooled over the ranks within the step, as nequip's is. So is a value in validation."""

    def __init__(self):
        super().__init__(partial(torch.optim.SGD, lr=0.01), dropout=0)
        self.pooled = torchmetrics.MeanSquaredError(dist_sync_on_step=True)

    def loss(self, batch):
        return self.pooled(self.network(batch[0]), batch[1]) * RANKS

    def validation_step(self, batch, _):
        super().validation_step(batch, _)
        self.log("each_batch", 1.0, on_step=True, sync_dist=True)


def coupled(model, **options):
    """Each step has 16 samples at once, the last step 2, however many ranks share them."""
    data = torch.utils.data.DataLoader(Samples(noisy=False), 16 // RANKS)
    return fit(ours("sharded", RANKS), model, data, loader(Samples(19)), **options)


class Contrasting(Model):
    """A loss over the gathered outputs of all ranks."""

    def loss(self, batch):
        gathered = self.all_gather(self.network(batch[0]) - batch[1], sync_grads=True)
        assert not self.all_gather(self.network[0].bias).requires_grad
        return gathered.flatten().logsumexp(0)


def in_float64(make, samples, **options):
    model = make(partial(torch.optim.SGD, lr=0.01), dropout=0, **options.pop("shape", {}))
    model.extras["rare"].requires_grad_(False)
    data = torch.utils.data.DataLoader(Samples(samples, noisy=False), 16 // RANKS)
    return fit(ours("sharded", RANKS), model, data, precision="64-true", **options)


class Summing(Model):
    """A sum over samples, so that a short micro-batch weighs the same however the step is cut."""

    def loss(self, batch):
        return (self.network(batch[0]) - batch[1]).square().sum() * RANKS / 16


def evaluations():
    model, trainer = Model(), make_trainer(ours("sharded"))
    model.test_step, model.predict_step = model.validation_step, lambda batch: batch[2].tolist()
    return {
        "validate": trainer.validate(model, loader(Samples(19)), verbose=False)[0],
        "validated": list(model.validated),
        "stream": trainer.validate(model, loader(Stream(lambda n, r: min(n, RANKS - 1) == r)), verbose=False)[
            0
        ],
        "predicted": trainer.predict(model, loader(Samples(19))),
    }


class Poisoned(Model):
    def loss(self, batch):
        return super().loss(batch) * (torch.nan if rank() == RANKS - 1 else 1)


class Wrapper(torch.optim.Optimizer):
    """In the manner of Lookahead."""

    def __init__(self, parameters):
        inner = adam(parameters)
        self.param_groups, self.state, self.defaults = inner.param_groups, inner.state, inner.defaults


def refusals():
    poisoned, different = Poisoned(), Model()
    different.extras["odd"] = torch.ones(1 + rank())
    finished = make_trainer(ours("sharded"), max_steps=1)
    finished.fit(Model(), loader())
    return {
        "not finite": refusal(lambda: fit(ours("sharded"), poisoned)),
        "weights": arrays(poisoned.state_dict()),
        "initial weights": arrays(Model().state_dict()),
        "uneven": refusal(lambda: fit(ours("ddp", 3))),
        "both": refusal(lambda: fit(ours("ddp"), accumulate_grad_batches=3)),
        "different": refusal(lambda: fit(ours("ddp"), different)),
        "lbfgs": refusal(lambda: fit(ours("sharded"), Model(torch.optim.LBFGS))),
        "wrapper": refusal(lambda: fit(ours("sharded"), Model(Wrapper))),
        "part": refusal(finished.optimizers[0].state_dict),
        "option": refusal(lambda: ours("ddp", static_graph=True)),
        "zero": refusal(lambda: ours("ddp", 0)),
    }


def clip(parameters):
    nn.utils.clip_grad_norm_(parameters, 0.01)


def clip_groups(optimizer, *_):
    clip([parameter for group in optimizer.param_groups for parameter in group["params"]])


def step_by_hand(model, batch, _):
    model.manual_backward(model.loss(batch))
    clip(model.parameters())


def clip_twice(model, optimizer, **_):
    model.clip_gradients(optimizer, 0.5, "norm")
    clip_groups(optimizer)


def clip_within_step(model, epoch, index, optimizer, closure):
    optimizer.step(lambda: (closure(), clip(model.parameters()))[0])


HOOKS = {
    "on_after_backward": lambda model: clip(model.parameters()),
    "on_before_optimizer_step": lambda model, _: clip(model.parameters()),
    "configure_gradient_clipping": clip_twice,
    "optimizer_step": clip_within_step,
    "on_train_batch_end": lambda model, *_: grad_norm(model, 2),
    "on_before_zero_grad": lambda model, _: grad_norm(model, 2),
    "training_step": step_by_hand,
}


def in_hook(kind, name):
    """The length of two steps, each of which would be far longer than 0.01 if it were not clipped."""
    model = type("Hooked", (Model,), {name: HOOKS[name]})(partial(torch.optim.SGD, lr=1.0))
    model.automatic_optimization = name != "training_step"
    before = nn.utils.parameters_to_vector(model.parameters()).detach()
    fit(ours(kind, 2), model, max_steps=2)
    return float((nn.utils.parameters_to_vector(model.parameters()).detach() - before).norm())


def hooks():
    clipping = "on_after_backward", "on_before_optimizer_step", "configure_gradient_clipping"
    return {
        "sharded": {name: refusal(partial(in_hook, "sharded", name)) for name in HOOKS},
        "ddp": {name: in_hook("ddp", name) for name in clipping},
        "waiting": refusal(partial(in_hook, "ddp", "training_step")),
    }


class Normalised(torch.optim.SGD):
    """Its update of each tensor depends on all the others."""

    def step(self, closure):
        return super().step(lambda: (closure(), clip_groups(self))[0])


def cut_short(steps, when):
    """An epoch has four steps. The checkpoint is saved after the fit, or as Lightning ends the epoch."""
    name = f"cut_{steps}_{when}_{RANKS}"
    callbacks = [ModelCheckpoint(".", name, enable_version_counter=False)]
    trainer = make_trainer(ours("sharded"), max_steps=steps, gradient_clip_val=0.5, callbacks=callbacks)
    trainer.fit(Model(), loader())
    if when == "after":
        trainer.save_checkpoint(f"{name}.ckpt")
    return standard(ours("sharded"), ckpt_path=f"{name}.ckpt")


def unseeded_ranks():
    model = Model()
    nn.init.constant_(model.network[0].bias, rank())
    with mock.patch.dict(os.environ, PL_GLOBAL_SEED=str(7 + rank())):
        return fit(ours("simple"), model)


SCENARIOS = {f"named_{kind}": partial(by_name, kind) for kind in STRATEGIES}
SCENARIOS |= {f"derived_{kind}": lambda kind=kind: standard(ours(kind)) for kind in STRATEGIES}
SCENARIOS |= {
    f"device_{kind}": lambda kind=kind: standard(ours(kind, device_sums=True)) for kind in STRATEGIES
}
SCENARIOS |= {
    "messages": by_messages,
    "twelve": lambda: fit(ours("sharded", 12)),
    "workers": lambda: fit(ours("sharded", 12), data=loader(num_workers=1, persistent_workers=True)),
    "weighted": lambda: fit(ours("ddp"), data=loader(sampler=WeightedRandomSampler(range(50), 30))),
    "unseeded_ranks": unseeded_ranks,
    "stream": lambda: fit(ours("sharded"), data=loader(Stream(lambda n, r: n % RANKS == r))),
    "lopsided": lambda: fit(ours("sharded"), data=loader(Stream(lambda n, r: r == RANKS - 1))),
    "adversaries": lambda: fit(ours("sharded"), Adversaries(accumulates=True)),
    "adversaries_ddp": lambda: fit(ours("ddp"), Adversaries(accumulates=True)),
    "slopes": lambda: fit(ours("sharded"), Slopes()),
    "thawing": lambda: fit(
        ours("sharded"), Thawing(), gradient_clip_val=0.1, gradient_clip_algorithm="value"
    ),
    "switching": lambda: fit(ours("sharded"), Switching()),
    **({"muon": lambda: fit(ours("sharded"), Model(muon))} if torch.__version__ >= "2.9" else {}),
    "bf16_mixed": lambda: fit(ours("sharded"), precision="bf16-mixed"),
    "bf16_true": lambda: fit(ours("sharded"), precision="bf16-true", gradient_clip_val=0.5),
    "float16_true": lambda: fit(
        ours("sharded"), Model(partial(torch.optim.SGD, lr=0.01, momentum=0.5)), precision="16-true"
    ),
    "float64": lambda: fit(ours("sharded"), precision="64-true", gradient_clip_val=0.5),
    "scaled": partial(scaled, fused=False),
    "scaled_fused": partial(scaled, fused=True),
    "pooled": lambda: coupled(Pooled()),
    "batch_norm": lambda: in_float64(Summing, 50, shape={"norm": nn.BatchNorm1d}, sync_batchnorm=True),
    "gathered": lambda: in_float64(Contrasting, 48),
    "evaluations": evaluations,
    "hooks": hooks,
    "normalised": lambda: fit(ours("sharded"), Model(partial(Normalised, lr=1.0, momentum=0.5))),
}
SCENARIOS |= {
    f"cut_{steps}_{when}": partial(cut_short, steps, when)
    for steps, when in ((2, "after"), (4, "after"), (6, "after"), (3, "ending"))
}
if RANKS == 4:
    SCENARIOS["saving"] = saving
else:
    for point in "epoch0", "step2", "step4", "step5":
        SCENARIOS[f"resumed_{point}"] = lambda point=point: standard(
            ours("sharded"), ckpt_path=f"{point}.ckpt"
        )
    SCENARIOS["resumed_ddp"] = lambda: standard(ours("ddp"), ckpt_path="epoch0.ckpt")
    for point in "epoch0", "step4":  # with max_steps, Lightning takes another way back into its loop
        SCENARIOS[f"resumed_{point}_by_steps"] = lambda point=point: standard(
            ours("sharded"), ckpt_path=f"{point}.ckpt", max_steps=8, max_epochs=-1
        )
if RANKS == 2:
    SCENARIOS |= {f"even_{kind}": partial(even, f"lockstep_{kind}") for kind in STRATEGIES}
    SCENARIOS |= {f"alternating_{kind}": partial(alternating, f"lockstep_{kind}") for kind in STRATEGIES}
    SCENARIOS |= {
        "even_stock": partial(even, STOCK),
        "alternating_stock": partial(alternating, STOCK),
        "to_stock": partial(resumed_even, "lockstep_sharded", STOCK),
        "from_stock": partial(resumed_even, STOCK, "lockstep_sharded"),
        "refusals": refusals,
    }

if __name__ == "__main__":
    pl.seed_everything(7, verbose=False)
    run_scenarios(SCENARIOS | plain_scenarios.SCENARIOS)
