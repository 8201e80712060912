"""Times dynamics and training on a GPU, and lists the kernels of a step. bench/README.md has the method."""

import argparse
import math
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import gpu_dynamics
from compare import PEERS, Peer, check_training, few_frames, start_peer, versions
from frames import read_frames
from harness import (
    BENCH,
    BUILD,
    LEAST_STEPS,
    SILICON,
    WORKLOADS,
    Bench,
    Job,
    Launch,
    Summary,
    cpu_name,
    require_files,
)
from profiles import launch_on, list_kernels
from tables import Cell, Report, Spread, Table, rate


@dataclass(frozen=True)
class Goal:
    """The batches that are timed, and the frames/s that an H100 or H200 should reach."""

    batches: tuple[int, ...]
    at_batch_4: int
    at_best_batch: int


GOALS = {
    "small": Goal((4, 32, 256), 5_000, 80_000),
    "medium": Goal((4, 32, 256), 3_500, 35_000),
    "periodic": Goal((4, 32, 256), 3_000, 25_000),
    "allegro": Goal((4, 32, 256), 5_000, 60_000),
    "foundation": Goal((4, 16, 64), 900, 1_800),
}
PARTS = ("dynamics", "training")
BATCHES_IN_FILE = 10  # at least, so that a step is not a whole epoch


def with_enough_frames(bench: Bench, name: str, batch: int) -> Job:
    """The workload on as many copies of its frames as several batches need."""
    source, file = bench.data / WORKLOADS[name], bench.scratch / f"{name}.xyz"
    copies = math.ceil(BATCHES_IN_FILE * batch / sum(1 for _ in read_frames(source)))
    file.write_bytes((source.read_bytes().rstrip() + b"\n") * copies)
    return Job(name).but(f"data.split_dataset.file_path='{file}'")


def check_bits(bench: Bench, job: Job, device: str) -> str:
    """Returns the device's name. Exits unless a few steps give the CPU's model."""
    steps = job.for_steps(LEAST_STEPS)
    ours, expected = (bench.train(steps, launch_on(bench, where)) for where in (device, "cpu"))
    if ours["device"] == "cpu":
        sys.exit("Lockstep has found no GPU. `lockstep devices` lists what --device can name")
    if ours["bits"] != expected["bits"]:
        sys.exit(f"{job.workload}: the weights from {ours['device']} are not the CPU's; not timing it")
    return str(ours["device"])


# The peer


def why_no_peer() -> str:
    """Empty if this Python can run nequip on a GPU."""
    if not shutil.which("nvidia-smi"):  # which saves importing torch
        return "no GPU"
    for package in (*PEERS, "openequivariance"):
        if not any(metadata.distributions(name=package)):
            return f"no {package}"
    import torch

    return "" if torch.cuda.is_available() else "no GPU"


def accelerated(job: Job, device: str) -> Job:
    """The job as nequip runs it fastest. OpenEquivariance has no kernels for Allegro."""
    number = device.removeprefix("cuda:") if device.startswith("cuda:") else "0"
    job = job.but("trainer.accelerator=gpu", f"+trainer.devices=[{number}]")
    job = job.but("+training_module.model.compile_mode=compile")

    config = (BENCH / f"workloads/{job.workload}.yaml").read_text(encoding="utf-8")
    for builder in re.findall(r"_target_: (nequip\.model\.\w+)", config):
        job = job.but(
            "training_module.model._target_=nequip_probe.with_openequivariance",
            f"+training_module.model.builder={builder}",
        )
    return job


@contextmanager
def checked_peer(bench: Bench, name: str, device: str) -> Iterator[Peer]:
    """nequip, once its first steps have given our losses."""
    job = few_frames(bench, name)
    theirs = accelerated(job, device).but("data.train_dataloader._target_=nequip_probe.ResidentBatches")
    with start_peer(bench, theirs, len(bench.cores)) as peer:
        first = peer.read()
        ours = bench.train(job.but("--init", str(peer.initial_weights)), launch_on(bench, device))
        check_training(name, ours, first)
        yield peer


# Rates


