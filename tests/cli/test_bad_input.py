"""Bad input gets one message with its place and cause, and status 2 on every rank, before training starts."""

import math
import re
from pathlib import Path

import pytest
from program import CASES, logged, refusal, run, under_mpiexec


def edit(name, pattern, replacement, line=None):
    """Replaces a pattern wherever it is in a file, or in one line, counted from 1."""

    def apply():
        lines = Path(name).read_text().splitlines(keepends=True)
        changed = [
            re.sub(pattern, replacement, text) if line in (None, n) else text
            for n, text in enumerate(lines, 1)
        ]
        assert changed != lines
        Path(name).write_text("".join(changed))

    return apply


def cut_off():
    Path("train.xyz").write_text("".join(Path("train.xyz").read_text().splitlines(keepends=True)[:10]))


def stack_atoms():
    lines = Path("train.xyz").read_text().splitlines(keepends=True)
    lines[8] = lines[7]
    Path("train.xyz").write_text("".join(lines))


# In both files, frame 1 is lines 1 to 5 and frame 2 is lines 6 to 16.
FAULTS = {
    "no config": (lambda: Path("config.yaml").unlink(), ["config.yaml", "No such file"]),
    "no data": (lambda: Path("test.xyz").unlink(), ["config.yaml:11", "no file test.xyz"]),
    "cut-off data": (cut_off, ["train.xyz", "frame 2", "ends"]),
    "broken YAML": (edit("config.yaml", "seed: 7", "seed: 7: 8"), ["config.yaml:9", "not valid YAML"]),
    "misspelt key": (edit("config.yaml", "num_layers", "num_layer"), ["config.yaml:45", "mean 'num_layers'"]),
    "unknown target": (edit("config.yaml", "ForceLoss", "ForceLos"), ["config.yaml:31", "EnergyForceLoss?"]),
    "unknown statistic": (edit("config.yaml", "s_mean", "s_maen"), ["config.yaml:49", "num_neighbors_mean"]),
    "unknown monitor": (edit("config.yaml", "val0_", "val_"), ["config.yaml:38", "val0_epoch/weighted_sum"]),
    "wrong split": (edit("config.yaml", "train: 13", "train: 14"), ["config.yaml:10", "16"]),
    "species that the model lacks": (
        edit("test.xyz", "^C ", "Si ", 8),
        ["test.xyz", "frame 2", "line 8", "Si"],
    ),
    "no forces": (edit("train.xyz", ":forces:", ":speeds:"), ["train.xyz", "frame", "no forces"]),
    "no energies": (edit("train.xyz", r"energy=\S+", ""), ["train.xyz", "frame", "no energy"]),
    "NaN label": (edit("train.xyz", r"\S+$", "nan", 9), ["train.xyz", "frame 2", "line 9", "ignore_nan"]),
    "two atoms on one spot": (stack_atoms, ["train.xyz", "frame 2", "atoms 1 and 2"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_message_and_status_2_on_every_rank(fault, work):
    spoil, expected = FAULTS[fault]
    spoil()
    job = run("train", "config.yaml", **under_mpiexec(3))
    assert job.stdout.splitlines() == ["rank ended with 2"] * 3
    for message in (
        refusal("train", "config.yaml"),
        refusal("train", "config.yaml", "--ranks", 3),
        job.stderr,
    ):
        assert len(message.splitlines()) == 1
        for words in expected:
            assert words in message
    assert not (work / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "expected a command"),
        (["trian"], "did you mean 'train'?"),
        (["train", "-cn", "absent"], "no config absent.yaml; usage: lockstep train CONFIG"),
        (["train", "-m", "cutoff=3,4"], "--multirun is not supported"),
        (["train", "config.yaml", "--rank", 2], "did you mean '--ranks'?"),
        (["train", "config.yaml", "--ranks", 0], "from 1 to"),
        (["train", "config.yaml", "--threads=2x"], "not '2x'"),
        (["train", "config.yaml", "--out", "--fresh"], "--out needs a value"),
        (["train", "config.yaml", "--fresh=no"], "takes no value"),
        (["train", "config.yaml", "--json"], "has no option --json"),
        (["train", "config.yaml", "--strategy", "best"], "simple_ddp"),
        (["train", "config.yaml", "--keys", "enrgy=E"], "enrgy"),
        (["train", "config.yaml", "--keys", "energy=E"], "no frame has the key E"),
        (["train", "config.yaml", "--init", "test.xyz"], "test.xyz"),
        (["train", "config.yaml", "--init", CASES / "l1_minimal/weights.safetensors"], "weights.safetensors"),
        (["train", "config.yaml", "trainer.max_epoch=1"], "did you mean 'max_epochs'?"),
        (["train", "config.yaml", "--out", "test.xyz/run"], "test.xyz"),
        (["train", "config.yaml", "--out", "/proc/self", "--ranks", 2], "/proc/self"),
        (["predict", "model", "test.xyz"], "-o OUT.xyz"),
        (["export", "model", "b", "-o", "c"], "unexpected 'b'"),
        (["test", "config.yaml", "test.xyz"], "config.yaml"),
    ],
)
def test_bad_arguments(arguments, words, work):
    assert words in refusal(*arguments)


@pytest.mark.parametrize(("flag", "words"), [("--rank=2", "did you mean"), ("--ranks=3", "a job of 2")])
def test_bad_arguments_in_a_job(flag, words, work):
    job = run("train", "config.yaml", flag, **under_mpiexec(2))
    assert job.stdout.splitlines() == ["rank ended with 2"] * 2
    assert job.stderr.count(words) == 1


def test_nan_labels_train_with_ignore_nan(work):
    FAULTS["NaN label"][0]()
    ignoring = [f"+training_module.{terms}.ignore_nan.forces=true" for terms in ("loss", "val_metrics")]
    run("train", "config.yaml", *ignoring, "--out", "run")
    for name in ("train_loss_epoch/forces_mse", "val0_epoch/forces_mae"):
        assert [math.isfinite(value) for value in logged(work / "run", name)] == [True] * 3
