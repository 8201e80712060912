"""What sums gradients over units and ranks, and its form for CPU tensors: lockstep/reducer.h."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

import torch
from torch import Tensor

from lockstep._native import checked, function
from lockstep.torch._world import World

BLOCK = 256  # elements that share a grid in the exact sum; shards are cut between blocks
PRESETS = {"sharded": "ddp_sharded", "ddp": "ddp", "simple": "simple_ddp"}
LS_F32, LS_F64 = 0, 1
LS_TENSOR_WHOLE, LS_TENSOR_IDLE = 1, 2


@dataclass(frozen=True)
class Declared:
    name: str
    dtype: torch.dtype  # float32 or float64
    count: int
    whole: bool  # one rank must own all of it
    idle: bool  # it is frozen for now


class Reducer(Protocol):
    """Tensors go by their number. They are flat and contiguous, and have the declared dtype."""

    shards: list[slice]  # this rank's elements of each

    def add(self, index: int, gradient: Tensor | None, last: bool) -> None:
        """Takes one unit's gradient. After the `last`, none follows in this step."""

    def reduce(self) -> dict[int, Tensor] | None:
        """This rank's shards of the sums that got a term on any rank, or None if one is not finite.

        If tensors are sharded, the next step may overwrite them.
        """

    def norm(self, shards: Mapping[int, Tensor]) -> float:
        """The Euclidean norm of the tensors that all ranks hold these shards of."""

    def publish(self, tensors: Mapping[int, Tensor]) -> None:
        """Copies each rank's shard of these whole tensors to the others."""

    def fail(self, cause: str) -> None:
        """Local. Tells the other ranks that this one has given up."""

    def close(self) -> None: ...


_create = checked("lockstep", "ls_reducer_create", c_void_p, c_char_p, c_size_t, POINTER(c_void_p))
_declare = checked("lockstep", "ls_reducer_declare", c_void_p, c_char_p, c_int, c_size_t, c_uint)
_start = checked("lockstep", "ls_reducer_start", c_void_p)
_shard = checked("lockstep", "ls_reducer_shard", c_void_p, c_size_t, POINTER(c_size_t), POINTER(c_size_t))
_sum_into = checked("lockstep", "ls_reducer_sum_into", c_void_p, c_size_t, c_void_p)
_add = checked("lockstep", "ls_reducer_add", c_void_p, c_size_t, c_void_p, c_bool)
_reduce = checked("lockstep", "ls_reducer_reduce", c_void_p, POINTER(c_bool))
_norm = checked("lockstep", "ls_reducer_norm", c_void_p, POINTER(c_void_p), POINTER(c_double))
_publish = checked("lockstep", "ls_reducer_publish", c_void_p, POINTER(c_void_p))


class EngineReducer:
    def __init__(
        self, tensors: Sequence[Declared], strategy: str, bucket_bytes: int, timeout: timedelta
    ) -> None:
        self._tensors = tensors
        self._world = World(timeout)
        self._handle = c_void_p()
        self._lent: dict[int, Tensor] = {}  # torch's memory, so that no gradient dies with the reducer
        self.shards: list[slice] = []
        try:
            self._start(strategy, bucket_bytes)
        except Exception:
            self.close()
            raise

    def _start(self, strategy: str, bucket_bytes: int) -> None:
        _create(self._world.handle, PRESETS[strategy].encode(), bucket_bytes, byref(self._handle))
        for tensor in self._tensors:
            dtype = LS_F64 if tensor.dtype == torch.float64 else LS_F32
            flags = LS_TENSOR_WHOLE * tensor.whole | LS_TENSOR_IDLE * tensor.idle
            _declare(self._handle, tensor.name.encode(), dtype, tensor.count, flags)
        _start(self._handle)

        first, count = c_size_t(), c_size_t()
        for index in range(len(self._tensors)):
            _shard(self._handle, index, byref(first), byref(count))
            self.shards.append(slice(first.value, first.value + count.value))
            if strategy == "sharded":
                self._lent[index] = self._allocate(index)
            if strategy == "sharded" and count.value:
                _sum_into(self._handle, index, self._lent[index].data_ptr())

    def _allocate(self, index: int) -> Tensor:
        shard = self.shards[index]
        return torch.empty(shard.stop - shard.start, dtype=self._tensors[index].dtype, device="cpu")

    def add(self, index: int, gradient: Tensor | None, last: bool) -> None:
        _add(self._handle, index, None if gradient is None else gradient.data_ptr(), last)

    def reduce(self) -> dict[int, Tensor] | None:
        finite = c_bool()
        _reduce(self._handle, byref(finite))
        if not finite:
            return None
        find = function("lockstep", "ls_reducer_sum", c_void_p, c_void_p, c_size_t)
        addresses = (find(self._handle, index) for index in range(len(self._tensors)))
        return {index: self._fetch(index, address) for index, address in enumerate(addresses) if address}

    def _fetch(self, index: int, address: int) -> Tensor:
        if self._lent:
            return self._lent[index]
        total = self._allocate(index)
        ctypes.memmove(total.data_ptr(), address, total.nbytes)
        return total

    def _addresses(self, tensors: Mapping[int, Tensor]) -> Any:
        addresses = (c_void_p * len(self._tensors))()
        for index, tensor in tensors.items():
            addresses[index] = tensor.data_ptr()
        return addresses

    def norm(self, shards: Mapping[int, Tensor]) -> float:
        norm = c_double()
        _norm(self._handle, self._addresses(shards), byref(norm))
        return norm.value

    def publish(self, tensors: Mapping[int, Tensor]) -> None:
        _publish(self._handle, self._addresses(tensors))

    def fail(self, cause: str) -> None:
        self._world.fail(cause)

    def close(self) -> None:
        function("lockstep", "ls_reducer_destroy", None, c_void_p)(self._handle)
        self._world.close()
