"""--ranks, other launchers, and the terminal."""

import os
import pty
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from program import PROGRAM, TIMEOUT, run, summary, under_mpiexec


def descendants(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found += [int(stat.parent.name), *descendants(int(stat.parent.name))]
    return found


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def endless(work):
    """A run on two ranks that has finished an epoch, and the processes below it."""
    command = [PROGRAM, "train", "config.yaml", "trainer.max_epochs=-1", "~trainer.callbacks", "--ranks=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("    0 ") for line in process.stdout)
            below = descendants(process.pid)
            assert len(below) >= 3
            yield process, below
        finally:
            process.terminate()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind(number, endless):
    process, below = endless
    process.send_signal(number)
    process.communicate(timeout=TIMEOUT)
    assert process.returncode == -number
    deadline = time.monotonic() + (TIMEOUT if number == signal.SIGKILL else 0)
    while any(map(is_running, below)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_rank_ends_the_run_with_status_1(endless):
    process, below = endless
    os.kill(below[-1], signal.SIGKILL)
    _, messages = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 1
    assert "lockstep: error" in messages
    assert not any(map(is_running, below))


def test_arguments_reach_the_ranks_as_typed(work):
    folder = "a b;$HOME'\"*"
    run("train", "config.yaml", "--ranks", 2, "--out", folder)
    assert summary(work / folder)["ranks"] == 2


def test_under_mpiexec_the_command_joins_the_job_and_keeps_its_batch(work, trained):
    job = run("train", "config.yaml", "--out", "run", **under_mpiexec(3))
    assert job.stdout.count("rank ended with 0") == 3
    assert job.stdout.count("Training stopped") == 1
    assert "a batch is 4 frames, as the config says; nequip on these 3 ranks would take 12" in job.stderr
    assert summary(work / "run")["ranks"] == 3
    assert Path("run/model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


@pytest.mark.parametrize(("ranks", "wanted"), [(1, True), (2, True), (2, False)])
def test_a_terminal_gets_a_progress_bar(ranks, wanted, work):
    screen, terminal = pty.openpty()
    command = [PROGRAM, "train", "config.yaml", f"+trainer.enable_progress_bar={wanted}", f"--ranks={ranks}"]
    shown = b""
    with subprocess.Popen(
        command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that its last writer has gone
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert (b"\repoch 0 [###" in shown) == wanted
    assert b"\033" not in shown.rpartition(b"Training stopped")[2]
