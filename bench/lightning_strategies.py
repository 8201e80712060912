"""Times our Lightning strategies beside torch's DDP and ZeroRedundancyOptimizer, and measures their memory.

The network is that of torch_probe.py, with ten million parameters. Every setting runs under Lightning's
Trainer on two new processes with one thread each, in alternating rounds.
"""

import argparse
import logging
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing.queues import SimpleQueue
from typing import Any

import lightning
import torch
from harness import bytes_in, cpu_name
from lightning.pytorch.strategies import DDPStrategy
from tables import Report, Spread, Table
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.utils.data import DataLoader
from torch_probe import LEARNING_RATE, SAMPLES, SETTINGS, WARM_UP, WIDTH, network, noise, slowest

import lockstep.lightning  # noqa: F401

RANKS = 2
OURS = ("lockstep_simple", "lockstep_ddp", "lockstep_sharded")
ZERO = "fused, views, ZeRO"

torch.set_num_threads(1)
NETWORK = network()  # each rank is forked, and trains its own copy


@dataclass
class Run:
    answer: float
    seconds: list[float]
    peak_mb: float  # resident, so it counts the other rank's shared memory too
    steady_mb: float  # proportional, at the last step


class Wide(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, fused: bool, zero: bool) -> None:
        super().__init__()
        self.network, self.fused, self.zero = NETWORK, fused, zero
        self.moments: list[float] = []
        self.steady_mb = 0.0

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        return self.network(batch).square().mean()

    def on_train_batch_end(self, *_: object) -> None:
        self.moments.append(time.perf_counter())
        if self.trainer.is_last_batch:
            self.steady_mb = bytes_in("self/smaps_rollup", "Pss") / 1e6

    def configure_optimizers(self) -> torch.optim.Optimizer:
        adam: dict[str, Any] = {"lr": LEARNING_RATE, "fused": self.fused}
        if self.zero:
            return ZeroRedundancyOptimizer(self.parameters(), torch.optim.Adam, **adam)
        return torch.optim.Adam(self.parameters(), **adam)


def run_rank(rank: int, name: str, steps: int, store: str, results: "SimpleQueue[Run]") -> None:
    os.environ["LOCAL_RANK"] = str(rank)
    torch.distributed.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=RANKS)
    arguments, fused, zero = SETTINGS.get(name, ({}, True, False))
    model = Wide(fused, zero)
    inputs = noise(10**9, steps * RANKS * SAMPLES, WIDTH)
    strategy = name if name in OURS else DDPStrategy(**arguments)
    trainer = lightning.Trainer(
        strategy=strategy, accelerator="cpu", devices=RANKS, max_epochs=1, barebones=True
    )
    trainer.fit(model, DataLoader(inputs, SAMPLES))

    memory = torch.tensor([bytes_in("self/status", "VmHWM") / 1e6, model.steady_mb])
    torch.distributed.all_reduce(memory, torch.distributed.ReduceOp.MAX)
    seconds = slowest([later - earlier for earlier, later in pairwise(model.moments)])
    if rank == 0:
        results.put(Run(model.training_step(inputs).item(), seconds, *memory.tolist()))
    torch.distributed.destroy_process_group()


def launch(name: str, steps: int) -> Run:
    context = multiprocessing.get_context("fork")  # which saves importing torch each time
    results = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = name, steps, f"{scratch}/store", results
        ranks = [context.Process(target=run_rank, args=(rank, *arguments)) for rank in range(RANKS)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()

    if any(process.exitcode for process in ranks):
        sys.exit(f"{name} failed")
    run: Run = results.get()
    return run


def tabulate(runs: dict[str, list[Run]]) -> Table:
    expected = runs["defaults"][0].answer
    if len({run.answer for name in OURS for run in runs[name]}) > 1:
        sys.exit("our strategies' losses differ")

    table = Table("The Lightning strategies beside torch's", "Times are medians, with their quartiles.")
    for name, rounds in runs.items():
        if not all(math.isclose(run.answer, expected, rel_tol=1e-3) for run in rounds):
            sys.exit(f"{name} ends with a loss of {rounds[0].answer}, but {expected} was expected")
        table.rows.append(
            {
                "Strategy": f"`{name}`" if name in OURS else f"torch: {name}",
                "A step, ms": Spread.of_quartiles(1e3 * s for run in rounds for s in run.seconds),
                "Peak MB": statistics.median(run.peak_mb for run in rounds),
                "Steady MB": statistics.median(run.steady_mb for run in rounds),
            }
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    if options.rounds < 1 or options.steps < WARM_UP + 3:
        parser.error(f"it needs a round, and {WARM_UP + 3} steps")
    os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1")
    torch.optim.Adam(NETWORK.parameters())  # the first optimizer imports much of torch
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    versions = f"torch {torch.__version__}, Lightning {lightning.__version__}"
    report = Report(f"{cpu_name()}, one thread a rank; {versions}.")

    runs: dict[str, list[Run]] = {name: [] for name in (*SETTINGS, *OURS)}
    for number in range(1, options.rounds + 1):
        for name, rounds in runs.items():
            rounds.append(launch(name, options.steps))
            print(f"round {number}, {name}: {1e3 * statistics.median(rounds[-1].seconds):.1f} ms", flush=True)
    report.add([tabulate(runs)])


if __name__ == "__main__":
    main()
