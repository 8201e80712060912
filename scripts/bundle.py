"""Makes an installed Lockstep need nothing but glibc. It copies in the other libraries, with their licences.

Usage: python bundle.py TOOLS LIBRARIES COMMAND LIBRARY_FOLDER LICENCE_FOLDER

TOOLS and LIBRARIES are the two conda environments of `scripts/setup.sh portable`. The rest is installed.

A process also loads the site's MPI, a GPU's driver or torch, which have their own libxml2, zlib and so on.
So our copies get new names, and so do their symbols. auditwheel would rename only the files, leave out zlib
and expat, and do nothing for the archive.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.")
# With one OpenMP in a process, our threads are torch's and LAMMPS's too. Its releases are compatible.
SHARED_WITH_HOST = {"libgomp.so.1"}
NOTICE = """\
These libraries come with Lockstep. Each is conda-forge's build, with its name, its symbols' names and its
search path changed. The recipe in each conda package gives the address of its source. The licences are in
the folders here.

"""

Package = dict[str, Any]


def output_of(*command: str | Path, **variables: str) -> str:
    return subprocess.check_output(command, text=True, env=os.environ | variables)


def needed_libraries(command: Path, libraries: Path) -> dict[str, Path]:
    """The files by their sonames, but for glibc's and our own."""
    listing = output_of("ldd", command, LD_LIBRARY_PATH=str(libraries / "lib"))
    needed = {
        name: Path(path).resolve()
        for name, path in re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?\n", listing)
        if name.startswith("lib") and not name.startswith("liblockstep") and not GLIBC.match(name)
    }
    for name, path in needed.items():
        if not path.is_relative_to(libraries):
            sys.exit(f"bundle: {name} is {path}, and should be in {libraries}")
    return needed


def defined_symbols(tools: Path, library: Path) -> set[str]:
    nm = tools / f"bin/{platform.machine()}-conda-linux-gnu-nm"
    lines = output_of(nm, "--dynamic", "--defined-only", library).splitlines()
    return {name.partition("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}  # A: a version


def relink(tools: Path, binaries: list[Path], names: dict[str, str], symbols: set[str]) -> None:
    """Points each binary at the renamed libraries and symbols, in the folder of the last one."""

    def patch(binary: Path, *options: str) -> None:
        subprocess.run([tools / "bin/patchelf", *options, binary], check=True)

    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{symbol} lockstep_{symbol}\n" for symbol in sorted(symbols))
        table.flush()
        for binary in binaries:
            patch(binary, "--rename-dynamic-symbols", table.name)
            patch(binary, *(word for pair in names.items() for word in ("--replace-needed", *pair)))
            patch(binary, "--set-rpath", f"$ORIGIN/{os.path.relpath(binaries[-1].parent, binary.parent)}")
            if binary.name in names.values():
                patch(binary, "--set-soname", binary.name)


def package_of(environment: Path, file: Path) -> Package:
    packages: list[Package] = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    return next(package for package in packages if str(file.relative_to(environment)) in package["files"])


def licence_files(environment: Path, package: Package) -> list[Path]:
    """GCC installs its own, and SQLite, which is in the public domain, has none."""
    packed = Path(package["link"]["source"], "info")
    if not packed.is_dir():
        sys.exit(f"bundle: conda's cache has lost {packed}: remove {environment}, and build again")
    installed = [environment / name for name in package["files"] if name.startswith("share/licenses/")]
    return [file for file in packed.glob("licenses/**/*") if file.is_file()] + installed


def write_licences(tools: Path, libraries: Path, needed: dict[str, Path], folder: Path) -> None:
    lines = []
    for name, file in sorted(needed.items()):
        package = package_of(libraries, file)
        files = licence_files(libraries, package)
        if package["license"].startswith("GPL-3.0"):  # GCC's package has only its exception to that text
            files += licence_files(tools, package_of(tools, tools / "bin/patchelf"))

        (folder / package["name"]).mkdir(parents=True, exist_ok=True)
        for licence in files:
            shutil.copyfile(licence, folder / package["name"] / licence.name)
        lines.append("{}: {name} {version} {build}, under {license}\n".format(name, **package))
    (folder / "README").write_text(NOTICE + "".join(lines))


def main(tools: Path, libraries: Path, command: Path, library_folder: Path, licence_folder: Path) -> None:
    needed = needed_libraries(command, libraries)
    private = needed.keys() - SHARED_WITH_HOST
    names = {name: name.replace(".so", "-lockstep.so", 1) for name in private}
    symbols = {symbol for name in private for symbol in defined_symbols(tools, needed[name])}

    ours = [file for file in library_folder.glob("liblockstep*") if not file.is_symlink()]
    copies = [Path(shutil.copy(needed[name], library_folder / names.get(name, name))) for name in needed]
    relink(tools, [command, *ours, *copies], names, symbols)
    write_licences(tools, libraries, needed, licence_folder)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
