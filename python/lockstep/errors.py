"""The exceptions that stand for the C libraries' status codes. Each carries the library's message."""


class LockstepError(Exception):
    """Any failure that Lockstep reports."""


class ArgumentError(LockstepError, ValueError):
    """A call had a bad argument, or came out of order."""


class InputError(LockstepError, ValueError):
    """A file, a setting or a structure is missing or wrong."""


class StorageError(LockstepError, OSError):
    """The system failed to read or write."""


class OutOfMemoryError(LockstepError, MemoryError):
    """An allocation failed."""


class CommunicationError(LockstepError, RuntimeError):
    """Ranks could not communicate."""


class NumericError(LockstepError, ArithmeticError):
    """A value that must be finite is not."""


class StoppedError(LockstepError):
    """A signal stopped a run, which saved a checkpoint."""
