"""Running jobs that a test disturbs. It signals only processes that descend from the one that it started."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from program import PROGRAM, TIMEOUT, under_mpiexec

ENDLESS = ("trainer.max_epochs=-1", "~trainer.callbacks")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def stat_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() or ["Z", "0"]
    return ["Z", "0"]


def is_running(pid):
    return stat_of(pid)[0] != "Z"


def descendants(pid):
    parents = {int(entry.name): int(stat_of(entry.name)[1]) for entry in Path("/proc").glob("[0-9]*")}
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def environment_of(pid):
    with suppress(OSError):
        entries = Path(f"/proc/{pid}/environ").read_text(errors="replace").split("\0")
        return dict(entry.split("=", 1) for entry in entries if "=" in entry)
    return {}


def mpiexec(ranks):
    """Options for Job, as a job script would start the program."""
    options = under_mpiexec(ranks)
    return {"launcher": options["launcher"][:3], "env": options["env"]}


class Job:
    def __init__(self, *arguments, launcher=(), env=None, program=PROGRAM, **options):
        self.program = str(program)
        self.process = subprocess.Popen(
            [*launcher, program, *map(str, arguments)],
            env=os.environ | (env or {}),
            text=True,
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self.pid = self.process.pid
        self.seen, self.files = set(), set()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            for pid in [*descendants(self.pid), self.pid]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def ranks(self):
        """By number. It also notes all that the job must not leave behind."""
        found = {}
        for pid in descendants(self.pid):
            self.seen.add(pid)
            with suppress(OSError):
                env = environment_of(pid)
                is_rank = env.keys() & {"LS_SESSION", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}
                if not is_rank or os.readlink(f"/proc/{pid}/exe") != self.program:
                    continue
                found[int(env.get("OMPI_COMM_WORLD_RANK", env.get("PMI_RANK", 0)))] = pid
                self.files |= {env["LS_SESSION"]} if "LS_SESSION" in env else set()
                maps = Path(f"/proc/{pid}/maps").read_text().split()
                self.files |= {word for word in maps if word.startswith("/dev/shm/") and "LS_SESSION" in env}
        return found

    def launcher_of(self, pid):
        while (parent := int(stat_of(pid)[1])) != self.pid:
            assert parent > 1
            pid = parent
        return pid

    def await_epoch(self):
        """Until a row of the table of epochs appears."""
        assert any(line[:6].strip().isdigit() for line in self.process.stdout), self.process.stderr.read()
        return self.ranks()

    def await_resume(self):
        """Until a restarted job has read its data. A signal before that ends it with nothing to save."""
        assert any(line.split()[:1] == ["resume"] for line in self.process.stdout), self.process.stderr.read()

    def end(self, status):
        """The output and the messages, once nothing of the job is left."""
        output, messages = self.process.communicate(timeout=TIMEOUT)
        assert status is None or self.process.returncode == status, (self.process.returncode, messages)

        def leftovers():
            return [*filter(is_running, self.seen), *filter(os.path.exists, self.files)]

        if status in (None, -signal.SIGKILL):  # nobody of ours is there to wait for them
            wait_until(lambda: not leftovers())
        assert not leftovers(), leftovers()
        return output, messages


def saved_step(messages):
    (step,) = re.findall(r"stopped by a signal after step (\d+), and saved", messages)
    return int(step)


def the_error(messages):
    """The one error among a job's messages."""
    errors = [line for line in messages.splitlines() if line.startswith("lockstep: error: ")]
    assert len(errors) == 1, messages
    return errors[0].removeprefix("lockstep: error: ")
