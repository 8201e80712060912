"""One rank's copy of a model and its optimizers, kept equal to the others'. Both front ends rest on it."""

import atexit
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, nn

from lockstep.errors import ArgumentError, NumericError
from lockstep.torch import _collectives
from lockstep.torch._coupling import running
from lockstep.torch._device import DeviceReducer
from lockstep.torch._gradients import Gradients, flatten
from lockstep.torch._reducer import BLOCK, PRESETS, Declared, EngineReducer, Reducer
from lockstep.torch._shards import (
    ELEMENTWISE,
    ShardedOptimizer,
    check_shardable,
    has_hooks,
    keeps_tensors_apart,
    parameters_of,
)

TIMEOUT = timedelta(minutes=30)  # torch's


def as_timedelta(timeout: timedelta | float) -> timedelta:
    return timeout if isinstance(timeout, timedelta) else timedelta(seconds=timeout)


@dataclass(frozen=True)
class Options:
    strategy: str
    micro_batches_per_step: int | None = None
    bucket_cap_mb: float | None = None
    device_sums: bool = False
    timeout: timedelta = TIMEOUT

    def __post_init__(self) -> None:
        if self.strategy not in PRESETS:
            raise ArgumentError(f"there is no strategy {self.strategy!r}; there are {', '.join(PRESETS)}")
        count = self.micro_batches_per_step
        if count is not None and (type(count) is not int or count < 1):
            raise ArgumentError(f"micro_batches_per_step is {count!r}, but must be a whole number from 1")
        if self.bucket_cap_mb is not None and not 0 < self.bucket_cap_mb <= 2**20:
            raise ArgumentError(
                f"bucket_cap_mb is {self.bucket_cap_mb}, but must be above 0 and at most 2^20"
            )

    def accumulation(self, ranks: int) -> int:
        count = self.micro_batches_per_step or ranks
        if count % ranks:
            raise ArgumentError(f"micro_batches_per_step is {count}, which {ranks} ranks cannot share evenly")
        return count // ranks


def _name_parameters(module: nn.Module, optimizers: Sequence[Any]) -> dict[Tensor, str]:
    names = {parameter: name for name, parameter in module.named_parameters()}
    for number, optimizer in enumerate(optimizers):
        for position, parameter in enumerate(parameters_of(optimizer)):
            if parameter.requires_grad:
                names.setdefault(parameter, f"parameter {position} of optimizer {number}")
    for parameter, name in names.items():
        if nn.parameter.is_lazy(parameter):
            raise ArgumentError(f"{name} has no shape yet: run the model once before training it")
        if parameter.is_complex():
            raise ArgumentError(f"{name} is complex: keep it as pairs of reals, with torch.view_as_real")
    return {p: name for p, name in names.items() if p.is_floating_point() and p.numel()}


def _declare(names: dict[Tensor, str], optimizers: Sequence[Any]) -> list[Declared]:
    unknown = [optimizer for optimizer in optimizers if type(optimizer) not in ELEMENTWISE]
    whole = {parameter for optimizer in unknown for parameter in parameters_of(optimizer)}
    if unknown:  # any of them may later be given what no optimizer has yet
        whole |= names.keys() - {p for optimizer in optimizers for p in parameters_of(optimizer)}
    return [
        Declared(
            name,
            torch.float64 if parameter.dtype == torch.float64 else torch.float32,
            parameter.numel(),
            whole=parameter in whole or parameter.numel() <= BLOCK or not parameter.is_contiguous(),
            idle=not parameter.requires_grad,
        )
        for parameter, name in names.items()
    ]


def _open_reducer(names: dict[Tensor, str], declared: list[Declared], options: Options) -> Reducer:
    """Collective. Every check has the same outcome on all ranks, or comes after one that they agree."""
    described = [f"{t.name} {p.dtype} {list(p.shape)}" for p, t in zip(names, declared, strict=True)]
    first, *others = _collectives.gather_objects([*described, "no more parameters"])
    for rank, theirs in enumerate(others, start=1):
        for expected, found in zip(first, theirs, strict=False):
            if expected != found:
                raise ArgumentError(f"the models differ: rank 0 has {expected}, but rank {rank} has {found}")

    devices = {parameter.device for parameter in names}
    if len(devices) != 1:
        raise ArgumentError(f"a rank's parameters must be on one device, but are on {len(devices)}")
    device = devices.pop()

    on_device = options.device_sums or device.type != "cpu"
    bucket_bytes = max(4, int((options.bucket_cap_mb or (25 if on_device else 4)) * 2**20))
    if on_device:
        return DeviceReducer(declared, options.strategy, bucket_bytes, device)
    return EngineReducer(declared, options.strategy, bucket_bytes, options.timeout)


