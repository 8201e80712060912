"""What runs inside nequip-train, so that compare.py and gpu.py can drive it an epoch at a time."""

import copy
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import ase.io
import torch
from harness import bytes_in
from lightning import Callback, LightningModule, Trainer
from nequip.integrations.ase import NequIPCalculator
from nequip.model import modify
from safetensors.torch import save_file

WARM_UP_EVALUATIONS = 5  # TorchScript optimises e3nn's kernels during the first few
LEAST_EVALUATIONS = 3


def with_openequivariance(builder: str, **options: object) -> object:
    """A model's builder under `modify`. Overrides cannot say that, since they cannot move a section."""
    return modify({"_target_": builder, **options}, [{"modifier": "enable_OpenEquivariance"}])


class ResidentBatches:
    """A data loader whose batches are already on the device, or one core's neighbour lists would be timed.
    An epoch keeps its number of steps at every batch size, and goes round the frames as often as it must."""

    def __init__(
        self, dataset: list[object], batch_size: int, collate_fn: Callable[..., Any], **_: object
    ) -> None:
        self.frames = [dataset[index] for index in range(len(dataset))]
        self.collate = collate_fn
        self.steps = len(self.frames) // batch_size
        self.fill(batch_size, "cpu")

    def fill(self, size: int, device: object) -> None:
        frames = itertools.cycle(self.frames)
        batches = (self.collate(list(itertools.islice(frames, size))) for _ in range(self.steps))
        self.batches = [{key: value.to(device) for key, value in batch.items()} for batch in batches]

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(batch) for batch in self.batches)


class Probe(Callback):  # type: ignore[misc]  # Lightning is not installed for linting
    """Reports each epoch as a line of JSON, then obeys such lines on standard input: `null` asks for another
    epoch, `{"batch": N}` for one of ResidentBatches at that size, and any other object for a timed evaluation
    with the initial weights."""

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
        # OpenEquivariance's buffers are no part of the model.
        save_file({k: v for k, v in self.initial.items() if ".tp_conv." not in k}, self.initial_weights)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: object, batch: dict[str, Any], index: int
    ) -> None:
        if module.device.type == "cuda" and index in (0, trainer.num_training_batches - 1):
            torch.cuda.synchronize()
        self.steps.append({"end": time.monotonic(), "frames": len(batch["num_atoms"])})

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if not self.steps:
            return
        # From the end of one step to the end of another, so that fetching the data counts.
        (first, *timed), self.steps = self.steps, []
        torch.cuda.empty_cache()  # the other side needs the card's memory for its turn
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
            if "batch" in request:
                trainer.train_dataloader.fill(request["batch"], module.device)
                break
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
