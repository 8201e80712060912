"""What a run leaves in its folder, and the commands that it offers for going on."""

import shlex
import subprocess
from pathlib import Path

from program import PROGRAM, TIMEOUT

TRAIN = ["train", "config.yaml", "--threads=1"]


def results(folder):
    return [(Path(folder) / name).read_bytes() for name in ("model.safetensors", "metrics.csv")]


def state(folder="."):
    """Every file and folder, with its time and content."""
    paths = [Path(folder), *Path(folder).rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def newest(folder):
    return max(Path(folder).glob("checkpoints/step-*.ckpt"), key=lambda path: int(path.stem[5:]))


def offered_command(message):
    (line,) = [line for line in message.splitlines() if line.startswith(f"    {shlex.quote(str(PROGRAM))}")]
    return line


def run_in_shell(command):
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert result.returncode == 0, result.stderr
    return result
