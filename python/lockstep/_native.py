"""Finds and loads the C libraries, and turns their status codes into exceptions."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lockstep import errors

# By ls_status. A code of a later release becomes the base class.
_EXCEPTIONS = {
    1: errors.ArgumentError,
    2: errors.InputError,
    3: errors.StorageError,
    4: errors.OutOfMemoryError,
    5: errors.CommunicationError,
    6: errors.NumericError,
}


def folder(in_wheel: str, in_checkout: str) -> Path:
    """One of the installed package's folders, or else the checkout's that it is made from."""
    installed = (Path(place, in_wheel) for place in sys.modules["lockstep"].__path__)  # two, if editable
    return next(filter(Path.is_dir, installed), Path(__file__).resolve().parents[2] / in_checkout)


def locate(name: str) -> Path:
    """A library or the command."""
    path = folder("_bin", "build") / name
    if not path.is_file():
        raise errors.LockstepError(
            f"{path} is missing: install the package with pip, or in a checkout run `make`"
        )
    return path


@cache
def library(name: str) -> ctypes.CDLL:
    """`lockstep`, `lockstep_potential` or `lockstep_base`. Calls into it release the GIL.

    Its symbols stay local, so that those of its dependencies never stand in for torch's.
    """
    path = locate(f"lib{name}.so.0")
    try:
        return ctypes.CDLL(str(path), mode=os.RTLD_LOCAL | os.RTLD_NOW)
    except OSError as error:
        raise errors.LockstepError(
            f"cannot load {path.name}: {error}. A package that pip compiled uses the libraries that it was "
            "built with: load the same modules or environment, or build it again on this machine"
        ) from None


@cache
def function(library_name: str, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A C function with the given ctypes signature."""
    return ctypes.CFUNCTYPE(result, *arguments)((name, library(library_name)))


def check(status: int) -> None:
    """Raises this thread's last failure, unless `status` is LS_OK."""
    if status != 0:
        message = function("lockstep_base", "ls_last_error", ctypes.c_char_p)()
        raise _EXCEPTIONS.get(status, errors.LockstepError)(message.decode(errors="backslashreplace"))


def checked(library_name: str, name: str, *arguments: Any) -> Callable[..., None]:
    """A C function that returns an ls_status, as one that raises. The library loads at the first call."""

    def call(*values: Any) -> None:
        check(function(library_name, name, ctypes.c_int, *arguments)(*values))

    return call
