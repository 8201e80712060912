"""The packages that only some modules need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(name: str, package: str | None = None) -> Iterator[None]:
    """Around the imports of an extra, says how to install it if it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(
            f"this part of Lockstep needs {name}, which is not installed: pip install {package or name}",
            name=name,
        ) from None
