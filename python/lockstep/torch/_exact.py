"""The exact sum of docs/same-bits.md in torch operations, for tensors on any device.

Terms are [blocks, 256]. A block's level k stands for t = lowest + k, the least t with |term| < 2^(width t).
"""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

LIMBS = 3
MOST_TERMS = 32767  # that an int32 limb, or three packed in an int64, can hold


@dataclass(frozen=True)
class _Grid:
    width: int  # of a digit, in bits
    limb_dtype: torch.dtype
    bounds: Tensor  # [levels - 1]: 2^(width t)
    scales: Tensor  # [levels]: what brings a term's first digit before the point
    units: Tensor  # [levels], float64: what a 1 in the last limb is worth


@cache
def _grid(dtype: torch.dtype, device: torch.device) -> _Grid:
    """Powers of two come from tables, since a device's pow need not be exact."""
    width, ts = (32, range(-28, 33)) if dtype == torch.float64 else (16, range(-6, 9))
    return _Grid(
        width,
        torch.int64 if dtype == torch.float64 else torch.int32,
        torch.tensor([2.0 ** (width * t) for t in ts[:-1]], dtype=dtype, device=device),
        torch.tensor([2.0 ** (width * (1 - t)) for t in ts], dtype=dtype, device=device),
        torch.tensor([2.0 ** (width * (t - LIMBS)) for t in ts], dtype=torch.float64, device=device),
    )


class RunningSum:
    """One rank's terms of some blocks. A lone term is kept as it is, and needs no limbs."""

    def __init__(self, blocks: int, block: int, dtype: torch.dtype, device: torch.device) -> None:
        self._grid = _grid(dtype, device)
        self._shape = (blocks, block)
        self._dtype = dtype
        self._kept: Tensor | None = None
        self._limbs: list[Tensor] = []
        self._limb_levels = self.levels = torch.zeros(blocks, dtype=torch.int32, device=device)
        self.finite = torch.ones((), dtype=torch.bool, device=device)

    def add(self, terms: Tensor) -> None:
        if self._kept is not None:
            self._fold(self.levels)
        largest = terms.abs().amax(dim=1)
        self.finite &= largest.isfinite().all()
        needed = torch.bucketize(largest, self._grid.bounds, right=True, out_int32=True)
        self.levels = torch.maximum(self.levels, needed)
        self._kept = terms

    def _fold(self, levels: Tensor) -> None:
        """Brings the limbs to `levels`, and adds the kept term to them."""
        if self._limbs:
            # A term's digits all have its sign, so to drop the lowest is to truncate it toward zero.
            rise = (levels - self._limb_levels)[:, None]
            old = self._limbs
            self._limbs = [sum(old[k - by] * (rise == by) for by in range(k + 1)) for k in range(LIMBS)]
        self._limb_levels = levels
        if self._kept is None:
            return

        rest = self._kept * self._grid.scales[levels][:, None]
        self._kept = None
        digits = []
        for _ in range(LIMBS):
            whole = rest.trunc()
            digits.append(whole.to(self._grid.limb_dtype))
            rest.sub_(whole).mul_(2.0**self._grid.width)
        self._limbs = [a.add_(b) for a, b in zip(digits, self._limbs, strict=True)] if self._limbs else digits

    def totals(self, levels: Tensor) -> Tensor:
        """int64 at the levels that all ranks agreed on: packed for float32, and [3, ...] for float64."""
        self._fold(levels)
        limbs, self._limbs = self._limbs, []
        high, middle, low = limbs or levels.new_zeros(LIMBS, *self._shape, dtype=torch.int64)
        if self._dtype == torch.float64:
            return torch.stack([high, middle, low])
        return high.long().mul_(1 << 16).add_(middle).mul_(1 << 16).add_(low)

    def round(self, totals: Tensor, levels: Tensor) -> Tensor:
        value = totals.double()
        if self._dtype == torch.float64:
            value = (value[0] * 2.0**32 + value[1]) * 2.0**32 + value[2]
        return value.mul_(self._grid.units[levels][:, None]).to(self._dtype)
