"""Does with a page's blocks what its reader would, in a folder of stand-ins."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import yaml
from program import PROGRAM, ROOT, TIMEOUT, run, under_mpiexec

HERE = Path(__file__).parent
LINES_OF_A_FRAME = 23
TINY = {
    "data": {"split_dataset": {"train": 8, "val": 4}},
    "trainer": {"max_steps": 4},
    "training_module": {"model": {"num_layers": 2, "l_max": 1, "num_features": 8, "radial_mlp_width": 16}},
}
REACHES_OUT = re.compile(
    r"(?<![\w./-])(pip|sudo|apt|apt-get|conda|mamba|micromamba|git|curl|wget|ssh|srun|sbatch|salloc|scancel"
    r"|torchrun|--?host(file)?|--launcher|/usr|/opt|/path)(?![\w.-])"
)


def merged(base, change):
    """A section that names another class starts afresh."""
    if not isinstance(base, dict) or not isinstance(change, dict):
        return change
    if change.get("_target_", base.get("_target_")) != base.get("_target_"):
        return change
    return base | {key: merged(base.get(key), value) for key, value in change.items()}


def write_stand_ins(folder):
    """The files that pages name: a few frames of aspirin, the demo's config made tiny, and its results."""
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("*.xyz"))
    lines = (ROOT / "examples/aspirin/train.xyz").read_text().splitlines(keepends=True)
    config = merged(yaml.safe_load((ROOT / "examples/aspirin/config.yaml").read_text()), TINY)
    for place in (folder, folder / "examples/aspirin"):
        (place / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        for name, frames in ("train", 12), ("test", 4), ("frames", 4), ("data", 40):
            (place / f"{name}.xyz").write_text("".join(lines[: frames * LINES_OF_A_FRAME]))
    for name, frames in ("md", 24), ("labelled", 4):  # none of them is in data.xyz
        (folder / f"{name}.xyz").write_text("".join(lines[-frames * LINES_OF_A_FRAME :]))
    run("train", "config.yaml", "--out", "runs/first", "--threads", 1, cwd=folder)
    # Dynamics needs a model that holds a molecule together, so this one gets an epoch of all the frames.
    demo = [ROOT / "examples/aspirin/config.yaml", "trainer.max_epochs=1", "--out", folder / "runs/demo"]
    run("train", *demo, "--threads", 1, cwd=ROOT / "examples/aspirin")
    shutil.copy(folder / "runs/first/model.safetensors", folder)
    run("export", "model.safetensors", "-o", "best.ckpt", cwd=folder)
    shutil.copy(folder / "best.ckpt", folder / "foundation.nequip.zip")
    shutil.copy(ROOT / "tests/fixtures/mace/tiny_two_heads.model", folder / "foundation.model")
    for link, target in {
        "Makefile": ROOT / "Makefile",
        "bin/lockstep": HERE / "lockstep.sh",
        "bin/make": HERE / "make.sh",
        "build/lockstep": HERE / "lockstep.sh",
        "build/cmake_install.cmake": PROGRAM.parent / "cmake_install.cmake",
    }.items():
        (folder / link).parent.mkdir(exist_ok=True)
        (folder / link).symlink_to(target)


class Reader:
    def __init__(self, folder):
        self.folder = folder
        self.output = ""
        self.environment = os.environ | under_mpiexec(2)["env"]
        self.environment |= {
            "PATH": os.pathsep.join(
                [str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "HOME": str(folder),
            "LOCKSTEP": str(PROGRAM),
            "REAL_MAKE": shutil.which("make"),
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            "MAKEFLAGS": "",
        }

    def follow(self, block):
        if block.mark == "not run":
            assert block.detail, f"{block.place}: say why it is not run"
        elif block.mark == "printed by the block above":
            printed = iter(self.output.splitlines())
            assert all(line in printed for line in block.code.splitlines()), f"{block.place}:\n{self.output}"
        elif block.mark == "saved as":
            (self.folder / block.detail).write_text(block.code)
        else:
            assert block.mark in ("", "fails"), f"{block.place}: docs/testing.md has no mark '{block.mark}'"
            treatment = getattr(self, f"take_{block.language}", None)
            assert treatment, f"{block.place}: give it a language or a mark from docs/testing.md"
            treatment(block)

    def shell(self, block, script):
        with subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                self.output, _ = process.communicate(timeout=TIMEOUT)
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        assert (process.returncode != 0) == (block.mark == "fails"), f"{block.place}:\n{self.output}"
        assert block.detail in self.output, f"{block.place}:\n{self.output}"

    def save_and_run(self, block, name, text, command):
        (self.folder / name).write_text(text)
        self.shell(block, f"{command} {name}")

    def take_sh(self, block):
        far = REACHES_OUT.search(re.sub(r"(^|\s)#.*", "", block.code))
        assert not far, f"{block.place}: '{far[0]}' reaches beyond the folder, so mark the block as not run"
        self.shell(block, block.code)

    def take_python(self, block):
        self.save_and_run(block, "block.py", block.code, "python")

    def take_xyz(self, block):
        self.save_and_run(block, "block.xyz", block.code, "lockstep inspect")

    def take_yaml(self, block):
        config = merged(yaml.safe_load((self.folder / "config.yaml").read_text()), yaml.safe_load(block.code))
        self.save_and_run(block, "block.yaml", yaml.safe_dump(config), "lockstep train --dry-run")
        assert "nothing refers to this key" not in self.output, f"{block.place}:\n{self.output}"

    def take_c(self, block):
        source = f'#include "surroundings.h"\nint main(void) {{\n{block.code}}}\n'
        flags = ["-std=c11", "-fsyntax-only", "-Werror", f"-I{HERE}", f"-I{ROOT / 'include'}"]
        self.save_and_run(block, "block.c", source, "${CC:-cc} " + shlex.join(flags))

    def take_lammps(self, block):
        """tests/lammps/test_manual.py runs these."""
