"""The speed benchmark. It prints Markdown tables; bench/README.md describes the parts and their methods."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import arithmetic
import checkpoints
import compare
import cores
import once
import sizes
import two_nodes
from harness import BUILD, CPU_WORKLOADS, SILICON, WORKLOADS, Bench, cpu_name, require_files
from tables import Report, Table


@dataclass(frozen=True)
class Part:
    measure: Callable[[Bench], Iterator[Table]]
    files: tuple[str, ...] = ()  # besides those of the workloads
    cores: int = 1
    packages: tuple[str, ...] = ()
    by_default: bool = True


PARTS = {
    "peer": Part(compare.eager, packages=compare.PEERS),
    "compiled": Part(compare.compiled, packages=compare.PEERS, by_default=False),
    "peak": Part(arithmetic.share_of_peak),
    "cores": Part(cores.two_cores, cores=2),
    "frame": Part(cores.within_a_frame, (SILICON,), cores=2),
    "unequal": Part(cores.unequal_frames, (cores.TITANIUM_ALUMINIUM,), cores=2),
    "once": Part(once.once_a_step),
    "species": Part(sizes.many_species),
    "launch": Part(sizes.first_step),
    "large": Part(sizes.large_systems, (SILICON,)),
    "checkpoints": Part(checkpoints.default_cost),
    "isa": Part(arithmetic.instruction_sets),
    "nodes": Part(two_nodes.check_cost_model, cores=2, by_default=False),
}


def read_options() -> argparse.Namespace:
    usable = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument(
        "--parts", nargs="+", choices=PARTS, default=[p for p in PARTS if PARTS[p].by_default]
    )
    parser.add_argument("--workloads", nargs="+", choices=CPU_WORKLOADS, default=list(CPU_WORKLOADS))
    parser.add_argument("--rounds", type=int, default=Bench.rounds)
    parser.add_argument("--seconds", type=float, default=Bench.seconds, help="of a timed run on one core")
    parser.add_argument("--most-atoms", type=int, default=Bench.most_atoms, help="in the part `large`")
    parser.add_argument("--cores", type=int, nargs="+", choices=usable, default=usable, metavar="N")
    parser.add_argument("--build", type=Path, default=BUILD, help="the build folder")
    parser.add_argument("--other-build", type=Path, help="one for the part `once` to take turns with")
    parser.add_argument("--json", type=Path, help="a file for the same tables")
    options = parser.parse_args()

    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive")

    files = [WORKLOADS[name] for name in options.workloads]
    for name in options.parts:
        files += PARTS[name].files
        for package in PARTS[name].packages:
            if not any(metadata.distributions(name=package)):
                parser.error(f"{sys.executable} has no {package}, which the part {name} needs")
        if PARTS[name].cores > len(set(options.cores)):
            parser.error(f"the part {name} needs {PARTS[name].cores} cores; leave it out of --parts")

    programs = [options.build / "lockstep", options.build / "bench/bench_infer"]
    programs += [options.other_build / "lockstep"] if options.other_build else []
    require_files(parser, [*programs, *(options.data / file for file in files)])
    return options


def main() -> None:
    options = read_options()
    parts = PARTS | {"once": Part(partial(once.once_a_step, other_build=options.other_build))}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            data=options.data.resolve(),
            scratch=Path(scratch),
            build=options.build.resolve(),
            cores=sorted(set(options.cores)),
            rounds=options.rounds,
            seconds=options.seconds,
            workloads=options.workloads,
            most_atoms=options.most_atoms,
        )

        version = bench.output([bench.build / "lockstep", "--version"]).splitlines()[0]
        report = Report(f"{version} on {cpu_name()}, float32. Medians and ranges of {bench.rounds} rounds.")

        for name in options.parts:
            began = time.perf_counter()
            report.add(parts[name].measure(bench))
            print(f"({name} took {time.perf_counter() - began:.0f} s)\n", file=sys.stderr)
            if options.json:
                report.save(options.json)


if __name__ == "__main__":
    main()
