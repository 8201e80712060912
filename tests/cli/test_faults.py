"""Ranks that fail, die, freeze or disagree, with real processes."""

import os
import re
import signal
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from jobs import ENDLESS, Job, mpiexec, saved_step, the_error, wait_until
from program import PROGRAM, run

HOST = socket.gethostname()
TRAIN = ("train", "config.yaml", "--out=run")
NO_DEADLINE = "--timeout=inf"
IN_A_COLLECTIVE = r", while rank \d waits in collective \d+ \(.+\).*"

# For a C program: the fault of rank 1, the timeout, and what the other ranks' calls return.
LIBRARY_FAULTS = {
    "groups": (
        2,
        r"5 the ranks have waited for each other for 2 s: rank 0 is in .*, but rank 1 .* sub-world of 3",
    ),
    "leaves": ("inf", rf"5 rank 1 \(host {HOST}\) has left the job{IN_A_COLLECTIVE}"),
    "exits": ("inf", rf"5 the process exited with status 3 \(on rank 1, host {HOST}\)"),
    "fails": ("inf", rf"4 no room for the frame \(on rank 1, host {HOST}\)"),
    "fails_beside_long_work": ("inf", rf"4 no room for the frame \(on rank 1, host {HOST}\)"),
    "frozen_at_start": (2, "5 not every rank reached MPI_Init within 5 s"),
    "frozen_at_end": (3, "0 done"),
    "slow": (3, "0 done"),
    "slow_at_end": (3, "0 done"),
    "suspended": (30, "0 done"),
    "keeps_world": ("inf", "0 done"),
}


@pytest.fixture(scope="module", autouse=True)
def waiting_jobs(tmp_path_factory):
    """The jobs that mostly wait for a deadline start at once, and pass that time beside the other tests."""
    jobs = {}
    with ExitStack() as stack:
        for fault, (timeout, _) in LIBRARY_FAULTS.items():
            options = mpiexec(3)
            options["env"] |= {"LS_TIMEOUT": str(timeout), "TMPDIR": str(tmp_path_factory.mktemp("mpi"))}
            jobs[fault] = stack.enter_context(
                Job(fault, program=PROGRAM.parent / "tests/mpi/faulty_ranks", **options)
            )
        yield jobs


@pytest.mark.parametrize(
    ("rank", "number", "expected"),
    [
        (0, signal.SIGKILL, "has died"),
        (2, signal.SIGSEGV, r"has died of signal 11 \(Segmentation fault\)"),
    ],
)
def test_a_rank_that_dies_is_named_without_a_deadline(rank, number, expected, work):
    with Job(*TRAIN, *ENDLESS, "--ranks=3", NO_DEADLINE) as job:
        os.kill(job.await_epoch()[rank], number)
        _, messages = job.end(1)
    # On a machine too busy for the other ranks to answer, the supervisor does not wait for them.
    pattern = f"{expected}({IN_A_COLLECTIVE})?"
    assert re.fullmatch(rf"rank {rank} \(host {HOST}\) {pattern}", the_error(messages))


@pytest.mark.parametrize(("rank", "options"), [(2, {}), (0, mpiexec(3))], ids=["ours", "mpiexec"])
def test_a_frozen_rank_is_named_once_with_the_collective(rank, options, work):
    with Job(*TRAIN, *ENDLESS, "--ranks=3", "--timeout=2", **options) as job:
        os.kill(job.await_epoch()[rank], signal.SIGSTOP)
        _, messages = job.end(None if options else 1)
    assert job.process.returncode != 0
    silent = "is frozen, dead or cut off: it has been silent for 2 s"
    assert re.fullmatch(rf"rank {rank} \(host {HOST}\) {silent}{IN_A_COLLECTIVE}", the_error(messages))


def test_nothing_outlives_a_killed_supervisor_not_even_a_frozen_rank(work):
    with Job(*TRAIN, *ENDLESS, "--ranks=2", NO_DEADLINE) as job:
        os.kill(job.await_epoch()[1], signal.SIGSTOP)
        assert job.files
        os.killpg(job.pid, signal.SIGKILL)
        job.end(-signal.SIGKILL)


def test_nothing_outlives_a_killed_launcher(work):
    with Job(*TRAIN, *ENDLESS, "--ranks=2", NO_DEADLINE) as job:
        os.kill(job.launcher_of(job.await_epoch()[0]), signal.SIGKILL)
        assert re.search("mpiexec.* was killed by signal 9", the_error(job.end(1)[1]))


def test_a_frozen_launcher_holds_up_neither_the_output_nor_the_end(work):
    with Job(*TRAIN, *ENDLESS, "--ranks=2", NO_DEADLINE) as job:
        os.kill(job.launcher_of(job.await_epoch()[0]), signal.SIGSTOP)
        job.process.terminate()
        assert saved_step(job.end(75)[1]) > 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_restart_goes_on_from_the_checkpoint_despite_fresh(ranks, work):
    with Job(*TRAIN, *ENDLESS, "--fresh", "--restarts=2", f"--ranks={ranks}") as job:
        victim = job.await_epoch()[ranks - 1]
        wait_until(lambda: list(Path("run/checkpoints").glob("*.ckpt")))
        os.kill(victim, signal.SIGKILL)
        assert any("restart 1 of 2" in line for line in job.process.stderr)
        job.await_resume()
        job.process.terminate()
        steps = saved_step(job.end(75)[1])
    assert steps > 0
    limit = f"+trainer.max_steps={steps + 5}"
    run(*TRAIN, *ENDLESS, limit)
    run("train", "config.yaml", "--out=calm", *ENDLESS, limit)
    assert Path("run/model.safetensors").read_bytes() == Path("calm/model.safetensors").read_bytes()


def test_restarts_are_counted_and_bad_input_gets_none(work):
    with Job(*TRAIN, *ENDLESS, "--restarts=1") as job:
        first = job.await_epoch()[0]
        os.kill(first, signal.SIGKILL)
        os.kill(wait_until(lambda: {*job.ranks().values()} - {first}).pop(), signal.SIGKILL)
        _, messages = job.end(1)
    assert messages.count("notice: restart") == 1
    assert messages.count("lockstep: error: ") == 2
    assert "has died of signal 9" in messages
    assert "restart" not in run("train", "missing.yaml", "--restarts=3", "--ranks=2", status=2).stderr


@pytest.mark.parametrize("fault", LIBRARY_FAULTS)
def test_a_programs_own_ranks_all_end_with_one_cause(fault, waiting_jobs):
    job, expected = waiting_jobs[fault], LIBRARY_FAULTS[fault][1]
    output, messages = job.end(None)
    # When one rank exits, the launcher may end another before it has printed.
    told = re.findall(r"^rank [02]: (.*)$", output, re.MULTILINE)
    assert told, messages
    assert all(re.match(expected, line) for line in told), output
    if expected == "0 done" and "frozen" not in fault:
        assert (job.process.returncode, output.count("done")) == (0, 3), messages
