"""Gains on many cores: measured where the machine has them, and otherwise projected (docs/threads.md)."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cores import silicon_frames, silicon_jobs
from harness import BUILD, CPU_WORKLOADS, SILICON, Bench, Job, Launch, Summary, cpu_name, require_files
from tables import Cell, Report, Table

BATCHES = (4, 32)
LARGE_FRAME = (8, 5, 4)  # copies of 64 atoms

# The kinds of step in internal/replay/replay.c, which takes two steps for each.
ALONE, ITEMISED, MEASURED, PROJECTED = "aimp"
REPLAYED = "lh" + PROJECTED
TURN_STEPS = 2
LEAST_ROUNDS, MOST_ROUNDS = 2, 200

# Frames/s of commit 88b0897 by threads, on a Xeon with AVX-512 that had 16: single short runs.
RELEASED_RATES = {
    ("small", 4): {1: 833, 4: 2728, 16: 2332},
    ("medium", 4): {1: 263, 4: 820, 16: 801},
    ("periodic", 4): {1: 312, 4: 870, 16: 1171},
    ("allegro", 4): {1: 400, 4: 1035, 16: 1875},
    ("small", 32): {1: 1083, 16: 7440},
    ("medium", 32): {1: 329, 16: 2209},
    ("periodic", 32): {1: 304, 16: 2547},
    ("allegro", 32): {1: 424, 16: 3455},
}
# With all of that node's threads busy, each took 3.0 ms over frames that one alone took 1.8 ms over.
NODE_THREADS, FULL_NODE_SLOWDOWN = 16, 3.0 / 1.8

Costs = dict[str, float]
Round = dict[str, list[Summary]]  # the timed steps of each kind


@dataclass(frozen=True)
class Case:
    model: str
    work: str
    run: Callable[[int, Launch], Summary]  # takes so many steps, and one before them

    def cells(self) -> dict[str, Cell]:
        return {"Model": f"`{self.model}`", "Work": self.work}


def training(bench: Bench, name: str, batch: int) -> Case:
    job = Job(name).at_batch(batch).but("+trainer.enable_checkpointing=false")
    return Case(name, f"Batch {batch}", lambda steps, launch: bench.train(job.for_steps(steps + 1), launch))


def large_frame(bench: Bench) -> Case:
    """For the first of the workloads."""
    name, job = next(silicon_jobs(bench))
    [frame] = silicon_frames(bench, 1, *LARGE_FRAME)
    model = bench.train(job.for_steps(1), name=f"model-{name}")["model"]
    work = f"Forces of {len(frame.symbols):,} atoms"
    return Case(name, work, lambda steps, launch: bench.infer(model, frame, launch, repeats=steps))


def meeting_costs(bench: Bench) -> Costs:
    return bench.probe("meetings", launch=Launch(threads=2, environment={"OMP_PROC_BIND": "true"}))


def median_seconds(rounds: list[Round], kind: str) -> float:
    return statistics.median(float(step["seconds"]) for turns in rounds for step in turns[kind])


def gain(rounds: list[Round], kind: str) -> float:
    """Each step is set against the lone one of its own round."""
    return statistics.median(
        float(turns[ALONE][0]["seconds"] / step["seconds"]) for turns in rounds for step in turns[kind]
    )


def crowding(threads: int) -> float:
    """The slowdown of so many threads on such a node. One that waits is spinning, so it counts too."""
    return 1 + (FULL_NODE_SLOWDOWN - 1) * (min(threads, NODE_THREADS) - 1) / (NODE_THREADS - 1)


def projections(rounds: list[Round], threads: int) -> dict[str, float]:
    free = gain(rounds, PROJECTED)
    return {"Projected, free": free, "Projected, crowded": free / crowding(threads)}


@dataclass(frozen=True)
class Replay:
    bench: Bench
    costs: Costs
    preloads: tuple[str, ...] = ("replay",)

    def take(self, case: Case, threads: int, kinds: str, count: int) -> tuple[list[Round], str]:
        """So many rounds, and the bits of the result."""
        file = self.bench.scratch / "steps.json"
        environment = {
            "LD_PRELOAD": ":".join(f"{self.bench.build}/bench/libbench_{name}.so" for name in self.preloads),
            "REPLAY_FILE": str(file),
            "REPLAY_TURNS": kinds,
            "REPLAY_TEAM": " ".join(map(str, [threads, *self.costs.values()])),
        }
        if threads > len(self.bench.cores):
            environment["OMP_WAIT_POLICY"] = "passive"
        run = case.run(count * len(kinds) * TURN_STEPS, Launch(threads=threads, environment=environment))

        steps = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
        each = len(steps) // count
        rounds = [
            {kind: [step for step in steps[first : first + each] if step["kind"] == kind] for kind in kinds}
            for first in range(0, len(steps), each)
        ]
        return rounds, run["bits"]

    def rounds(self, case: Case, threads: int, kinds: str) -> list[Round]:
        """As many as fill a timed run, and one before them that gives the replay its corrections."""
        pilot, bits = self.take(case, 1, ALONE, 1)
        if self.take(case, threads, MEASURED, 1)[1] != bits:
            sys.exit(f"the results of 1 and {threads} threads differ; not reporting their times")

        count = int(self.bench.seconds / (median_seconds(pilot, ALONE) * TURN_STEPS * (1 + len(kinds))))
        return self.take(case, threads, ALONE + kinds, 1 + min(max(count, LEAST_ROUNDS), MOST_ROUNDS))[0][1:]

    def note(self) -> str:
        line, share, team = (f"{1e6 * seconds:.2f}" for seconds in self.costs.values())
        return (
            f"**A projection is not a measurement.** A cache line took {line} µs from core to core, "
            f"sharing pieces {share} µs, and starting and ending a team {team} µs."
        )


def all_cases(bench: Bench, batches: list[int]) -> Iterator[Case]:
    for batch in batches:
        if batch:
            yield from (training(bench, name, batch) for name in bench.workloads)
        else:
            yield large_frame(bench)


def gains(replay: Replay, batches: list[int], counts: list[int]) -> Iterator[Table]:
    for threads in counts:
        is_real = threads <= len(replay.bench.cores)
        table = Table(f"Gains on {threads} cores", "" if is_real else replay.note())
        for case in all_cases(replay.bench, batches):
            rounds = replay.rounds(case, threads, MEASURED if is_real else REPLAYED)
            found = {"Measured gain": gain(rounds, MEASURED)} if is_real else projections(rounds, threads)
            table.rows.append(case.cells() | {"One thread, ms": 1e3 * median_seconds(rounds, ALONE)} | found)
        yield table


def error(measured: float, projected: float) -> dict[str, Cell]:
    return {"Error, %": round(100 * (projected / measured - 1))}


def check_two_threads(replay: Replay, batches: list[int]) -> Iterator[Table]:
    table = Table("The projection beside two real threads", replay.note())
    for case in all_cases(replay.bench, batches):
        rounds = replay.rounds(case, 2, MEASURED + REPLAYED)
        measured, free = gain(rounds, MEASURED), gain(rounds, PROJECTED)
        cells = {"Measured gain": measured, "Projected, free": free}
        table.rows.append(case.cells() | cells | error(measured, free))
    yield table


def check_released(replay: Replay, released: Path) -> Iterator[Table]:
    table = Table("The projection beside a real node", replay.note())
    with_team = replace(replay, preloads=("replay", "team"))
    for threads, batch, name in itertools.product((4, NODE_THREADS), BATCHES, replay.bench.workloads):
        rates = RELEASED_RATES[name, batch]
        if threads not in rates:
            continue

        case = training(replace(replay.bench, build=released), name, batch)
        measured = rates[threads] / rates[1]
        found = projections(with_team.rounds(case, threads, REPLAYED), threads)
        cells = {"Threads": threads, "Measured gain": measured} | found
        table.rows.append(case.cells() | cells | error(measured, found["Projected, crowded"]))
    yield table


@cache
def name_of(file: str, offset: int) -> str:
    command = ["addr2line", "--functions", "--exe", file, hex(offset)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0]


def times_by_function(rounds: list[Round], kind: str) -> dict[str, list[float]]:
    """Microseconds of all threads' work, and of the first thread's time: the medians over the steps."""
    charges = defaultdict(list)
    for step in itertools.chain.from_iterable(turns[kind] for turns in rounds):
        for file, offset, is_after, *seconds in step["sites"]:
            charges[f"{'after ' * is_after}`{name_of(file, offset)}`"].append(seconds)
    return {
        name: [1e6 * statistics.median(column) for column in zip(*rows, strict=True)]
        for name, rows in charges.items()
    }


def profiles(replay: Replay, batches: list[int], counts: list[int]) -> Iterator[Table]:
    for case, threads in itertools.product(all_cases(replay.bench, batches), counts):
        rounds = replay.rounds(case, threads, ITEMISED + REPLAYED)
        one, many = (1e6 * median_seconds(rounds, kind) for kind in (ALONE, PROJECTED))
        table = Table(
            f"`{case.model}`, {case.work}: a projection to {threads} threads",
            f"On free cores, {one:.0f} µs become {many:.0f}, a gain of {gain(rounds, PROJECTED):.2f}. "
            f"The first thread's time includes its waits. {replay.note()}",
        )

        alone = times_by_function(rounds, ITEMISED)
        for name, (work, first) in times_by_function(rounds, PROJECTED).items():
            cells: dict[str, Cell] = {
                "One thread, µs": alone.get(name, [0])[0],
                "All threads": work,
                "The first of them": first,
            }
            table.rows.append({"Function": name} | cells)
        yield table


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--profile", action="store_true", help="show where a projected step's time goes")
    instead.add_argument("--check", action="store_true", help="project two threads, and measure them")
    instead.add_argument("--released", type=Path, help="project this build folder of commit 88b0897")
    parser.add_argument("--workloads", nargs="+", choices=CPU_WORKLOADS, default=list(CPU_WORKLOADS))
    parser.add_argument(
        "--batches", type=int, nargs="+", default=[*BATCHES, 0], help="0 is the forces of one large frame"
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[16, 64])
    parser.add_argument("--seconds", type=float, default=Bench.seconds, help="of a timed run on one core")
    parser.add_argument("--build", type=Path, default=BUILD, help="the build folder")
    options = parser.parse_args()
    if len(Bench.cores) < 2:
        parser.error("it needs two cores")
    if min(options.batches) < 0 or not all(2 <= threads <= 256 for threads in options.threads):
        parser.error("--batches must not be negative, and --threads must be 2 to 256")

    files = [CPU_WORKLOADS[name] for name in options.workloads] + [SILICON] * (0 in options.batches)
    programs = [options.build / "bench/libbench_replay.so", (options.released or options.build) / "lockstep"]
    require_files(parser, [*programs, *(options.data / file for file in files)])
    return options


def main() -> None:
    options = read_options()
    os.environ.pop("OMP_WAIT_POLICY", None)  # threads meet as they do by default

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), options.build.resolve())
        bench = replace(bench, seconds=options.seconds, workloads=options.workloads)
        replay, report = Replay(bench, meeting_costs(bench)), Report(f"On {cpu_name()}, in float32.")

        if options.released:
            report.add(check_released(replay, options.released.resolve()))
        elif options.check:
            report.add(check_two_threads(replay, options.batches))
        else:
            report.add((profiles if options.profile else gains)(replay, options.batches, options.threads))


if __name__ == "__main__":
    main()
