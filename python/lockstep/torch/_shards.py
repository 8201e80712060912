"""Has an ordinary torch optimizer update, and keep state for, only this rank's shards."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, optim
from torch.utils._pytree import tree_map_only

from lockstep.errors import ArgumentError
from lockstep.torch._collectives import broadcast_object
from lockstep.torch._gradients import Gradients, flatten

PUBLISHED_AT_ONCE = 1 << 22  # elements that need a float32 copy to travel

# Their tensors can be cut. A subclass may do anything, so it is none of these.
ELEMENTWISE = (
    *(optim.ASGD, optim.Adadelta, optim.Adagrad, optim.Adam, optim.AdamW, optim.Adamax),
    *(optim.NAdam, optim.RAdam, optim.RMSprop, optim.Rprop, optim.SGD),
)

# They need whole tensors, but update each by itself. Older releases of torch lack them.
TENSORWISE = tuple(getattr(optim, name) for name in ("Adafactor", "Muon") if hasattr(optim, name))


def keeps_tensors_apart(optimizer: Any) -> bool:
    """Any other might, say, divide by the norm of all its gradients, of which a rank has only some."""
    return type(optimizer) in (*ELEMENTWISE, *TENSORWISE) or getattr(optimizer, "lockstep_shardable", False)


def parameters_of(optimizer: Any) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def has_hooks(optimizer: Any) -> bool:
    """A wrapper that skips the constructor of torch's Optimizer has none."""
    return "_optimizer_step_pre_hooks" in vars(optimizer)


def check_shardable(optimizer: Any) -> None:
    if isinstance(optimizer, optim.LBFGS):
        reason = "needs all the gradients at once"
    elif hasattr(optimizer, "consolidate_state_dict"):
        reason = "has shards of its own"
    elif not has_hooks(optimizer):
        reason = "has not run the constructor of torch.optim.Optimizer"
    else:
        return
    raise ArgumentError(f"{type(optimizer).__name__} {reason}, so it cannot be sharded; use the ddp strategy")


