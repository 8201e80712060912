"""The reducer for tensors that must stay on their device. It needs only the group's MAX and integer SUM."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
import torch.distributed as dist
from torch import Tensor

from lockstep.errors import ArgumentError
from lockstep.torch._collectives import broadcast_tensors
from lockstep.torch._exact import MOST_TERMS, RunningSum
from lockstep.torch._reducer import BLOCK, Declared


def _blocks(count: int) -> int:
    return -(-count // BLOCK)


def _cut(tensors: Sequence[Declared], rank: int, ranks: int) -> list[slice]:
    """Lays the tensors' blocks end to end, the idle ones apart, and gives each rank an equal stretch."""
    totals = {idle: sum(_blocks(t.count) for t in tensors if t.idle == idle) for idle in (False, True)}
    starts = {False: 0, True: 0}
    shards = []
    for tensor in tensors:
        start, blocks = starts[tensor.idle], _blocks(tensor.count)
        starts[tensor.idle] += blocks
        low, high = (totals[tensor.idle] * r // ranks - start for r in (rank, rank + 1))
        if tensor.whole:
            low, high = (0, blocks) if low <= blocks // 2 < high else (0, 0)
        shards.append(slice(*(min(max(edge, 0) * BLOCK, tensor.count) for edge in (low, high))))
    return shards


@dataclass
class _Bucket:
    dtype: torch.dtype
    blocks: int = 0
    places: dict[int, slice] = field(default_factory=dict)  # of its tensors, in elements
    staged: Tensor | None = None  # terms that have not been added yet, with zeros for the other tensors
    filled: set[int] = field(default_factory=set)
    total: RunningSum | None = None


class DeviceReducer:
    def __init__(
        self, tensors: Sequence[Declared], strategy: str, bucket_bytes: int, device: torch.device
    ) -> None:
        self._tensors, self._device = tensors, device
        self._sharded = strategy == "sharded"

        ranks = dist.get_world_size() if self._sharded else 1
        self._cuts = [_cut(tensors, rank, ranks) for rank in range(ranks)]
        self.shards = self._cuts[dist.get_rank() if self._sharded else 0]

        self._terms = [0] * len(tensors)
        self._buckets: list[_Bucket] = []
        self._bucket_of: list[_Bucket] = []

        filling: dict[tuple[torch.dtype, bool], _Bucket] = {}
        for index, tensor in enumerate(tensors):
            bucket = filling.get((tensor.dtype, tensor.idle))
            if not bucket or (bucket.blocks * BLOCK + tensor.count) * tensor.dtype.itemsize > bucket_bytes:
                bucket = filling[tensor.dtype, tensor.idle] = _Bucket(tensor.dtype)
                self._buckets.append(bucket)
            bucket.places[index] = slice(bucket.blocks * BLOCK, bucket.blocks * BLOCK + tensor.count)
            bucket.blocks += _blocks(tensor.count)
            self._bucket_of.append(bucket)

    def add(self, index: int, gradient: Tensor | None, last: bool) -> None:
        if gradient is None:
            return
        bucket = self._bucket_of[index]
        if index in bucket.filled:
            self._flush(bucket)
        if bucket.staged is None:
            bucket.staged = gradient.new_zeros(bucket.blocks * BLOCK)
        bucket.staged[bucket.places[index]] = gradient
        bucket.filled.add(index)
        self._terms[index] += 1

    def _flush(self, bucket: _Bucket) -> RunningSum:
        bucket.total = bucket.total or RunningSum(bucket.blocks, BLOCK, bucket.dtype, self._device)
        if bucket.staged is not None:
            bucket.total.add(bucket.staged.view(-1, BLOCK))
        bucket.staged = None
        bucket.filled.clear()
        return bucket.total

    def reduce(self) -> dict[int, Tensor] | None:
        sums = [self._flush(bucket) for bucket in self._buckets]
        terms = torch.tensor(self._terms, dtype=torch.int32, device=self._device)
        self._terms = [0] * len(self._tensors)
        for bucket in self._buckets:
            bucket.total = None
        message = torch.cat([terms, *(total.levels for total in sums)])
        dist.all_reduce(message, dist.ReduceOp.MAX)
        terms, *levels = message.split([len(terms), *(bucket.blocks for bucket in self._buckets)])
        counts = terms.tolist()
        if max(counts) * dist.get_world_size() > MOST_TERMS:
            raise ArgumentError(f"on {self._device.type}, a step may have at most {MOST_TERMS} micro-batches")

        finite = torch.stack([total.finite for total in sums]).all()
        results = {}
        for bucket, total, level in zip(self._buckets, sums, levels, strict=True):
            if used := [index for index in bucket.places if counts[index]]:
                totals = total.totals(level)
                dist.all_reduce(totals, dist.ReduceOp.SUM)
                values = total.round(totals, level).view(-1)
                finite &= values.isfinite().all()
                for index in used:
                    shard = values[bucket.places[index]][self.shards[index]]
                    results[index] = shard.clone() if self._sharded else shard
        spoilt = (~finite).int()
        dist.all_reduce(spoilt, dist.ReduceOp.MAX)
        return None if spoilt.item() else results

    def norm(self, shards: Mapping[int, Tensor]) -> float:
        """Each block is summed by halves. One rank gives each block's sum, so adding the ranks' is exact."""
        squares = []
        for bucket in self._buckets:
            values = torch.zeros(bucket.blocks * BLOCK, dtype=torch.float64, device=self._device)
            for index in bucket.places.keys() & shards.keys():
                values[bucket.places[index]][self.shards[index]] = shards[index]
            values = values.square_().view(-1, BLOCK)
            while (half := values.shape[1] // 2) > 0:
                values = values[:, :half] + values[:, half:]
            squares.append(values[:, 0])

        everything = torch.cat(squares)
        if self._sharded:
            dist.all_reduce(everything, dist.ReduceOp.SUM)
        return math.sqrt(everything.sum().item())

    def publish(self, tensors: Mapping[int, Tensor]) -> None:
        for owner, shards in enumerate(self._cuts):
            broadcast_tensors([tensor[shards[index]] for index, tensor in tensors.items()], owner)

    def fail(self, cause: str) -> None:
        """The process group notices a rank that has gone."""

    def close(self) -> None:
        pass
