"""What `cmake --install` and `cpack` deliver, in the hands of a user without root."""

import filecmp
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, ROOT, run, summary

LIBRARIES = ["liblockstep", "liblockstep_base", "liblockstep_potential"]
MODEL = ROOT / "tests/fixtures/formats/nequip-v1.safetensors"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}


def library(prefix, name):
    (path,) = prefix.rglob(f"{name}.so")
    return path


@pytest.fixture(scope="module")
def exports(user, prefix):
    """For each library, the version of each symbol."""

    def read(name):
        lines = user.run("nm", "--dynamic", "--defined-only", library(prefix, name)).splitlines()
        symbols = [symbol for _, kind, symbol in map(str.split, lines) if kind != "A"]  # A is a version
        return dict(symbol.partition("@@")[::2] for symbol in symbols)

    return {name: read(name) for name in LIBRARIES}


def test_the_archive_holds_what_cmake_installs(user, archive, prefix, tmp_path):
    assert re.fullmatch(r"lockstep-\d+\.\d+\.\d+-linux-\w+\.tar\.gz", archive.name)
    user.run("sha256sum", "--check", f"{archive}.sha256")
    assert (prefix / "bin/lockstep").stat().st_uid != 0
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", tmp_path], check=True)
    files = files_in(tmp_path)
    assert files == files_in(prefix)
    assert filecmp.cmpfiles(tmp_path, prefix, files, shallow=False)[1:] == ([], [])


def test_it_has_the_headers_the_manual_the_licence_and_the_pair_style(prefix):
    assert files_in(prefix / "include") == files_in(ROOT / "include")
    assert files_in(prefix / "share/lockstep/lammps") == files_in(ROOT / "lammps")
    manual = prefix / "share/doc/lockstep"
    assert files_in(manual / "docs") == files_in(ROOT / "docs")
    for name in ("LICENSE", "README.md"):
        assert (manual / name).read_bytes() == (ROOT / name).read_bytes()


def test_nothing_leads_back_to_the_checkout(user, prefix):
    for binary in [prefix / "bin/lockstep", *(library(prefix, name) for name in LIBRARIES)]:
        dynamic = user.run("readelf", "--dynamic", binary)
        assert str(PROGRAM.parent) not in dynamic
        assert binary.suffix != ".so" or f"soname: [{binary.name}.0]" in dynamic
        for found in re.findall(r"liblockstep\S* => (\S+)", user.run("ldd", binary)):
            assert Path(found).is_relative_to(prefix)
    for pattern in ("*.pc", "lockstep*.cmake"):
        assert {str(ROOT) in path.read_text() for path in prefix.rglob(pattern)} == {False}


def test_the_public_symbols_are_those_of_the_headers(prefix, exports):
    headers = "".join(path.read_text() for path in prefix.glob("include/lockstep/*.h"))
    declared = re.findall(r"^LS_API\b[^(;]*?(\w+)\(", headers, re.MULTILINE)
    public = [
        symbol
        for symbols in exports.values()
        for symbol, version in symbols.items()
        if not version.startswith("ls_private_")
    ]
    assert sorted(public) == sorted(declared)
    assert [
        symbol for symbols in exports.values() for symbol in symbols if not symbol.startswith("ls_")
    ] == []


def test_each_released_symbol_is_still_in_its_library(exports):
    released = map(str.split, Path(__file__).with_name("released_symbols.txt").read_text().splitlines())
    assert [symbol for name, symbol in released if symbol not in exports[name]] == []


def test_it_trains_the_same_model_on_two_ranks(user, prefix, tmp_path):
    assert "libmpi" not in user.run("ldd", prefix / "bin/lockstep")
    config = prefix / "share/doc/lockstep/examples/aspirin/config.yaml"
    arguments = ["train", config, "++trainer.max_steps=3", "run=[train]", "--threads", 1]
    user.run(prefix / "bin/lockstep", *arguments, "--ranks", 2, "--out", "run")
    assert (summary(user.home / "run")["ranks"], summary(user.home / "run")["steps"]) == (2, 3)
    run(*arguments, "--out", tmp_path)
    assert filecmp.cmp(user.home / "run/model.safetensors", tmp_path / "model.safetensors", shallow=False)


@pytest.fixture(scope="module")
def by_cmake(user, prefix):
    user.run(
        "cmake", "-S", prefix / "share/doc/lockstep/examples/c", "-B", "c", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    user.run("cmake", "--build", "c")
    return user.home / "c"


@pytest.mark.parametrize(
    ("example", "package", "word"),
    [("your_loop", "lockstep", "y = "), ("inference", "lockstep_potential", "energy")],
)
def test_an_example_builds_through_cmake_and_pkg_config(user, prefix, by_cmake, example, package, word):
    folder = library(prefix, "liblockstep").parent
    flags = user.run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=f"{folder}/pkgconfig")
    flags = [*shlex.split(flags), f"-Wl,-rpath,{folder}", "-lm", "-ffp-contract=off", "-o", example]
    user.run(os.environ.get("CC", "cc"), prefix / f"share/doc/lockstep/examples/c/{example}.c", *flags)
    model = user.home / MODEL.name
    model.write_bytes(MODEL.read_bytes())
    model.chmod(0o644)
    arguments = [model] * (example == "inference")
    output = user.run(user.home / example, *arguments)
    assert word in output
    assert user.run(by_cmake / example, *arguments) == output
