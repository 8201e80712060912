"""Someone without root, who has the installed files and nothing of the checkout."""

import os
import pwd
import subprocess

from program import PROGRAM, ROOT, TIMEOUT, under_mpiexec

HIDDEN = [PROGRAM.parent, ROOT / "include", ROOT / "examples"]
# Takes folders, "--" and a command. The folders look empty to that command alone.
HIDE = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'


def hiding():
    """Words to put before a command, or none where this process may not mount."""
    words = ["unshare", "--mount", "sh", "-c", HIDE, "sh", *HIDDEN, "--"]
    return words if subprocess.run([*words, "true"], capture_output=True, check=False).returncode == 0 else []


class User:
    def __init__(self, home):
        self.home = home
        self.env = {
            name: os.environ[name] for name in ("PATH", "CC", "LD_LIBRARY_PATH") if name in os.environ
        }
        self.env |= {"HOME": str(home), "TMPDIR": str(home), "OMP_WAIT_POLICY": "passive"}
        self.env |= {name: value for name, value in under_mpiexec(2)["env"].items() if "ROOT" not in name}
        self.as_user = []
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            identity = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
            self.as_user = [*hiding(), "setpriv", *identity]

    def run(self, *command, **env):
        result = subprocess.run(
            [*self.as_user, *map(str, command)],
            cwd=self.home,
            env=self.env | env,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout
