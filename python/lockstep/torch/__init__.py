"""Data-parallel training of any PyTorch model, with the same weights on any number of ranks."""

from lockstep._extras import needs_extra

with needs_extra("torch"):
    from lockstep.torch._coupling import SyncBatchNorm, all_gather, convert_sync_batchnorm
    from lockstep.torch._parallel import Parallel

__all__ = ["Parallel", "SyncBatchNorm", "all_gather", "convert_sync_batchnorm"]
