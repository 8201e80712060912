"""Torch's side of bench/strategies.py: one of two Gloo ranks. The first prints one line of JSON.

Usage: torch_probe.py RANK STORE_FILE STEPS
"""

import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.optim import ZeroRedundancyOptimizer

Run = dict[str, Any]

# As in wide.c.
LAYERS, WIDTH, SAMPLES, WARM_UP, SUMMED, LEARNING_RATE = 10, 1000, 2, 3, 425_000, 1e-5

VIEWS = {"gradient_as_bucket_view": True}
SETTINGS: dict[str, tuple[dict[str, Any], bool, bool]] = {  # DDP's arguments, fused Adam, sharded state
    "defaults": ({}, False, False),
    "fused, views": (VIEWS, True, False),
    "fused, views, 4 MB, static": ({**VIEWS, "bucket_cap_mb": 4, "static_graph": True}, True, False),
    "fused, views, ZeRO": (VIEWS, True, True),
}


def noise(first: int, *shape: int) -> torch.Tensor:
    bits = (torch.arange(math.prod(shape)) + first) * 2654435761 & 0xFFFFFFFF
    bits = (bits ^ bits >> 15) * 2246822519 & 0xFFFFFFFF
    return ((bits >> 8).float() * 2**-23 - 1).reshape(shape)


def network() -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    for index in range(LAYERS):
        linear = torch.nn.Linear(WIDTH, WIDTH)
        linear.weight.data = math.sqrt(6 / WIDTH) * noise(index * WIDTH * WIDTH, WIDTH, WIDTH)
        linear.bias.data.zero_()
        layers += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def slowest(seconds: list[float]) -> list[float]:
    both = torch.tensor(seconds[WARM_UP:])
    dist.all_reduce(both, dist.ReduceOp.MAX)
    return list(both.tolist())


def train(steps: int, arguments: dict[str, Any], fused: bool, sharded: bool) -> Run:
    model = torch.nn.parallel.DistributedDataParallel(network(), **arguments)
    adam: dict[str, Any] = {"lr": LEARNING_RATE, "fused": fused}
    optimizer = (
        ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, **adam)
        if sharded
        else torch.optim.Adam(model.parameters(), **adam)
    )
    inputs = noise(dist.get_rank() * SAMPLES * WIDTH + 10**9, SAMPLES, WIDTH)
    losses = []

    def step() -> None:
        optimizer.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    seconds = [timed(step) for _ in range(steps)]
    dist.all_reduce(losses[WARM_UP])
    return {"answer": losses[WARM_UP].item() / dist.get_world_size(), "seconds": slowest(seconds)}


def all_reduce() -> Run:
    term, total = noise(dist.get_rank() * SUMMED, SUMMED), torch.empty(SUMMED)
    seconds = []
    for _ in range(300):
        total.copy_(term)
        dist.barrier()
        seconds.append(timed(lambda: dist.all_reduce(total)))
    return {"answer": total.double().square().sum().item(), "seconds": slowest(seconds)}


def main() -> None:
    rank, store, steps = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    runs = {"sum": all_reduce(), "steps": {name: train(steps, *how) for name, how in SETTINGS.items()}}
    if rank == 0:
        print(json.dumps(runs))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
