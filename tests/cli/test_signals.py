"""Asking a job to stop, suspending it, and ending it at once."""

import fcntl
import os
import pty
import resource
import signal
import termios
import time
from contextlib import suppress
from pathlib import Path

import pytest
from folders import results
from jobs import ENDLESS, Job, mpiexec, saved_step, stat_of, wait_until
from program import run, summary

TRAIN = ("train", "config.yaml", "--out=run")


def to_everyone(job, ranks, number):
    """As a scheduler does at the time limit."""
    for pid in [job.launcher_of(ranks[0]), *ranks.values(), job.pid]:
        os.kill(pid, number)


ROUTES = {
    "program": lambda job, ranks, number: os.kill(job.pid, number),
    "group": lambda job, ranks, number: os.killpg(job.pid, number),
    "last rank": lambda job, ranks, number: os.kill(ranks[max(ranks)], number),
    "launcher": lambda job, ranks, number: os.kill(job.launcher_of(ranks[0]), number),
    "everyone": to_everyone,
}


@pytest.mark.parametrize(
    ("option", "route", "number"),
    [
        ("--ranks=1", "program", signal.SIGINT),
        ("--restarts=1", "program", signal.SIGTERM),
        ("--ranks=2", "program", signal.SIGUSR1),
        ("--ranks=2", "group", signal.SIGINT),
        ("--ranks=3", "last rank", signal.SIGTERM),
        ("--ranks=2", "launcher", signal.SIGTERM),
        ("--ranks=2", "everyone", signal.SIGINT),
        ("--threads=1", "program", signal.SIGUSR2),
        ("--ranks=2", "group", signal.SIGHUP),
        ("--ranks=2", "launcher", signal.SIGHUP),
    ],
)
def test_a_signal_stops_all_ranks_with_a_checkpoint(option, route, number, work):
    with Job(*TRAIN, *ENDLESS, option) as job:
        ROUTES[route](job, job.await_epoch(), number)
        _, messages = job.end(75)
    assert "error" not in messages
    assert "notice: restart" not in messages
    assert saved_step(messages) in [int(path.stem[5:]) for path in Path("run/checkpoints").glob("step-*")]


def test_usr1_to_the_users_own_mpiexec_stops_the_job(work):
    with Job(*TRAIN, *ENDLESS, **mpiexec(2)) as job:
        job.await_epoch()
        job.process.send_signal(signal.SIGUSR1)
        assert saved_step(job.end(None)[1]) > 0


@pytest.fixture
def slow_config(work):
    """The config becomes a pipe, which holds a rank in start-up. Opening it waits for that."""
    text = Path("config.yaml").read_text()
    os.unlink("config.yaml")
    os.mkfifo("config.yaml")
    return text


def feed(pipe, text):
    Path("plain.yaml").write_text(text)
    os.replace("plain.yaml", "config.yaml")
    pipe.write(text)
    pipe.close()


def test_a_signal_during_start_up_is_kept(slow_config, trained):
    with Job(*TRAIN, "--restarts=1") as job, open("config.yaml", "w") as pipe:
        os.kill(job.ranks()[0], signal.SIGTERM)
        feed(pipe, slow_config)
        job.end(75)
    run(*TRAIN)
    assert Path("run/model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


def test_a_signal_before_the_ranks_have_started_is_kept(work):
    with Job(*TRAIN, *ENDLESS, "--ranks=2") as job:
        status = Path(f"/proc/{job.pid}/status")
        wait_until(
            lambda: int(status.read_text().split("SigCgt:")[1].split()[0], 16) >> signal.SIGTERM - 1 & 1
        )
        job.process.terminate()
        job.end(75)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_second_ctrl_c_quits_at_once(ranks, slow_config):
    keyboard, terminal = pty.openpty()
    options = {"stdin": terminal, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
    with Job(*TRAIN, f"--ranks={ranks}", **options) as job, open("config.yaml", "w"):
        job.ranks()
        os.write(keyboard, b"\3")
        assert any("Ctrl-C again quits at once" in line for line in job.process.stderr)
        os.write(keyboard, b"\3")
        job.end(-signal.SIGINT)
    os.close(keyboard)
    os.close(terminal)


def test_a_job_may_be_suspended_for_longer_than_its_timeout(work):
    with Job(*TRAIN, *ENDLESS, "--ranks=2", "--timeout=2") as job:
        everyone = [job.pid, *job.await_epoch().values()]
        job.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: all(stat_of(pid)[0] == "T" for pid in everyone))
        time.sleep(2.5)
        job.process.send_signal(signal.SIGCONT)
        job.process.terminate()
        assert "error" not in job.end(75)[1]


def test_time_suspended_is_not_time_used(work):
    began = time.monotonic()
    with Job(*TRAIN, *ENDLESS, "--threads=1", "+trainer.max_time={seconds:1}") as job:
        job.await_epoch()
        job.process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        job.process.send_signal(signal.SIGCONT)
        job.end(0)
    assert summary(Path("run"))["fit_seconds"] < time.monotonic() - began - 2.5


def test_a_hangup_under_nohup_changes_nothing(slow_config):
    with Job(*TRAIN, "--threads=1", launcher=["nohup"]) as job, open("config.yaml", "w") as pipe:
        job.process.send_signal(signal.SIGHUP)
        feed(pipe, slow_config)
        job.end(0)


def test_a_limit_on_cpu_time_saves_before_it_kills(work):
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (2, 2))}
    with Job(*TRAIN, *ENDLESS, "--threads=1", **options) as job:
        assert saved_step(job.end(75)[1]) > 0


@pytest.mark.parametrize("option", ["--threads=1", "--ranks=2"])
def test_a_closed_pipe_does_not_end_training(option, work, trained):
    reader, writer = os.pipe()
    os.close(reader)
    with Job(*TRAIN, option, stdout=writer, stderr=writer) as job:
        job.end(0)
    os.close(writer)
    assert results("run") == results(trained)


def test_a_pipe_that_nobody_reads_holds_up_neither_training_nor_a_stop(work):
    reader, writer = os.pipe()
    with Job(*TRAIN, *ENDLESS, "--threads=1", stdout=writer, stderr=writer) as job:
        said = b""
        while b"epoch " not in said.partition(b"Errors are in")[2]:
            said += os.read(reader, 4096)
        filler = os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            while os.write(filler, b"x"):
                pass

        def epochs():
            return Path("run/metrics.csv").read_text().count("\n")

        before = epochs()
        wait_until(lambda: epochs() > 2 * before + 20)  # a line is due by then
        os.kill(job.pid, signal.SIGTERM)
        job.end(75)
    for descriptor in (reader, writer, filler):
        os.close(descriptor)


def test_closed_streams_send_no_text_into_files(work, trained):
    run(*TRAIN, "--threads=1", launcher=["sh", "-c", '"$@" <&- >&- 2>&-', "sh"])
    assert Path("run/checkpoints/.lock").read_bytes() == b""
    assert results("run") == results(trained)
