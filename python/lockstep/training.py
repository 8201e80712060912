"""`lockstep train` as a function."""

import json
import os
import re
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from lockstep._child import run_command
from lockstep._spelling import config_text, override_text
from lockstep.errors import InputError, LockstepError, StoppedError

FilePath = str | os.PathLike[str]

_EXIT_BAD_INPUT = 2
_EXIT_STOPPED = 75
_ERROR_PREFIX = "lockstep: error: "
_FOLDER_PREFIX = "  folder  "
_COMMAND_INDENT = "    "


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    model: Path | None
    """Its model.safetensors, or None if the config has no training stage."""
    summary: dict[str, Any]
    """Its summary.json."""


def train(
    config: FilePath | Mapping[str, Any],
    overrides: Mapping[str, Any] | Sequence[str] = (),
    *,
    out: FilePath | None = None,
    train_only: FilePath | Sequence[FilePath] = (),
    val: FilePath | Sequence[FilePath] = (),
    test: FilePath | Sequence[FilePath] = (),
    size: str | None = None,
    time: str | None = None,
    cutoff: float | None = None,
    energy_unit: str | None = None,
    e0: Mapping[str, float] | None = None,
    ranks: int | None = None,
    threads: int | None = None,
    strategy: str | None = None,
    device: str | None = None,
    init: FilePath | None = None,
    head: str | None = None,
    keys: Mapping[str, str] | None = None,
    timeout: float | None = None,
    restarts: int | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> Run:
    """Runs `lockstep train` in a child process, with the options of the same names.

    config: a path, or a mapping with a config's contents. Or the path of data: a config is then
        chosen, which `size`, `time` (such as "30m"), `cutoff`, `energy_unit` and `e0` (the energies of
        free atoms, by element) steer.
    train_only, val, test: with data, the path or paths of more, which go whole to that stage.
    overrides: such as {"trainer.max_epochs": 50}, or as on the command line, ["trainer.max_epochs=50"].
    quiet: leaves out the progress. Notices and warnings still go to sys.stderr.

    Bad input raises InputError, and any other failure LockstepError. Ctrl-C saves a checkpoint and raises
    KeyboardInterrupt; a signal from elsewhere raises StoppedError. The same call, without `fresh`,
    then resumes.
    """
    options = {
        "out": None if out is None else os.fspath(out),
        "size": size,
        "time": time,
        "cutoff": cutoff,
        "energy-unit": energy_unit,
        "e0": ",".join(f"{element}={float(energy)!r}" for element, energy in e0.items()) if e0 else None,
        "ranks": ranks,
        "threads": threads,
        "strategy": strategy,
        "device": device,
        "timeout": timeout,
        "restarts": restarts,
        "init": None if init is None else os.fspath(init),
        "head": head,
        "keys": ",".join(f"{label}={key}" for label, key in keys.items()) if keys else None,
    }

    arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
    for name, paths in {"train-only": train_only, "val": val, "test": test}.items():
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        arguments += [f"--{name}={os.fspath(path)}" for path in listed]
    if fresh:
        arguments.append("--fresh")

    with _as_file(config) as path:
        if isinstance(config, Mapping):
            arguments.append("--config-dir=.")  # for its `defaults`
        operands = [path, *_as_words(overrides)]
        listener = _Listener(quiet, len(operands), stand_in=path if isinstance(config, Mapping) else None)
        status = run_command(["train", *arguments, "--", *operands], listener.on_output, listener.on_message)

    if status != 0:
        raise _failure(status, listener)
    listener.show_past_error()
    if listener.folder is None:
        raise LockstepError("the run named no folder: under mpirun or srun, use the `lockstep` command")

    model = listener.folder / "model.safetensors"
    summary = json.loads((listener.folder / "summary.json").read_bytes())
    return Run(listener.folder, model if model.exists() else None, summary)


@contextmanager
def _as_file(config: FilePath | Mapping[str, Any]) -> Iterator[str]:
    if not isinstance(config, Mapping):
        yield os.fspath(config)
        return
    with tempfile.TemporaryDirectory(prefix="lockstep-") as folder:
        path = Path(folder, "config.yaml")
        path.write_text(config_text(config), encoding="utf-8")
        yield str(path)


def _as_words(overrides: Mapping[str, Any] | Sequence[str]) -> list[str]:
    if isinstance(overrides, Mapping):
        return [override_text(key, value) for key, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else list(overrides)


class _Listener:
    """Shows the command's lines on Python's streams, where a notebook sees them, and keeps what we need."""

    def __init__(self, quiet: bool, operand_count: int, stand_in: str | None) -> None:
        self._quiet = quiet
        self._operand_count = operand_count
        self._stand_in = stand_in  # the temporary file of a mapping, whose name would tell the user nothing
        self._working_folder = Path.cwd()
        self.folder: Path | None = None
        self.error: list[str] = []
        self.last_message = ""

    def on_output(self, line: str) -> None:
        if self.folder is None and line.startswith(_FOLDER_PREFIX):
            self.folder = self._working_folder / line.removeprefix(_FOLDER_PREFIX)
            if not self.folder.exists():
                self.folder = self._working_folder / _unescaped(line.removeprefix(_FOLDER_PREFIX))
        if not self._quiet:
            _show(line, sys.stdout)

    def on_message(self, line: str) -> None:
        if self._stand_in:
            line = re.sub(re.escape(self._stand_in) + r"(:\d+)?", "config", line)
        if line.startswith(_COMMAND_INDENT):
            line = _as_a_call(line, self._operand_count)
        if line.startswith(_ERROR_PREFIX):
            self.show_past_error()
        if line.startswith(_ERROR_PREFIX) or (self.error and line.startswith("  ")):
            self.error.append(line.removeprefix(_ERROR_PREFIX))
        else:
            self.last_message = line
            _show(line, sys.stderr)

    def show_past_error(self) -> None:
        """An error that a restart has overcome is a message, not an exception."""
        if self.error:
            _show(_ERROR_PREFIX + "\n".join(self.error), sys.stderr)
        self.error = []


def _unescaped(shown: str) -> str:
    """The program spells out the control characters of a path, and its bytes that are not UTF-8."""
    return os.fsdecode(
        re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), os.fsencode(shown))
    )


