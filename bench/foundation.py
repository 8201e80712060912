"""Foundation models beside their own packages, on one core. docs/performance.md describes the method."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from compare import check_evaluation
from frames import Frame, write_frames
from harness import BENCH, ONE_THREAD, SILICON, Bench, Summary, cpu_name, require_files, sample_frames
from tables import Report, Spread, Table, milliseconds, rate

BATCH, STEPS = 1, 20  # a package takes seconds for each frame
# Each model's peers. The first is its own package, which also trains it.
MODELS = {"7net-0": ["sevenn"], "MACE-MPA-0's shape": ["mace", "symmetrix"]}
# The folders of .tools/ that each peer imports from, since their releases of e3nn clash.
FOLDERS = {"sevenn": ["sevenn"], "mace": ["mace/0.3.16"], "symmetrix": ["symmetrix", "mace/0.3.16"]}


@dataclass
class Peer:
    """A running foundation_probe.py."""

    process: "subprocess.Popen[str]"
    log: IO[str]

    def read(self) -> Summary:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            self.log.seek(0)
            sys.exit(f"{self.log.read()}\nthe peer has failed")
        return dict(json.loads(line))

    def ask(self, request: str) -> Summary:
        print(request, file=self.process.stdin, flush=True)
        return self.read()


@contextmanager
def start_peer(bench: Bench, name: str, frames: Path) -> Iterator[Peer]:
    path = os.pathsep.join(str(BENCH.parent / ".tools" / folder) for folder in FOLDERS[name])
    variables = ONE_THREAD | {"PYTHONPATH": path, "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    if name == "symmetrix":
        variables["HOME"] = str(bench.scratch)  # it leaves a copy of each model that it converts there

    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, BENCH / "foundation_probe.py", name, bench.scratch / "mace.model", frames],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            preexec_fn=bench.pin(1),  # noqa: PLW1509  # this process has one thread
            text=True,
        ) as process,
    ):
        try:
            yield Peer(process, log)
        finally:
            process.kill()


def time_loading(bench: Bench, model: Path, frames: Path) -> Summary:
    """The whole of a command that opens the package's file and predicts a batch."""
    began = time.perf_counter()
    bench.output(
        [
            bench.build / "lockstep",
            "predict",
            model,
            frames,
            "-o",
            bench.scratch / "predicted.xyz",
            "--threads=1",
        ]
    )
    return {"seconds": time.perf_counter() - began}


def compare_forces(
    bench: Bench, title: str, model: Path, frame: Frame, peers: dict[str, Peer], table: Table
) -> None:
    ours = partial(bench.infer, model, frame)
    sides = {name: partial(peer.ask, "forces") for name, peer in peers.items()}
    differences = {name: check_evaluation(title, ours(), side(), name) for name, side in sides.items()}

    times = {name: milliseconds(turns) for name, turns in bench.alternate({"ours": ours, **sides}).items()}
    table.rows += [
        {
            "Peer": name,
            "Model": title,
            "Lockstep, ms": times["ours"],
            "Peer, ms": times[name],
            "Ratio": times[name] / times["ours"],
            "Forces differ by": differences[name],
        }
        for name in peers
    ]


def compare_steps(bench: Bench, title: str, model: Path, frames: Path, peer: Peer, table: Table) -> None:
    words = [
        bench.data / SILICON,
        "--init",
        model,
        f"trainer.max_steps={STEPS}",
        f"data.train_dataloader.batch_size={BATCH}",
    ]
    runs = bench.alternate(
        {
            "ours": partial(bench.train_with, words),
            "theirs": partial(peer.ask, "step"),
            "loading": partial(time_loading, bench, model, frames),
        }
    )
    ours, theirs = rate(runs["ours"]), rate(runs["theirs"])
    table.rows.append(
        {
            "Model": title,
            "Lockstep, frames/s": ours,
            "Its package, frames/s": theirs,
            "Ratio": ours / theirs,
            "Loading and predicting, s": Spread.of(runs["loading"], "seconds"),
        }
    )


def measure(bench: Bench) -> Iterator[Table]:
    forces = Table("Energy and forces of 64 silicon atoms on one core")
    steps = Table("Fine-tuning on one core", f"Batch {BATCH}, with forces and stress.")
    frames = sample_frames(bench.data / SILICON, BATCH)
    frames_file = write_frames(bench.scratch / "batch.xyz", frames)

    for title, names in MODELS.items():
        with ExitStack() as stack:
            peers = {}
            for name in names:
                peers[name] = stack.enter_context(start_peer(bench, name, frames_file))
                model = Path(peers[name].read()["file"])
            compare_forces(bench, title, model, frames[0], peers, forces)
            compare_steps(bench, title, model, frames_file, peers[names[0]], steps)
    yield from (forces, steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--rounds", type=int, default=Bench.rounds)
    options = parser.parse_args()
    require_files(parser, [options.data / SILICON])

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), rounds=options.rounds)
        report = Report(f"{cpu_name()}, float32. Medians and ranges of {bench.rounds} rounds.")
        report.add(measure(bench))


if __name__ == "__main__":
    main()
