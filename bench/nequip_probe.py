"""A Lightning callback that makes nequip-train report as `lockstep train` does. See compare.py."""

import json
import resource
import time
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from safetensors.torch import save_file


class Probe(Callback):  # type: ignore[misc]  # Lightning is not installed for linting
    """Writes the weights before the first step to initial.safetensors, and summary.json at the end."""

    def __init__(self, folder: str, warm_up_steps: int) -> None:
        self.folder = Path(folder)
        self.warm_up_steps = warm_up_steps
        self.steps: list[dict[str, float]] = []

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        weights = module.model["sole_model"].state_dict()
        copies = {name: tensor.clone().contiguous() for name, tensor in weights.items()}
        save_file(copies, self.folder / "initial.safetensors")

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: object, batch: dict[str, Any], index: int
    ) -> None:
        self.steps.append(
            {
                "end": time.perf_counter(),
                "frames": len(batch["num_atoms"]),
                "atoms": len(batch["pos"]),
                "edges": batch["edge_index"].shape[1],
            }
        )

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        # From the end of one step to the end of another, so that fetching the data counts.
        last_warm_up, *timed = self.steps[self.warm_up_steps - 1 :]
        frames, atoms, edges = (sum(step[key] for step in timed) for key in ("frames", "atoms", "edges"))
        summary = {
            "train_frames_per_second": frames / (timed[-1]["end"] - last_warm_up["end"]),
            "peak_rss_mb": [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024],
            "metrics": {name: float(value) for name, value in trainer.callback_metrics.items()},
            "steps": len(self.steps),
            "atoms_per_frame": atoms / frames,
            "edges_per_frame": edges / frames,
            "parameters": sum(parameter.numel() for parameter in module.model.parameters()),
        }
        (self.folder / "summary.json").write_text(json.dumps(summary), encoding="utf-8")
