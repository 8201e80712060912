"""Small helpers over torch.distributed's default group."""

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

BROADCAST_BYTES = 4 << 20


def join(device: torch.device, timeout: timedelta) -> None:
    """Joins the launcher's job, unless the program has. A lone process is a job of one."""
    if device.type == "cuda":
        torch.cuda.set_device(device)  # NCCL sends Python's objects through the current one
    if dist.is_initialized():
        return
    alone = {} if "RANK" in os.environ else {"store": dist.HashStore(), "rank": 0, "world_size": 1}
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timeout, **alone)


def broadcast_tensors(tensors: Iterable[Tensor], source: int = 0) -> None:
    present = [tensor.detach() for tensor in tensors if tensor.numel()]
    if present and dist.get_world_size() > 1:
        dist._broadcast_coalesced(dist.group.WORLD, present, BROADCAST_BYTES, source)


def broadcast_object(value: Any, source: int = 0) -> Any:
    box = [value]
    dist.broadcast_object_list(box, source)
    return box[0]


def gather_objects(value: Any) -> list[Any]:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def maxima(values: list[int], device: torch.device) -> list[int]:
    message = torch.tensor(values, device=device)
    dist.all_reduce(message, dist.ReduceOp.MAX)
    return list(message.tolist())


def count() -> int:
    """How many collectives the group has made."""
    return int(dist.group.WORLD._get_sequence_number_for_group())