def _suited_to(optimizers: Sequence[Any], options: Options) -> Options:
    """Sharding is given up where it could change the weights."""
    if options.strategy != "sharded":
        return options
    for optimizer in optimizers:
        check_shardable(optimizer)
    if unknown := [type(o).__name__ for o in optimizers if not keeps_tensors_apart(o)]:
        warnings.warn(
            f"nothing is sharded, since the update of one tensor by {unknown[0]} may depend on the others. "
            "If it does not, give that class the attribute lockstep_shardable = True",
            stacklevel=4,
        )
        return replace(options, strategy="ddp")
    return options


_abandoned: list[tuple[Reducer, str]] = []


@atexit.register
def _end_abandoned() -> None:
    while _abandoned:
        reducer, cause = _abandoned.pop(0)
        reducer.fail(cause)
        reducer.close()


class Replica:
    """Making it is collective, and gives all ranks the first one's weights and buffers.

    Hooks have each optimizer's own step() finish the sum before it, and publish the shards after it. Sharded
    gradients wait for a zero_grad(), as whole ones do. With `marks_pending`, it clears unfinished sums too.
    """

    def __init__(
        self, module: nn.Module, optimizers: Sequence[Any], options: Options, marks_pending: bool = False
    ) -> None:
        options = _suited_to(optimizers, options)
        sharded = options.strategy == "sharded"
        _end_abandoned()  # the program has caught the error, and every rank has come this far
        for optimizer in optimizers:
            ShardedOptimizer.make_whole(optimizer)

        names = _name_parameters(module, optimizers)
        declared = _declare(names, optimizers)
        self._reducer = _open_reducer(names, declared, options)
        self._module, self._marks_pending = module, marks_pending
        self._index = {parameter: index for index, parameter in enumerate(names)}
        self._gradients = Gradients(list(names), declared, self._reducer, options.strategy)

        self._sharded = {
            o: ShardedOptimizer(o, self._gradients) for o in optimizers if sharded and o.param_groups
        }

        self._depth = 0  # a subclass's step() may call its parent's, which has the hooks too
        self._hooks = {
            o: (o.register_step_pre_hook(self._before_step), o.register_step_post_hook(self._after_step))
            for o in optimizers
            if has_hooks(o)
        }
        self._keep_hooks_innermost()

        self._closed = False
        atexit.register(self._close_at_exit)
        _collectives.broadcast_tensors(names)
        self.share_buffers()

    def share_buffers(self) -> None:
        _collectives.broadcast_tensors(self._module.buffers())

    @contextmanager
    def unit(self, last: bool) -> Iterator[None]:
        """Around one backward. After the `last` of a step, the gradients are summed over all ranks."""
        if self._closed:
            raise ArgumentError("training has ended, so there can be no more backward passes")
        self._close_shards()
        with self._gradients.unit(last, counts=not running.filler):
            yield
        if last:
            self._gradients.reduce()
        self._mark()
        if self._depth == 0:  # or torch is going through the hooks now
            self._keep_hooks_innermost()

    def _keep_hooks_innermost(self) -> None:
        """A program's own hooks on step() would otherwise run while the groups list shards."""
        for optimizer in self._sharded:
            before, after = self._hooks[optimizer]
            optimizer._optimizer_step_pre_hooks.move_to_end(before.id)
            optimizer._optimizer_step_post_hooks.move_to_end(after.id, last=False)

    def _close_shards(self) -> None:
        for sharded in self._sharded.values():
            sharded.close()

    def _mark(self) -> None:
        self._gradients.mark(self._marks_pending)

    def _settle(self) -> None:
        self._close_shards()
        self._gradients.heed_marks()
        self._gradients.reduce()

    def finish_sum(self) -> None:
        """Collective."""
        self._settle()
        self._mark()

    def discard(self) -> None:
        """Collective. Forgets the units of a step that was cut short."""
        self._close_shards()
        self._depth = 0
        self._gradients.heed_marks()
        self._gradients.reduce(dropped=range(len(self._index)))
        self._mark()

    def _indices(self, optimizer: Any) -> list[int]:
        parameters = parameters_of(optimizer)
        if any(p not in self._index and p.grad is not None and p.numel() for p in parameters):
            raise ArgumentError("the optimizer has a parameter that the model lacked when training began")
        return [self._index[parameter] for parameter in parameters if parameter in self._index]

    def _before_step(self, optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._depth += 1
        if self._depth > 1:
            return None
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if closure is None:
            self._begin_update(optimizer)
            return None

        def evaluate() -> Any:
            loss = closure()
            self._begin_update(optimizer)
            return loss

        prepared = evaluate
        if optimizer in self._sharded:  # the optimizer may read its groups before it calls the closure
            with torch.enable_grad():
                loss = evaluate()
            prepared = lambda: loss  # noqa: E731
        if len(args) > 1:
            return (args[0], prepared, *args[2:]), kwargs
        return args, {**kwargs, "closure": prepared}

    def _begin_update(self, optimizer: Any) -> None:
        gradients = self._gradients
        self._settle()
        if not gradients.has_run and any(parameter.grad is not None for parameter in self._index):
            raise ArgumentError("the gradients are this rank's alone: backward() did not go through Lockstep")

        indices = self._indices(optimizer)
        # A fused optimizer is called even for a step that its GradScaler skips.
        if gradients.overflowed and not hasattr(optimizer, "found_inf"):
            if not self._norm(gradients.held(indices)) >= 0:
                self._depth = 0
                raise NumericError("a gradient is not finite on some rank; the weights have not been changed")
            gradients.overflowed = False  # a hook has mended them

        if optimizer in self._sharded:
            self._sharded[optimizer].open()

    def _after_step(self, optimizer: Any, *_: object) -> None:
        self._depth -= 1
        if self._depth > 0:
            return
        if optimizer in self._sharded:
            self._close_shards()
            self._sharded[optimizer].publish()
        self._mark()

    def _norm(self, held: dict[int, Tensor]) -> float:
        return self._reducer.norm({i: flatten(held[i], self._gradients.declared[i]) for i in held})

    @contextmanager
    def _holding(self, optimizers: Sequence[Any]) -> Iterator[dict[int, Tensor]]:
        self._settle()
        yield self._gradients.held({i for optimizer in optimizers for i in self._indices(optimizer)})
        self._mark()

    def clip_norm(self, optimizers: Sequence[Any], limit: float) -> float:
        """Collective. torch's rule, with a norm that no cut of the tensors changes. Returns that norm."""
        with self._holding(optimizers) as held:
            norm = self._norm(held)
            if (factor := limit / (norm + 1e-6)) < 1:
                for gradient in held.values():
                    gradient.mul_(factor)
        return norm

    def clip_value(self, optimizers: Sequence[Any], limit: float) -> None:
        with self._holding(optimizers) as held:
            for gradient in held.values():
                gradient.clamp_(-limit, limit)

    def optimizer_state(self, optimizer: Any) -> dict[str, Any]:
        """Collective. It works after close() too."""
        if optimizer in self._sharded:
            return self._sharded[optimizer].gather_state()
        return dict(optimizer.state_dict())

    def _detach(self) -> None:
        self._closed = True
        atexit.unregister(self._close_at_exit)
        self._close_shards()
        self._gradients.close()
        for hook in (hook for hooks in self._hooks.values() for hook in hooks):
            hook.remove()

    def abandon(self, error: BaseException) -> None:
        """Local. The other ranks hear of it when this process ends, and so after its traceback."""
        if not self._closed:
            self._detach()
            _abandoned.append((self._reducer, f"{type(error).__name__}: {error}"))

    def close(self) -> None:
        """Collective, unless it has been abandoned."""
        if not self._closed:
            self._detach()
            self._reducer.close()

    def _close_at_exit(self) -> None:
        if error := getattr(sys, "last_value", None):
            self.abandon(error)
        self.close()
