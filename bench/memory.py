"""The memory that the forces of a large silicon crystal take, and what saving it costs in time.

Memory is the peak resident set of the whole process. A device's memory shows in it only if the device is
the CPU's own OpenCL, but a GPU is given the same buffers.
"""

import argparse
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import BUILD, ONE_THREAD, SILICON, Bench, Job, Launch, Summary, cpu_name, require_files
from tables import Report, Table

MOST_KILOBYTES = {"periodic": 8, "medium": 20}
# Cubes of so many cells along each side. A CPU's OpenCL is ten times slower than the CPU's own kernels.
CPU_CELLS, DEVICE_CELLS = {"periodic": 24, "medium": 19}, {"periodic": 10, "medium": 7}
THREADS, STEPS = 2, 3
LARGE_FRAME_MB = {"lean": "0", "ordinary": "999999999"}
LAMMPS_SCRIPT = """
units metal
lattice diamond 5.43
region cube block 0 {cells} 0 {cells} 0 {cells}
create_box 1 cube
create_atoms 1 box
displace_atoms all random 0.17 0.17 0.17 1 units box
mass 1 28.085
pair_style lockstep
pair_coeff * * {model} Si
neighbor 1.0 bin
run 1
info memory
"""


def train(bench: Bench, name: str) -> Path:
    return Path(bench.train(Job(name).on(SILICON, ["Si"]).for_steps(1), name=name)["model"])


def run_steps(bench: Bench, model: Path, cells: int, environment: dict[str, str]) -> Summary:
    launch = Launch(threads=THREADS, environment=environment)
    return bench.probe("dynamics", model, cells, STEPS, THREADS, launch=launch)


def least_of(turns: list[Summary]) -> tuple[float, float, float]:
    """The peak, its growth, and the seconds. A device's first run also compiles, in the same process."""
    peak = min(turns, key=lambda turn: turn["peak_bytes"])
    return peak["peak_bytes"], peak["peak_bytes"] - peak["bytes_before"], min(t["seconds"] for t in turns)


def through_the_library(bench: Bench, device: str) -> Table:
    table = Table(
        "Memory of forces on the CPU" if device == "cpu" else "Memory of forces on a device",
        "Steps of dynamics in silicon through the C API, on two threads. `Peak` is the whole process's, and "
        "the kB count all of it that a crystal of 8 atoms does not take. Both ways gave the same bits.",
    )
    for name, cells in (CPU_CELLS if device == "cpu" else DEVICE_CELLS).items():
        run, atoms = partial(run_steps, bench, train(bench, name), cells), 8 * cells**3
        runs = bench.race_sides(
            {
                way: partial(run, {"LS_DEVICE": device, "LS_LARGE_FRAME_MB": megabytes})
                for way, megabytes in LARGE_FRAME_MB.items()
            }
        )
        (peak, growth, seconds), (_, usual_growth, usual_seconds) = map(least_of, runs.values())
        table.rows.append(
            {
                "Model": f"`{name}`",
                "Atoms": atoms,
                "Peak MB": peak / 1e6,
                "kB an atom": growth / atoms / 1e3,
                "kB if not lean": usual_growth / atoms / 1e3,
                "Time over that": seconds / usual_seconds,
            }
        )
    return table


def peak_of_lammps(bench: Bench, model: Path, cells: int, ranks: int) -> float:
    """The bytes of its first rank."""
    script = bench.scratch / "in.silicon"
    script.write_text(LAMMPS_SCRIPT.format(cells=cells, model=model), encoding="utf-8")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    launcher = ["mpiexec", "-n", str(ranks), "--bind-to", "none"]
    command = [bench.build / "lammps/lmp_lockstep", "-in", script, "-log", "none"]
    output = bench.output(command, Launch(ranks, environment=ONE_THREAD | as_root, launcher=launcher))
    return 2**20 * float(re.findall(r"Maximum resident set size: (\S+)", output)[0])


def in_lammps(bench: Bench) -> Table:
    table = Table(
        "Memory of forces in LAMMPS",
        "The same crystals, with a skin of 1 Å. The kB are for each atom that a rank owns, and count "
        "LAMMPS's own lists and the ghosts.",
    )

    for name, cells in CPU_CELLS.items():
        model, atoms = train(bench, name), 8 * cells**3
        row: Summary = {"Model": f"`{name}`", "Atoms": atoms}
        for ranks, column in {1: "kB an atom on one rank", 2: "On two"}.items():
            peak, start = (peak_of_lammps(bench, model, side, ranks) for side in (cells, 2))
            row[column] = (peak - start) * ranks / atoms / 1e3
        table.rows.append(row)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that has {SILICON}")
    parser.add_argument("where", help="cpu, lammps, or a device such as opencl:0")
    parser.add_argument("--rounds", type=int, default=2, help="of which the least counts")
    options = parser.parse_args()
    is_lammps = options.where == "lammps"
    program = BUILD / ("lammps/lmp_lockstep" if is_lammps else "bench/bench_dynamics")
    require_files(parser, [options.data / SILICON, program])

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), rounds=options.rounds)
        table = in_lammps(bench) if is_lammps else through_the_library(bench, options.where)
        Report(f"{cpu_name()}, float32.").add([table])
    for row, most in zip(table.rows, MOST_KILOBYTES.values(), strict=True):
        if isinstance(found := row.get("kB an atom"), float) and found > most:
            sys.exit(f"{row['Model']} takes {found:.2f} kB an atom, and should take at most {most}")


if __name__ == "__main__":
    main()
