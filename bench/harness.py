"""Runs Lockstep's programs for the benchmarks, and lets the sides of a comparison take turns."""

import argparse
import hashlib
import itertools
import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from frames import Frame, read_frames

Summary = dict[str, Any]
Runs = dict[str, list[Summary]]  # each side's rounds

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# Relative. Both sides round in float32, and Adam magnifies the rounding of the smallest gradients.
TOLERANCE = 1e-3

THREE_BPA, SILICON = "3bpa/train_300K.xyz", "si_nequip_tutorial/sitraj.xyz"
CPU_WORKLOADS = {"small": THREE_BPA, "medium": THREE_BPA, "periodic": SILICON, "allegro": THREE_BPA}
WORKLOADS = CPU_WORKLOADS | {"foundation": SILICON}
STEPS_ONLY = [
    "trainer.max_epochs=-1",
    "+trainer.limit_val_batches=0",
    "+data.train_dataloader.drop_last=true",
]
LEAST_STEPS = 3
SAMPLE_FRAME = 50  # silicon's first frames are nearly perfect crystals, with no forces to compare


def cpu_name() -> str:
    """With its family and model, since a virtual machine's name may not tell the generation."""
    text = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.MULTILINE))
    if len(facts) < 3:
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def bytes_in(file: str, key: str) -> int:
    """What a line such as `VmHWM: 12 kB` gives in a file of /proc. IndexError if there is no such line."""
    text = Path("/proc", file).read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"^{key}:\s*(\d+)", text, re.MULTILINE)[0])


def sample_frames(file: Path, count: int) -> list[Frame]:
    return list(itertools.islice(read_frames(file), SAMPLE_FRAME, SAMPLE_FRAME + count))


def require_files(parser: argparse.ArgumentParser, files: Iterable[Path]) -> None:
    for file in files:
        if not file.is_file():
            parser.error(f"{file} is missing: see bench/README.md")


@dataclass(frozen=True)
class Job:
    """A config of workloads/, with overrides."""

    workload: str
    overrides: tuple[str, ...] = ()

    def but(self, *overrides: str) -> "Job":
        return Job(self.workload, self.overrides + overrides)

    def on(self, file: Path | str, types: Iterable[str]) -> "Job":
        return self.but(f"data.split_dataset.file_path='{file}'", f"types=[{','.join(types)}]")

    def at_batch(self, frames: int) -> "Job":
        return self.but(f"data.train_dataloader.batch_size={frames}")

    def for_steps(self, steps: int) -> "Job":
        return self.but(*STEPS_ONLY, f"+trainer.max_steps={steps}")


@dataclass(frozen=True)
class Launch:
    ranks: int = 1
    threads: int = 1
    environment: Mapping[str, str] = field(default_factory=dict)
    launcher: Sequence[str] = ()  # starts the ranks, in place of --ranks


ONE_CORE, TWO_THREADS, TWO_RANKS = Launch(), Launch(threads=2), Launch(ranks=2)


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    build: Path = BUILD
    cores: Sequence[int] = tuple(sorted(os.sched_getaffinity(0)))  # a run takes the last that it needs
    rounds: int = 3
    seconds: float = 1  # of one timed run on one core
    workloads: Sequence[str] = tuple(CPU_WORKLOADS)
    most_atoms: int = 100_000

    def pin(self, workers: int) -> Callable[[], None]:
        return partial(os.sched_setaffinity, 0, self.cores[-workers:])

    def output(self, command: Sequence[object], launch: Launch = ONE_CORE, given: str = "") -> str:
        """Runs a command from the data folder, on a core for each worker. Exits if it fails."""
        words = [*launch.launcher, *map(str, command)]
        defaults = {"LS_DEVICE": "cpu", "LS_STORE_DIR": str(self.scratch / "stores")}
        done = subprocess.run(
            words,
            cwd=self.data,
            env={**os.environ, **defaults, **launch.environment},
            input=given,
            preexec_fn=self.pin(launch.ranks * launch.threads),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{done.stdout}{done.stderr}\nfailed with status {done.returncode}: {' '.join(words)}")
        return done.stdout

    def probe(self, name: str, *arguments: object, launch: Launch = ONE_CORE, given: str = "") -> Summary:
        """Runs one of this folder's C programs, which answer in JSON."""
        return dict(json.loads(self.output([self.build / f"bench/bench_{name}", *arguments], launch, given)))

    def train(self, job: Job, launch: Launch = ONE_CORE, name: str = "run") -> Summary:
        return self.train_with([BENCH / f"workloads/{job.workload}.yaml", *job.overrides], launch, name)

    def train_with(self, words: Sequence[object], launch: Launch = ONE_CORE, name: str = "run") -> Summary:
        """The run's summary, with the command's `wall_seconds`, its `model` file and that file's `bits`."""
        out = self.scratch / name
        command = [self.build / "lockstep", "train", *words]
        command += ["--threads", str(launch.threads), "--out", out, "--fresh"]
        if launch.ranks > 1 and not launch.launcher:
            command += ["--ranks", str(launch.ranks)]
        began = time.perf_counter()
        self.output(command, launch)
        seconds, model = time.perf_counter() - began, out / "model.safetensors"
        summary: Summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
        bits = hashlib.sha256(model.read_bytes()).hexdigest()
        return summary | {"wall_seconds": seconds, "model": model, "bits": bits}

    def sized(self, job: Job, launch: Launch = ONE_CORE) -> Job:
        """The job with as many steps as fill a timed run."""
        steps = LEAST_STEPS
        while True:  # the first steps are slow, so a pilot must not be much shorter than the run
            pilot = self.train(job.for_steps(steps), launch)
            needed = round(self.seconds * pilot["train_frames_per_second"] / pilot["global_batch"])
            if needed <= 8 * steps:
                return job.for_steps(max(LEAST_STEPS, needed))
            steps = needed // 4

    def infer(self, model: Path, frame: Frame, launch: Launch = ONE_CORE, repeats: int = 0) -> Summary:
        """The median `seconds` of an evaluation, its results and their `bits`, and `peak_mb`."""
        length = [0 if repeats else self.seconds / 2, repeats]
        result = self.probe("infer", model, launch.threads, *length, launch=launch, given=frame.as_numbers())
        bits = hashlib.sha256(json.dumps([result["energy"], result["forces"]]).encode()).hexdigest()
        return result | {"bits": bits}

    def alternate(self, sides: Mapping[str, Callable[[], Summary]]) -> Runs:
        rounds = [{name: run() for name, run in sides.items()} for _ in range(self.rounds)]
        return {name: [turns[name] for turns in rounds] for name in sides}

    def race(self, run: Callable[[Launch], Summary], launches: Mapping[str, Launch]) -> Runs:
        """Does the same work under each launch in turn. Exits unless all give the same bits."""
        return self.race_sides({name: partial(run, launch) for name, launch in launches.items()})

    def race_sides(self, sides: Mapping[str, Callable[[], Summary]]) -> Runs:
        runs = self.alternate(sides)
        if len({turn["bits"] for turns in runs.values() for turn in turns}) > 1:
            sys.exit(f"the results of {', '.join(sides)} differ; not reporting their times")
        return runs
