"""The front end for a plain PyTorch loop."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from types import TracebackType
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from lockstep.errors import ArgumentError
from lockstep.torch import _collectives, _seeds
from lockstep.torch._coupling import running
from lockstep.torch._dealing import is_indexed
from lockstep.torch._loader import Feed
from lockstep.torch._replica import TIMEOUT, Options, Replica, as_timedelta

_MOST_FEEDS = 8  # that are kept: a program may make a new loader for each epoch


class Parallel:
    """Trains `model` on all the ranks of a job, and leaves it unwrapped. docs/lightning.md has the options.

        with Parallel(model, optimizer, micro_batches_per_step=4) as parallel:
            for inputs, targets in parallel.micro_batches(loader, epoch):
                parallel.backward(loss(model(inputs), targets))
                if parallel.ends_step:
                    optimizer.step()
                    optimizer.zero_grad()

    Every rank must make the same calls. It joins torchrun's job unless the program has a process group.
    """

    def __init__(
        self,
        model: nn.Module,
        optimizers: Any | Sequence[Any],
        *,
        strategy: str = "sharded",
        micro_batches_per_step: int | None = None,
        seed: int = 0,
        bucket_cap_mb: float | None = None,
        broadcast_buffers: bool = True,
        device_sums: bool = False,
        timeout: timedelta | float = TIMEOUT,
    ) -> None:
        timeout = as_timedelta(timeout)
        options = Options(strategy, micro_batches_per_step, bucket_cap_mb, device_sums, timeout)
        self._optimizers = list(optimizers) if isinstance(optimizers, Sequence) else [optimizers]
        self._device = next(model.parameters(), torch.empty(0)).device
        _collectives.join(self._device, timeout)

        self.rank: int = dist.get_rank()
        self.world_size: int = dist.get_world_size()
        self.accumulation = options.accumulation(self.world_size)
        self.ends_step = False
        """Whether the last backward() completed a step's gradients, so that the optimizer should step."""

        self._seed = _collectives.broadcast_object(seed)
        self._shares_buffers = broadcast_buffers
        self._replica = Replica(model, self._optimizers, options)
        self._feeds: dict[int, Feed] = {}
        self._seeding = ExitStack()
        self._units = 0  # of the open step, on this rank
        self._ends_data = False

    @property
    def is_filler(self) -> bool:
        """Whether this rank has run out of data, and the batch is a repeat that will count for nothing."""
        return running.filler

    def _feed(self, loader: Any) -> Feed:
        if id(loader) not in self._feeds:
            if len(self._feeds) == _MOST_FEEDS:
                del self._feeds[next(iter(self._feeds))]
            self._feeds[id(loader)] = Feed(loader, is_indexed(loader), self._seed, self._device)
        return self._feeds[id(loader)]

    def micro_batches(self, loader: Any, epoch: int, first_step: int = 0) -> Iterator[Any]:
        """This rank's share of an epoch, seeded up to its backward(). All ranks get equally many.

        A DataLoader with indices has all the data, and is dealt out. Any other has this rank's own.
        `first_step` skips the steps of the epoch that were taken before a checkpoint.
        """
        feed = self._feed(loader)
        if first_step and feed.dealer is None:
            raise ArgumentError("first_step needs a DataLoader with indices")

        self._replica.discard()
        self._units, feed.fills = 0, True
        batches = feed.read(epoch, first_step * self.accumulation)
        following = next(batches, None)

        try:
            while current := following:
                following = next(batches, None)
                running.filler, running.coupled = current.filler, False
                self._ends_data = following is None
                self._seeding.enter_context(self._seeded("train", epoch, current.index))
                yield current.batch
                self._seeding.close()
        finally:
            self._seeding.close()
            running.filler = self._ends_data = False

    def share(self, loader: Any, epoch: int = 0) -> Iterator[Any]:
        """This rank's share for evaluation: each sample comes once, so ranks may get different numbers."""
        feed = self._feed(loader)
        feed.fills = False
        for micro_batch in feed.read(epoch):
            if not micro_batch.filler:
                with self._seeded("evaluate", epoch, micro_batch.index):
                    yield micro_batch.batch

    def _seeded(self, purpose: str, epoch: int, index: int) -> Any:
        return _seeds.isolated(_seeds.derive(self._seed, purpose, epoch, index * self.world_size + self.rank))

    def backward(self, loss: Tensor) -> None:
        """Adds one micro-batch's gradients, with the weight 1 / micro-batches in a step."""
        self._units += 1
        self.ends_step = self._units == self.accumulation or self._ends_data
        with self._replica.unit(self.ends_step):
            (loss * (0 if running.filler else 1 / (self.accumulation * self.world_size))).backward()
        self._seeding.close()
        if self.ends_step:
            self._units = 0
            if self._shares_buffers:
                self._replica.share_buffers()

    def clip_grad_norm(self, limit: float) -> float:
        """torch's clip_grad_norm_ over all the optimizers' parameters. Returns the norm before clipping."""
        return self._replica.clip_norm(self._optimizers, limit)

    def clip_grad_value(self, limit: float) -> None:
        self._replica.clip_value(self._optimizers, limit)

    def optimizer_state(self, optimizer: Any) -> dict[str, Any]:
        """An ordinary state_dict() on the first rank. The optimizer's load_state_dict() takes it anywhere."""
        return self._replica.optimizer_state(optimizer)

    def close(self) -> None:
        self._feeds.clear()
        self._replica.close()

    def __enter__(self) -> "Parallel":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None:
            self._replica.abandon(error)
        self.close()