class ShardedOptimizer:
    """It is open only during the update, when the optimizer's groups list this rank's shards.

    At all other times they list the model's parameters, so that no hook sees a part of a gradient.
    """

    def __init__(self, optimizer: Any, gradients: Gradients) -> None:
        self._optimizer, self._gradients = optimizer, gradients
        self._index = {parameter: index for index, parameter in enumerate(gradients.parameters)}
        self._lists: list[list[Tensor]] | None = None
        self._stand_ins: dict[Tensor, Tensor] = {}
        self._gathering = False
        self._threads = 0  # those to go back to after the update

        self._narrow_state()
        self._hooks = (
            optimizer.register_load_state_dict_pre_hook(lambda *_: self.close()),
            optimizer.register_load_state_dict_post_hook(lambda _: self._narrow_state()),
            optimizer.register_state_dict_pre_hook(lambda _: self._refuse_part()),
        )
        optimizer._lockstep_shards = self

    @staticmethod
    def make_whole(optimizer: Any) -> None:
        """Collective. Undoes an earlier run's sharding, whose cuts the next run need not share."""
        if earlier := vars(optimizer).pop("_lockstep_shards", None):
            state = broadcast_object(earlier.gather_state())
            for hook in earlier._hooks:
                hook.remove()
            optimizer.load_state_dict(state)

    def _shard(self, parameter: Tensor) -> slice:
        return self._gradients.reducer.shards[self._index[parameter]]

    def _owns_some(self, parameter: Tensor) -> bool:
        return bool(self._shard(parameter).stop > self._shard(parameter).start)

    def _is_cut(self, parameter: Tensor) -> bool:
        return not self._gradients.declared[self._index[parameter]].whole

    def _narrow_state(self) -> None:
        state = self._optimizer.state
        for parameter in [parameter for parameter in state if parameter in self._index]:
            if not self._owns_some(parameter):
                del state[parameter]
            elif self._is_cut(parameter):
                for key, value in state[parameter].items():
                    if isinstance(value, Tensor) and value.shape == parameter.shape:
                        state[parameter][key] = value.reshape(-1)[self._shard(parameter)].clone()

    def _stand_in(self, parameter: Tensor) -> Tensor:
        if parameter not in self._index:
            return parameter
        if parameter.grad is not None:
            raise ArgumentError(
                f"{self._gradients.declared[self._index[parameter]].name} has a .grad that was set by hand, "
                "or by a backward() that did not go through Lockstep. The sharded strategy cannot use it; "
                "the ddp strategy can"
            )

        gradient = self._gradients.shards.get(self._index[parameter])
        if gradient is None or not gradient.numel():
            return parameter

        stand_in = (
            parameter.detach().view(-1)[self._shard(parameter)] if self._is_cut(parameter) else parameter
        )
        stand_in.grad = gradient
        self._stand_ins[parameter] = stand_in
        return stand_in

    def open(self) -> None:
        groups, state = self._optimizer.param_groups, self._optimizer.state
        lists = [[self._stand_in(parameter) for parameter in group["params"]] for group in groups]
        self._lists = [group["params"] for group in groups]
        for group, stand_ins in zip(groups, lists, strict=True):
            group["params"] = stand_ins
        for parameter, stand_in in self._stand_ins.items():
            if parameter in state:
                state[stand_in] = state.pop(parameter)

        # torch rounds the last 16-bit elements of each thread's stretch in another way, and cuts move those.
        if torch.get_num_threads() > 1 and any(p.is_cpu and p.dtype.itemsize == 2 for p in self._stand_ins):
            self._threads = torch.get_num_threads()
            torch.set_num_threads(1)

    def _parameters(self) -> list[Tensor]:
        if self._lists is None:
            return parameters_of(self._optimizer)
        return [parameter for parameters in self._lists for parameter in parameters]

    def close(self) -> None:
        if self._lists is None:
            return
        if self._threads:
            torch.set_num_threads(self._threads)
            self._threads = 0

        state, shards = self._optimizer.state, self._gradients.shards
        for parameter, stand_in in self._stand_ins.items():
            if stand_in in state:
                state[parameter] = state.pop(stand_in)
            if stand_in.grad is not None and self._index[parameter] in shards:
                shards[self._index[parameter]] = stand_in.grad

        for group, parameters in zip(self._optimizer.param_groups, self._lists, strict=False):
            group["params"] = parameters
            for parameter in parameters:
                parameter.grad = None
        self._lists, self._stand_ins = None, {}

    def publish(self) -> None:
        """Collective, after the update. An optimizer that we do not know may move what has no gradient."""
        gradients, known = self._gradients, type(self._optimizer) in ELEMENTWISE
        indices = [self._index[parameter] for parameter in self._parameters() if parameter in self._index]

        flat: dict[int, Tensor] = {}
        copied: list[int] = []
        room = PUBLISHED_AT_ONCE
        for index in indices:
            parameter = gradients.parameters[index]
            if index in gradients.shards or not known:
                flat[index] = flatten(parameter, gradients.declared[index])
                if flat[index].data_ptr() != parameter.data_ptr():
                    copied.append(index)
                    room -= parameter.numel()

            if room <= 0 or index == indices[-1]:
                gradients.reducer.publish(flat)
                for i in copied:
                    gradients.parameters[i].detach().copy_(flat[i].view_as(gradients.parameters[i]))
                flat, copied, room = {}, [], PUBLISHED_AT_ONCE

    def _refuse_part(self) -> None:
        if not self._gathering:
            raise ArgumentError(
                "this rank has only a shard of the optimizer's state. On every rank, call optimizer_state("
                "optimizer) of the Parallel or of Lightning's strategy, or save a checkpoint with the Trainer"
            )

    def gather_state(self) -> dict[str, Any]:
        """Collective. The first rank gets what the optimizer's state_dict() would be with no shards."""
        self.close()
        self._gathering = True
        try:
            saved: dict[str, Any] = self._optimizer.state_dict()
        finally:
            self._gathering = False

        first = dist.get_rank() == 0
        for number, parameter in enumerate(self._parameters()):
            if parameter not in self._index:
                continue
            mine = saved["state"].pop(number, None)
            pieces: list[Any] = [None] * dist.get_world_size()
            piece = tree_map_only(Tensor, Tensor.cpu, mine) if self._owns_some(parameter) else None
            dist.gather_object(piece, pieces if first else None)
            if pieces := [piece for piece in pieces if piece]:
                saved["state"][number] = _join(pieces, parameter) if self._is_cut(parameter) else pieces[0]
        return saved if first else {}


def _join(pieces: list[dict[str, Any]], parameter: Tensor) -> dict[str, Any]:
    """Shards follow the order of ranks. An elementwise optimizer keeps flat arrays, and scalars."""
    return {
        key: torch.cat([piece[key] for piece in pieces]).view(parameter.shape)
        if isinstance(value, Tensor) and value.dim()
        else value
        for key, value in pieces[0].items()
    }
