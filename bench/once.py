"""The part of the benchmark that times the work done once a step, on one core."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from frames import shaken_ethanol, write_frames
from harness import Bench, Job, Summary
from tables import Spread, Table

ONCE_A_STEP = ("optimizer", "sync")  # of a summary's `step_seconds`


def time_step(bench: Bench, job: Job) -> Summary:
    parts = {part: ranks[0] for part, ranks in bench.train(job)["step_seconds"].items()}
    once, step = sum(parts[part] for part in ONCE_A_STEP), sum(parts.values())
    return {"once": once, "step": step, "share": once / step}


def list_jobs(bench: Bench) -> dict[str, Job]:
    jobs = {f"`{name}`": Job(name) for name in bench.workloads}
    if "small" in bench.workloads:
        ethanol = write_frames(bench.scratch / "ethanol.xyz", shaken_ethanol(500))
        jobs["`small` on 9 atoms"] = Job("small").on(ethanol, "HCO")
    return jobs


def once_a_step(bench: Bench, other_build: Path | None = None) -> Iterator[Table]:
    shares = Table("The work done once a step", "At batch 4, on one core.")
    changes = Table(
        "The same beside another build", "A ratio is this build's time over the other's, by round."
    )
    builds = {"ours": bench} | ({"other": replace(bench, build=other_build.resolve())} if other_build else {})

    for name, job in list_jobs(bench).items():
        sized = bench.sized(job)
        runs = bench.alternate({side: partial(time_step, build, sized) for side, build in builds.items()})
        ours = runs["ours"]
        shares.rows.append(
            {
                "Workload": name,
                "Step, ms": Spread.of(ours, "step", 1e3),
                "Once a step, ms": Spread.of(ours, "once", 1e3),
                "Share, %": Spread.of(ours, "share", 100),
            }
        )

        if other := runs.get("other"):
            ratios = [{key: a[key] / b[key] for key in a} for a, b in zip(ours, other, strict=True)]
            changes.rows.append(
                {
                    "Workload": name,
                    "Its once a step, ms": Spread.of(other, "once", 1e3),
                    "Its share, %": Spread.of(other, "share", 100),
                    "Ratio: once a step": Spread.of(ratios, "once"),
                    "Ratio: step": Spread.of(ratios, "step"),
                }
            )

    yield shares
    if changes.rows:
        yield changes
