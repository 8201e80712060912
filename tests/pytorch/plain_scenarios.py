"""Scenarios without Lightning: a plain loop, and the two reducers side by side."""

import math
from functools import partial

import numpy as np
import torch
from torch_toys import (
    RANKS,
    Model,
    Samples,
    adam,
    arrays,
    loader,
    optimizer_arrays,
    rank,
    refusal,
)

from lockstep.torch import Parallel, convert_sync_batchnorm
from lockstep.torch._collectives import broadcast_object
from lockstep.torch._device import DeviceReducer
from lockstep.torch._reducer import Declared, EngineReducer
from lockstep.torch._replica import TIMEOUT
from lockstep.torch._shards import ELEMENTWISE


def train(parallel, model, optimizer, epoch, first_step=0, steps=None):
    taken = 0
    for batch in parallel.micro_batches(loader(shuffle=True), epoch, first_step):
        parallel.backward(model.loss(batch))
        if parallel.ends_step:
            parallel.clip_grad_norm(0.5)
            optimizer.step()
            optimizer.zero_grad()
            taken += 1
            if taken == steps:
                return


def outcome(parallel, model, optimizer):
    return {
        "weights": arrays(model.state_dict()),
        "state": optimizer_arrays(parallel.optimizer_state(optimizer)),
    }


def plain(strategy, make_optimizer=adam):
    model = Model()
    optimizer = make_optimizer(model.parameters())
    with Parallel(model, optimizer, strategy=strategy, micro_batches_per_step=4, timeout=900) as parallel:
        train(parallel, model, optimizer, epoch=0)
        shared = [index for batch in parallel.share(loader(Samples(11))) for index in batch[2].tolist()]
        return {**outcome(parallel, model, optimizer), "validated": shared}


def threaded():
    """A bfloat16 tensor so large that torch's optimizer shares it among threads."""
    torch.manual_seed(0)
    model = torch.nn.ParameterList([torch.randn(200_003).bfloat16()])
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    torch.set_num_threads(3)
    with Parallel(model, optimizer, micro_batches_per_step=2) as parallel:
        for _ in range(4 * parallel.accumulation):
            parallel.backward(model[0].square().sum())
            if parallel.ends_step:
                optimizer.step()
        assert torch.get_num_threads() == 3
        torch.set_num_threads(1)
        return outcome(parallel, model, optimizer)


def interrupted():
    model = Model()
    optimizer = adam(model.parameters())
    with Parallel(model, optimizer, micro_batches_per_step=4) as parallel:
        train(parallel, model, optimizer, epoch=0, steps=2)
        state = broadcast_object(parallel.optimizer_state(optimizer))
    optimizer = adam(model.parameters())
    optimizer.load_state_dict(state)
    with Parallel(model, optimizer, micro_batches_per_step=4) as parallel:
        train(parallel, model, optimizer, epoch=0, first_step=2)
        return outcome(parallel, model, optimizer)


def handed_on():
    """One optimizer through a sharded run and then a replicated one."""
    model = Model()
    optimizer = adam(model.parameters())
    with Parallel(model, optimizer, micro_batches_per_step=4) as parallel:
        train(parallel, model, optimizer, epoch=0, steps=2)
    with Parallel(model, optimizer, strategy="ddp", micro_batches_per_step=4) as parallel:
        train(parallel, model, optimizer, epoch=0, first_step=2)
        return outcome(parallel, model, optimizer)


def scaled():
    """Two optimizers, each of which has nothing on some rank."""
    model, scaler = Model(), torch.amp.GradScaler("cpu", init_scale=2.0**19)
    optimizers = adam(model.network[:6].parameters()), adam(model.network[6:].parameters())
    with Parallel(model, optimizers, micro_batches_per_step=4) as parallel:
        for epoch in range(2):
            for batch in parallel.micro_batches(loader(), epoch):
                with torch.autocast("cpu", torch.float16):
                    loss = model.loss(batch)
                parallel.backward(scaler.scale(loss))
                if parallel.ends_step:
                    for optimizer in optimizers:
                        scaler.unscale_(optimizer)
                    parallel.clip_grad_norm(0.5)
                    for optimizer in optimizers:
                        scaler.step(optimizer)
                    scaler.update()
                    model.zero_grad()
        return {**outcome(parallel, model, optimizers[0]), "scale": scaler.get_scale()}


def bypassed(strategy):
    model = Model()
    optimizer = adam(model.parameters())
    with Parallel(model, optimizer, strategy=strategy):
        model.loss(next(iter(loader()))).backward()
        return refusal(optimizer.step)


def read_in_part():
    """Each way to reach a sharded gradient in a plain loop."""
    model, messages = Model(), []
    optimizer = adam(model.parameters())

    def read(*_):
        for parameters in model.parameters(), optimizer.param_groups[0]["params"]:
            messages.append(refusal(partial(torch.nn.utils.clip_grad_norm_, list(parameters), 1)))

    optimizer.register_step_post_hook(read)
    with Parallel(model, optimizer) as parallel:
        optimizer.register_step_pre_hook(read)
        parallel.backward(model.loss(next(iter(loader()))))
        read()
        optimizer.step()
    return messages


