"""The part of the benchmark that checks the cost model on two nodes made of network namespaces."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cost_model import Costs, Link, project
from harness import BENCH, TWO_RANKS, Bench, Job, Launch
from tables import Spread, Table

RATES = ("500mbit", "2gbit", "8gbit")
BATCH = 16
CLUSTER, CLUSTER_RANKS_PER_NODE = Link(latency_us=5, gbit_per_second=100), 16  # assumed, not measured


def joined_at(rate: str) -> Launch:
    return Launch(ranks=2, launcher=[str(BENCH.parent / "scripts/two_nodes.sh"), "--rate", rate, "-n", "2"])


def check_cost_model(bench: Bench) -> Iterator[Table]:
    name = bench.workloads[0]
    table = Table(
        "The cost model on two nodes",
        f"`{name}` at batch {BATCH} under `ddp2`. Predictions are from a run on one node and "
        "the measured link alone. Every launch gave the same bits.",
    )

    job = bench.sized(Job(name).at_batch(BATCH)).but("--strategy=ddp2")
    launches = {rate: joined_at(rate) for rate in RATES}
    runs = bench.race(partial(bench.train, job), {"one node": TWO_RANKS} | launches)
    costs = [Costs.of(run) for run in runs["one node"]]

    for rate, launch in launches.items():
        link = Link(**bench.probe("link", round(costs[0].gradient_bytes / 2), launch=launch))
        predicted = 1e3 * statistics.median(each.step(BATCH, 2, 2, link) for each in costs)
        measured = Spread.of(
            ({"ms": 1e3 * BATCH / run["train_frames_per_second"]} for run in runs[rate]), "ms"
        )
        table.rows.append(
            {
                "Limit": rate,
                "Gbit/s": link.gbit_per_second,
                "Latency, µs": link.latency_us,
                "Predicted step, ms": predicted,
                "Measured": measured,
                "Error, %": 100 * (predicted / measured.median - 1),
            }
        )
    yield table

    projection = project(
        sorted(costs, key=lambda each: each.frame)[len(costs) // 2], CLUSTER, CLUSTER_RANKS_PER_NODE
    )
    yield replace(projection, note=f"`{name}` under {projection.note} The links are assumed.")
