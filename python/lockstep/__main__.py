"""The `lockstep` command, and `python -m lockstep`."""

import os
import signal
import sys

from lockstep import _native
from lockstep.errors import LockstepError


def main() -> None:
    """Becomes the C program, so that signals, the exit status and a launcher's descriptors are its own."""
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        program = str(_native.locate("lockstep"))
        os.execv(program, [program, *sys.argv[1:]])
    except (LockstepError, OSError) as error:
        sys.exit(f"lockstep: error: cannot start the program: {error}")


if __name__ == "__main__":
    main()
