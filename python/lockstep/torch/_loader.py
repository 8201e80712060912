"""Keeps the ranks in step when their data end unevenly.

A rank that has run out gets fillers: copies of an earlier batch, which let it take part in the collectives of
the others' steps and count for nothing.
"""

import copy
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from lockstep.torch import _collectives
from lockstep.torch._dealing import Dealer

_END = object()


@dataclass
class MicroBatch:
    batch: Any
    index: int  # among this rank's
    filler: bool


class Feed:
    """The micro-batches of one loader. Making it is collective.

    With `deals`, the loader has all the data and is shared out. Otherwise it has this rank's own.
    """

    def __init__(self, loader: Any, deals: bool, seed: int, device: torch.device) -> None:
        self.loader, self._device = loader, device
        self.dealer = Dealer(loader, seed) if deals else None
        if self.dealer is not None and not self.dealer.ranks_agree():
            warnings.warn(
                "the ranks' data loaders differ in their order or length, so each keeps its own batches, "
                "and the weights will depend on the number of ranks",
                stacklevel=2,
            )
            self.dealer = None

        try:
            length = len(loader if self.dealer is None else self.dealer)
        except (TypeError, NotImplementedError):
            length = -1
        longest, unknown = _collectives.maxima([length, length < 0], device)
        self.length = None if unknown else longest
        self.fills = True  # it may turn false between two batches, on all ranks alike

    def _poll(self, batch: Any) -> tuple[int, bool]:
        """The last rank that has a batch or -1, and whether some rank has none."""
        holder, lacking = _collectives.maxima(
            [-1 if batch is _END else dist.get_rank(), batch is _END], self._device
        )
        return holder, bool(lacking)

    def read(self, epoch: int, skipped: int = 0) -> Iterator[MicroBatch]:
        """Collective. Only a loader that is dealt can skip its first batches."""
        dealer, ranks = self.dealer, dist.get_world_size()
        if dealer is None:
            batches, skipped = iter(self.loader), 0
        else:
            batches = dealer.deal(epoch, skipped)

        spare = None
        for index in itertools.count(skipped):
            batch = next(batches, _END)
            goes_on = batch is not _END

            # The first round settles whether any rank has a batch, and keeps a spare for fillers.
            if ranks > 1 and index == skipped:
                holder, lacking = self._poll(batch)
                goes_on = holder >= 0
                if goes_on and lacking:
                    spare = _collectives.broadcast_object(
                        batch if holder == dist.get_rank() else None, holder
                    )
                elif goes_on and (dealer is None or dealer.count % ranks):
                    spare = batch
                spare = copy.deepcopy(spare)  # a step may change its batch
            elif ranks > 1 and self.fills:
                goes_on = self._poll(batch)[0] >= 0 if dealer is None else index * ranks < dealer.count

            if not goes_on:
                return
            yield MicroBatch(copy.deepcopy(spare) if batch is _END else batch, index, filler=batch is _END)
