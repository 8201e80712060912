"""Measures the strategies beside torch's DDP on a network of ten million parameters.

Run it with a Python that has torch. bench/README.md describes the method.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from harness import BENCH, BUILD, ONE_THREAD, TOLERANCE, Summary, cpu_name, require_files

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


def show(runs: dict[str, Summary], expected: float, unit: str) -> dict[str, float]:
    """Checks each run's answer, prints its times, and returns the medians."""
    medians = {}
    for name, run in runs.items():
        if not math.isclose(run["answer"], expected, rel_tol=TOLERANCE):
            sys.exit(f"{name} gives {run['answer']}, but {expected} was expected")
        times = [seconds * {"ms": 1e3, "us": 1e6}[unit] for seconds in run["seconds"]]
        low, medians[name], high = statistics.quantiles(times)
        print(f"  {name:36} {medians[name]:8.1f} {unit}  ({low:.1f} to {high:.1f})", flush=True)
    return medians


def check_same_bits(runs: dict[str, Summary]) -> None:
    if len({run["answer"] for run in runs.values()}) > 1:
        sys.exit(f"the losses of {', '.join(runs)} differ")


def compare_speed(program: Path) -> None:
    theirs = run_torch()
    names = ("simple_ddp", "ddp", "ddp_sharded", "auto")
    ours = {name: launch(*ONE_NODE, "-n", 2, program, name, 2, STEPS) for name in names}
    exact = launch(*ONE_NODE, "-n", 2, program, "sum")
    check_same_bits(ours)

    print("\nA step on two ranks, two samples each")
    loss = ours["ddp"]["answer"]
    best = min(show({f"torch: {name}": run for name, run in theirs["steps"].items()}, loss, "ms").values())
    ratios = [f"{name} {best / median:.2f}" for name, median in show(ours, loss, "ms").items()]
    print(f"  times as fast as torch's best: {', '.join(ratios)}")

    print("\nA sum of 1.7 MB on two ranks")
    gloo, own = show({"Gloo, float": theirs["sum"], "exact": exact}, exact["answer"], "us").values()
    print(f"  times as fast as Gloo: {gloo / own:.1f}")


def measure_memory(program: Path) -> None:
    print("\nProportional set size of the largest rank")
    for name, ranks in (("ddp", 1), ("ddp", 2), ("ddp_sharded", 2), ("ddp_sharded", 4)):
        size = launch(*ONE_NODE, "-n", ranks, program, name, 2, 5)["bytes"]
        each = (size - ALLOWANCE) / PARAMETERS
        print(
            f"  {name:12} on {ranks}  {size / 1e6:6.1f} MB = 30 MB + {each:.1f} bytes a parameter", flush=True
        )


def compare_overlap(program: Path, rate: str) -> None:
    print(f"\nA step on two nodes joined at {rate}, {LINK_SAMPLES} samples each")
    nodes = [BENCH.parent / "scripts/two_nodes.sh", "--rate", rate, "-n", 2]
    runs = {name: launch(*nodes, program, name, LINK_SAMPLES, LINK_STEPS) for name in ("simple_ddp", "ddp")}
    check_same_bits(runs)
    flat, bucketed = show(runs, runs["ddp"]["answer"], "ms").values()
    print(f"  times as fast as simple_ddp: {flat / bucketed:.2f}")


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

    print(f"{cpu_name()}, {len(os.sched_getaffinity(0))} cores; one thread a rank; median and quartiles")
    if "speed" in options.parts:
        print(f"torch {metadata.version('torch')}", flush=True)
        compare_speed(options.program)
    if "memory" in options.parts:
        measure_memory(options.program)
    if "overlap" in options.parts:
        compare_overlap(options.program, options.rate)


if __name__ == "__main__":
    main()
