"""The parts of the benchmark that set two cores against one."""

import itertools
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from frames import Frame, write_frames
from harness import ONE_CORE, SILICON, TWO_RANKS, TWO_THREADS, Bench, Job, Summary, sample_frames
from tables import Cell, Table, milliseconds, rate

TITANIUM_ALUMINIUM = "tial/TiAl_tutorial.xyz"
THREADS = {"one core": ONE_CORE, "two threads": TWO_THREADS}
THREADS_AND_RANKS = THREADS | {"two ranks": TWO_RANKS}
SAME_BITS = "Every launch gave the same bits."


def silicon_jobs(bench: Bench) -> Iterator[tuple[str, Job]]:
    """The chosen workloads' models, on the silicon cells. `small` would be `periodic` again."""
    names = dict.fromkeys("periodic" if name == "small" else name for name in bench.workloads)
    return ((name, Job(name).on(SILICON, ["Si"])) for name in names)


def silicon_frames(bench: Bench, count: int, *copies: int) -> list[Frame]:
    return [frame.tiled(*copies) for frame in sample_frames(bench.data / SILICON, count)]


def step_parts(runs: list[Summary]) -> dict[str, float]:
    """Seconds of a step by activity: the mean over the ranks, and the median over the runs."""
    return {
        part: statistics.median(statistics.mean(run["step_seconds"][part]) for run in runs)
        for part in runs[0]["step_seconds"]
    }


def step_row(runs: list[Summary]) -> dict[str, Cell]:
    return {f"{part.capitalize()}, ms": 1e3 * seconds for part, seconds in step_parts(runs).items()}


def train_apart(bench: Bench, job: Job) -> Summary:
    """A whole run on each of two cores at once, with the sum of their rates."""
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            lambda core: replace(bench, cores=[core]).train(job, name=f"core{core}"), bench.cores[-2:]
        )
    key = "train_frames_per_second"
    return first | {key: first[key] + second[key]}


def two_cores(bench: Bench) -> Iterator[Table]:
    gains = Table("Training on two cores", f"`Apart` is two separate runs at once. {SAME_BITS}")
    steps = Table("Where those steps' time goes")

    for name, batch in itertools.product(bench.workloads, (4, 16)):
        job = bench.sized(Job(name).at_batch(batch))
        sides = {side: partial(bench.train, job, launch) for side, launch in THREADS_AND_RANKS.items()}
        runs = bench.race_sides(sides | {"apart": partial(train_apart, bench, job)})
        apart = rate(runs.pop("apart"))
        one, threads, ranks = map(rate, runs.values())

        case: dict[str, Cell] = {"Workload": f"`{name}`", "Batch": batch}
        gains.rows.append(
            case
            | {
                "One core, frames/s": one,
                "Two threads": threads,
                "Two ranks": ranks,
                "Gain: threads": threads / one,
                "Gain: ranks": ranks / one,
                "Gain: apart": apart / one,
            }
        )
        steps.rows += [case | {"Launch": launch} | step_row(turns) for launch, turns in runs.items()]
    yield from (gains, steps)


def within_a_frame(bench: Bench) -> Iterator[Table]:
    table = Table("Two threads within one frame of silicon", SAME_BITS)
    frames, [large] = silicon_frames(bench, 20, 2, 1, 1), silicon_frames(bench, 1, 4, 2, 2)
    file = write_frames(bench.scratch / "doubled.xyz", frames)

    for name, job in silicon_jobs(bench):
        trained = bench.race(partial(bench.train, bench.sized(job.on(file, ["Si"]).at_batch(1))), THREADS)
        for turn in itertools.chain(*trained.values()):
            turn["seconds"] = 1 / turn["train_frames_per_second"]

        cases = [("A step at batch 1", frames[0], trained)]
        for frame in (frames[0], large):
            infer = partial(bench.infer, trained["one core"][0]["model"], frame)
            cases.append(("Energy and forces", frame, bench.race(infer, THREADS)))

        for work, frame, runs in cases:
            one, two = map(milliseconds, runs.values())
            table.rows.append(
                {
                    "Model": f"`{name}`",
                    "Work": work,
                    "Atoms": len(frame.symbols),
                    "One thread, ms": one,
                    "Two threads, ms": two,
                    "Gain": one / two,
                }
            )
    yield table


def unequal_frames(bench: Bench) -> Iterator[Table]:
    table = Table(
        "Frames of very unequal size",
        "`small` on cells of 2, 54 and 128 atoms. The useful share of the cores' time is half the gain; "
        f"the rest is idle, or overhead. {SAME_BITS}",
    )

    for batch in (4, 16):
        job = bench.sized(Job("small").on(TITANIUM_ALUMINIUM, ["Al", "Ti"]).at_batch(batch))
        runs = bench.race(partial(bench.train, job), THREADS_AND_RANKS)
        for launch, turns in list(runs.items())[1:]:
            gain, parts = rate(turns) / rate(runs["one core"]), step_parts(turns)
            table.rows.append(
                {
                    "Batch": batch,
                    "Launch": launch,
                    "Frames/s": rate(turns),
                    "Gain over one core": gain,
                    "Useful, %": 50 * gain,
                    "Waiting for a rank, %": 100 * parts["waiting"] / sum(parts.values()),
                }
            )
    yield table
