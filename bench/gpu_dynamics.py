"""The part of gpu.py that times steps of dynamics in silicon."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from frames import ELEMENTS
from harness import SILICON, Bench, Job, Launch, Summary
from profiles import launch_on, list_kernels
from tables import Cell, Spread, Table

SMALL, LARGE = CELLS = 2, 11  # along a side, for 64 and 10,648 atoms
UNTIMED_STEPS = 2  # as in dynamics.c


@dataclass(frozen=True)
class Model:
    job: Job
    targets: dict[int, float]  # the µs an atom and step that an H100 or H200 should reach, by the cells


MODELS = {
    "periodic": Model(Job("periodic"), {SMALL: 300 / 64, LARGE: 0.3}),
    "mace": Model(Job("mace").on(SILICON, ELEMENTS), {LARGE: 2}),
    "foundation": Model(Job("foundation"), {LARGE: 4}),
}


def atoms_in(cells: int) -> int:
    return 8 * cells**3


def run_steps(bench: Bench, model: Path, cells: int, steps: int, launch: Launch) -> Summary:
    return bench.probe("dynamics", model, cells, UNTIMED_STEPS + steps, launch.threads, launch=launch)


def check_bits(bench: Bench, model: Path, cells: int, device: str) -> Summary:
    """Returns a run of one step. Exits unless it gives the CPU's forces."""
    ours = run_steps(bench, model, cells, 1, launch_on(bench, device))
    if ours["device"] == "cpu":
        sys.exit("Lockstep has found no GPU. `lockstep devices` lists what --device can name")
    if ours["bits"] != run_steps(bench, model, cells, 1, launch_on(bench, "cpu"))["bits"]:
        sys.exit(f"{model.parent.name}: the forces from {ours['device']} are not the CPU's; not timing it")
    return ours


def time_steps(bench: Bench, name: str, model: Path, cells: int, device: str) -> dict[str, Cell]:
    pilot = check_bits(bench, model, cells, device)
    steps = max(1, round(bench.seconds / pilot["seconds"]))
    runs = [run_steps(bench, model, cells, steps, launch_on(bench, device)) for _ in range(bench.rounds)]

    by_atom, target = Spread.of(runs, "mean_seconds", 1e6 / atoms_in(cells)), MODELS[name].targets.get(cells)
    return {
        "Model": f"`{name}`",
        "Atoms": atoms_in(cells),
        "ms a step": Spread.of(runs, "mean_seconds", 1e3),
        "µs an atom and step": by_atom,
        "Target, µs": float(target) if target else "",
        "Share of the target's speed, %": 100 * target / by_atom.median if target else "",
        "Device": pilot["device"],
    }


def measure(bench: Bench, names: Sequence[str], sizes: Sequence[int], device: str) -> Iterator[Table]:
    """The weights do not bear on the time, so each model is trained for one step."""
    models = {
        name: bench.train(MODELS[name].job.at_batch(1).for_steps(1), launch_on(bench, "cpu"), name)["model"]
        for name in names
    }
    cases = [(name, cells) for name in names for cells in sizes]
    rows = [time_steps(bench, name, models[name], cells, device) for name, cells in cases]
    yield Table("Dynamics on a GPU", "The targets are estimates for an H100 or H200.", rows)

    for name, cells in cases:
        run = partial(run_steps, bench, models[name], cells)
        yield list_kernels(bench, f"A step of `{name}` on {atoms_in(cells):,} atoms", run, device)
