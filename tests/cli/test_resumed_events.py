"""What TensorBoard shows of a run that went back to an earlier checkpoint."""

from pathlib import Path

from program import run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

LOGGER = (
    "{_target_:lightning.pytorch.loggers.TensorBoardLogger,save_dir:${hydra:runtime.output_dir},name:board}"
)


def train(folder, epochs):
    options = [f"+trainer.logger={LOGGER}", f"trainer.max_epochs={epochs}"]
    run("train", "config.yaml", *options, "--threads=1", "--out", folder)


def curve(folder):
    (version,) = Path(folder, "board").iterdir()
    events = EventAccumulator(str(version)).Reload()
    return [(event.step, event.value) for event in events.Scalars("train_loss_step/weighted_sum")]


def test_steps_that_are_taken_again_show_once(work):
    train("straight", 3)
    train("resumed", 1)
    train("resumed", 2)
    max(Path("resumed/checkpoints").glob("step-*.ckpt")).unlink()
    train("resumed", 3)
    assert len(curve("straight")) > 3
    assert curve("resumed") == curve("straight")
