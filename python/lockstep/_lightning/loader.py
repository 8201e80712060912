"""What Lightning iterates in place of the user's data loader, and where a resumed epoch goes on."""

import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

from lockstep.torch import _collectives
from lockstep.torch._loader import Feed


class Loader:
    """Yields bare batches. Lightning may fetch ahead, so the strategy asks begin() which one is running."""

    _OWN = ("feed", "_trainer", "_trains", "_fetched", "_collectives_before", "_communicates")

    def __init__(self, feed: Feed, trainer: Any, trains: bool) -> None:
        self.feed, self._trainer, self._trains = feed, trainer, trains
        self._fetched: deque[tuple[int, bool]] = deque()
        self._collectives_before: int | None = None
        self._communicates = False

    def __getattr__(self, name: str) -> Any:
        if name in self._OWN or name in ("state_dict", "load_state_dict") or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._holder(name), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._OWN:
            vars(self)[name] = value
        else:
            setattr(self._holder(name), name, value)

    def _holder(self, name: str) -> Any:
        """Lightning seeds and ends the workers of the loader that runs, which may be the dealer's copy."""
        runs = self.feed.loader if self.feed.dealer is None else self.feed.dealer.loader
        return runs if name in ("worker_init_fn", "_iterator") else self.feed.loader

    def __len__(self) -> int:
        if self.feed.length is None:
            raise TypeError("the data loader has no length")
        return self.feed.length if self.feed.dealer is None else len(self.feed.dealer)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        self._fetched.clear()
        self._collectives_before = None
        return self._read()

    def _read(self) -> Iterator[Any]:
        """Nothing here runs before the first fetch, when a resumed run knows its epoch and position."""
        skipped = 0
        if self._trains and self.feed.dealer is not None and len(self):
            skipped = self._trainer.fit_loop.epoch_loop.batch_progress.current.ready % len(self)
        for micro_batch in self.feed.read(self._trainer.current_epoch, skipped):
            self._fetched.append((micro_batch.index, micro_batch.filler))
            yield micro_batch.batch
            # An evaluation whose steps make no collectives lets a rank that has run out simply stop.
            if self._collectives_before is not None:
                self._communicates |= _collectives.count() != self._collectives_before
                self.feed.fills = self._communicates
                self._collectives_before = None

    def begin(self, may_stop_alone: bool) -> tuple[int, bool]:
        """The index of the batch that runs now, and whether it is a filler."""
        self._collectives_before = _collectives.count() if may_stop_alone else None
        return self._fetched.popleft() if self._fetched else (0, False)


class StatefulLoader(Loader):
    """For a loader that has this rank's own data, and saves its own position."""

    def state_dict(self) -> Any:
        return self.feed.loader.state_dict()

    def load_state_dict(self, state: Any) -> None:
        self.feed.loader.load_state_dict(state)


def wrap(feed: Feed, trainer: Any, trains: bool) -> Loader:
    stateful = feed.dealer is None and hasattr(feed.loader, "load_state_dict")
    return (StatefulLoader if stateful else Loader)(feed, trainer, trains)


def begin_batch(loop: Any, loader_index: int) -> tuple[int, bool]:
    combined = loop._combined_loader
    loaders = combined.flattened if combined is not None else []
    sequential = bool(loaders) and combined._mode == "sequential"  # as only evaluation can be
    if sequential:
        loaders = loaders[loader_index : loader_index + 1]

    begun = [
        (loader.feed.length, *loader.begin(sequential)) for loader in loaders if isinstance(loader, Loader)
    ]
    if not begun:
        return 0, False

    # Shorter loaders go round again, and their fillers then count as batches.
    longest = max(length or 0 for length, _, _ in begun)
    return begun[0][1], all(filler for length, _, filler in begun if length in (None, longest))


def reopen_cut_epoch(checkpoint: dict[str, Any]) -> None:
    """Lightning counts an epoch as done when max_steps, or another stop, has ended it early."""
    if not (loop := checkpoint.get("loops", {}).get("fit_loop")):
        return
    epochs, batches = loop["epoch_progress"], loop["epoch_loop.batch_progress"]
    is_counted = epochs["total"]["processed"] == epochs["total"]["ready"]
    if is_counted and batches["current"]["ready"] and not batches["is_last_batch"]:
        for counters in epochs["total"], epochs["current"]:
            counters["processed"] = counters["completed"] = counters["processed"] - 1


def resume_position(trainer: Any) -> None:
    """A checkpoint counts the batches of one rank. Recounts them for this launch, from the steps taken."""
    loop = trainer.fit_loop.epoch_loop
    progress, loaders = loop.batch_progress, trainer.fit_loop._combined_loader.flattened
    if not progress.current.ready or not all(
        isinstance(loader, Loader) and loader.feed.dealer is not None for loader in loaders
    ):
        return
    warnings.filterwarnings("ignore", "You're resuming from a checkpoint that ended before the epoch ended")

    position = progress.current.ready
    if trainer.lightning_module.automatic_optimization:
        steps = loop.automatic_optimization.optim_progress.optimizer.step.current.completed
        position = steps * trainer.accumulate_grad_batches
    if progress.is_last_batch or position > trainer.num_training_batches:
        position = trainer.num_training_batches

    shift = position - progress.current.ready
    for counter in ("ready", "started", "processed", "completed"):
        setattr(progress.current, counter, getattr(progress.current, counter) + shift)
