"""Usage: failing_rank.py RANKS FAILING_RANK. The others are then waiting for its gradients."""

import sys

from torch_toys import Model, fit, ours


class Failing(Model):
    def training_step(self, batch, index):
        if self.global_rank == int(sys.argv[2]) and index == 3:
            raise KeyError("the first fault")
        return super().training_step(batch, index)


fit(ours("sharded"), Failing())
