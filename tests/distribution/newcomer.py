"""Someone with a new virtual environment, and no trace of the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BARE_ROOT = ROOT / ".tools/debian"
DEMO = "examples/aspirin/config.yaml"

# Takes the root, the folder that becomes /home, and a command. The mounts vanish with that command.
ENTER = """
mount --bind "$2" "$1/home"
mount --rbind /dev "$1/dev"
mount --rbind /sys "$1/sys"
mount -t proc proc "$1/proc"
mount -t tmpfs tmpfs "$1/tmp"
ip link set lo up
root=$1 && shift 2
exec chroot --userspec=nobody:nogroup "$root" env -i --chdir=/home "$@"
"""


class Newcomer:
    python = sys.executable

    def __init__(self, folder):
        self.folder = folder
        self.run(self.python, "-m", "venv", "venv")

    def words(self, command, env):
        """The command line that runs `command` as this user."""
        env = {"PATH": f"{self.folder}/venv/bin:{os.environ['PATH']}", "TMPDIR": self.folder} | env
        unset = ["-u", "PYTHONPATH", "-u", "LS_MPIEXEC"]
        return ["env", *unset, f"--chdir={self.folder}", *settings(env), *command]

    def run(self, *command, status=0, **env):
        result = subprocess.run(
            self.words(command, env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3600,
            check=False,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    def install(self, *requirements, **options):
        return self.run("pip", "install", "--no-compile", *requirements, **options)

    def copy_examples(self):
        self.run("python", "-m", "lockstep.examples")

    def model(self, run):
        return (self.folder / run / "model.safetensors").read_bytes()

    def assert_dynamics_conserve_energy(self, run):
        said = self.run("python", "examples/ase/dynamics.py", run, "examples/aspirin/test.xyz")
        potential, total = map(float, re.findall(r"range of .*: (\S+) eV", said))
        assert potential > 0.3  # about 3/2 kT for each of 21 atoms
        assert total < 0.02 * potential


class BareNewcomer(Newcomer):
    """The same in a Debian 12 that has only Python, with no network and no root."""

    python = "python3"

    def __init__(self, folder):
        folder.chmod(0o777)
        super().__init__(folder)

    def words(self, command, env):
        env = {"PATH": "/home/venv/bin:/usr/bin", "HOME": "/home", "OMP_WAIT_POLICY": "passive"} | env
        enter = ["unshare", "--mount", "--net", "sh", "-ec", ENTER, "sh", BARE_ROOT, self.folder]
        return [*enter, *settings(env), *command]

    def install(self, *requirements, **options):
        """The files are fetched outside."""
        platforms = [f"--platform=manylinux_2_{minor}_{os.uname().machine}" for minor in range(5, 37)]
        download = ["download", "--quiet", "--python-version=3.11", "--only-binary=:all:", *platforms]
        command = [sys.executable, "-m", "pip", *download, f"--dest={self.folder}/wheels", *requirements]
        subprocess.run(command, check=True)
        names = [Path(requirement).name for requirement in requirements]
        inside = [f"wheels/{name}" if ".whl" in name else name for name in names]
        return super().install("--no-index", "--find-links=wheels", *inside, **options)


def settings(env):
    return [f"{name}={value}" for name, value in env.items()]
