"""What a terminal shows of a run, and what a log gets instead."""

import csv
import os
import re
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, ROOT, TIMEOUT, run, summary
from screen import COLOUR, on_terminal

TRAIN = ("train", "config.yaml", "--threads=1")
ONE_STEP = "+trainer.max_steps=1"


def first_training_bar(screen):
    return next(bar for bar in screen.bars if bar.startswith("epoch"))


def epochs_shown(lines):
    return [int(match[1]) for line in lines if (match := re.match(r" *(\d+) .*\|", line))]


@pytest.mark.parametrize(("ranks", "columns"), [(1, 52), (2, 80), (1, 200)])
def test_a_run_fits_the_window_and_leaves_no_bar_behind(ranks, columns, work):
    screen = on_terminal(*TRAIN, f"--ranks={ranks}", "-o", "r", columns=columns)
    assert screen.status == 0
    assert re.match(r"epoch 0 .* 8%, up to \S+ left", first_training_bar(screen))  # one step of 12
    assert max(map(len, screen.bars)) < columns
    *lines, command, last = screen.lines
    assert (command.split()[1], last) == ("predict", "")
    assert max(map(len, lines)) <= columns
    assert not [line for line in lines if "%" in line]
    assert epochs_shown(lines) == [0, 1, 2]
    text = "\n".join(lines)
    assert "val forces" in text
    assert ("force MAE by type" in text) == (columns == 200)
    assert COLOUR.search(screen.sent)


@pytest.mark.parametrize(
    ("arguments", "env", "has_bar", "has_colour"),
    [
        ([], {"NO_COLOR": "1"}, True, False),
        ([], {"TERM": "dumb"}, False, False),
        (["+trainer.enable_progress_bar=false"], {}, False, True),
        (["--quiet"], {}, False, True),
    ],
)
def test_bars_and_colour_can_be_refused(arguments, env, has_bar, has_colour, work):
    screen = on_terminal(*TRAIN, "+trainer.max_steps=2", "+spare=1", *arguments, env=env)
    assert screen.lines[0].startswith("warning: ")
    assert ("\033[K" in screen.sent, bool(COLOUR.search(screen.sent))) == (has_bar, has_colour)


def test_quiet_keeps_results_and_warnings(work):
    result = run(*TRAIN, ONE_STEP, "+spare=1", "+trainer.accelerator=gpu", "-q", "-o", "run")
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == ["warning"]
    assert result.stdout.startswith("Training stopped")
    assert "test0_epoch/forces_mae" in result.stdout
    assert "run/model.safetensors" in result.stdout
    assert run("predict", "run/model.safetensors", "test.xyz", "-o", "out.xyz", "-q").stdout == ""


def test_the_bar_follows_the_nearest_limit_and_goes_on_from_a_resume(work):
    command = [*TRAIN, "trainer.max_epochs=1000000000", "trainer.callbacks=[]"]
    run(*command, "+trainer.max_steps=6")
    resumed = on_terminal(*command, "+trainer.max_steps=10")
    assert re.fullmatch(
        r"epoch 1 \[#{21}\.{9}\] 70%, \S+ left, \S+ frames/s, step 3/4", first_training_bar(resumed)
    )
    timed = on_terminal(
        *command,
        "+trainer.max_time=00:10:00:00",
        on_output=lambda process, sent: b"\repoch" in sent and process.terminate(),
    )
    assert re.search(r" 0%, 9h5\dm left", first_training_bar(timed))
    assert timed.status == 75


def test_a_log_of_many_short_epochs_is_thinned_to_validated_ones(work):
    short = ["+trainer.limit_train_batches=1", "+trainer.check_val_every_n_epoch=4", "trainer.callbacks=[]"]
    output = run(*TRAIN, *short, "trainer.max_epochs=62", "-o", "run").stdout
    assert epochs_shown(output.splitlines()) == [*range(20), 23, 31, 43, 51, 61]
    assert not re.search("[\033\r]", output)
    with open("run/metrics.csv") as file:
        assert {int(row["epoch"]) for row in csv.DictReader(file)} >= set(range(62))


@pytest.mark.parametrize(
    ("shell", "name"), [("sh", "-it's $a Å"), ("bash", os.fsdecode(b"a\033[2J\n'!\\\xc2\x9b\xff"))]
)
def test_any_path_is_shown_safely_and_the_next_command_can_be_pasted(shell, name, work):
    Path("test.xyz").rename("\a.xyz" if shell == "bash" else "a b.xyz")
    data = "data.test_file_path='\a.xyz'" if shell == "bash" else "data.test_file_path='a b.xyz'"
    command = [*TRAIN, ONE_STEP, data, f"--out={name}"]
    plain = {"NO_COLOR": "1", "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    screens = [on_terminal(*command, *more, env=plain) for more in (["--dry-run"], [], [])]
    offered = screens[1].lines[-2]
    assert offered == screens[2].lines[-2]
    assert offered.startswith("    lockstep predict ")
    subprocess.run([shell, "-c", offered], env=os.environ | plain, check=True, timeout=TIMEOUT)
    predicted = work / name / "predicted.xyz"
    assert predicted.read_text().count("Properties") == 4
    screens.append(on_terminal("inspect", predicted, env=plain))
    model = work / name / "model.safetensors"
    screens.append(on_terminal("test", model, predicted, "--trust-labels", env=plain))
    for screen in screens:
        assert screen.status == 0
        assert not re.search(r"[\0-\t\v\f\x0e-\x1f\x7f-\x9f]", screen.sent.replace("\033[K", ""))


def test_a_run_from_data_alone_names_its_config_its_main_errors_and_its_report(work):
    data = ROOT / "examples/aspirin/train.xyz"
    command = ["train", data, "trainer.max_steps=2", "--size=small", "--threads=1", "-o", "run"]
    output = run(*command).stdout
    assert "  config  chosen from the data, and written to run/config.yaml\n" in output
    assert ", for 2 steps\n" in output
    metrics = summary(work / "run")["metrics"]
    for label, term, unit in [("energy", "per_atom_energy", "eV/atom"), ("forces", "forces", "eV/Å")]:
        errors = [f"{metrics[f'test0_epoch/{term}_{kind}']:.3g}" for kind in ("mae", "rmse")]
        assert [label, *errors, unit] in map(str.split, output.splitlines())
    assert "The report is run/report.html\n" in output
    assert "--init with its model" in run(*command).stdout
