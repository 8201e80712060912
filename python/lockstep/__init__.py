"""Data-parallel training whose result does not depend on the launch, and the potentials that it trains."""

from lockstep.errors import (
    ArgumentError,
    CommunicationError,
    InputError,
    LockstepError,
    NumericError,
    OutOfMemoryError,
    StorageError,
)

__all__ = [
    "ArgumentError",
    "CommunicationError",
    "InputError",
    "LockstepError",
    "NumericError",
    "OutOfMemoryError",
    "StorageError",
]
