import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from program import PROGRAM
from user import User


@pytest.fixture(scope="session")
def user():
    home = Path(tempfile.mkdtemp(prefix="lockstep-user-"))  # pytest's own folders are closed to other users
    yield User(home)
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def archive(user):
    # Told that the build is Ninja's, cpack does not run make in a folder that other tests are using.
    options = ["--config", PROGRAM.parent / "CPackConfig.cmake", "-D", "CPACK_CMAKE_GENERATOR=Ninja"]
    subprocess.run(["cpack", *options, "-B", user.home], check=True, timeout=120)
    (path,) = user.home.glob("lockstep-*.tar.gz")
    for file in (path, Path(f"{path}.sha256")):
        file.chmod(0o644)
    return path


@pytest.fixture(scope="session")
def prefix(user, archive):
    """Where the user has unpacked the archive, under a name of their own."""
    user.run("tar", "-xf", archive)
    user.run("mv", archive.name.removesuffix(".tar.gz"), "software")
    return user.home / "software"
