"""Runs the program as a user would. The environment's LOCKSTEP names it, and LS_MPIEXEC its launcher."""

import csv
import json
import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LOCKSTEP", ROOT / "build/lockstep")).resolve()
CASES = ROOT / "tests/fixtures/nequip"
TIMEOUT = 120
MODEL = "training_module.model"


def run(*arguments, status=0, env=None, cwd=None, launcher=(), timeout=TIMEOUT):
    result = subprocess.run(
        [*launcher, PROGRAM, *map(str, arguments)],
        env=os.environ | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert status is None or result.returncode == status, result.stderr
    return result


def refusal(*arguments, **options):
    """The one message of a command that must be refused before it does anything."""
    result = run(*arguments, status=2, **options)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


@cache
def has_isa(name):
    result = run("train", "no-config", env={"LS_ISA": name}, status=2)
    return "LS_ISA" not in result.stderr


def isas():
    return [name for name in ("generic", "avx2", "avx512", "neon") if has_isa(name)]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def logged(folder, name):
    with (folder / "metrics.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file) if row[name]]


def under_mpiexec(ranks):
    """Options for run(), as a job script would start the program. Each rank prints its own exit status."""
    env = {
        "HWLOC_COMPONENTS": "-opencl",  # or an OpenCL driver takes over the launcher's signals
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "OMPI_MCA_plm_rsh_agent": "false",
        "HYDRA_IFACE": "lo",
        "FI_TCP_IFACE": "lo",
        "UCX_TLS": "self,sm",
    }
    report = '"$@"; echo "rank ended with $?"'
    mpiexec = os.environ.get("LS_MPIEXEC", "mpiexec")
    return {"launcher": [mpiexec, "-n", str(ranks), "sh", "-c", report, "sh"], "env": env}
