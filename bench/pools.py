"""Measures how pools of many files, and `lockstep select` on long dumps, grow with their size.

Run it on Linux, with a Python that has NumPy. The frames are water molecules, model-labelled by springs.
"""

import argparse
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from harness import BUILD, cpu_name
from numpy.typing import NDArray
from tables import Cell, Report, Table

WATER = np.array([[5, 5, 5], [5.96, 5, 5], [4.76, 5.93, 5]])
TINY = ["--size", "small", "training_module.model.num_layers=1", "trainer.max_steps=20"]
DUMP = (
    "ITEM: TIMESTEP\n%d\nITEM: NUMBER OF ATOMS\n3\nITEM: BOX BOUNDS ff ff ff\n0 10\n0 10\n0 10\n"
    "ITEM: ATOMS element x y z\nO %.5f %.5f %.5f\nH %.5f %.5f %.5f\nH %.5f %.5f %.5f\n"
)


def shaken(count: int, scale: float) -> Iterator[NDArray[np.float64]]:
    random = np.random.default_rng(0)
    for first in range(0, count, 1000):
        yield from WATER + random.normal(scale=scale, size=(min(1000, count - first), 3, 3))


def labelled(positions: NDArray[np.float64], stiffness: float = 30) -> str:
    energy, forces = -10.0, np.zeros((3, 3))
    for i, j in (0, 1), (0, 2), (1, 2):
        vector = positions[j] - positions[i]
        stretch = float(np.linalg.norm(vector) - np.linalg.norm(WATER[j] - WATER[i]))
        energy += stiffness / 2 * stretch**2
        forces[[i, j]] += np.outer([1, -1], stiffness * stretch * vector / np.linalg.norm(vector))

    rows = (
        f"{s} {' '.join(map(str, row))}\n"
        for s, row in zip("OHH", np.hstack([positions, forces]), strict=True)
    )
    return f"3\nProperties=species:S:1:pos:R:3:forces:R:3 energy={energy}\n{''.join(rows)}"


def feed(pipe: IO[str], frames: int) -> None:
    with pipe:
        for step, positions in enumerate(shaken(frames, 0.08)):
            pipe.write(DUMP % (step, *positions.ravel().tolist()))


def measure(name: str, words: list[str], folder: Path, frames: int = 0) -> dict[str, Cell]:
    """The peak is read from /proc, since the one that wait4() gives starts from this program's own."""
    log = folder / "log"
    with log.open("w") as output:
        command = [str(BUILD / "lockstep"), *words, "--threads", "1"]
        job = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=output, stderr=output, text=True
        )
    threading.Thread(target=feed, args=(job.stdin, frames)).start()

    peak = 0
    while found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.pid}/status").read_text()):
        peak = int(found[1])
        time.sleep(0.01)
    _, status, usage = os.wait4(job.pid, 0)
    if status != 0:
        raise SystemExit(log.read_text())
    return {"Work": name, "CPU seconds": usage.ru_utime + usage.ru_stime, "Peak MiB": peak / 1024}


def study(folder: Path, file_counts: list[int], frame_counts: list[int]) -> Iterator[dict[str, Cell]]:
    for count in file_counts:
        pool, run = f"pool{count}", f"run{count}"
        (folder / pool).mkdir()
        for index, positions in enumerate(shaken(count, 0.04)):
            (folder / pool / f"{index}.xyz").write_text(labelled(positions))
        yield measure(f"`train`, {count:,} files", ["train", pool, *TINY, "-o", run], folder)
        yield measure(f"`test`, {count:,} files", ["test", run, pool], folder)

    for count in frame_counts:
        words = ["select", f"run{file_counts[0]}", "/dev/stdin", "-n", "100", "-o", f"picked{count}.xyz"]
        yield measure(f"`select`, {count:,} frames", words, folder, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--frames", type=int, nargs="+", default=[100_000, 1_000_000])
    options = parser.parse_args()

    report = Report(f"{cpu_name()}, one thread.")
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(study(Path(scratch), options.files, options.frames))
    report.add([Table("Pools and selection", rows=rows)])


if __name__ == "__main__":
    main()
