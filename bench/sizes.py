"""The parts of the benchmark that vary the size of frames and models, on one core."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cores import silicon_frames, silicon_jobs
from frames import ELEMENTS, write_frames
from harness import THREE_BPA, Bench, Job, Launch, bytes_in
from tables import Spread, Table, rate

TILINGS = [(4, 2, 2), (6, 5, 5), (13, 11, 11)]  # of 64 atoms: 1,024, 9,600 and 100,672
TRAINED_TILING = (4, 4, 2)
TILING_TOLERANCE = 1e-4  # of a force, in eV/Å: float32 sums the same terms in another order


def many_species(bench: Bench) -> Iterator[Table]:
    table = Table("A model of 89 species", "On 3BPA, which has 4 of them, at batch 4.")

    for name in (name for name in ("small", "allegro") if name in bench.workloads):
        # A species that the data lacks has no scale of its own.
        job = Job(name).but("training_module.model.per_type_energy_scales=${training_data_stats:forces_rms}")
        job = bench.sized(job)
        jobs = {"present": job, "all": job.on(THREE_BPA, ELEMENTS)}
        runs = bench.alternate({kind: partial(bench.train, job) for kind, job in jobs.items()})
        present, every = map(rate, runs.values())

        table.rows.append(
            {
                "Workload": f"`{name}`",
                "4 species, frames/s": present,
                "89 species": every,
                "Share of the rate, %": 100 * (every / present),
                "Peak MB with 89": runs["all"][0]["peak_rss_mb"][0],
            }
        )
    yield table


def first_step(bench: Bench) -> Iterator[Table]:
    table = Table("From launch to the first step", "The whole command with `max_steps: 1`, saving included.")
    for name in bench.workloads:
        stores = (str(bench.scratch / f"new-stores-{name}-{turn}") for turn in range(bench.rounds))
        runs = [bench.train(Job(name).for_steps(1), Launch(environment={"LS_STORE_DIR": s})) for s in stores]
        table.rows.append({"Workload": f"`{name}`", "Seconds": Spread.of(runs, "wall_seconds")})
    yield table


def add_tilings(bench: Bench, name: str, model: Path, table: Table) -> None:
    [cell] = silicon_frames(bench, 1, 1, 1, 1)
    expected, megabytes_an_atom = bench.infer(model, cell)["forces"], 0.0
    for copies in TILINGS:
        atoms = len(cell.symbols) * math.prod(copies)
        if atoms > 1.1 * bench.most_atoms:
            return
        if (needed := atoms * megabytes_an_atom) > 0.7 * bytes_in("meminfo", "MemAvailable") / 2**20:
            table.note += f" `{name}` was not run on {atoms:,} atoms: it would need about {needed:,.0f} MB."
            return

        result = bench.infer(model, cell.tiled(*copies))
        worst = max(abs(force - expected[i % len(expected)]) for i, force in enumerate(result["forces"]))
        if not worst < TILING_TOLERANCE:
            raise SystemExit(f"{name}: a force among {atoms} atoms is {worst} eV/Å from that in one cell")

        megabytes_an_atom = result["peak_mb"] / atoms
        table.rows.append(
            {
                "Model": f"`{name}`",
                "Atoms": atoms,
                "ms": 1e3 * result["seconds"],
                "µs an atom": 1e6 * result["seconds"] / atoms,
                "Peak MB": result["peak_mb"],
                "kB an atom": 1024 * megabytes_an_atom,
            }
        )


def large_systems(bench: Bench) -> Iterator[Table]:
    inference = Table(
        "Energy and forces of large systems",
        "One cell of silicon, tiled, with the neighbour search. Each tiling's forces matched the cell's.",
    )
    training = Table("Training on a large frame", "Two steps at batch 1, on silicon.")

    frames = silicon_frames(bench, 2, *TRAINED_TILING)
    file = write_frames(bench.scratch / "large.xyz", frames)

    for name, job in silicon_jobs(bench):
        halves = job.on(file, ["Si"]).but("data.split_dataset.train=0.5", "data.split_dataset.val=0.5")
        run = bench.train(halves.at_batch(1).for_steps(2))
        training.rows.append(
            {
                "Model": f"`{name}`",
                "Atoms": len(frames[0].symbols),
                "Seconds a step": 1 / run["train_frames_per_second"],
                "Peak MB": run["peak_rss_mb"][0],
            }
        )
        add_tilings(bench, name, run["model"], inference)
    yield from (inference, training)
