import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CASES = """
import pytest

@pytest.mark.device
@pytest.mark.parametrize("reason", ["it needs a GPU", "PoCL is missing"])
def test_device(reason):
    pytest.skip(reason)

@pytest.mark.skipif(True, reason="Chromium is missing")
def test_other():
    pass
"""


@pytest.mark.parametrize(
    ("ci", "verdict"), [("", "1 failed, 3 skipped"), ("true", "1 failed, 1 skipped, 1 warning, 2 errors")]
)
def test_only_a_missing_gpu_excuses_a_device_test_or_any_test_in_ci(ci, verdict, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    output = subprocess.run(
        [*command, "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci},
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    assert "FAILED test_cases.py::test_device[PoCL is missing]" in output
    assert verdict in output
