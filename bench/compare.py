"""Times `lockstep train` beside nequip-train on one core, after checking that they compute the same.

Run it with a Python that has nequip. bench/README.md describes the method.
"""

# Only the standard library: a child's peak memory starts from that of the process that launched it.
import argparse
import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

Summary = dict[str, Any]

BENCH = Path(__file__).resolve().parent
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

PEERS = ("nequip", "nequip-allegro", "torch", "e3nn", "lightning")
PEER_WARM_UP_STEPS = 5  # TorchScript optimises e3nn's kernels during the first few
PEER_TIMED_STEPS = 10

CHECK_FRAMES = {"train": 32, "val": 8}
CHECKED_METRICS = [
    "train_loss_epoch/weighted_sum",
    "val0_epoch/forces_mae",
    "val0_epoch/forces_rmse",
    "val0_epoch/total_energy_mae",
]
# Relative. Both sides round in float32, and Adam magnifies the rounding of the smallest gradients.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Workload:
    name: str
    file: str
    frames: int
    lockstep_epochs: int  # enough for a few seconds


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("small", "3bpa/train_300K.xyz", frames=500, lockstep_epochs=5),
        Workload("medium", "3bpa/train_300K.xyz", frames=500, lockstep_epochs=2),
        Workload("periodic", "si_nequip_tutorial/sitraj.xyz", frames=110, lockstep_epochs=10),
        Workload("allegro", "3bpa/train_300K.xyz", frames=500, lockstep_epochs=2),
    )
}


@dataclass(frozen=True)
class Runner:
    """Trains one workload with either program, from the data folder, and returns the run's summary."""

    workload: Workload
    data: Path
    program: Path
    scratch: Path

    def lockstep(self, *arguments: str) -> Summary:
        config, out = BENCH / f"workloads/{self.workload.name}.yaml", self.scratch / "lockstep"
        return self.run(
            [self.program, "train", config, *arguments, "--threads", "1", "--out", out, "--fresh"], out
        )

    def nequip(self, *overrides: str) -> Summary:
        out = self.scratch / "nequip"
        probe = f"_target_: nequip_probe.Probe, folder: '{out}', warm_up_steps: {PEER_WARM_UP_STEPS}"
        command = [sys.executable, "-m", "nequip.scripts.train", f"-cp={BENCH / 'workloads'}"]
        command += [
            f"-cn={self.workload.name}",
            f"hydra.run.dir='{out}'",
            f"+trainer.callbacks=[{{{probe}}}]",
        ]
        command += [
            f"+trainer.{key}=false" for key in ("logger", "enable_checkpointing", "enable_progress_bar")
        ]
        return self.run([*command, "+trainer.num_sanity_val_steps=0", *overrides], out)

    def run(self, command: list[str | Path], out: Path) -> Summary:
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(BENCH)}
        result = subprocess.run(
            command, cwd=self.data, env=environment, capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            sys.exit(f"{result.stdout}{result.stderr}\nfailed: {' '.join(map(str, command))}")
        summary: Summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
        return summary


def check_answers(runner: Runner) -> str:
    """Takes the same steps from the same weights on both sides. Exits unless the errors then agree."""
    split = CHECK_FRAMES | {"test": runner.workload.frames - sum(CHECK_FRAMES.values())}
    overrides = [f"++data.split_dataset.{part}={frames}" for part, frames in split.items()]
    overrides.append("data.train_dataloader.shuffle=false")
    theirs = runner.nequip(*overrides)
    ours = runner.lockstep(*overrides, "--init", str(runner.scratch / "nequip/initial.safetensors"))
    worst = 0.0
    for name in CHECKED_METRICS:
        expected, found = theirs["metrics"][name], ours["metrics"][name]
        if not math.isclose(found, expected, rel_tol=TOLERANCE):
            sys.exit(f"{runner.workload.name}: {name} is {found}, but nequip's is {expected}; not timing it")
        worst = max(worst, abs(found / expected - 1))
    return (
        f"after {theirs['steps']} steps, loss and validation errors agree to {worst:.0e} (ISA {ours['isa']})"
    )


def describe(name: str, runs: list[Summary]) -> float:
    """Prints one side's line, and returns its median rate."""
    rates: list[float] = [run["train_frames_per_second"] for run in runs]
    median, peak = statistics.median(rates), max(run["peak_rss_mb"][0] for run in runs)
    print(f"  {name:8} {median:7.1f} frames/s ({min(rates):.1f} to {max(rates):.1f}), peak {peak:.0f} MB")
    return median


def compare(runner: Runner, rounds: int) -> None:
    print(f"\n{runner.workload.name}: {check_answers(runner)}", flush=True)
    steps = PEER_WARM_UP_STEPS + PEER_TIMED_STEPS
    theirs, ours = [], []
    for _ in range(rounds):
        theirs.append(runner.nequip(f"+trainer.max_steps={steps}", "+trainer.limit_val_batches=0"))
        ours.append(runner.lockstep(f"trainer.max_epochs={runner.workload.lockstep_epochs}"))
    shapes = "{atoms_per_frame:.0f} atoms and {edges_per_frame:.0f} edges a frame, {parameters:,} parameters"
    print(f"  {shapes.format_map(theirs[0])}, batch {ours[0]['global_batch']}")
    ratio = describe("lockstep", ours) / describe("nequip", theirs)
    print(f"  {'ratio':8} {ratio:7.1f}", flush=True)


def cpu_name() -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"), re.MULTILINE)
    return cpu[1] if cpu else platform.machine()


def print_setting(program: Path, core: int, rounds: int) -> None:
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    peers = ", ".join(f"{name} {metadata.version(name)}" for name in PEERS)
    print(f"{cpu_name()}: core {core}, one rank, one thread, float32")
    print(f"{version.strip()}; {peers}, eager mode")
    print(f"Median and range of {rounds} alternating rounds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--core", type=int, choices=sorted(os.sched_getaffinity(0)), metavar="N")
    parser.add_argument("--lockstep", type=Path, default=BENCH.parent / "build/lockstep", metavar="PROGRAM")
    options = parser.parse_args()
    workloads = [WORKLOADS[name] for name in options.workloads]
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for file in [options.lockstep, *(options.data / workload.file for workload in workloads)]:
        if not file.is_file():
            parser.error(f"{file} is missing: see bench/README.md")
    for name in PEERS:
        if not any(metadata.distributions(name=name)):
            parser.error(f"{sys.executable} has no {name}: see bench/README.md")

    core = max(os.sched_getaffinity(0)) if options.core is None else options.core
    os.sched_setaffinity(0, {core})  # both programs inherit it
    program = options.lockstep.resolve()
    print_setting(program, core, options.rounds)
    for workload in workloads:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Runner(workload, options.data, program, Path(scratch)), options.rounds)


if __name__ == "__main__":
    main()
