"""Data-parallel training whose result does not depend on the launch, and the potentials that it trains.

`lockstep.ase`, `lockstep.torch` and `lockstep.lightning` need their namesakes, and are imported by name.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lockstep.errors import (
    ArgumentError,
    CommunicationError,
    InputError,
    LockstepError,
    NumericError,
    OutOfMemoryError,
    StoppedError,
    StorageError,
)

__all__ = [
    "ArgumentError",
    "CommunicationError",
    "InputError",
    "LockstepError",
    "NumericError",
    "OutOfMemoryError",
    "Potential",
    "Predictions",
    "Run",
    "StoppedError",
    "StorageError",
    "Structure",
    "train",
]

__version__ = "0.1.0"

# These load on first use, so that each rank of the command does not start by importing NumPy.
_MODULE_OF = {
    "Potential": "potential",
    "Predictions": "potential",
    "Structure": "potential",
    "Run": "training",
    "train": "training",
}

if TYPE_CHECKING:
    from lockstep.potential import Potential, Predictions, Structure
    from lockstep.training import Run, train
else:

    def __getattr__(name: str) -> object:
        if name == "ase":
            return import_module("lockstep.ase")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'lockstep' has no attribute {name!r}")
        return getattr(import_module(f"lockstep.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
