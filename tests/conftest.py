import os
from pathlib import Path

# The processes that tests start import the package from this checkout too.
package = str(Path(__file__).resolve().parents[1] / "python")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [package, os.environ.get("PYTHONPATH")]))
