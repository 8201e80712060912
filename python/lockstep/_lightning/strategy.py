"""What our strategies add to Lightning's DDPStrategy."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from inspect import signature
from typing import TYPE_CHECKING, Any, ClassVar

import torch
import torch.distributed as dist
from torch import Tensor

from lockstep._lightning import loader
from lockstep._lightning.fillers import uncounted
from lockstep.errors import ArgumentError
from lockstep.torch import _collectives, _seeds
from lockstep.torch._coupling import adopt_sync_batchnorm, all_gather, running
from lockstep.torch._dealing import is_indexed, splits_evenly
from lockstep.torch._loader import Feed
from lockstep.torch._replica import TIMEOUT, Options, Replica, as_timedelta

if TYPE_CHECKING:
    from lightning.pytorch.strategies import DDPStrategy as Base
else:
    Base = object

# The arguments of DDPStrategy that are not about torch's wrapper.
_PASSED_ON = (
    *("accelerator", "parallel_devices", "cluster_environment", "checkpoint_io", "precision_plugin"),
    *("process_group_backend", "start_method"),
)
_STEP_NAMES = {"train": "training_step", "test": "test_step"}


class Strategy(Base):
    """docs/lightning.md describes the options."""

    kind: ClassVar[str]

    def __init__(
        self,
        *,
        micro_batches_per_step: int | None = None,
        seed: int | None = None,
        bucket_cap_mb: float | None = None,
        broadcast_buffers: bool = True,
        device_sums: bool = False,
        timeout: timedelta | float = TIMEOUT,
        find_unused_parameters: bool = True,
        **others: Any,
    ) -> None:
        if unknown := sorted(others.keys() - _PASSED_ON):
            raise ArgumentError(f"{type(self).__name__} has no option {', '.join(unknown)}")

        timeout = as_timedelta(timeout)
        super().__init__(timeout=timeout, **others)
        self._options = Options(self.kind, micro_batches_per_step, bucket_cap_mb, device_sums, timeout)
        self._given_seed, self._shares_buffers = seed, broadcast_buffers

        self._seed = 0
        self._replica: Replica | None = None
        self._replicated: list[Any] = []  # the optimizers that it was made for
        self._given_accumulation: int | None = None
        self._key: tuple[object, ...] = ()  # what names the running micro-batch under any launch
        self._loss: Tensor | None = None
        self._blocked = False

    @classmethod
    def register_strategies(cls, strategy_registry: Any) -> None:
        description = (cls.__doc__ or "").strip()
        strategy_registry.register(f"lockstep_{cls.kind}", cls, description=description, override=True)

    @property
    def is_filler(self) -> bool:
        """Whether this rank has run out of data, so that the batch is a repeat that counts for nothing."""
        return running.filler

    @property
    def ends_step(self) -> bool:
        """Whether the running batch is the last of its step: when manual optimization should step."""
        return not self._trainer.fit_loop._should_accumulate()

    @property
    def _trainer(self) -> Any:
        return self.lightning_module.trainer

    @property
    def _fitting(self) -> Replica:
        if self._replica is None:
            raise ArgumentError("the strategy can take gradients only while the Trainer is fitting")
        return self._replica

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_replica": None}

    # Setting up and ending.

    def _configure_launcher(self) -> None:
        super()._configure_launcher()
        # Lightning would share the cores among the ranks, and torch's sums change with their threads.
        if self.parallel_devices[0].type == "cpu" and "OMP_NUM_THREADS" not in os.environ:
            os.environ["OMP_NUM_THREADS"] = "1"
            torch.set_num_threads(1)
            if self.is_global_zero:
                log = logging.getLogger(type(self.accelerator).__module__)
                log.info("Lockstep gives each rank one thread. Set OMP_NUM_THREADS for more.")

    def setup(self, trainer: Any) -> None:
        seed = int(os.environ.get("PL_GLOBAL_SEED", "0")) if self._given_seed is None else self._given_seed
        self._seed = _collectives.broadcast_object(seed)
        warnings.filterwarnings("ignore", "Using `DistributedSampler` with the dataloaders")  # we pad nothing
        if trainer.state.fn != "fit":
            super().setup(trainer)
            return
        self._derive_accumulation(trainer)
        super().setup(trainer)
        self._replicate()

    def _replicate(self) -> None:
        if self._replica:
            self._replica.close()
        self._replicated = list(self.optimizers)
        manual = not self.lightning_module.automatic_optimization
        optimizers = [_bare(optimizer) for optimizer in self.optimizers]
        replica = self._replica = Replica(self.model, optimizers, self._options, marks_pending=manual)
        plugin = self.precision_plugin
        plugin.clip_grad_by_norm = lambda optimizer, limit: replica.clip_norm([_bare(optimizer)], limit)
        plugin.clip_grad_by_value = lambda optimizer, limit: replica.clip_value([_bare(optimizer)], limit)

    def _derive_accumulation(self, trainer: Any) -> None:
        if self._options.micro_batches_per_step is None:
            return
        derived, given = self._options.accumulation(self.world_size), trainer.accumulate_grad_batches
        if given not in (1, derived):
            raise ArgumentError(
                f"accumulate_grad_batches is {given}, but micro_batches_per_step makes it {derived} on "
                f"{self.world_size} ranks; leave it out"
            )
        self._given_accumulation, trainer.accumulate_grad_batches = given, derived

    def configure_ddp(self) -> None:
        adopt_sync_batchnorm(self.model)

    def on_train_start(self) -> None:
        loader.resume_position(self._trainer)

    def on_validation_start(self) -> None:
        if self._trainer.state.fn == "fit" and self._shares_buffers:
            self._fitting.share_buffers()

    def on_train_end(self) -> None:
        if self._shares_buffers:
            self._fitting.share_buffers()

    def on_exception(self, exception: BaseException) -> None:
        if self._replica:
            self._replica.abandon(exception)

    def teardown(self) -> None:
        running.filler = False
        for name in ("clip_grad_by_norm", "clip_grad_by_value"):
            self.precision_plugin.__dict__.pop(name, None)
        if self._given_accumulation is not None:
            self._trainer.accumulate_grad_batches, self._given_accumulation = self._given_accumulation, None
        if self._replica:
            self._replica.close()
        super().teardown()

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint: dict[str, Any] = super().load_checkpoint(*args, **kwargs)
        if self._trainer.state.fn == "fit" and not _fetches_for_itself(self.lightning_module.training_step):
            loader.reopen_cut_epoch(checkpoint)
        return checkpoint

    def optimizer_state(self, optimizer: Any) -> dict[str, Any]:
        if self._replica is None or self.kind != "sharded":
            return dict(super().optimizer_state(optimizer))
        return self._replica.optimizer_state(_bare(optimizer))

    # Data.

    def process_dataloader(self, dataloader: Any) -> Any:
        trainer = self._trainer
        if isinstance(dataloader, loader.Loader):
            dataloader = dataloader.feed.loader
        stage = trainer.state.stage.value if trainer.state.stage else "train"
        step = getattr(self.lightning_module, _STEP_NAMES.get(stage, "validation_step"))
        if trainer.predicting or _fetches_for_itself(step):
            return dataloader
        deals = is_indexed(dataloader) and splits_evenly(dataloader)
        feed = Feed(dataloader, deals, _seeds.derive(self._seed, stage == "train"), self.root_device)
        return loader.wrap(feed, trainer, trains=stage == "train")

    def batch_to_device(self, batch: Any, device: Any = None, dataloader_idx: int = 0) -> Any:
        """Lightning calls this once for each batch, before all the hooks of its step."""
        trainer = self._trainer
        if trainer.predicting or trainer.state.stage is None:
            return super().batch_to_device(batch, device, dataloader_idx)
        loop = trainer.fit_loop if trainer.training else trainer._evaluation_loop
        index, running.filler = loader.begin_batch(loop, dataloader_idx)
        if trainer.training:
            index = trainer.fit_loop.epoch_loop.batch_progress.current.ready
        self._key = (trainer.training, dataloader_idx, index * self.world_size + self.global_rank)
        with self._seeded("transfer"):
            return super().batch_to_device(batch, device, dataloader_idx)

    def _seeded(self, purpose: str) -> Any:
        return _seeds.isolated(_seeds.derive(self._seed, purpose, self._trainer.current_epoch, *self._key))

    def _run_step(self, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        running.coupled = False
        seeded = self._seeded("step") if self._key else nullcontext()
        self._key = ()  # a step that fetches its own batches has none
        with seeded, uncounted(self._trainer) if running.filler else nullcontext():
            return step(*args, **kwargs)

    # Steps.

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        if self.optimizers != self._replicated:
            self._replicate()
        if batch_idx % self._trainer.accumulate_grad_batches:
            return
        if self.lightning_module.automatic_optimization:
            self._fitting.discard()
        if self._shares_buffers:
            self._fitting.share_buffers()

    def training_step(self, *args: Any, **kwargs: Any) -> Any:
        output = self._run_step(super().training_step, *args, **kwargs)
        if self.lightning_module.automatic_optimization:
            self._loss = output.get("loss") if isinstance(output, Mapping) else output
        return output

    def validation_step(self, *args: Any, **kwargs: Any) -> Any:
        return self._run_step(super().validation_step, *args, **kwargs)

    def test_step(self, *args: Any, **kwargs: Any) -> Any:
        return self._run_step(super().test_step, *args, **kwargs)

    @contextmanager
    def block_backward_sync(self) -> Iterator[None]:
        blocked, self._blocked = self._blocked, True
        try:
            yield
        finally:
            self._blocked = blocked

    def backward(self, closure_loss: Tensor, optimizer: Any, *args: Any, **kwargs: Any) -> Tensor:
        module, plugin = self.lightning_module, self.precision_plugin
        # Lightning has divided by this rank's accumulation, which rounds differently under each launch.
        loss, self._loss = closure_loss if self._loss is None else self._loss, None
        if running.filler and not loss.requires_grad:
            loss = loss.detach().requires_grad_()

        units = self._trainer.accumulate_grad_batches * self.world_size
        loss = plugin.pre_backward(loss * (0 if running.filler else 1 / units), module)

        # By hand, a micro-batch may have several passes. Their terms must meet in one exact sum.
        waits = not module.automatic_optimization and self._options.micro_batches_per_step is not None
        with self._fitting.unit(last=not (self._blocked or waits)):
            plugin.backward(loss, module, optimizer, *args, **kwargs)
        return plugin.post_backward(loss, module)

    def optimizer_step(
        self, optimizer: Any, closure: Callable[[], Any], model: Any = None, **kwargs: Any
    ) -> Any:
        def closure_then_sum() -> Any:
            loss = closure()
            self._fitting.finish_sum()
            return loss

        return super().optimizer_step(optimizer, closure_then_sum, model, **kwargs)

    # Collectives.

    def all_gather(self, tensor: Tensor, group: Any = None, sync_grads: bool = False) -> Tensor:
        if not dist.is_initialized():
            return tensor
        return all_gather(tensor if sync_grads else tensor.detach(), group)

    def reduce(self, tensor: Any, group: Any = None, reduce_op: Any = "mean") -> Any:
        """Lightning's truncates the mean of integers, such as the sample counts of uneven ranks."""
        if not isinstance(tensor, Tensor) or not dist.is_initialized():
            return tensor
        if str(reduce_op).lower() in ("mean", "avg") and not tensor.is_floating_point():
            return super().reduce(tensor.clone(), group, "sum") / dist.get_world_size(group)
        return super().reduce(tensor, group, reduce_op)


def _fetches_for_itself(step: Callable[..., Any]) -> bool:
    return "dataloader_iter" in signature(step).parameters


def _bare(optimizer: Any) -> Any:
    """Without Lightning's wrapper."""
    return optimizer._optimizer if hasattr(optimizer, "toggle_model") else optimizer
