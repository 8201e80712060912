import os
import signal
from pathlib import Path

import pytest

# The processes that tests start import the package from this checkout too.
package = str(Path(__file__).resolve().parents[1] / "python")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [package, os.environ.get("PYTHONPATH")]))

# A shell's background job ignores Ctrl-C, and so would every program that a test interrupts.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
# Likewise for a hang-up, under nohup. A handler, unlike SIG_IGN, does not reach the programs.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

# Tests name a device where they want one, so that they mean the same on a machine with a GPU.
os.environ["LS_DEVICE"] = "cpu"

# NumPy and SciPy would each start threads that spin, in every process, and no test has work for them.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# The reasons that a skip may give. CI installs all else, but a container may forbid mounting.
EXCUSES = ("needs a GPU", "may not mount a file system")


def forbid_skip(report):
    if report.skipped and not any(excuse in str(report.longrepr) for excuse in EXCUSES):
        report.outcome = "failed"
        report.longrepr = f"this test may not be skipped here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """PoCL stands in for a GPU, so a device test is held to this outside CI too."""
    report = yield
    return forbid_skip(report) if os.environ.get("CI") or item.get_closest_marker("device") else report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    return forbid_skip(report) if os.environ.get("CI") else report