def time_batch(bench: Bench, job: Job, batch: int, device: str, peer: Peer | None) -> dict[str, Spread]:
    job, launch = job.at_batch(batch), launch_on(bench, device)
    sides: dict[str, Callable[[], Summary]] = {"ours": partial(bench.train, bench.sized(job, launch), launch)}
    if peer:
        peer.ask({"batch": batch})  # untimed, since nequip may compile again for the new size
        sides["theirs"] = peer.train_epoch
    return {side: rate(runs) for side, runs in bench.alternate(sides).items()}


def list_rates(rates: dict[int, dict[str, Spread]], goal: Goal, no_peer: str) -> Iterator[dict[str, Cell]]:
    best = max(rates, key=lambda batch: rates[batch]["ours"].median)
    targets = {best: goal.at_best_batch, 4: goal.at_batch_4}
    for batch, sides in rates.items():
        ours, theirs = sides["ours"], sides.get("theirs")
        yield {
            "Batch": batch,
            "Lockstep, frames/s": ours,
            "nequip, frames/s": theirs or no_peer,
            "Ratio": ours / theirs if theirs else "",
            "Target": targets.get(batch, ""),
            "Share of the target, %": 100 * ours.median / targets[batch] if batch in targets else "",
        }


def train_steps(bench: Bench, job: Job, steps: int, launch: Launch) -> Summary:
    return bench.train(job.for_steps(steps), launch)


def measure(bench: Bench, name: str, batches: Sequence[int], device: str, no_peer: str) -> Iterator[Table]:
    job = with_enough_frames(bench, name, max(batches))
    [title] = {check_bits(bench, job.at_batch(batch), device) for batch in batches}

    with nullcontext() if no_peer else checked_peer(bench, name, device) as peer:
        rates = {batch: time_batch(bench, job, batch, device, peer) for batch in batches}
    rows = list(list_rates(rates, GOALS[name], no_peer))
    note = "The targets are estimates for an H100 or H200, at batch 4 and at the best batch."
    yield Table(f"Training `{name}` on {title}", note if no_peer else f"{note} {versions()}", rows)

    for batch in sorted({min(batches), max(batches)}):
        run = partial(train_steps, bench, job.at_batch(batch))
        yield list_kernels(bench, f"A step of `{name}` at batch {batch}", run, device)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--device", default="auto", help="as for lockstep train")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=gpu_dynamics.MODELS, default=list(gpu_dynamics.MODELS))
    parser.add_argument(
        "--cells", type=int, nargs="+", default=gpu_dynamics.CELLS, metavar="N", help="along a crystal's side"
    )
    parser.add_argument("--workloads", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--batches", type=int, nargs="+", metavar="N", help="in place of each workload's own")
    parser.add_argument("--no-peer", action="store_true", help="leave out nequip, which compiles for minutes")
    parser.add_argument("--rounds", type=int, default=Bench.rounds)
    parser.add_argument("--seconds", type=float, default=3, help="of a timed run")
    parser.add_argument("--build", type=Path, default=BUILD, help="the build folder")
    parser.add_argument("--json", type=Path, help="a file for the same tables")
    options = parser.parse_args()

    if min(options.rounds, *options.cells, *options.batches or [1]) < 1 or not options.seconds > 0:
        parser.error("--batches, --cells, --rounds and --seconds must be positive")
    if "training" not in options.parts:
        options.workloads = []
    files = [options.data / WORKLOADS[name] for name in options.workloads]
    if "dynamics" in options.parts:
        files += [options.data / SILICON, options.build / "bench/bench_dynamics"]
    require_files(parser, [options.build / "lockstep", *files])
    return options


def main() -> None:
    options = read_options()
    no_peer = "not run" if options.no_peer or not options.workloads else why_no_peer()

    with tempfile.TemporaryDirectory() as scratch:
        folders = options.data.resolve(), Path(scratch), options.build.resolve()
        bench = Bench(*folders, rounds=options.rounds, seconds=options.seconds)
        version = bench.output([bench.build / "lockstep", "--version"]).splitlines()[0]
        report = Report(
            f"{version} beside {cpu_name()}, float32. Medians and ranges of {bench.rounds} rounds."
        )

        parts = [
            measure(bench, name, options.batches or GOALS[name].batches, options.device, no_peer)
            for name in options.workloads
        ]
        if "dynamics" in options.parts:
            parts.insert(0, gpu_dynamics.measure(bench, options.models, options.cells, options.device))

        for tables in parts:
            report.add(tables)
            if options.json:
                report.save(options.json)


if __name__ == "__main__":
    main()
