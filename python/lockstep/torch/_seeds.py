"""Random streams that belong to a micro-batch, whichever rank runs it."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def derive(*key: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=7).digest(), "little")


def _generators() -> list[torch.Generator]:
    # A data loader's worker cannot use the CUDA of its parent.
    if torch.cuda.is_initialized() and not torch.utils.data.get_worker_info():
        return [torch.default_generator, torch.cuda.default_generators[torch.cuda.current_device()]]
    return [torch.default_generator]


def reseed(seed: int) -> None:
    for generator in _generators():
        generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def isolated(seed: int | None = None) -> Iterator[None]:
    """Leaves torch's, Python's and NumPy's streams as it found them."""
    states = [(generator, generator.get_state()) for generator in _generators()]
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        if seed is not None:
            reseed(seed)
        yield
    finally:
        for generator, state in states:
            generator.set_state(state)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