def _as_a_call(line: str, operand_count: int) -> str:
    """A command that the program advises, as changes to the call. Any other line stays as it is."""
    try:
        words = shlex.split(line)
        options = words[2 : words.index("--")]
    except ValueError:
        return line
    if words[1:2] != ["train"]:
        return line

    # Our options are all spelt --name=value, and our operands come first. The rest is what it has added.
    changes = []
    remaining = iter(options)
    for word in remaining:
        if word in ("--init", "--out"):
            changes.append(f"{word[2:]}={next(remaining)!r}")
    changes += [f"the override {word!r}" for word in words[words.index("--") + 1 + operand_count :]]
    return f"{_COMMAND_INDENT}call lockstep.train again with {', '.join([*changes, 'fresh=False'])}"


def _show(line: str, stream: TextIO) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    print(line.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def _failure(status: int, listener: _Listener) -> LockstepError:
    message = "\n".join(listener.error)
    if status == _EXIT_BAD_INPUT:
        return InputError(message)
    if status == _EXIT_STOPPED and listener.folder is None:
        return StoppedError("the run was stopped while it read its data, and nothing was changed")
    if status == _EXIT_STOPPED:
        return StoppedError(
            f"the run was stopped and saved; the same call with out={str(listener.folder)!r} and "
            "fresh=False resumes it"
        )
    if status < 0:
        return LockstepError(
            message or f"the run was killed by signal {-status} ({signal.strsignal(-status)})"
        )
    return LockstepError(message or f"the run ended with status {status}: {listener.last_message}")
