"""What pip compiles on the user's own machine. `make test-package` runs this."""

import os
import re
import shutil
import sys
import zipfile

import pytest
from newcomer import DEMO, ROOT, Newcomer

# With ccache, a build folder at the same place in each copy of the source lets them all share their objects.
SHARED_OBJECTS = "--config-setting=build-dir=build"


def caching(user):
    launcher = "ccache" if shutil.which("ccache") else ""
    compiler = {"CC": os.environ.get("CC", "cc"), "CMAKE_C_COMPILER_LAUNCHER": launcher}
    return compiler | {"CCACHE_BASEDIR": user.folder, "CCACHE_NOHASHDIR": 1}


@pytest.fixture
def user(tmp_path_factory):
    return Newcomer(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    builder = Newcomer(tmp_path_factory.mktemp("builder"))
    builder.run(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", ROOT)
    (path,) = builder.folder.glob("dist/*.tar.gz")
    return path


def test_a_git_url_installs_the_last_commit(user):
    user.install(SHARED_OBJECTS, f"git+{ROOT.as_uri()}", "ase", **caching(user))
    user.copy_examples()
    user.run("lockstep", "train", DEMO, "--out", "demo", "--ranks", "2")
    user.assert_dynamics_conserve_energy("demo")


def test_the_sdist_makes_one_wheel_for_every_python_that_holds_each_binary_once(sdist, user):
    user.run("pip", "wheel", "--no-deps", SHARED_OBJECTS, sdist, **caching(user))
    (wheel,) = user.folder.glob("*.whl")
    assert re.fullmatch(r"lockstep_ddp-[\d.]+-py3-none-linux_\w+\.whl", wheel.name)
    names = zipfile.ZipFile(wheel).namelist()
    assert {"lockstep/py.typed", "lockstep/ase.py"} <= set(names)
    binaries = {name.removeprefix("lockstep/_bin/") for name in names if re.match("lockstep/_bin/.", name)}
    assert binaries == {"lockstep", "liblockstep.so.0", "liblockstep_base.so.0", "liblockstep_potential.so.0"}


def test_pip_says_all_that_is_missing_at_once(sdist, user):
    hidden = {"PKG_CONFIG_LIBDIR": user.folder, "PKG_CONFIG_PATH": ""}
    option = "--config-setting=cmake.define.PKG_CONFIG_USE_CMAKE_PREFIX_PATH=OFF"
    assert (
        "apt-get install libyaml-dev libjansson-dev libarchive-dev libxxhash-dev zlib1g-dev"
        " libexpat1-dev libsqlite3-dev\n" in user.install(sdist, option, status=1, **hidden)
    )
