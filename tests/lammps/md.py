"""Runs a real LAMMPS. The environment's LAMMPS names it, and MPIEXEC its launcher."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers
from program import ROOT, TIMEOUT, under_mpiexec
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from lockstep._inference import Model, Workspace

LAMMPS = os.environ.get("LAMMPS", ROOT / "build/lammps/lmp_lockstep")
TYPES = ["O", "H", "C"]  # the models have H, C, O
PRESSURE_UNIT = {"metal": 1.6021765e6, "real": 68568.415}  # LAMMPS's own, for an energy over a volume
VOIGT = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])
SHARING_CORES = {
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "passive",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


class Result(NamedTuple):
    energy: float
    virial: np.ndarray  # xx, yy, zz, xy, xz, yz
    atom_energies: np.ndarray
    forces: np.ndarray
    atom_virials: np.ndarray


def write_model(architecture, path="model.safetensors", dtype="float64", history=None, **changes):
    """A small stored model, with ZBL and unequal cutoffs, in another precision or unit."""
    source = ROOT / f"tests/fixtures/formats/{architecture}-v1.safetensors"
    with safe_open(source, "numpy") as file:
        metadata = file.metadata()
    metadata["model"] = json.dumps(json.loads(metadata["model"]) | {"model_dtype": dtype} | changes)
    if history:
        metadata["history"] = json.dumps(history)
    tensors = {name: t.astype(dtype) if t.dtype == np.float32 else t for name, t in load_file(source).items()}
    save_file(tensors, path, metadata)


def write_committee(architecture, path="model.safetensors", **changes):
    """The stored model, and two more with shaken weights."""
    write_model(architecture, path, **changes)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    metadata["model"] = json.dumps(json.loads(metadata["model"]) | {"committee": 3})
    metadata |= {"format_version": "2", "calibration": json.dumps({"energy": None, "forces": 1.5})}

    random, first = np.random.default_rng(0), load_file(path)
    others = {
        f"member{k}.{name}": values * random.normal(1, 0.1 * ("mlp" in name), values.shape)
        for k in (2, 3)
        for name, values in first.items()
    }
    save_file(first | others, path, metadata)


def crystal(counts, tilt=0.0, seed=0):
    """H, C and O on a shaken grid, in a cell of the shape that LAMMPS requires."""
    random = np.random.default_rng(seed)
    sites = np.indices(counts).reshape(3, -1).T
    fractions = (sites + 0.1 + 0.4 * random.random(sites.shape)) / counts
    a, b, c = 1.9 * np.array(counts)
    cell = [[a, 0, 0], [tilt * a, b, 0], [-0.5 * tilt * a, tilt * b, c]]
    symbols = random.permutation(np.resize(TYPES, len(sites)))
    return Atoms(symbols, scaled_positions=fractions, cell=cell, pbc=True)


def by_library(atoms, path="model.safetensors"):
    found = Workspace(Model(path), 1, 0).evaluate(atoms, with_atom_virials=True)
    atom_virials = found.atom_virials[:, VOIGT[0], VOIGT[1]]
    return Result(found.energy, found.virial[VOIGT], found.atom_energies, found.forces, atom_virials)


def system(atoms, units="metal", masses=None):
    """Writes a data file, and returns the commands that read it."""
    (a, _, _), (xy, b, _), (xz, yz, c) = atoms.cell.array.tolist()
    lines = ["test", f"{len(atoms)} atoms", f"{len(TYPES)} atom types"]
    lines += [f"0 {side!r} {axis}lo {axis}hi" for axis, side in zip("xyz", (a, b, c), strict=True)]
    lines += [f"{xy!r} {xz!r} {yz!r} xy xz yz"] * bool(xy or xz or yz)
    lines += ["", "Atoms", ""]
    for number, atom in enumerate(atoms, start=1):
        lines += [f"{number} {TYPES.index(atom.symbol) + 1} {' '.join(map(repr, atom.position.tolist()))}"]
    Path("atoms.data").write_text("\n".join(lines) + "\n")
    masses = masses or [atomic_masses[atomic_numbers[symbol]] for symbol in TYPES]
    boundary = " ".join("p" if periodic else "f" for periodic in atoms.pbc)
    commands = [f"units {units}", f"boundary {boundary}", "read_data atoms.data"]
    return "\n".join(commands + [f"mass {k} {mass}" for k, mass in enumerate(masses, start=1)]) + "\n"


def pair_style(path="model.safetensors", options=""):
    return f"pair_style lockstep {options}\npair_coeff * * {path} {' '.join(TYPES)}\n"


def lammps(script, ranks=1, fails=False, arguments=()):
    """All that it prints."""
    Path("in.test").write_text(script)
    launch = under_mpiexec(ranks)
    done = subprocess.run(
        [*launch["launcher"][:3], LAMMPS, "-in", "in.test", "-log", "none", *arguments],
        env=os.environ | launch["env"] | SHARING_CORES,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert (done.returncode != 0) == fails, done.stdout
    return done.stdout


def measuring(steps=0):
    """Commands that run, and save the last step for measured()."""
    totals = " ".join(f"$({name}:%.17g)" for name in ["pe", "vol", *(f"c_p[{k}]" for k in range(1, 7))])
    return f"""
compute e all pe/atom
compute s all stress/atom NULL virial
compute p all pressure NULL virial
thermo_style custom step pe c_p[*]
dump last all custom {max(steps, 1)} atoms.dump id type proc x y z c_e fx fy fz c_s[*]
dump_modify last sort id format float %.17g
run {steps}
print "{totals}" file totals.txt
"""


def measured(units="metal"):
    """The results, and the atoms as they ended, each tagged with its rank."""
    energy, volume, *pressure = np.loadtxt("totals.txt")
    box, table = Path("atoms.dump").read_text().split("ITEM: BOX BOUNDS")[-1].split("ITEM: ATOMS")
    rows = np.loadtxt(table.splitlines()[1:], ndmin=2)
    bounds = np.loadtxt(box.splitlines()[1:])
    xy, xz, yz = bounds[:, 2] if bounds.shape[1] == 3 else (0, 0, 0)
    a, b, c = bounds[:, 1] - bounds[:, 0] - [abs(xy) + abs(xz), abs(yz), 0]
    atoms = Atoms(
        [TYPES[int(number) - 1] for number in rows[:, 1]],
        rows[:, 3:6],
        cell=[[a, 0, 0], [xy, b, 0], [xz, yz, c]],
        pbc=[side == "pp" for side in box.splitlines()[0].split()[-3:]],
        tags=rows[:, 2],
    )
    unit = PRESSURE_UNIT[units]
    virial = np.array(pressure) * volume / unit
    return Result(energy, virial, rows[:, 6], rows[:, 7:10], -rows[:, 10:] / unit), atoms


def assert_agree(got, wanted, tolerance=1e-11):
    """Relative to each quantity's largest entry. Only the order of sums differs, hence the tolerance."""
    for name, mine, theirs in zip(Result._fields, got, wanted, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=tolerance * np.abs(theirs).max(), err_msg=name)
