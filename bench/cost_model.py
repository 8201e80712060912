"""Projects a run on one node to many nodes, under the strategy ddp2. docs/scaling.md derives the model."""

import argparse
import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tables import Table

BRANCHES = 4  # of the tree that small messages take
MEETINGS = 3  # a step's small collectives: before it, for its levels, and before its update
MOST_RANKS = 1024


@dataclass(frozen=True)
class Link:
    latency_us: float
    gbit_per_second: float

    def seconds(self, nodes: int, gradient_bytes: float) -> float:
        """What the network adds to a step."""
        depth, reached = 0, 1
        while reached < nodes:
            depth += 1
            reached += BRANCHES**depth
        messages = 2 * (nodes - 1) + MEETINGS * 2 * depth
        bits = 8 * 2 * gradient_bytes * (nodes - 1) / nodes
        return 1e-6 * self.latency_us * messages + 1e-9 * bits / self.gbit_per_second


@dataclass(frozen=True)
class Costs:
    """Of a step on one node. Times are in seconds."""

    threads: int
    frames_a_rank: float
    frame: float  # on one thread
    optimizer: float
    sync_and_waiting: float
    gradient_bytes: float

    @classmethod
    def of(cls, summary: dict[str, Any]) -> "Costs":
        ranks, threads, batch = summary["ranks"], summary["threads"], summary["global_batch"]
        if summary["nodes"] > 1 or (ranks > 1 and summary["strategy"] != "ddp2"):
            raise ValueError("expected a run on one node, with --strategy ddp2 or on one rank")
        mean = {part: statistics.mean(seconds) for part, seconds in summary["step_seconds"].items()}
        if mean["compute"] == 0:
            raise ValueError("the run took no training steps")
        return cls(
            threads=threads,
            frames_a_rank=batch / ranks,
            frame=mean["compute"] * ranks * threads / batch,
            optimizer=mean["optimizer"],
            sync_and_waiting=mean["sync"] + mean["waiting"],
            gradient_bytes=summary["step_gradient_bytes"],
        )

    def compute(self, batch: int, ranks: int) -> float:
        return self.frame * math.ceil(batch / (ranks * self.threads))

    def step(self, batch: int, ranks: int, nodes: int, link: Link) -> float:
        local = self.compute(batch, ranks) + self.optimizer + self.sync_and_waiting
        return local + link.seconds(nodes, self.gradient_bytes)


def project(costs: Costs, link: Link, ranks_per_node: int, fixed_batch: int | None = None) -> Table:
    table = Table(
        "A projection, not a measurement",
        f"`ddp2`, with {ranks_per_node} × {costs.threads} workers a node and links of {link.latency_us:g} µs "
        f"and {link.gbit_per_second:g} Gbit/s. Efficiency is against one rank on the same batch.",
    )

    doublings = range(max(0, math.floor(math.log2(MOST_RANKS / ranks_per_node))) + 1)
    for nodes in (2**n for n in doublings):
        ranks = nodes * ranks_per_node
        batch = fixed_batch or math.ceil(costs.frames_a_rank * ranks)
        step = costs.step(batch, ranks, nodes, link)
        table.rows.append(
            {
                "Ranks": ranks,
                "Nodes": nodes,
                "Batch": batch,
                "Step, ms": 1e3 * step,
                "Of it network, ms": 1e3 * link.seconds(nodes, costs.gradient_bytes),
                "Frames/s": batch / step,
                "Efficiency, %": 100 * (costs.compute(batch, 1) + costs.optimizer) / (ranks * step),
            }
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path, help="the summary.json of a run on one node")
    parser.add_argument("--latency-us", type=float, required=True, help="as bench_link prints it")
    parser.add_argument("--gbit-per-second", type=float, required=True, help="likewise")
    parser.add_argument("--ranks-per-node", type=int, help="default: the run's")
    parser.add_argument("--batch", type=int, help="default: it grows, so that a rank keeps its frames")
    options = parser.parse_args()

    for name, value in vars(options).items():
        if isinstance(value, int | float) and not 0 < value < math.inf:
            parser.error(f"--{name.replace('_', '-')} must be a positive number")

    try:
        summary = json.loads(options.summary.read_text(encoding="utf-8"))
        costs = Costs.of(summary)
    except (KeyError, TypeError):
        parser.error(f"{options.summary} is not the summary.json of a run")
    except (OSError, ValueError) as error:
        parser.error(f"{options.summary}: {error}")

    link = Link(options.latency_us, options.gbit_per_second)
    print(project(costs, link, options.ranks_per_node or summary["ranks"], options.batch).markdown())


if __name__ == "__main__":
    main()
