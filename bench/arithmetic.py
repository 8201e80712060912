"""The parts of the benchmark that set one core's training against what its vector units can do."""

import json
from collections.abc import Iterator
from functools import partial

from harness import Bench, Job, Launch
from tables import Spread, Table, rate

GENERIC_STEPS = 2  # plain C is too slow for more


def on_isa(name: str) -> Launch:
    return Launch(environment={"LS_ISA": name})


def count_multiply_adds(bench: Bench, job: Job) -> float:
    """Those of a step, with its once-a-step work, as the second step's. A float64 one counts as two."""
    file = bench.scratch / "counts.json"
    counting = {"LD_PRELOAD": str(bench.build / "bench/libbench_fma_counter.so"), "FMA_COUNTS": str(file)}
    totals = []
    for steps in (1, 2):
        bench.train(job.for_steps(steps), Launch(environment=counting | {"LS_ISA": "generic"}))
        counts = json.loads(file.read_text(encoding="utf-8"))
        totals.append(counts["float32"] + 2 * counts["float64"])
    return float(totals[1] - totals[0])


def share_of_peak(bench: Bench) -> Iterator[Table]:
    table = Table("Share of one core's FMA peak", "Training at batch 4. A multiply-add is two operations.")

    for name in bench.workloads:
        count = count_multiply_adds(bench, Job(name))
        if count == 0:
            yield Table(
                table.title, "Not measured: here the compiler inlines `fmaf`, so it cannot be counted."
            )
            return

        train = partial(bench.train, bench.sized(Job(name)))
        runs = bench.alternate({"ours": train, "peak": partial(bench.probe, "peak")})
        isa, batch = runs["ours"][0]["isa"], runs["ours"][0]["global_batch"]
        ours = Spread.of(runs["ours"], "train_frames_per_second", 2e-9 * count / batch)
        peak = Spread.of(runs["peak"], isa)

        table.rows.append(
            {
                "Workload": f"`{name}`",
                "Million multiply-adds a frame": count / batch / 1e6,
                "GFLOP/s": ours,
                f"Peak with {isa}": peak,
                "Share, %": 100 * (ours / peak),
            }
        )
    yield table


def instruction_sets(bench: Bench) -> Iterator[Table]:
    vector_sets = list(bench.probe("peak"))
    table = Table("Instruction sets", "Training on one core, in frames/s. Every set gave the same bits.")
    if "avx2" in vector_sets and "avx512" not in vector_sets:
        table.note += " This processor has no AVX-512, so AVX2's share of its rate was not measured."

    launches = {isa: on_isa(isa) for isa in vector_sets}
    for name in bench.workloads:
        short = partial(bench.train, Job(name).for_steps(GENERIC_STEPS))
        generic = short(on_isa("generic"))
        if generic["bits"] != short(Launch())["bits"]:
            raise SystemExit(f"{name}: plain C gives other bits than the vector kernels")

        runs = bench.race(partial(bench.train, bench.sized(Job(name))), launches) if launches else {}
        rates = {isa: rate(turns) for isa, turns in ({"generic": [generic]} | runs).items()}
        table.rows.append({"Workload": f"`{name}`", **rates})
        if "avx512" in rates:
            table.rows[-1]["AVX2 of AVX-512, %"] = 100 * (rates["avx2"] / rates["avx512"])
    yield table
