"""Runs the program on a real pseudo-terminal, and keeps what a user would see."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress
from dataclasses import dataclass
from threading import Timer

from program import PROGRAM, TIMEOUT

COLOUR = re.compile(r"\033\[[\d;]*m")
WIPE = "\033[K"


@dataclass
class Screen:
    sent: str
    status: int

    def _rows(self):
        """Each row as the texts that stood in it, one after another."""
        return [row.split("\r") for row in COLOUR.sub("", self.sent).split("\r\n")]

    @property
    def lines(self):
        """What stays. A status line that nothing wiped stays too."""
        return [row[-1].replace(WIPE, "") for row in self._rows()]

    @property
    def bars(self):
        return [text[: -len(WIPE)] for row in self._rows() for text in row[1:-1] if text != WIPE]


def on_terminal(*arguments, columns=100, env=None, on_output=None):
    """on_output(process, sent) is called with all that has been sent so far."""
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
    sent = b""
    with subprocess.Popen(
        [PROGRAM, *map(str, arguments)], stdout=terminal, stderr=terminal, env=env
    ) as process:
        os.close(terminal)
        deadline = Timer(TIMEOUT, process.kill)
        deadline.start()
        with suppress(OSError):  # how a terminal says that its last writer has gone
            while chunk := os.read(reader, 4096):
                sent += chunk
                if on_output:
                    on_output(process, sent)
        deadline.cancel()
    os.close(reader)
    return Screen(sent.decode(), process.returncode)
