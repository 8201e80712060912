"""Deals a data loader's micro-batches to the ranks in turn, from one order that ignores their number."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, IterableDataset

from lockstep.torch import _collectives, _seeds


@dataclass
class _Draw:
    """What a worker needs to load one micro-batch."""

    seed: int
    indices: Any


class _SeededDataset:
    """Seeds each micro-batch's augmentation and collation, in whichever process loads it."""

    def __init__(self, dataset: Any) -> None:
        vars(self)["_seeded_dataset"] = dataset

    def __getitem__(self, draw: _Draw) -> Any:
        _seeds.reseed(draw.seed)
        return self._seeded_dataset[draw.indices]

    def __getitems__(self, draw: _Draw) -> Any:
        _seeds.reseed(draw.seed)
        if fetch := getattr(self._seeded_dataset, "__getitems__", None):
            return fetch(draw.indices)
        return [self._seeded_dataset[index] for index in draw.indices]

    def __len__(self) -> int:
        return len(self._seeded_dataset)

    # A worker_init_fn sees this in place of the data set.
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._seeded_dataset, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._seeded_dataset, name, value)


def is_indexed(loader: object) -> bool:
    return isinstance(loader, DataLoader) and not isinstance(loader.dataset, IterableDataset)


def splits_evenly(loader: Any) -> bool:
    """Whether its sampler is torch's or Lightning's for sharing a data set among all ranks."""
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    return _is_distributed(sampler) and sampler.num_replicas == dist.get_world_size()


def _is_distributed(sampler: object) -> bool:
    return type(sampler) is DistributedSampler or type(sampler).__name__ == "DistributedSamplerWrapper"


def _undivided(sampler: Any) -> Any:
    """The same sampler or batch sampler, as it would be on one rank."""
    if _is_distributed(sampler):
        whole = copy.copy(sampler)
        whole.rank, whole.num_replicas = 0, 1
        whole.num_samples = whole.total_size = len(sampler.dataset)
        return whole
    if _is_distributed(getattr(sampler, "sampler", None)):
        sampler = copy.copy(sampler)
        sampler.sampler = _undivided(sampler.sampler)
    return sampler


class Dealer:
    """Rank r of R loads the micro-batches r, r + R, ... of an epoch."""

    def __init__(self, loader: Any, seed: int) -> None:
        self._seed = seed
        role = "sampler" if loader.batch_sampler is None else "batch_sampler"
        self._order = _undivided(getattr(loader, role))
        self._samplers: list[Any] = [self._order, getattr(self._order, "sampler", None)]
        for sampler in filter(_is_distributed, self._samplers):
            sampler.seed = _collectives.broadcast_object(sampler.seed)

        self._draws: list[_Draw] = []
        self.loader = copy.copy(loader)
        # A DataLoader refuses these assignments, and a subclass's constructor may take anything.
        vars(self.loader).update({role: self._draws, "dataset": _SeededDataset(loader.dataset)})
        vars(self.loader).update(_iterator=None, generator=None)
        self.count = 0  # of the epoch's micro-batches, on all ranks

    def __len__(self) -> int:
        """The most that any rank gets."""
        return len(range(0, len(self._order), dist.get_world_size()))

    def _epoch_order(self, epoch: int) -> list[Any]:
        for sampler in self._samplers:
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        with _seeds.isolated(_seeds.derive(self._seed, "order", epoch)):
            return list(self._order)

    def ranks_agree(self) -> bool:
        """Collective. Not so if the data sets differ, or a batch sampler has kept its rank's share."""
        order = self._epoch_order(0)
        return len(set(_collectives.gather_objects(repr((len(order), order[:1], order[-1:]))))) == 1

    def deal(self, epoch: int, skipped: int) -> Iterator[Any]:
        order, ranks = self._epoch_order(epoch), dist.get_world_size()
        self.count = len(order)
        numbers = range(skipped * ranks + dist.get_rank(), len(order), ranks)
        self._draws[:] = [_Draw(_seeds.derive(self._seed, "load", epoch, n), order[n]) for n in numbers]
        del order

        with _seeds.isolated():
            batches = iter(self.loader)
        while True:
            try:
                with _seeds.isolated():
                    batch = next(batches)
            except StopIteration:
                return
            yield batch
