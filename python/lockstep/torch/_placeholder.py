"""What `.grad` is while no rank holds the whole gradient.

`None` would let clipping pass over the parameter in silence, and a shard would give each rank another norm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from lockstep.errors import ArgumentError

_aten = torch.ops.aten

_CLIPPING = (
    "To clip, use gradient_clip_val or self.clip_gradients, or in a plain loop Parallel.clip_grad_norm"
)
_IN_SHARDS = (
    f"is in shards, so its .grad can only be cleared. {_CLIPPING}. To read or change .grad, use the strategy "
    'lockstep_ddp, or strategy="ddp" of Parallel, which gives the same weights'
)
_WAITING = (
    f"is waiting for its step's sum, so its .grad can only be cleared. {_CLIPPING}. To read or change .grad, "
    "use on_before_optimizer_step under lockstep_ddp"
)


@dataclass
class Absent:
    """A gradient that is held elsewhere."""

    name: str
    shard: Tensor | None  # this rank's, unless the sum is unfinished
    overflowed: bool  # on any rank
    is_cleared: bool = False


class Placeholder(Tensor):
    """Has a gradient's shape and no memory. It serves zero_grad() and a GradScaler, and refuses all else."""

    absent: Absent
    __torch_function__: Any = torch._C._disabled_torch_function_impl

    @staticmethod
    def like(tensor: Tensor, absent: Absent) -> "Placeholder":
        made: Placeholder = Tensor._make_wrapper_subclass(
            Placeholder, tensor.shape, tensor.stride(), dtype=tensor.dtype, device=tensor.device
        )
        made.absent = absent
        return made

    def __repr__(self, **_: object) -> str:
        return f"<placeholder for the gradient of {self.absent.name}>"

    def refuse(self) -> ArgumentError:
        reason = _WAITING if self.absent.shard is None else _IN_SHARDS
        return ArgumentError(f"the gradient of {self.absent.name} {reason}")

    @classmethod
    def __torch_dispatch__(
        cls, operation: Callable[..., Any], _: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if operation is _aten.detach.default:  # as in .grad.data
            return cls.like(args[0], args[0].absent)
        if operation is _aten.zero_.default:
            args[0].absent.is_cleared = True
            return args[0]
        if operation is _aten._foreach_zero_.default:
            for gradient in args[0]:
                gradient.zero_()
            return None
        if operation is _aten._amp_foreach_non_finite_check_and_unscale_.default:
            return _unscale(*args)
        raise next(leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, cls)).refuse()


def _unscale(gradients: list[Tensor], found_inf: Tensor, factor: Tensor) -> None:
    """A rank that owns none of an overflow must skip the step too."""
    held = [gradient for gradient in gradients if not isinstance(gradient, Placeholder)]
    for gradient in gradients:
        if not isinstance(gradient, Placeholder):
            continue
        if gradient.absent.shard is None:
            raise gradient.refuse()
        if gradient.absent.overflowed:
            found_inf.fill_(1)
        held.append(gradient.absent.shard)
    torch._amp_foreach_non_finite_check_and_unscale_(held, found_inf, factor)
