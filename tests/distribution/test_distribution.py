"""Builds and installs the package as its users do, away from the checkout. `make test-package` runs this."""

import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# With ccache, a build folder at the same place in each copy of the source lets them all share their objects.
SHARED_OBJECTS = "--config-setting=build-dir=build"


class User:
    """A folder with the examples and a new virtual environment, and no trace of the checkout."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT / "examples", folder / "examples")
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.env |= {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder), "CCACHE_NOHASHDIR": "1"}
        self.env["PATH"] = f"{folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
        self.env.setdefault("CC", "cc")
        if shutil.which("ccache"):
            self.env["CMAKE_C_COMPILER_LAUNCHER"] = "ccache"
        self.run(sys.executable, "-m", "venv", "venv")

    def run(self, *command, status=0, **env):
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
            check=False,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def install(self, *requirements, **options):
        return self.run("pip", "install", "--no-compile", SHARED_OBJECTS, *requirements, **options)

    def train_the_demo_and_run_dynamics(self, *launch):
        self.run("lockstep", "train", "examples/aspirin/config.yaml", "--out", "demo", *launch)
        said = self.run("python", "examples/ase/dynamics.py", "demo", "examples/aspirin/test.xyz")
        potential, total = map(float, re.findall(r"range of .*: (\S+) eV", said))
        assert potential > 0.3  # about 3/2 kT for each of 21 atoms
        assert total < 0.02 * potential


@pytest.fixture
def user(tmp_path_factory):
    return User(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist of the working tree, and the wheel that is built from it."""
    builder = User(tmp_path_factory.mktemp("builder"))
    builder.run(sys.executable, "-m", "build", SHARED_OBJECTS, "--outdir", "dist", ROOT)
    (sdist,), (wheel,) = (builder.folder.glob(f"dist/*.{ending}") for ending in ("tar.gz", "whl"))
    return {"sdist": sdist, "wheel": wheel}


def test_one_wheel_suits_every_python_and_holds_each_binary_once(dist):
    assert re.fullmatch(r"lockstep_ddp-[\d.]+-py3-none-linux_\w+\.whl", dist["wheel"].name)
    names = zipfile.ZipFile(dist["wheel"]).namelist()
    assert {"lockstep/py.typed", "lockstep/ase.py"} <= set(names)
    binaries = {name.removeprefix("lockstep/_bin/") for name in names if re.match("lockstep/_bin/.", name)}
    assert binaries == {"lockstep", "liblockstep.so.0", "liblockstep_base.so.0", "liblockstep_potential.so.0"}


def test_the_wheel_needs_numpy_alone_and_trains_on_two_ranks(dist, user):
    user.install(dist["wheel"])
    assert set(re.findall(r"(\S+)==", user.run("pip", "list", "--format=freeze"))) - {
        "pip",
        "setuptools",
    } == {
        "lockstep-ddp",
        "numpy",
    }
    program = """
import lockstep
run = lockstep.train("examples/aspirin/config.yaml", {"trainer.max_epochs": 1}, ranks=2)
print(lockstep.Potential(run.model).predict(lockstep.Structure([1, 8], [[0, 0, 0], [0, 0, 1]])).forces.shape)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "liblockstep" in line})
"""
    *_, shape, libraries = user.run("python", "-c", program).splitlines()
    assert shape == "(2, 3)"
    assert {Path(library).is_relative_to(user.folder) for library in libraries.split()} == {True}
    assert "pip install ase" in user.run("python", "-c", "import lockstep.ase", status=1)
    user.install(f"{dist['wheel']}[ase]")
    user.train_the_demo_and_run_dynamics("--ranks", "2")


def test_the_installed_command_reports_bad_input_and_saves_on_a_signal(dist, user):
    user.install("--no-deps", dist["wheel"])
    assert "absent.yaml" in user.run("lockstep", "train", "absent.yaml", "--ranks", "2", status=2)
    command = ["lockstep", "train", "examples/aspirin/config.yaml", "trainer.max_epochs=9999", "--ranks", "2"]
    with subprocess.Popen(command, cwd=user.folder, env=user.env, stdout=subprocess.PIPE, text=True) as run:
        assert any(line.split()[:1] == ["0"] for line in run.stdout)
        run.send_signal(signal.SIGTERM)
        run.communicate(timeout=120)
    assert run.returncode == 75


def test_a_git_url_installs_the_last_commit(user):
    user.install(f"git+{ROOT.as_uri()}", "ase")
    user.train_the_demo_and_run_dynamics("--ranks", "2")


def test_the_sdist_builds_where_no_mpi_is_found(dist, user):
    user.install(f"{dist['sdist']}[ase]", "--config-setting=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
    user.train_the_demo_and_run_dynamics("--threads", "2")
    refusal = user.run("lockstep", "train", "examples/aspirin/config.yaml", "--ranks", "2", status=2)
    assert "needs MPI, and this build has none" in refusal


def test_pip_says_all_that_is_missing_at_once(dist, user):
    hidden = {"PKG_CONFIG_LIBDIR": str(user.folder), "PKG_CONFIG_PATH": ""}
    said = user.install(
        dist["sdist"],
        "--config-setting=cmake.define.PKG_CONFIG_USE_CMAKE_PREFIX_PATH=OFF",
        status=1,
        **hidden,
    )
    assert (
        "apt-get install libyaml-dev libjansson-dev libarchive-dev libxxhash-dev zlib1g-dev"
        " libexpat1-dev libsqlite3-dev\n" in said
    )
