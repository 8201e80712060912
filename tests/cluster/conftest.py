"""The files of the command's tests serve here too."""

import runpy

from program import ROOT

_shared = runpy.run_path(str(ROOT / "tests/cli/conftest.py"))
pristine, work = _shared["pristine"], _shared["work"]
