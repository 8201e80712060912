"""Runs the `lockstep` command for a Python caller."""

import os
import selectors
import subprocess
import sys
from collections.abc import Callable, Sequence

from lockstep import _native

# prctl(PR_SET_PDEATHSIG, SIGTERM), then the program: if its caller is killed, as when a notebook's kernel
# restarts, the run saves and ends. It inherits an ignored SIGPIPE, so the closed pipes do not cut that short.
_TETHERED = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(1, ctypes.c_ulong(15))
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""

LineReader = Callable[[str], None]


def run_command(arguments: Sequence[str], on_output: LineReader, on_message: LineReader) -> int:
    """Hands over each line of standard output and of standard error, and returns the exit status.

    Any exception, Ctrl-C's above all, asks the program to stop, and is raised again once it has.
    A second one kills it.
    """
    command = [sys.executable, "-I", "-S", "-c", _TETHERED, str(os.getpid()), str(_native.locate("lockstep"))]

    # In a session of its own, a terminal's Ctrl-C reaches it once, through us.
    with (
        subprocess.Popen(
            [*command, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as child,
        selectors.DefaultSelector() as pipes,
    ):
        assert child.stdout
        assert child.stderr
        pipes.register(child.stdout, selectors.EVENT_READ, (on_output, bytearray()))
        pipes.register(child.stderr, selectors.EVENT_READ, (on_message, bytearray()))

        try:
            _relay(pipes)
            return child.wait()
        except BaseException:
            try:
                child.terminate()
                _relay(pipes)
                child.wait()
            finally:
                child.kill()
                child.wait()
            raise


def _relay(pipes: selectors.BaseSelector) -> None:
    while pipes.get_map():
        # The time limit is for an interrupt that comes with no signal to this thread.
        for pipe, _ in pipes.select(timeout=0.5):
            reader, pending = pipe.data
            chunk = os.read(pipe.fd, 1 << 16)
            if not chunk:
                pipes.unregister(pipe.fileobj)

            # Each whole line goes to the reader. At the pipe's end, so does an unfinished one.
            pending += chunk or b"\n" * bool(pending)
            *lines, rest = pending.split(b"\n")
            pending[:] = rest
            for line in lines:
                reader(os.fsdecode(bytes(line.removesuffix(b"\r"))))
