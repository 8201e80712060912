"""Keeps a filler out of torchmetrics and out of the values that `self.log` pools over an epoch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

States = dict[str, Any]


def _copy(states: States) -> States:
    return {
        name: state.clone() if isinstance(state, Tensor) else list(state) for name, state in states.items()
    }


def _restore(metric: Metric, before: States) -> None:
    """An update may have changed a state's dtype and shape. Those stay, to match the other ranks'."""
    for name, state in before.items():
        after = getattr(metric, name)
        if isinstance(state, Tensor) and isinstance(after, Tensor):
            # A loss keeps its graph, whose backward may have collectives.
            nothing = after * 0 if after.requires_grad else torch.zeros_like(after)
            fits = state.dim() == 0 or state.shape == after.shape
            setattr(metric, name, state.to(after) + nothing if fits else state.to(after))
        elif not state and after and metric._reductions[name] and isinstance(after[-1], Tensor):
            setattr(metric, name, [torch.atleast_1d(after[-1])[:0]])
        else:
            setattr(metric, name, state)


def _without_effect(metric: Metric, update: Callable[..., None]) -> Callable[..., None]:
    def run(*args: Any, **kwargs: Any) -> None:
        before = _copy(metric.metric_state)
        update(*args, **kwargs)
        _restore(metric, before)

    return run


@contextmanager
def uncounted(trainer: Any) -> Iterator[None]:
    def metrics() -> list[Metric]:
        # Metric overloads ==, so it can be neither a key nor looked for in a list.
        found = [*trainer.lightning_module.modules(), *trainer._results.values()]
        return [metric for metric in found if isinstance(metric, Metric)]

    before = {id(metric): _copy(metric.metric_state) for metric in metrics()}
    # These pool the ranks within the step, as nequip's loss does, so they cannot wait for its end.
    pooling = [(metric, metric.update) for metric in metrics() if metric.dist_sync_on_step]
    for metric, update in pooling:
        metric.update = _without_effect(metric, update)
    try:
        yield
    finally:
        for metric, update in pooling:
            metric.update = update
        for metric in metrics():
            _restore(metric, before.get(id(metric)) or _copy(metric._defaults))
            metric._computed = None
