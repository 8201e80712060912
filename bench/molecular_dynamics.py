"""Atom-steps a second in LAMMPS, beside the bare library. docs/performance.md has the method."""

import argparse
import math
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from frames import Frame, joined
from harness import (
    BUILD,
    ONE_THREAD,
    SILICON,
    Bench,
    Job,
    Launch,
    Summary,
    cpu_name,
    require_files,
    sample_frames,
)
from tables import Report, Spread, Table

COPIES = 3  # of the 64-atom cell, along each axis
TRAINING_STEPS = 50
STEPS = 20  # one of which builds a new neighbour list
SCRIPT = """
units metal
read_data {data}
mass 1 28.085
pair_style lockstep
pair_coeff * * {model} Si
neighbor 1.0 bin
neigh_modify every {steps} delay 0 check no
velocity all create 300 1
fix move all nve
run 0
print "ENERGY $(pe:%.17g)"
run {steps}
"""


def write_data(path: Path, frame: Frame) -> None:
    assert frame.cell
    assert not any(x for i, x in enumerate(frame.cell) if i % 4), "the cell must be rectangular"
    lines = ["silicon", f"{len(frame.symbols)} atoms", "1 atom types"]
    lines += [f"0 {side} {axis}lo {axis}hi" for axis, side in zip("xyz", frame.cell[::4], strict=True)]
    lines += ["", "Atoms", "", *(joined([n, 1, *x]) for n, x in enumerate(frame.positions, start=1))]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def in_lammps(bench: Bench, model: Path, ranks: int) -> Summary:
    script = bench.scratch / "in.silicon"
    script.write_text(SCRIPT.format(data=bench.scratch / "atoms", model=model, steps=STEPS), encoding="utf-8")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    launcher = ["mpiexec", "-n", str(ranks), "--bind-to", "none"]
    command = [bench.build / "lammps/lmp_lockstep", "-in", script, "-log", "none"]
    output = bench.output(command, Launch(ranks, environment=ONE_THREAD | as_root, launcher=launcher))
    seconds, energy = (
        re.findall(f"^{label} (\\S+)", output, re.M)[-1] for label in ("Loop time of", "ENERGY")
    )
    return {"seconds": float(seconds) / STEPS, "energy": float(energy)}


def measure(bench: Bench) -> Table:
    frame = sample_frames(bench.data / SILICON, 1)[0].tiled(COPIES, COPIES, COPIES)
    write_data(bench.scratch / "atoms", frame)
    count = len(frame.symbols)

    table = Table(
        "LAMMPS beside the bare library", f"Thousands of atom-steps a second, for {count:,} silicon atoms."
    )

    for name, job in {"NequIP": Job("periodic"), "Allegro": Job("allegro").on(SILICON, ["Si"])}.items():
        model = bench.train(job.for_steps(TRAINING_STEPS))["model"]
        runs = bench.alternate(
            {
                "Bare library": partial(bench.infer, model, frame),
                "One rank": partial(in_lammps, bench, model, 1),
                "Two ranks": partial(in_lammps, bench, model, 2),
            }
        )

        energies = [turn["energy"] for turns in runs.values() for turn in turns]
        if not math.isclose(min(energies), max(energies), abs_tol=1e-6 * count):
            sys.exit(f"the energies differ: {energies}; not reporting their times")

        rates = {
            side: Spread.of(({"rate": count / turn["seconds"]} for turn in turns), "rate", 1e-3)
            for side, turns in runs.items()
        }
        bare, one, two = rates.values()
        table.rows.append({"Model": name, **rates, "One / bare": one / bare, "Two / one": two / one})
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that has {SILICON}")
    parser.add_argument("--rounds", type=int, default=Bench.rounds)
    options = parser.parse_args()
    require_files(parser, [options.data / SILICON, BUILD / "lammps/lmp_lockstep"])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), rounds=options.rounds, seconds=2)
        Report(f"{cpu_name()}, float32. Medians and ranges of {bench.rounds} rounds.").add([measure(bench)])


if __name__ == "__main__":
    main()
