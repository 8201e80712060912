"""Devices for tests: the one under test, a mock of CUDA, and NVIDIA's compiler."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

from program import MODEL, ROOT, TIMEOUT

TEST_DEVICE = os.environ.get("LS_TEST_DEVICE") or "opencl:0"
TEST_DRIVER = TEST_DEVICE.partition(":")[0]
TWO_POCL_DEVICES = {"POCL_DEVICES": "pthread pthread"}
# PoCL compiles for each precision and set of degrees, so tests share those of the workload `small`.
SHARED_KERNELS = (f"{MODEL}.l_max=1", f"{MODEL}.num_layers=4", f"++{MODEL}.parity=true")
TOOLS = ROOT / "build/tests"

# NVIDIA's wheels, which scripts/setup.sh installs, or else a toolkit.
_WHEELS = Path(sysconfig.get_path("platlib"), "nvidia/cu13")
CUDA_HOME = _WHEELS if _WHEELS.exists() else Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def mock_cuda(count, fault=""):
    """The environment of a machine with `count` GPUs, which tests/support/mock_cuda.c describes."""
    home = TOOLS / "mock_cuda"
    return {
        "CUDA_HOME": str(home),
        "LD_LIBRARY_PATH": str(home / "lib"),
        "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(count))),
        "LS_DEVICE": "",
        "LS_KERNEL_CACHE": os.devnull if fault == "inexact" else str(home / "cache"),
        "MOCK_CUDA_DEVICES": str(count),
        "MOCK_CUDA_FAULT": fault,
    }


class Kernel(NamedTuple):
    name: str
    registers: int
    spilled_bytes: int
    stack_bytes: int


def compile_with_nvrtc(folder):
    """The kernels of a folder that LS_KERNEL_DUMP named, as they come out for sm_90."""
    files = sorted(folder.glob("*.cl"))
    assert files
    result = subprocess.run(
        [TOOLS / "nvrtc_report", *files],
        env=os.environ | {"CUDA_HOME": str(CUDA_HOME)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return [Kernel(name, *map(int, numbers)) for name, *numbers in map(str.split, result.stdout.splitlines())]
