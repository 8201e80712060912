"""Measures the strategies beside torch's DDP on a network of ten million parameters.

Run it with a Python that has torch. bench/README.md describes the method.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from harness import BENCH, BUILD, ONE_THREAD, TOLERANCE, Summary, cpu_name, require_files
from tables import Cell, Report, Spread, Table

PARAMETERS = 10 * (1000 * 1000 + 1000)
STEPS = 30
ALLOWANCE = 30e6  # bytes for the process, MPI and the ring
LINK_SAMPLES, LINK_STEPS = 64, 10  # enough for backward to take about as long as the link

# Open MPI reads the OMPI_ ones, and MPICH needs none.
ENVIRONMENT = {
    **os.environ,
    **ONE_THREAD,
    "GLOO_SOCKET_IFNAME": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}
ONE_NODE = ["env", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "mpiexec"]


def launch(*command: object) -> Summary:
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, stdout=subprocess.PIPE, check=True)
    return dict(json.loads(done.stdout))


def run_torch() -> Summary:
    with tempfile.TemporaryDirectory() as scratch:
        probe, rest = [sys.executable, str(BENCH / "torch_probe.py")], [f"{scratch}/store", str(STEPS)]
        with subprocess.Popen([*probe, "1", *rest], env=ENVIRONMENT) as second:
            try:
                return launch(*probe, 0, *rest)
            finally:
                second.kill()


def times(runs: dict[str, Summary], expected: float, scale: float = 1e3) -> dict[str, Spread]:
    """Checks each run's answer, and gives the quartiles of its seconds, times the scale."""
    for name, run in runs.items():
        if not math.isclose(run["answer"], expected, rel_tol=TOLERANCE):
            sys.exit(f"{name} gives {run['answer']}, but {expected} was expected")
    return {name: Spread.of_quartiles(scale * s for s in run["seconds"]) for name, run in runs.items()}


def check_same_bits(runs: dict[str, Summary]) -> None:
    if len({run["answer"] for run in runs.values()}) > 1:
        sys.exit(f"the losses of {', '.join(runs)} differ")


def compare_speed(program: Path) -> Iterator[Table]:
    theirs = run_torch()
    names = ("simple_ddp", "ddp", "ddp_sharded", "auto")
    ours = {f"`{name}`": launch(*ONE_NODE, "-n", 2, program, name, 2, STEPS) for name in names}
    exact = launch(*ONE_NODE, "-n", 2, program, "sum")
    check_same_bits(ours)

    loss, version = ours["`ddp`"]["answer"], f"torch {metadata.version('torch')}."
    torch_steps = times({f"torch: {name}": run for name, run in theirs["steps"].items()}, loss)
    best = min(torch_steps.values(), key=lambda step: step.median)
    rows: list[dict[str, Cell]] = [
        {"Strategy": name, "A step, ms": step, "Times as fast as torch's best": best / step}
        for name, step in (torch_steps | times(ours, loss)).items()
    ]
    yield Table("The C library beside torch's DDP", f"Two ranks, with two samples each. {version}", rows)

    sums = times({"Gloo, in floating point": theirs["sum"], "Lockstep, exact": exact}, exact["answer"], 1e6)
    yield Table("A sum of 1.7 MB on two ranks", version, [{"Sum": name, "µs": t} for name, t in sums.items()])


def measure_memory(program: Path) -> Iterator[Table]:
    table = Table("Memory of the largest rank")
    for name, ranks in (("ddp", 1), ("ddp", 2), ("ddp_sharded", 2), ("ddp_sharded", 4)):
        size = launch(*ONE_NODE, "-n", ranks, program, name, 2, 5)["bytes"]
        table.rows.append(
            {
                "Strategy": f"`{name}`",
                "Ranks": ranks,
                "Proportional set size, MB": size / 1e6,
                "Bytes a parameter, beyond 30 MB": (size - ALLOWANCE) / PARAMETERS,
            }
        )
    yield table


def compare_overlap(program: Path, rate: str) -> Iterator[Table]:
    nodes = [BENCH.parent / "scripts/two_nodes.sh", "--rate", rate, "-n", 2]
    runs = {name: launch(*nodes, program, name, LINK_SAMPLES, LINK_STEPS) for name in ("simple_ddp", "ddp")}
    check_same_bits(runs)

    steps = times(runs, runs["ddp"]["answer"])
    yield Table(
        "Overlap on two nodes",
        f"They are joined at {rate}, and have {LINK_SAMPLES} samples each.",
        [{"Strategy": f"`{name}`", "A step, ms": step} for name, step in steps.items()],
    )


def main() -> None:
    parts = ["speed", "memory", "overlap"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rate", default="2gbit", help="of the link between the two nodes, in tc's units")
    parser.add_argument("--program", type=Path, default=BUILD / "bench/bench_wide")
    options = parser.parse_args()
    require_files(parser, [options.program])
    if "speed" in options.parts and not any(metadata.distributions(name="torch")):
        parser.error(f"{sys.executable} has no torch: see bench/README.md")

    report = Report(f"{cpu_name()}, one thread a rank. Times are medians, with their quartiles.")
    if "speed" in options.parts:
        report.add(compare_speed(options.program))
    if "memory" in options.parts:
        report.add(measure_memory(options.program))
    if "overlap" in options.parts:
        report.add(compare_overlap(options.program, options.rate))


if __name__ == "__main__":
    main()
