"""While data is being read: its progress, and a signal."""

import fcntl
import os
import re
import struct
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import pytest
from program import PROGRAM, TIMEOUT, run
from screen import on_terminal

STOPPED = "notice: stopped by a signal while reading the data, before anything was changed"


@pytest.fixture
def endless_data(work):
    """train.xyz becomes a slow pipe, which is fed until its reader leaves."""
    frames = Path("train.xyz").read_bytes()
    os.unlink("train.xyz")
    os.mkfifo("train.xyz")

    def feed():
        deadline = time.monotonic() + TIMEOUT
        with suppress(BrokenPipeError), open(work / "train.xyz", "wb") as pipe:
            while time.monotonic() < deadline:
                pipe.write(frames)
                time.sleep(0.01)

    Thread(target=feed, daemon=True).start()


def test_reading_shows_its_rate_and_ends_at_a_signal(endless_data):
    screen = on_terminal("train", "config.yaml", on_output=lambda process, sent: process.terminate())
    assert re.fullmatch(r"reading train\.xyz \d+ MB, [\d.]+ MB/s", screen.bars[0])
    assert (screen.status, screen.lines) == (75, [STOPPED, ""])
    assert not Path("runs").exists()


def test_a_log_hears_of_slow_reading_apart_from_the_result(endless_data):
    command = [PROGRAM, "inspect", "train.xyz", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.terminate()
        assert process.stdout.read() == ""
    assert re.fullmatch(r"reading train\.xyz: \d+ MB, [\d.]+ MB/s\n", line)


def test_ranks_that_wait_for_another_reader_show_its_progress_and_can_be_stopped(work):
    with open("test.xyz", "a") as file:
        file.write((" " * 1023 + "\n") * 8192)  # large enough for a store
    env = {"LS_STORE_DIR": str(work / "stores")}
    run("train", "config.yaml", "--dry-run", env=env)
    (store,) = Path("stores").glob("*.store")
    store.unlink()
    with open(f"{store}.lock", "wb", buffering=0) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.write(struct.pack("3Q", 42, 100, 1))  # done, total, in bytes
        screen = on_terminal(
            "train",
            "config.yaml",
            "--ranks=2",
            env=env,
            on_output=lambda process, sent: b"42%" in sent and process.terminate(),
        )
    assert re.match(r"reading test\.xyz \[#{12}\.{18}\] 42%", screen.bars[-1])
    assert (screen.status, screen.lines) == (75, [STOPPED, ""])
