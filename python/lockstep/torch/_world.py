"""The ranks of torch.distributed, as a world of the C engine."""

import ctypes
from ctypes import POINTER, byref, c_double, c_int, c_size_t, c_void_p
from datetime import timedelta

import torch.distributed as dist

from lockstep._native import checked, function
from lockstep.torch._transport import LS_ERR_COMM, Transport, TransportTable, raise_in_c


class WorldOptions(ctypes.Structure):
    """ls_world_options"""

    _fields_ = (
        ("size", c_size_t),
        ("threads", c_size_t),
        ("transport", POINTER(TransportTable)),
        ("cluster", c_void_p),
        ("timeout", c_double),
    )


_create = checked("lockstep", "ls_world_create", POINTER(WorldOptions), POINTER(c_void_p))


class World:
    """It has a process group of its own, so its messages never meet the program's."""

    def __init__(self, timeout: timedelta) -> None:
        self._group = dist.new_group(backend="gloo", timeout=timeout)
        self._transport = Transport(self._group)
        options = WorldOptions(
            size=ctypes.sizeof(WorldOptions),
            threads=1,
            transport=ctypes.pointer(self._transport.table),
            timeout=timeout.total_seconds(),
        )
        self.handle = c_void_p()
        _create(byref(options), byref(self.handle))

    def fail(self, cause: str) -> None:
        """Local. Tells the other ranks, which may be waiting for this one."""
        finish = function("lockstep", "ls_world_finish", c_int, c_void_p, c_int)
        finish(self.handle, raise_in_c(LS_ERR_COMM, cause))

    def close(self) -> None:
        """Collective."""
        function("lockstep", "ls_world_destroy", None, c_void_p)(self.handle)
        self._transport.close()
        if dist.is_initialized():
            dist.destroy_process_group(self._group)
        # Left to the garbage collector, it could end in a forked data loader, which lacks its threads.
        self._group = None
