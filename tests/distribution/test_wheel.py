"""The files of dist/, in a bare Debian and beside this machine's MPIs. `make test-wheel` runs this."""

import gzip
import platform
import re
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest
from devices import SHARED_KERNELS, TEST_DEVICE
from newcomer import BARE_ROOT, DEMO, ROOT, BareNewcomer, Newcomer
from program import PROGRAM, summary, under_mpiexec

MACHINE = platform.machine()
SHORT = ("train", DEMO, "++trainer.max_steps=5", "run=[train]", *SHARED_KERNELS)

# Takes the major version of CUDA's driver, and files of kernels. Prints the NVRTC that compiled them.
COMPILE = """
import ctypes, pathlib, sys
from lockstep import _native
base = _native.library("lockstep_base")
nvrtc = ctypes.create_string_buffer(4096)
_native.check(base.ls_nvrtc_open(int(sys.argv[1]), 90, nvrtc))
for file in sys.argv[2:]:
    binary = (ctypes.c_void_p * 4)()
    _native.check(base.ls_nvrtc_compile(nvrtc, pathlib.Path(file).read_bytes(), binary, None))
    assert ctypes.string_at(binary[0], 4) == b"\\x7fELF"
print(nvrtc.raw[nvrtc.raw.index(b"NVRTC ") :].split()[1].decode())
"""


def newest(pattern):
    return max(ROOT.glob(f"dist/{pattern}"), key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="module")
def wheel():
    return newest(f"lockstep_ddp-*-py3-none-manylinux_2_28_{MACHINE}.whl")


def with_wheel(kind, folder, requirement):
    user = kind(folder)
    user.install(requirement)
    user.copy_examples()
    return user


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    """With the wheel, and no extra."""
    return with_wheel(BareNewcomer, tmp_path_factory.mktemp("bare"), wheel)


@pytest.fixture(scope="module")
def equipped(wheel, tmp_path_factory):
    return with_wheel(BareNewcomer, tmp_path_factory.mktemp("equipped"), f"{wheel}[ase,mpi]")


@pytest.fixture(scope="module")
def host(wheel, tmp_path_factory):
    """On this machine, which has both of Debian's MPIs and an OpenCL."""
    return with_wheel(Newcomer, tmp_path_factory.mktemp("host"), wheel)


@pytest.fixture(scope="module")
def expected(host):
    """The short run's model, from the build that the other suites test."""
    host.run(PROGRAM, *SHORT, "--out=expected", "--threads=1")
    return host.model("expected")


def field(user, name, **env):
    return re.search(rf"(?m)^  {name} +(.*)", user.run("lockstep", "--version", **env))[1]


# The file


def test_it_is_small_and_has_each_library_once_with_its_licence(wheel):
    assert wheel.stat().st_size < 25e6
    contents = zipfile.ZipFile(wheel)
    libraries = [Path(name).name for name in contents.namelist() if ".so" in name]
    bundled = [name.replace("-lockstep", "") for name in libraries if not name.startswith("liblockstep")]
    (notice,) = (name for name in contents.namelist() if name.endswith("licenses/bundled/README"))
    assert "libgomp.so.1" in bundled
    assert sorted(bundled) == re.findall(r"(?m)^(lib\S+):", contents.read(notice).decode())


def test_no_bundled_symbol_can_stand_in_for_one_of_the_hosts(host):
    (folder,) = host.folder.glob("venv/lib/*/site-packages/lockstep/_bin")
    listing = host.run("nm", "--dynamic", "--defined-only", *folder.glob("*-lockstep.so*"))
    names = re.findall(r"(?m)^\w+ [^A] (\S+)", listing)  # A is a version
    assert "lockstep_inflate" in {name.partition("@")[0] for name in names}
    assert [name for name in names if not name.startswith("lockstep_")] == []


