"""`python -m lockstep.examples [FOLDER]` copies the examples out of the package, for those with no clone."""

import argparse
import shutil
import sys

from lockstep import _native


def main() -> None:
    parser = argparse.ArgumentParser("python -m lockstep.examples", description="Copies Lockstep's examples.")
    parser.add_argument("folder", nargs="?", default="examples", help="a new folder (default: examples)")
    folder = parser.parse_args().folder

    try:
        shutil.copytree(_native.folder("_examples", "examples"), folder)
    except OSError as error:
        sys.exit(f"lockstep: error: cannot copy the examples into a new folder: {error}")
    print(f"Now train the demo: lockstep train {folder}/aspirin/config.yaml --out runs/demo")


if __name__ == "__main__":
    main()
