"""The part of the benchmark that measures what default checkpointing costs."""

import math
from collections.abc import Iterator
from functools import partial

from harness import ONE_CORE, TWO_RANKS, Bench, Job, Launch
from tables import Cell, Spread, Table

RUN_LENGTH = 10  # in timed runs of the other parts: any run, however short, saves its first epoch and its end
OFF = "+trainer.enable_checkpointing=false"


def in_whole_epochs(bench: Bench, job: Job, launch: Launch) -> Job:
    pilot = bench.train(job.but(OFF), launch)
    return job.but(f"trainer.max_epochs={math.ceil(RUN_LENGTH * bench.seconds / pilot['fit_seconds'])}")


def measure(bench: Bench, name: str, job: Job, launch: Launch) -> dict[str, Cell]:
    job = in_whole_epochs(bench, job, launch)
    sides = {"off": job.but(OFF), "on": job}
    runs = bench.alternate({side: partial(bench.train, each, launch) for side, each in sides.items()})
    if len({run["bits"] for turns in runs.values() for run in turns}) > 1:
        raise SystemExit(f"checkpoints changed the model of {name}; not reporting its times")

    shares = [{"share": run["checkpoint_seconds"] / run["fit_seconds"]} for run in runs["on"]]
    newest = max((bench.scratch / "run/checkpoints").glob("step-*.ckpt"))
    return {
        "Workload": name,
        "Epochs": runs["on"][0]["epochs"],
        "Checkpoint, MB": newest.stat().st_size / 1e6,
        "Without, s": Spread.of(runs["off"], "fit_seconds"),
        "With, s": Spread.of(runs["on"], "fit_seconds"),
        "Spent saving, %": Spread.of(shares, "share", 100),
    }


def default_cost(bench: Bench) -> Iterator[Table]:
    first = bench.workloads[0]
    cases = [(first, Job(first), ONE_CORE)]
    brief = Job(first).but("+trainer.limit_train_batches=2", "+trainer.limit_val_batches=0")
    cases.append((f"{first}, epochs of two steps", brief, ONE_CORE))
    if len(bench.cores) > 1:
        cases.append(
            (f"{first}, two sharded ranks", Job(first).but("+trainer.strategy=ddp_sharded"), TWO_RANKS)
        )
    yield Table(
        "Default checkpointing",
        "Wall time of fitting, and the part of it that the run itself counted as saving.",
        [measure(bench, *case) for case in cases],
    )
