"""Usage: python trainer.py [DEVICES [START_METHOD]]. On 1, 2 or 4 devices it prints the same weights."""

import sys

import lightning
import torch
from task import fingerprint, make_loader, make_network
from torch.nn.functional import mse_loss

from lockstep.lightning import LockstepShardedStrategy


class Regression(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.network = make_network()

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return mse_loss(self.network(batch[0]), batch[1])

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.log("error", mse_loss(self.network(batch[0]), batch[1]), sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=0.01)


if __name__ == "__main__":
    model = Regression()
    start_method = sys.argv[2] if len(sys.argv) > 2 else "popen"
    trainer = lightning.Trainer(
        strategy=LockstepShardedStrategy(micro_batches_per_step=4, start_method=start_method),
        accelerator="cpu",
        devices=int(sys.argv[1]) if len(sys.argv) > 1 else 2,
        max_epochs=3,
        gradient_clip_val=1.0,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, make_loader(1000, shuffle=True), make_loader(100, shuffle=False))
    if trainer.is_global_zero:
        print(f"weights {fingerprint(model)}, validation error {trainer.callback_metrics['error']:.3f}")
