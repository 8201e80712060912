"""Strategies for `pytorch_lightning`. Importing this module registers their names with the Trainer."""

from lockstep._extras import needs_extra

with needs_extra("pytorch_lightning"):
    from pytorch_lightning.strategies import DDPStrategy, StrategyRegistry

    from lockstep._lightning.strategy import Strategy

__all__ = ["LockstepDDPStrategy", "LockstepShardedStrategy", "LockstepSimpleStrategy"]


class LockstepShardedStrategy(Strategy, DDPStrategy):
    """Each rank keeps one shard of the gradients and of the optimizer's state."""

    kind = "sharded"


class LockstepDDPStrategy(Strategy, DDPStrategy):
    """Buckets of gradients are summed while backward goes on."""

    kind = "ddp"


class LockstepSimpleStrategy(Strategy, DDPStrategy):
    """The gradients are summed at once, after backward."""

    kind = "simple"


for _strategy in (LockstepShardedStrategy, LockstepDDPStrategy, LockstepSimpleStrategy):
    _strategy.register_strategies(StrategyRegistry)
