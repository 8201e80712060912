"""Starts the scripts of this folder on real ranks, over loopback, and reads what they save."""

import os
import pickle
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def start(arguments, folder, **variables):
    """The ranks' output comes through one pipe, in the order written."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=free_port(), GLOO_SOCKET_IFNAME="lo")
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env={**environment, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    """Returns once every rank has closed the pipe, so a rank that is left behind fails the test."""
    try:
        output, _ = process.communicate(timeout=900)
    except BaseException:
        os.killpg(process.pid, signal.SIGTERM)
        raise
    return process.returncode, output


def run(arguments, folder, **variables):
    status, output = finish(start(arguments, folder, **variables))
    assert status == 0, output
    return output


def torchrun(ranks):
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *address]


def saved(folder, name, ranks):
    """What a scenario returned on each rank."""
    return [pickle.loads((folder / f"{name}.{ranks}.{rank}").read_bytes()) for rank in range(ranks)]


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    assert expected
    for name in expected:
        assert (actual[name].dtype, actual[name].shape) == (expected[name].dtype, expected[name].shape), name
        assert actual[name].tobytes() == expected[name].tobytes(), name


def assert_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    assert expected
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], rtol=0, atol=tolerance, err_msg=name)
