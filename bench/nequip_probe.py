"""A Lightning callback that lets compare.py drive a running nequip-train, an epoch at a time."""

import copy
import json
import statistics
import sys
import time
from typing import Any

import ase.io
from harness import bytes_in
from lightning import Callback, LightningModule, Trainer
from nequip.integrations.ase import NequIPCalculator
from safetensors.torch import save_file

WARM_UP_EVALUATIONS = 5  # TorchScript optimises e3nn's kernels during the first few
LEAST_EVALUATIONS = 3


class Probe(Callback):  # type: ignore[misc]  # Lightning is not installed for linting
    """Reports each epoch as a line of JSON, then obeys such lines on standard input: `null` asks for another
    epoch, and an object for a timed evaluation with the initial weights."""

    def __init__(self, initial_weights: str, replies: int, transforms: list[Any]) -> None:
        self.initial_weights = initial_weights
        self.replies = replies
        self.transforms = list(transforms)
        self.steps: list[dict[str, float]] = []
        self.initial: dict[str, Any] = {}
        self.calculator: Any = None

    def reply(self, message: dict[str, Any]) -> None:
        with open(self.replies, "w", encoding="utf-8", closefd=False) as pipe:
            print(json.dumps(message), file=pipe)

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        weights = module.model["sole_model"].state_dict()
        self.initial = {name: tensor.clone().contiguous() for name, tensor in weights.items()}
        save_file(self.initial, self.initial_weights)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: object, batch: dict[str, Any], index: int
    ) -> None:
        self.steps.append({"end": time.monotonic(), "frames": len(batch["num_atoms"])})

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if not self.steps:
            return
        # From the end of one step to the end of another, so that fetching the data counts.
        (first, *timed), self.steps = self.steps, []
        self.reply(
            {
                "train_frames_per_second": sum(step["frames"] for step in timed)
                / (timed[-1]["end"] - first["end"]),
                "first_step_end": first["end"],
                # Unlike getrusage(), this leaves out the process that launched ours.
                "peak_rss_mb": [bytes_in("self/status", "VmHWM") / 2**20],
                "metrics": {name: float(value) for name, value in trainer.callback_metrics.items()},
            }
        )
        trainer.limit_val_batches = 0
        while (line := sys.stdin.readline()) and (request := json.loads(line)):
            self.reply(self.evaluate(module, **request))
        if not line:
            sys.exit()

    def evaluate(self, module: LightningModule, file: str, index: int, seconds: float) -> dict[str, Any]:
        atoms = ase.io.read(file, index)
        if self.calculator is None:
            model = copy.deepcopy(module.model["sole_model"])
            model.load_state_dict(self.initial, strict=False)  # e3nn adds constants as it runs
            self.calculator = NequIPCalculator(
                model.eval().requires_grad_(False), "cpu", transforms=self.transforms
            )
            for _ in range(WARM_UP_EVALUATIONS):
                self.calculator.calculate(atoms)
        times: list[float] = []
        while len(times) < LEAST_EVALUATIONS or sum(times) < seconds:
            began = time.perf_counter()
            self.calculator.calculate(atoms)
            times.append(time.perf_counter() - began)
        results = self.calculator.results
        return {
            "seconds": statistics.median(times),
            "energy": float(results["energy"]),
            "forces": results["forces"].flatten().tolist(),
        }
