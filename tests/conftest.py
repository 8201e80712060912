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

# Tests name a device where they want one, so that they mean the same on a machine with a GPU.
os.environ["LS_DEVICE"] = "cpu"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """PoCL stands in for a GPU, so a device test has no other excuse."""
    report = yield
    if report.skipped and item.get_closest_marker("device") and "needs a GPU" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"a device test may be skipped only because it needs a GPU: {report.longrepr}"
    return report
