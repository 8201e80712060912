import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lockstep

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "lockstep"]


def python(code, *arguments):
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_command_the_package_and_the_distribution_have_one_version():
    version = subprocess.check_output([*COMMAND, "--version"], text=True)
    assert version.splitlines()[0] == f"lockstep {lockstep.__version__}"
    assert f'\nversion = "{lockstep.__version__}"\n' in (ROOT / "pyproject.toml").read_text()


def test_the_command_keeps_its_exit_status_and_the_default_for_a_closed_pipe():
    assert subprocess.run([*COMMAND, "trian"], capture_output=True, check=False).returncode == 2
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        assert subprocess.run([*COMMAND, "--help"], stdout=closed, check=False).returncode == -signal.SIGPIPE


def test_the_extras_are_never_imported_unasked_and_say_when_they_are_missing():
    said = python("""
import sys, lockstep
assert "numpy" not in sys.modules
for name in lockstep.__all__:
    getattr(lockstep, name)
assert not {"ase", "torch", "lightning"} & set(sys.modules)
sys.path = [folder for folder in sys.path if "-packages" not in folder]
try:
    import lockstep.ase
except ModuleNotFoundError as error:
    print(error)
""")
    assert "pip install ase" in said


@pytest.mark.parametrize("order", ["ours theirs ours", "theirs ours theirs"])
def test_torch_and_the_libraries_share_threads_in_either_order(alloy_model, order):
    runtimes = python(
        """
import sys, numpy as np, lockstep
def ours():
    atoms = lockstep.Structure([29] * 216, np.argwhere(np.ones((6, 6, 6))) * 2.4)
    one, three = (lockstep.Potential(sys.argv[1]).predict(atoms, threads=n).forces for n in (1, 3))
    assert (one == three).all()
def theirs():
    import torch
    torch.set_num_threads(2)
    assert torch.ones(1 << 20).add(1).sum() == 1 << 21 and torch.get_num_threads() == 2
for name in sys.argv[2].split():
    globals()[name]()
print(open("/proc/self/maps").read())
""",
        alloy_model,
        order,
    )
    assert len(set(re.findall(r"\S*/libgomp\S*", runtimes))) == 1


def test_a_build_names_all_that_is_missing_at_once(tmp_path):
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build", "-DPKG_CONFIG_USE_CMAKE_PREFIX_PATH=OFF"],
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CC": "absent-compiler"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode != 0
    assert (
        "apt-get install gcc libc6-dev libyaml-dev libjansson-dev libarchive-dev libxxhash-dev zlib1g-dev"
        " libexpat1-dev libsqlite3-dev" in result.stderr
    )
