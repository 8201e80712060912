import shutil
import subprocess
import sys
from pathlib import Path

CASES = """
import pytest

@pytest.mark.device
@pytest.mark.parametrize("reason", ["it needs a GPU", "PoCL is missing"])
def test_device(reason):
    pytest.skip(reason)
"""


def test_a_device_test_may_be_skipped_only_for_a_missing_gpu(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_cases.py").write_text(CASES)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert "FAILED test_cases.py::test_device[PoCL is missing]" in output
    assert "1 failed, 1 skipped" in output
