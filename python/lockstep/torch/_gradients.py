"""Takes each unit's gradients from autograd to the reducer, and holds the sums that come back."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lockstep.errors import ArgumentError
from lockstep.torch._coupling import running
from lockstep.torch._placeholder import Absent, Placeholder
from lockstep.torch._reducer import Declared, Reducer


def flatten(tensor: Tensor, declared: Declared) -> Tensor:
    """As the reducer wants it. It is a view, unless the tensor is sparse, permuted or in 16 bits."""
    return tensor.detach().to_dense().to(declared.dtype).contiguous().view(-1)


class Gradients:
    """Sums go to each parameter's `.grad`, or if they are sharded to `shards`, and add to what is there."""

    def __init__(
        self, parameters: Sequence[Tensor], declared: Sequence[Declared], reducer: Reducer, strategy: str
    ) -> None:
        self.parameters, self.declared, self.reducer = parameters, declared, reducer
        self.sharded = strategy == "sharded"
        self.shards: dict[int, Tensor] = {}  # every rank has the same keys, some with no elements
        self.pending: set[int] = set()  # what may have terms in the reducer
        self.overflowed = False
        self.has_run = False

        self._overlaps = strategy != "simple"
        self._hooks: dict[int, Any] = {}
        self._marks: dict[int, Tensor] = {}

        # During a unit's backward.
        self._taking = self._last = self._counts = False
        self._ready: set[int] = set()
        self._next = -1

    @contextmanager
    def unit(self, last: bool, counts: bool) -> Iterator[None]:
        """Around one backward. Unless it `counts`, its gradients are dropped."""
        self.heed_marks()
        if self.overflowed:
            self._clear()
        if not self.pending:  # the reducer is about to reuse their memory
            self.shards = {index: shard.clone() for index, shard in self.shards.items()}

        earlier = [parameter.grad for parameter in self.parameters]
        self._ready = set()
        for index, parameter in enumerate(self.parameters):
            parameter.grad = None
            if not parameter.requires_grad:
                self._ready.add(index)
                continue
            self.pending.add(index)
            if index not in self._hooks:
                self._hooks[index] = parameter.register_post_accumulate_grad_hook(
                    partial(self._arrive, index)
                )

        self._last, self._counts, self._next = last, counts, len(self.parameters) - 1
        self._taking = self._overlaps and not running.coupled
        self.has_run = True

        try:
            yield
            for index in range(self._next, -1, -1):
                self._take(index)
        finally:
            self._taking = False
            for parameter, gradient in zip(self.parameters, earlier, strict=True):
                parameter.grad = gradient

    def _arrive(self, index: int, parameter: Tensor) -> None:
        if not self._taking:
            return
        if index in self._ready:
            raise ArgumentError(
                f"{self.declared[index].name} got two gradients in one backward, as under reentrant "
                "checkpointing. Pass use_reentrant=False, or use the simple strategy"
            )

        self._ready.add(index)
        if not self._last or not parameter.is_cpu:
            self._take(index)
            return

        # Buckets leave last tensor first. A gradient that is early costs less here than in a running sum.
        while self._next in self._ready:
            self._take(self._next)
            self._next -= 1

    def _take(self, index: int) -> None:
        parameter = self.parameters[index]
        gradient, parameter.grad = parameter.grad, None
        if gradient is not None and self._counts:
            self.reducer.add(index, flatten(gradient, self.declared[index]), self._last)
        elif self._last:
            self.reducer.add(index, None, True)

    def reduce(self, dropped: Collection[int] = ()) -> None:
        """Collective, if any unit has run since the last time. An overflow makes every sum NaN."""
        if not self.pending:
            return
        pending, self.pending = self.pending, set()
        sums = self.reducer.reduce()
        if sums is None:
            self.overflowed = not pending.issubset(dropped)
            sums = {index: self._not_a_number(index) for index in sorted(pending)}
        for index, total in sums.items():
            if index not in dropped:
                self._accumulate(index, total)

    def _not_a_number(self, index: int) -> Tensor:
        shard = self.reducer.shards[index]
        return self.parameters[index].new_full([shard.stop - shard.start], math.nan)

    def _accumulate(self, index: int, total: Tensor) -> None:
        parameter = self.parameters[index]
        total = total.to(parameter.dtype)
        if total.numel() and (self.declared[index].whole or not self.sharded):
            total = total.view(parameter.shape)
            if not parameter.is_contiguous():
                total = torch.empty_like(parameter).copy_(total)

        earlier = self.shards.get(index) if self.sharded else parameter.grad
        if earlier is not None:
            total += earlier.detach()
        if self.sharded:
            self.shards[index] = total
        else:
            parameter.grad = total

    def held(self, indices: Collection[int]) -> dict[int, Tensor]:
        """This rank's part of those that have a gradient."""
        found = {i: self.shards.get(i) if self.sharded else self.parameters[i].grad for i in indices}
        return {index: gradient for index, gradient in found.items() if gradient is not None}

    def _clear(self) -> None:
        self.shards.clear()
        for parameter in self.parameters:
            parameter.grad = None
        self.overflowed = False

    def mark(self, pending_too: bool) -> None:
        """Puts a placeholder in each `.grad` that is held elsewhere, to see who clears it."""
        for index in self.shards.keys() | (self.pending if pending_too else ()):
            parameter = self.parameters[index]
            if parameter.grad is None:
                shard = None if index in self.pending else self.shards[index]
                absent = Absent(self.declared[index].name, shard, self.overflowed)
                parameter.grad = Placeholder.like(parameter, absent)
            self._marks[index] = parameter.grad

    def heed_marks(self) -> None:
        """Takes the placeholders away, and drops the gradients that any kind of zero_grad() has cleared."""
        cleared = set()
        for index, mark in self._marks.items():
            parameter = self.parameters[index]
            if parameter.grad is not mark:
                cleared.add(index)
            elif isinstance(mark, Placeholder):
                parameter.grad = None
                if mark.absent.is_cleared:
                    cleared.add(index)

        self._marks.clear()
        if cleared & self.pending:
            self.reduce(dropped=cleared)
        for index in cleared:
            self.shards.pop(index, None)

    def close(self) -> None:
        for hook in self._hooks.values():
            hook.remove()
        self.pending.clear()
        self.heed_marks()
        self.shards.clear()
