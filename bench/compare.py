"""The parts of the benchmark that set Lockstep beside nequip-train, once both compute the same."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import IO

from frames import read_frames
from harness import BENCH, ONE_THREAD, SAMPLE_FRAME, TOLERANCE, WORKLOADS, Bench, Job, Summary, sample_frames
from tables import Cell, Table, milliseconds, rate

PEERS = ("nequip", "nequip-allegro", "torch", "e3nn", "lightning")
CHECK_FRAMES = {"train": 32, "val": 8}
CHECKED_METRICS = [
    "train_loss_epoch/weighted_sum",
    "val0_epoch/forces_mae",
    "val0_epoch/forces_rmse",
    "val0_epoch/total_energy_mae",
]
# For one evaluation: of the largest force, and in eV an atom.
FORCE_TOLERANCE, ENERGY_TOLERANCE = 1e-4, 1e-5


@dataclass
class Peer:
    """A running nequip-train, which sleeps between requests. nequip_probe.py is its other end."""

    requests: IO[str]
    replies: IO[str]
    log: Path
    initial_weights: Path
    launched: float

    def read(self) -> Summary:
        if not (line := self.replies.readline()):
            sys.exit(f"{self.log.read_text(encoding='utf-8')}\nnequip-train has failed")
        return dict(json.loads(line))

    def ask(self, request: Summary | None) -> Summary:
        print(json.dumps(request), file=self.requests, flush=True)
        return self.read()

    def train_epoch(self) -> Summary:
        return self.ask(None)


@contextmanager
def start_peer(bench: Bench, job: Job, cores: int = 1) -> Iterator[Peer]:
    log, weights = bench.scratch / "nequip.log", bench.scratch / "initial.safetensors"
    ours, theirs = os.pipe()
    probe = f"initial_weights: '{weights}', replies: {theirs}, transforms: '${{data.transforms}}'"

    command = [
        sys.executable,
        "-m",
        "nequip.scripts.train",
        f"-cp={BENCH / 'workloads'}",
        f"-cn={job.workload}",
    ]
    command += [*job.overrides, f"hydra.run.dir='{bench.scratch / 'nequip'}'", "trainer.max_epochs=-1"]
    command += [f"+trainer.callbacks=[{{_target_: nequip_probe.Probe, {probe}}}]"]
    command += [f"+trainer.{key}=false" for key in ("logger", "enable_checkpointing", "enable_progress_bar")]
    command += ["+trainer.num_sanity_val_steps=0"]

    launched = time.monotonic()
    with (
        open(ours, encoding="utf-8") as replies,
        log.open("wb") as output,
        subprocess.Popen(
            command,
            cwd=bench.data,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": str(BENCH)},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[theirs],
            preexec_fn=bench.pin(cores),  # noqa: PLW1509  # this process has one thread
            text=True,
        ) as process,
    ):
        os.close(theirs)
        assert process.stdin
        try:
            yield Peer(process.stdin, replies, log, weights, launched)
        finally:
            process.kill()


def few_frames(bench: Bench, name: str) -> Job:
    """The workload on a few frames, unshuffled, so that both sides take the same steps."""
    unused = sum(1 for _ in read_frames(bench.data / WORKLOADS[name])) - sum(CHECK_FRAMES.values())
    split = [
        f"++data.split_dataset.{part}={count}" for part, count in (CHECK_FRAMES | {"test": unused}).items()
    ]
    return Job(name).but(*split, "data.train_dataloader.shuffle=false")


def check_training(name: str, ours: Summary, theirs: Summary) -> float:
    """Returns the largest relative difference."""
    pairs = {key: (ours["metrics"][key], theirs["metrics"][key]) for key in CHECKED_METRICS}
    for key, (found, expected) in pairs.items():
        if not math.isclose(found, expected, rel_tol=TOLERANCE):
            sys.exit(f"{name}: {key} is {found}, but nequip's is {expected}; not timing it")
    return float(max(abs(found / expected - 1) for found, expected in pairs.values()))


def check_evaluation(name: str, ours: Summary, theirs: Summary, peer: str = "nequip") -> float:
    """Returns the largest difference of a force, as a share of the largest force."""
    forces = max(abs(a - b) for a, b in zip(ours["forces"], theirs["forces"], strict=True))
    forces /= max(map(abs, theirs["forces"]))
    energy = abs(ours["energy"] - theirs["energy"]) / (len(ours["forces"]) / 3)
    if not (forces < FORCE_TOLERANCE and energy < ENERGY_TOLERANCE):
        sys.exit(
            f"{name}: forces differ from {peer}'s by {forces}, and the energy by {energy}; not timing it"
        )
    return float(forces)


def compare_training(bench: Bench, job: Job, peer: Peer) -> dict[str, Cell]:
    name, first = job.workload, peer.read()
    difference = check_training(name, bench.train(job.but("--init", str(peer.initial_weights))), first)
    runs = bench.alternate({"ours": partial(bench.train, bench.sized(Job(name))), "theirs": peer.train_epoch})
    ours, theirs = map(rate, runs.values())
    our_peak, their_peak = (max(turn["peak_rss_mb"][0] for turn in turns) for turns in runs.values())
    return {
        "Workload": f"`{name}`",
        "Lockstep, frames/s": ours,
        "nequip, frames/s": theirs,
        "Ratio": ours / theirs,
        "Peak MB: Lockstep": our_peak,
        "Peak MB: nequip": their_peak,
        "nequip's first step, s": first["first_step_end"] - peer.launched,
        "Losses differ by": difference,
    }


def compare_evaluation(bench: Bench, job: Job, peer: Peer) -> dict[str, Cell]:
    name, file = job.workload, bench.data / WORKLOADS[job.workload]
    [frame] = sample_frames(file, 1)
    model = bench.train(job.for_steps(0).but("--init", str(peer.initial_weights)))["model"]
    sides = {
        "ours": partial(bench.infer, model, frame),
        "theirs": partial(peer.ask, {"file": str(file), "index": SAMPLE_FRAME, "seconds": bench.seconds / 2}),
    }
    difference = check_evaluation(name, sides["ours"](), sides["theirs"]())
    ours, theirs = map(milliseconds, bench.alternate(sides).values())
    return {
        "Workload": f"`{name}`",
        "Atoms": len(frame.symbols),
        "Lockstep, ms": ours,
        "nequip, ms": theirs,
        "Ratio": theirs / ours,
        "Forces differ by": difference,
    }


def versions() -> str:
    return ", ".join(f"{name} {metadata.version(name)}" for name in PEERS) + "."


def eager(bench: Bench) -> Iterator[Table]:
    training = Table("Training on one core, beside nequip's eager mode", f"Batch 4. {versions()}")
    evaluation = Table("Energy and forces of one frame", "On one core, with a new neighbour list each time.")
    for name in bench.workloads:
        job = few_frames(bench, name)
        with start_peer(bench, job) as peer:
            training.rows.append(compare_training(bench, job, peer))
            evaluation.rows.append(compare_evaluation(bench, job, peer))
    yield from (training, evaluation)


def compiled(bench: Bench) -> Iterator[Table]:
    table = Table("Training on one core, beside nequip's compiled mode", f"Batch 4. {versions()}")
    for name in bench.workloads:
        job = few_frames(bench, name)
        with start_peer(bench, job.but("+training_module.model.compile_mode=compile")) as peer:
            table.rows.append(compare_training(bench, job, peer))
    yield table
