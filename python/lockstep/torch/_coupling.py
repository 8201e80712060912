"""What couples the micro-batches that run at once: differentiable collectives, and batch norm."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn


@dataclass
class _Running:
    """The micro-batch that this process is running."""

    filler: bool = False
    # Its backward has collectives, so gradients must not wait for other ranks in the middle of it.
    coupled: bool = False


running = _Running()


class _AllSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor, group: Any) -> Tensor:
        context.group = group
        running.coupled |= context.needs_input_grad[0]
        total = tensor.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _AllSum.apply(gradient, context.group), None


class _AllGather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor, group: Any) -> Tensor:
        context.group = group
        running.coupled |= context.needs_input_grad[0]
        gathered = tensor.new_empty(dist.get_world_size(group), *tensor.shape)
        dist.all_gather(list(gathered), tensor.contiguous(), group)
        return gathered

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _AllSum.apply(gradient, context.group)[dist.get_rank(context.group)], None


@torch.compiler.disable
def all_gather(tensor: Tensor, group: Any = None) -> Tensor:
    """Stacks the ranks' tensors as [ranks, ...]. Rank r's gradient is the sum over ranks of slice r's."""
    return _AllGather.apply(tensor, group)


class SyncBatchNorm(nn.SyncBatchNorm):
    """torch's, which here also takes CPU tensors. Ranks may have any number of samples, or none."""

    @torch.compiler.disable
    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and dist.is_initialized() and dist.get_world_size(self.process_group) > 1):
            return self._forward_alone(values) if values.numel() else self._scale_and_shift(values)
        if values.device.type != "cpu":
            running.coupled = True
            return super().forward(values)

        self._check_input_dim(values)
        axes = [0, *range(2, values.dim())]
        by_channel = (1, -1) + (1,) * (values.dim() - 2)
        wide = values.to(torch.promote_types(values.dtype, torch.float32))

        def pooled(sums: Tensor) -> Tensor:
            return _AllSum.apply(sums.double() * (not running.filler), self.process_group)

        samples = torch.tensor([values.numel() // values.shape[1]], dtype=torch.float64)
        sums, count = pooled(torch.cat([wide.sum(axes).double(), samples])).split(values.shape[1])
        if count == 0:  # nothing to normalise or to track, and every gradient is zero
            return self._scale_and_shift(values)
        if count < 2:
            raise ValueError(f"batch norm needs two values a channel, but all ranks have {int(count)}")
        mean = sums / count
        centred = wide - mean.to(wide.dtype).view(by_channel)
        squares = pooled(centred.square().sum(axes))
        if self.track_running_stats:
            self._track(mean.detach(), (squares / (count - 1)).detach())
        result = centred * (squares / count + self.eps).rsqrt().to(wide.dtype).view(by_channel)
        return self._scale_and_shift(result).to(values.dtype)

    def _scale_and_shift(self, values: Tensor) -> Tensor:
        by_channel = (1, -1) + (1,) * (values.dim() - 2)
        result = values if self.weight is None else values * self.weight.view(by_channel)
        return (result if self.bias is None else result + self.bias.view(by_channel)).to(values.dtype)

    def _forward_alone(self, values: Tensor) -> Tensor:
        return nn.modules.batchnorm._BatchNorm.forward(self, values)

    def _track(self, mean: Tensor, variance: Tensor) -> None:
        self.num_batches_tracked += 1
        share = 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean.to(self.running_mean.dtype), share)
        self.running_var.lerp_(variance.to(self.running_var.dtype), share)


def convert_sync_batchnorm(module: nn.Module, group: Any = None) -> nn.Module:
    """Replaces every batch norm with one over the ranks of `group`, or all. The parameters stay the same."""
    return adopt_sync_batchnorm(nn.SyncBatchNorm.convert_sync_batchnorm(module, group))


def adopt_sync_batchnorm(module: nn.Module) -> nn.Module:
    for layer in module.modules():
        if type(layer) is nn.SyncBatchNorm:
            layer.__class__ = SyncBatchNorm
    return module