def test_it_trains_on_the_oldest_glibc_of_its_tag(host, expected):
    glibc = ROOT / f".tools/portable/tools/{MACHINE}-conda-linux-gnu/sysroot/lib64"
    (program,) = host.folder.glob("venv/lib/*/site-packages/lockstep/_bin/lockstep")
    loader = [glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", glibc]
    host.run(*loader, program, *SHORT, "--out=old", "--threads=2", LD_BIND_NOW=1)
    assert host.model("old") == expected


# In the bare root


def test_the_root_has_no_compiler_no_mpi_and_few_of_our_libraries():
    names = ("bin/*cc", "bin/ld", "bin/mpiexec", "lib/*/libgomp*", "lib/*/libarchive*", "lib/*/libjansson*")
    assert (BARE_ROOT / "usr/bin/python3").is_symlink()
    assert [path for name in names for path in BARE_ROOT.glob(f"usr/{name}")] == []


def test_with_numpy_alone_it_trains_and_says_what_the_rest_needs(bare, expected):
    installed = set(re.findall(r"(\S+)==", bare.run("pip", "list", "--format=freeze")))
    assert installed - {"pip", "setuptools"} == {"lockstep-ddp", "numpy"}
    bare.run("lockstep", *SHORT, "--out=short")
    assert bare.model("short") == expected

    assert "pip install mpich" in field(bare, "MPI")
    assert "pip install mpich" in bare.run("lockstep", *SHORT, "--ranks=2", status=2)
    assert field(bare, "NVRTC").startswith("none")
    assert "pip install ase" in bare.run("python", "-c", "import lockstep.ase", status=1)
    assert "exists" in bare.run("python", "-m", "lockstep.examples", status=1)


@pytest.mark.parametrize(
    "name",
    [
        *(f"inputs/{name}" for name in ("compressed.xyz.bz2", "compressed.xyz.gz", "compressed.xyz.xz")),
        *("inputs/sgdml.npz", "dft/vasp/vasprun.xml", "dft/ase/frames.db.gz", "dft/ase/frames.aselmdb.gz"),
    ],
)
def test_each_bundled_library_reads_what_the_systems_does(bare, host, name):
    file = Path(shutil.copy(ROOT / "tests/fixtures" / name, bare.folder))
    if name.startswith("dft/ase"):  # a database is read in place
        file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
        file = file.with_suffix("")
    bare.run("lockstep", "convert", file.name, "-o", f"{file.name}.out.xyz")
    host.run("env", f"--chdir={bare.folder}", PROGRAM, "convert", file.name, "-o", f"{file.name}.system.xyz")
    assert Path(f"{file}.out.xyz").read_text() == Path(f"{file}.system.xyz").read_text()


def test_the_demo_trains_to_the_same_bytes_on_two_ranks_and_ase_runs_it(equipped):
    assert re.fullmatch(r"MPICH .*\(/home/venv/bin/mpiexec.*\)", field(equipped, "MPI"))
    equipped.run("lockstep", "train", DEMO, "--out=one", "--threads=1")
    equipped.run("lockstep", "train", DEMO, "--out=two", "--threads=1", "--ranks=2")
    assert summary(equipped.folder / "two")["ranks"] == 2
    assert equipped.model("two") == equipped.model("one")
    equipped.assert_dynamics_conserve_energy("two")


def test_python_finds_the_extras_mpi_in_an_environment_that_is_not_activated(equipped, expected):
    program = "import lockstep, sys; lockstep.train(sys.argv[1], sys.argv[2:], out='python', ranks=2)"
    equipped.run("venv/bin/python", "-c", program, *SHORT[1:], PATH="/usr/bin")
    assert summary(equipped.folder / "python")["ranks"] == 2
    assert equipped.model("python") == expected


def test_the_command_saves_on_a_signal(equipped):
    command = ["lockstep", "train", DEMO, "trainer.max_epochs=9999", "--ranks=2", "--out=stopped"]
    with subprocess.Popen(equipped.words(command, {}), stdout=subprocess.PIPE, text=True) as run:
        assert any(line.split()[:1] == ["0"] for line in run.stdout)
        run.send_signal(signal.SIGTERM)
        run.communicate(timeout=120)
    assert run.returncode == 75


def test_the_oldest_mpich_of_the_extra_gives_the_same_bytes(wheel, expected, tmp_path):
    (oldest,) = re.findall(r"mpich>=([\d.]+)", (ROOT / "pyproject.toml").read_text())
    user = with_wheel(BareNewcomer, tmp_path, wheel)
    user.install(f"mpich=={oldest}")
    assert oldest in field(user, "MPI")
    user.run("lockstep", *SHORT, "--out=two", "--ranks=2")
    assert user.model("two") == expected


def test_the_archive_needs_no_more_than_the_wheel(bare, expected):
    archive = Path(shutil.copy(newest(f"lockstep-*-linux-{MACHINE}.tar.gz"), bare.folder))
    bare.run("tar", "-xf", archive.name)
    bare.run(f"{archive.name.removesuffix('.tar.gz')}/bin/lockstep", *SHORT, "--out=archive")
    assert bare.model("archive") == expected


# Beside this machine's MPIs and devices


@pytest.mark.parametrize(("family", "name"), [("openmpi", "Open MPI"), ("mpich", "MPICH")])
def test_it_runs_under_the_first_mpiexec_on_the_path(host, expected, family, name, tmp_path):
    (tmp_path / "mpiexec").symlink_to(shutil.which(f"mpiexec.{family}"))
    path = f"{tmp_path}:{host.folder}/venv/bin:/usr/bin"
    assert field(host, "MPI", PATH=path).startswith(name)

    ours, theirs = f"ours-{family}", f"theirs-{family}"
    host.run("lockstep", *SHORT, f"--out={ours}", "--ranks=2", PATH=path)
    host.run(
        f"mpiexec.{family}",
        "-n",
        "2",
        "lockstep",
        *SHORT,
        f"--out={theirs}",
        PATH=path,
        **under_mpiexec(2)["env"],
    )
    for run in (ours, theirs):
        assert summary(host.folder / run)["ranks"] == 2
        assert host.model(run) == expected


@pytest.fixture(scope="module")
def device_run(host):
    host.run("lockstep", *SHORT, "--out=device", f"--device={TEST_DEVICE}", LS_KERNEL_DUMP="kernels")
    return host.folder / "device"


def test_a_device_gives_the_same_bytes(host, device_run, expected):
    assert summary(device_run)["device"].startswith(TEST_DEVICE)
    assert host.model(device_run) == expected


def test_the_extras_nvrtcs_compile_that_runs_kernels_with_no_toolkit(wheel, device_run, tmp_path):
    user = with_wheel(BareNewcomer, tmp_path, f"{wheel}[cuda]")
    folder = shutil.copytree(device_run.with_name("kernels"), tmp_path / "kernels")
    files = [file.relative_to(tmp_path) for file in folder.glob("*.cl")]
    assert files

    assert re.findall(r"(\d+)\.\d+ \(/home/venv/", field(user, "NVRTC")) == ["13", "12"]
    for driver in ("12", "13"):
        assert user.run("python", "-c", COMPILE, driver, *files).startswith(f"{driver}.")

    user.install("nvidia-cuda-nvrtc==13.0.88")  # torch 2.13's, which cannot find its own builtins
    assert user.run("python", "-c", COMPILE, "13", files[0]) == "13.0\n"
