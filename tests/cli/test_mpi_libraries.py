"""One build under each of Debian's two MPIs: our declarations, and which library is chosen."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import PROGRAM, ROOT, TIMEOUT, refusal, run, summary, under_mpiexec

pytestmark = pytest.mark.skipif(
    not (shutil.which("mpicc.openmpi") and shutil.which("mpicc.mpich")),
    reason="it needs Debian's Open MPI and MPICH",
)
NAMES = {"openmpi": "Open MPI", "mpich": "MPICH"}
OTHER = {"openmpi": "mpich", "mpich": "openmpi"}
each_family = pytest.mark.parametrize("family", NAMES)

DECLARATIONS = """
#include <mpi.h>

#include "engine/world/transport/mpi_api.h"

#define HOLDS(condition, name) _Static_assert(condition, #name);
#define FITS(type) HOLDS(sizeof(type) <= sizeof(ls_mpi_handle), type)
FITS(MPI_Comm) FITS(MPI_Datatype) FITS(MPI_Errhandler) FITS(MPI_Request)
HOLDS(MPI_MAX_ERROR_STRING <= LS_MPI_LONGEST_TEXT, error)
HOLDS(MPI_MAX_LIBRARY_VERSION_STRING <= LS_MPI_LONGEST_TEXT, version)

#define ls_mpi_comm MPI_Comm
#define ls_mpi_datatype MPI_Datatype
#define ls_mpi_errhandler MPI_Errhandler
#define ls_mpi_request MPI_Request
#define ls_mpi_status MPI_Status
#define SAME_TYPE(result, name, parameters) \\
    HOLDS(__builtin_types_compatible_p(__typeof__(name), result parameters), name)
#define SAME_CONSTANT(name, value) HOLDS(name == (value), name)
#ifdef OPEN_MPI
#define SAME_HANDLE(name, standard, symbol, value) HOLDS((void *)standard == (void *)&symbol, name)
#define SAME_VALUE(name, standard, type, open_mpi, mpich) HOLDS(standard == (type)(open_mpi), name)
#else
#define SAME_HANDLE(name, standard, symbol, value) HOLDS(standard == (value), name)
#define SAME_VALUE(name, standard, type, open_mpi, mpich) HOLDS(standard == (type)(mpich), name)
HOLDS(MPI_DUP_FN == MPIR_Dup_fn, the_mark_of_the_family)
#endif

LS_MPI_FUNCTIONS(SAME_TYPE) LS_MPI_CONSTANTS(SAME_CONSTANT)
LS_MPI_HANDLES(SAME_HANDLE) LS_MPI_VALUES(SAME_VALUE)
"""
SLIPS = """
SAME_TYPE(int, MPI_Cancel, (ls_mpi_request))
SAME_HANDLE(wrong_handle, MPI_COMM_WORLD, ompi_mpi_comm_self, 0x44000001)
SAME_VALUE(wrong_value, MPI_ANY_SOURCE, int, -2, -1)
"""

# It hides MPI's symbols from the rest of the process, as a Python module may.
HOST = """
import ctypes, sys
lockstep, mpi = map(ctypes.CDLL, sys.argv[1:])
assert mpi.MPI_Init(None, None) == 0
world = ctypes.c_void_p()
assert lockstep.ls_world_create(None, ctypes.byref(world)) == 0
lockstep.ls_mpi_library.restype = ctypes.c_char_p
line = f"{lockstep.ls_world_size(world)} {lockstep.ls_mpi_library().decode().split()[0]} "
sys.stdout.write(line)  # in one piece, or the ranks' words may interleave
lockstep.ls_world_destroy(world)
assert mpi.MPI_Finalize() == 0
"""


@pytest.fixture(autouse=True)
def _nothing_is_named(monkeypatch):
    monkeypatch.delenv("LS_MPIEXEC", raising=False)


def first_on_path(family, folder):
    (folder / "mpiexec").symlink_to(shutil.which(f"mpiexec.{family}"))
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def mpi_line(env):
    return next(line for line in run("--version", env=env).stdout.splitlines() if line.startswith("  MPI"))


@each_family
def test_our_declarations_are_those_of_mpi_h(family):
    def complaints(text):
        command = [f"mpicc.{family}", f"-I{ROOT / 'src'}", "-fsyntax-only", "-w", "-x", "c", "-"]
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        return [line for line in result.stderr.splitlines() if "error" in line]

    assert complaints(DECLARATIONS) == []
    assert len(complaints(DECLARATIONS + SLIPS)) == 3


def test_a_lone_process_loads_no_mpi(work):
    tracing = {"LD_DEBUG": "files"}
    assert "libmpi" not in run("train", "config.yaml", "--dry-run", env=tracing).stderr
    assert "libmpi" in run("--version", env=tracing).stderr


@each_family
def test_the_first_mpiexec_on_the_path_decides_unless_one_is_named(family, tmp_path):
    env = first_on_path(family, tmp_path)
    assert NAMES[family] in mpi_line(env)
    assert NAMES[OTHER[family]] in mpi_line(env | {"LS_MPIEXEC": f"mpiexec.{OTHER[family]}"})


@each_family
def test_ranks_take_the_library_of_the_launcher_that_started_them(family, work, trained):
    options = under_mpiexec(2)
    options["launcher"][0] = f"mpiexec.{family}"
    options["env"] |= {"LS_MPIEXEC": f"mpiexec.{OTHER[family]}"}
    run("train", "config.yaml", "--out", "run", **options)
    assert summary(work / "run")["ranks"] == 2
    assert Path("run/model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


def test_the_variables_of_a_launcher_that_is_out_of_sight_choose_the_family(tmp_path):
    assert "MPICH" in mpi_line(first_on_path("openmpi", tmp_path) | {"PMI_SIZE": "1", "PMI_RANK": "0"})


@pytest.mark.parametrize(("family", "library"), [("openmpi", "libmpi.so.40"), ("mpich", "libmpich.so.12")])
def test_an_mpi_that_the_program_has_started_is_the_one_joined(family, library):
    env = os.environ | under_mpiexec(2)["env"] | {"LS_MPI_LIBRARY": "never-opened.so"}
    program = [sys.executable, "-S", "-c", HOST, PROGRAM.parent / "liblockstep.so", library]
    job = subprocess.run(
        [f"mpiexec.{family}", "-n", "2", *program],
        env=env,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert job.stdout.split() == ["2", NAMES[family].split()[0]] * 2, job.stderr


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"LS_MPIEXEC": "absent"}, "LS_MPIEXEC=absent is not a program"),
        ({"LS_MPI_LIBRARY": "/absent.so"}, "/absent.so: cannot open"),
        ({"LS_MPI_LIBRARY": "libm.so.6"}, "lacks MPI_Get_library_version"),
        ({"LS_MPI_LIBRARY": "libmpich.so.12"}, "name it with LS_MPIEXEC"),
    ],
)
def test_ranks_are_refused_with_the_reason_that_there_is_no_mpi(env, cause, work):
    assert cause in refusal("train", "config.yaml", "--ranks=2", env=env)
    assert cause in mpi_line(env)


def test_a_broken_library_beside_the_launcher_is_named_and_not_replaced_by_the_systems(tmp_path):
    for name in ("bin/mpiexec", "lib/libmpi.so.40"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch(mode=0o755)
    assert "lib/libmpi.so.40: file too short" in mpi_line({"LS_MPIEXEC": str(tmp_path / "bin/mpiexec")})