def cleared(strategy):
    """Each way to clear gradients, and first none, which lets them add up."""
    model = Model()
    model.extras.requires_grad_(False)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.5, foreach=True)
    ways = [
        lambda: None,
        partial(optimizer.zero_grad, set_to_none=False),
        partial(model.zero_grad, set_to_none=False),
        lambda: [parameter.grad.data.zero_() for parameter in model.network.parameters()],
        model.zero_grad,
    ]
    with Parallel(model, optimizer, strategy=strategy, micro_batches_per_step=2) as parallel:
        for batch in parallel.micro_batches(loader(Samples(40)), 0):
            parallel.backward((model.network(batch[0]) - batch[1]).square().mean())
            if parallel.ends_step:
                optimizer.step()
                ways.pop(0)()
        return outcome(parallel, model, optimizer)


def no_samples():
    norm = convert_sync_batchnorm(torch.nn.BatchNorm1d(3))
    before = arrays(norm.state_dict())
    with Parallel(norm, torch.optim.SGD(norm.parameters()), strategy="ddp") as parallel:
        parallel.backward(norm(torch.empty(0, 3, requires_grad=True)).sum())
    gradients = arrays({name: parameter.grad for name, parameter in norm.named_parameters()})
    return {"before": before, "after": arrays(norm.state_dict()), "gradients": gradients}


def random_term(trial, unit, declared):
    """Blocks of any size that the dtype has, subnormal or zero too, with elements far below their largest."""
    generator = torch.Generator().manual_seed(hash((trial, unit, declared.count)) % 2**32)
    draw = partial(torch.randint, generator=generator)
    if draw(4, []) == 0:
        return None
    lowest, highest = (-1080, 1015) if declared.dtype == torch.float64 else (-155, 120)
    shared = torch.Generator().manual_seed(trial)
    centres = torch.randint(lowest, highest, [declared.count // 256 + 1], generator=shared)
    centres -= draw(70, centres.shape) * draw(2, centres.shape)
    exponents = centres.repeat_interleave(256)[: declared.count] - draw(40, [declared.count])
    values = torch.randn(declared.count, generator=generator, dtype=torch.float64)
    powers_of_two = draw(8, [declared.count]) == 0
    scaled = np.ldexp(values.where(~powers_of_two, values.sign()).numpy(), exponents.numpy())
    return torch.from_numpy(scaled).to(declared.dtype)


def compare_reducers(device="cpu"):
    """For each reducer and trial, the whole sums of up to 9 units, or None where one overflowed."""
    counts = {torch.float32: (1, 255, 256, 9000), torch.float64: (257, 3000)}
    declared = [
        Declared(str(n), dtype, n, whole=n == 3000, idle=False) for dtype in counts for n in counts[dtype]
    ]
    reducers = {
        "engine": (EngineReducer(declared, "sharded", 8192, TIMEOUT), "cpu"),
        "device": (DeviceReducer(declared, "sharded", 8192, torch.device(device)), device),
    }
    results = {name: [] for name in reducers}
    for name, (reducer, where) in reducers.items():
        for trial in range(30):
            units = range(rank(), trial % 10, RANKS)
            for unit in units:
                for index in reversed(range(len(declared))):
                    term = random_term(trial, unit, declared[index])
                    if index == 0 and trial in (28, 29):
                        term = torch.tensor([math.nan if (trial, unit) == (29, 0) else 2.0**127])
                    reducer.add(index, None if term is None else term.to(where), last=unit == units[-1])
            if (sums := reducer.reduce()) is None:
                results[name].append(None)
                continue
            wholes = {
                i: torch.zeros(declared[i].count, dtype=declared[i].dtype, device=where) for i in sorted(sums)
            }
            for index, whole in wholes.items():
                whole[reducer.shards[index]] = sums[index]
            reducer.publish(wholes)
            results[name].append(arrays(wholes))
        reducer.close()
    return results


SCENARIOS = {f"plain_{kind}": partial(plain, kind) for kind in ("sharded", "ddp", "simple")}
SCENARIOS |= {
    "plain_interrupted": interrupted,
    "plain_handed_on": handed_on,
    "plain_threaded": threaded,
    "plain_scaled": scaled,
    "plain_optimizers": lambda: {
        kind.__name__: plain("sharded" if RANKS > 1 else "ddp", partial(kind, lr=0.01))
        for kind in (*ELEMENTWISE, torch.optim.Adafactor)
    },
    "bypassed": lambda: [bypassed("sharded"), bypassed("ddp")],
    "read_in_part": read_in_part,
    "cleared": lambda: [cleared("sharded"), cleared("ddp")],
    "no_samples": no_samples,
    "reducers": compare_reducers,
}
