"""How many threads a prediction may use."""

import operator
import os
from ctypes import c_char_p, c_size_t
from functools import cache

from lockstep._native import function
from lockstep.errors import ArgumentError

_MOST_THREADS = 1024
_BLOCK_ATOMS = 32  # the least that a thread takes at a time
_SYSTEM_ROOT = b""  # what goes before /proc and /sys

_importing_process = os.getpid()


@cache
def _quota_in_cores() -> int:
    """A container may see every core of its host, and yet be allowed the time of only a few."""
    return int(function("lockstep_base", "ls_quota_in_cores", c_size_t, c_char_p)(_SYSTEM_ROOT))


def available_threads(wanted: int | None) -> int:
    """`wanted`, or else the command's default."""
    if wanted is not None:
        if not 1 <= operator.index(wanted) <= _MOST_THREADS:
            raise ArgumentError(f"threads must be from 1 to {_MOST_THREADS}, not {wanted}")
        return int(wanted)
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        first = os.environ.get(name, "").partition(",")[0].strip()
        if first.isdecimal() and int(first) > 0:
            return min(int(first), _MOST_THREADS)
    return min(len(os.sched_getaffinity(0)), _quota_in_cores(), _MOST_THREADS)


def threads_within(atom_count: int | None, threads: int) -> int:
    """How many of `threads` one evaluation should use. With no count, it is large enough for all."""
    # After a fork, GNU OpenMP would wait for ever for the parent's threads.
    if os.getpid() != _importing_process:
        return 1
    return threads if atom_count is None else max(1, min(threads, -(-atom_count // _BLOCK_ATOMS)))
