"""Times the reading of extended XYZ beside ASE, and training on up to a million frames.

Run it on Linux, with a Python that has ASE. bench/README.md describes the method.
"""

import argparse
import io
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import ase
import ase.io
import numpy as np
from ase.build import molecule
from ase.calculators.emt import EMT
from harness import BENCH, BUILD, bytes_in, cpu_name
from tables import Cell, Report, Spread, Table

DISTINCT_FRAMES = 500  # a file repeats them
READ_MEGABYTES = 200
ASE_MEGABYTES = 10
RANKS = 2
SAMPLE_SECONDS = 0.02


def block_of(name: str) -> bytes:
    """Shaken copies of a molecule, model-labelled, as ASE writes them."""
    random = np.random.default_rng(0)
    text = io.StringIO()
    for _ in range(DISTINCT_FRAMES):
        atoms = molecule(name, calculator=EMT(), vacuum=5)
        atoms.positions += random.normal(scale=0.05, size=atoms.positions.shape)
        atoms.get_forces()
        atoms.calc.results = {key: atoms.calc.results[key] for key in ("energy", "forces")}
        ase.io.write(text, atoms, format="extxyz")
    return text.getvalue().encode()


def write_copies(path: Path, block: bytes, copies: int) -> float:
    """Returns the file's megabytes."""
    with path.open("wb") as file:
        for _ in range(copies):
            file.write(block)
        os.fsync(file.fileno())
    return copies * len(block) / 1e6


def rate_row(name: str, megabytes: float, rounds: int, work: Callable[[], object]) -> dict[str, Cell]:
    turns = [
        {"rate": megabytes / seconds}
        for seconds in timeit.repeat(work, "gc.enable()", repeat=rounds, number=1)
    ]
    return {"Reader": name, "File, MB": megabytes, "MB/s": Spread.of(turns, "rate")}


def time_reading(program: Path, folder: Path, rounds: int) -> Table:
    block, large, small = block_of("C6H6"), folder / "large.xyz", folder / "small.xyz"
    copies, few_copies = (math.ceil(size * 1e6 / len(block)) for size in (READ_MEGABYTES, ASE_MEGABYTES))
    megabytes, few_megabytes = write_copies(large, block, copies), write_copies(small, block, few_copies)

    def inspect() -> dict[str, float]:
        output = subprocess.run([program, "inspect", large, "--json"], stdout=subprocess.PIPE, check=True)
        totals: dict[str, float] = json.loads(output.stdout)
        return totals

    def inspect_afresh() -> None:
        shutil.rmtree(os.environ["LS_STORE_DIR"])
        inspect()

    frames = ase.io.read(small, f":{DISTINCT_FRAMES}")
    expected = {
        "sum_energy": sum(atoms.get_potential_energy() for atoms in frames),
        "sum_abs_force": sum(np.abs(atoms.get_forces()).sum() for atoms in frames),
    }
    found = inspect()
    for name, value in expected.items():
        if not math.isclose(found[name], copies * value, rel_tol=1e-9):
            sys.exit(f"{name} is {found[name]}, but ASE's is {copies * value}; not timing it")

    rows = [
        rate_row("`lockstep inspect`, which also writes the store", megabytes, rounds, inspect_afresh),
        rate_row("The same, once the store exists", megabytes, rounds, inspect),
        rate_row(f"ASE {ase.__version__}", few_megabytes, rounds, lambda: ase.io.read(small, ":")),
    ]
    large.unlink()
    return Table("Reading extended XYZ", f"One core. Medians and ranges of {rounds} rounds.", rows)


def sample_memory(process: int, program: Path, peaks: dict[int, float]) -> None:
    """Raises the peaks, in megabytes of anonymous memory, of the descendants that run the program."""
    with suppress(OSError, IndexError):  # a process may end at any moment
        for child in map(
            int, Path(f"/proc/{process}/task/{process}/children").read_text(encoding="ascii").split()
        ):
            sample_memory(child, program, peaks)
            if Path(f"/proc/{child}/exe").resolve() == program:
                peaks[child] = max(peaks.get(child, 0), bytes_in(f"{child}/status", "RssAnon") / 1e6)


def time_training(program: Path, folder: Path, block: bytes, frames: int) -> dict[str, Cell]:
    megabytes = write_copies(folder / "frames.xyz", block, frames // DISTINCT_FRAMES)
    command = [str(program), "train", str(BENCH / "workloads/large_data.yaml"), "--out", "run", "--fresh"]
    command += ["--ranks", str(RANKS), "--threads", "1"]

    peaks: dict[int, float] = {}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            sample_memory(job.pid, program, peaks)
            time.sleep(SAMPLE_SECONDS)
    seconds = time.perf_counter() - start
    if job.returncode != 0 or len(peaks) < RANKS:
        sys.exit(f"failed, or its ranks were not seen: {' '.join(command)}")

    summary = json.loads((folder / "run/summary.json").read_text(encoding="utf-8"))
    return {
        "Frames": frames,
        "File, MB": megabytes,
        "Seconds": seconds,
        "Private MB a rank": max(peaks.values()),
        "Resident MB, with the shared store": max(summary["peak_rss_mb"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, nargs="*", default=[100_000, 300_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3, help="of reading; 0 leaves it out")
    parser.add_argument("--lockstep", type=Path, default=BUILD / "lockstep", metavar="PROGRAM")
    options = parser.parse_args()
    if any(frames < 1 or frames % DISTINCT_FRAMES for frames in options.frames):
        parser.error(f"--frames takes multiples of {DISTINCT_FRAMES}")
    program, cores = options.lockstep.resolve(), os.sched_getaffinity(0)

    report = Report(f"{cpu_name()}.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LS_STORE_DIR"] = f"{scratch}/stores"
        if options.rounds > 0:
            os.sched_setaffinity(0, {max(cores)})
            report.add([time_reading(program, Path(scratch), options.rounds)])
            os.sched_setaffinity(0, cores)

        block = block_of("CH4")
        rows = [time_training(program, Path(scratch), block, frames) for frames in options.frames]
        note = f"The whole command, on {RANKS} ranks and frames of 5 atoms."
        report.add([Table("One epoch of a large file", note, rows)] if rows else [])


if __name__ == "__main__":
    main()
