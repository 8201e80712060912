"""include/lockstep/potential.h, as objects that own their handles."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lockstep import _native
from lockstep.errors import ArgumentError, InputError, LockstepError

Floats = NDArray[np.float64]

_LS_F32 = 0

_function = partial(_native.function, "lockstep_potential")
_checked = partial(_native.checked, "lockstep_potential")
_load = _checked("ls_potential_load_head", c_char_p, c_char_p, c_void_p)
_energy_in_ev = _checked("ls_potential_energy_in_ev", c_void_p, c_void_p)
_create_workspace = _checked("ls_workspace_create", c_void_p, c_void_p, c_void_p)
_evaluate = _checked("ls_workspace_evaluate", c_void_p, c_void_p, c_void_p)
_evaluate_batch = _checked("ls_workspace_evaluate_batch", c_void_p, c_size_t, c_void_p, c_void_p, c_void_p)
_heat_flux = _checked("ls_workspace_heat_flux", c_void_p, c_void_p, c_void_p, c_void_p, c_void_p)
_features = _checked("ls_workspace_features", c_void_p, c_void_p, c_void_p)


class _Options(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("threads", c_size_t), ("skin", c_double), ("device", c_char_p))


class Atoms(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("atom_count", c_size_t),
        ("atomic_numbers", c_void_p),
        ("species", c_void_p),
        ("positions", c_void_p),
        ("cell", c_double * 9),
        ("periodic", c_bool * 3),
    )


class Results(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("atom_energies", c_void_p),
        ("forces", c_void_p),
        ("atom_virials", c_void_p),
        ("energy", c_double),
        ("virial", c_double * 9),
        ("stress", c_double * 9),
        ("forces_std", c_void_p),
        ("max_forces_std", c_double),
        ("energy_std", c_double),
    )


class Evaluation(NamedTuple):
    energy: float
    atom_energies: Floats  # [atoms]
    forces: Floats  # [atoms, 3]
    virial: Floats  # [3, 3]
    stress: Floats  # [3, 3]; NaN if the cell has no volume
    atom_virials: Floats | None  # [atoms, 3, 3]
    forces_std: Floats  # [atoms]; like the next, NaN unless the model is a committee
    energy_std: float


class Model:
    """An ls_potential."""

    def __init__(self, path: str, head: str | None = None) -> None:
        if "\0" in path:
            raise InputError(f"the path {path!r} has a null character")
        if head and "\0" in head:
            raise InputError(f"the head {head!r} has a null character")

        self.handle = c_void_p()
        _load(os.fsencode(path), None if head is None else head.encode(), byref(self.handle))
        _release_with(self, "ls_potential_destroy", self.handle)

        name = _function("ls_potential_species_name", c_char_p, c_void_p, c_size_t)
        self.species = tuple(
            name(self.handle, i).decode() for i in range(self._get("species_count", c_size_t))
        )
        self.members: int = self._get("member_count", c_size_t)
        self.feature_count: int = self._get("feature_count", c_size_t)
        self.cutoff: float = self._get("cutoff", c_double)
        self.energy_unit: str = self._get("energy_unit", c_char_p).decode()
        self.precision = "float32" if self._get("precision", c_int) == _LS_F32 else "float64"

    def _get(self, name: str, result: Any) -> Any:
        return _function(f"ls_potential_{name}", result, c_void_p)(self.handle)

    def energy_unit_in_ev(self) -> float:
        factor = c_double()
        _energy_in_ev(self.handle, byref(factor))
        return factor.value


class Workspace:
    """An ls_workspace: working memory, and a neighbour list that lasts while atoms stay within its skin."""

    _process_with_devices: int | None = None

    def __init__(self, model: Model, threads: int, skin: float, device: str | None = None) -> None:
        wish = device_wish(device)
        if wish != "cpu":
            self._refuse_after_fork()
        self.threads = threads
        self._feature_count = model.feature_count
        self._lock = threading.Lock()
        self._handle = c_void_p()
        options = _Options(ctypes.sizeof(_Options), threads, skin, wish.encode())
        _create_workspace(model.handle, byref(options), byref(self._handle))
        _release_with(self, "ls_workspace_destroy", self._handle, needs=model)

        self.device: str = _function("ls_workspace_device", c_char_p, c_void_p)(self._handle).decode(
            errors="replace"
        )
        if self.device != "cpu":
            Workspace._process_with_devices = os.getpid()

    @staticmethod
    def _refuse_after_fork() -> None:
        """A driver's threads do not survive a fork, so the child would wait for them for ever."""
        if Workspace._process_with_devices not in (None, os.getpid()):
            raise ArgumentError(
                "a process that was forked after a device was opened cannot use one: start it with "
                'multiprocessing\'s method "spawn", or give it device="cpu"'
            )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self.device != "cpu":
            self._refuse_after_fork()
        with self._lock:
            yield

    @property
    def search_count(self) -> int:
        return int(_function("ls_workspace_search_count", c_size_t, c_void_p)(self._handle))

    def evaluate(self, structure: Any, *, with_atom_virials: bool = False) -> Evaluation:
        atoms = _atoms_of(structure)
        count = atoms.atom_count
        energies, forces, spreads = np.empty(count), np.empty((count, 3)), np.empty(count)
        virials = np.empty((count, 3, 3)) if with_atom_virials else None

        results = Results(ctypes.sizeof(Results), energies.ctypes.data, forces.ctypes.data)
        results.atom_virials = None if virials is None else virials.ctypes.data
        results.forces_std = spreads.ctypes.data

        with self._turn():
            _evaluate(self._handle, byref(atoms), byref(results))

        virial, stress = (np.array(tensor[:]).reshape(3, 3) for tensor in (results.virial, results.stress))
        return Evaluation(
            results.energy, energies, forces, virial, stress, virials, spreads, results.energy_std
        )

    def evaluate_batch(self, atoms: NDArray[np.void], results: NDArray[np.void], first_index: int) -> None:
        """Of arrays of the C structs. A message counts the structures from `first_index`."""
        failed = c_size_t(len(atoms))
        try:
            with self._turn():
                _evaluate_batch(
                    self._handle, len(atoms), atoms.ctypes.data, results.ctypes.data, byref(failed)
                )
        except LockstepError as error:
            if failed.value >= len(atoms):
                raise
            cause = str(error).removeprefix(f"structure {failed.value + 1}: ")
            raise type(error)(f"structures[{first_index + failed.value}]: {cause}") from None

    def heat_flux(self, structure: Any, velocities: Floats) -> tuple[Floats, Floats]:
        """The flux's potential part, and the atoms' energies."""
        atoms = _atoms_of(structure)
        velocities = np.ascontiguousarray(velocities, dtype=np.float64)
        if velocities.shape != (atoms.atom_count, 3):
            raise InputError(f"velocities has the shape {velocities.shape}; expected {(atoms.atom_count, 3)}")

        flux, energies = np.empty(3), np.empty(atoms.atom_count)
        results = Results(ctypes.sizeof(Results), energies.ctypes.data)
        with self._turn():
            _heat_flux(self._handle, byref(atoms), velocities.ctypes.data, byref(results), flux.ctypes.data)
        return flux, energies

    def features(self, structure: Any) -> Floats:
        atoms = _atoms_of(structure)
        features = np.empty((atoms.atom_count, self._feature_count))
        with self._turn():
            _features(self._handle, byref(atoms), features.ctypes.data)
        return features


def device_wish(device: str | None) -> str:
    """As the C library reads its option."""
    if device is not None and (not isinstance(device, str) or not device or "\0" in device):
        raise ArgumentError(f"device must be auto, cpu, cuda[:N] or opencl[:N], not {device!r}")
    return device or os.environ.get("LS_DEVICE") or "cpu"


def _atoms_of(structure: Any) -> Atoms:
    numbers, positions, cell, periodic = arrays_of(structure)
    atoms = Atoms(ctypes.sizeof(Atoms), len(numbers), numbers.ctypes.data, None, positions.ctypes.data)
    atoms.cell[:] = cell.ravel().tolist()
    atoms.periodic[:] = periodic.tolist()
    atoms.arrays = (numbers, positions)  # which must live as long as the pointers to them
    return atoms


def _release_with(owner: object, destructor: str, handle: c_void_p, needs: object = None) -> None:
    """Destroys `handle` when `owner` is collected, and keeps `needs` alive until then."""
    destroy = _function(destructor, None, c_void_p)
    process = os.getpid()

    def release(_: object) -> None:
        if os.getpid() == process:  # a forked child must leave its parent's device alone
            destroy(handle)

    # Not at exit, when a daemon thread may still be evaluating.
    weakref.finalize(owner, release, needs).atexit = False


def _are_atomic_numbers(values: NDArray[Any]) -> bool:
    return bool(((values >= 0) & (values <= 118) & (values % 1 == 0)).all())


def arrays_of(structure: Any) -> tuple[NDArray[np.int32], Floats, Floats, NDArray[np.bool_]]:
    """C reads these through bare pointers, so every shape is checked here."""
    try:
        given = np.asarray(structure.numbers)
        positions = np.ascontiguousarray(structure.positions, dtype=np.float64)
        cell = np.zeros((3, 3)) if structure.cell is None else np.asarray(structure.cell, dtype=np.float64)
        pbc = np.asarray(structure.cell is not None if structure.pbc is None else structure.pbc, dtype=bool)
    except AttributeError:
        raise TypeError(f"expected ase.Atoms or lockstep.Structure, not {type(structure).__name__}") from None
    except ValueError as error:
        raise InputError(f"the structure's arrays must be rectangular and hold numbers: {error}") from None

    if given.ndim != 1 or given.dtype.kind not in "iuf" or not _are_atomic_numbers(given):
        raise InputError(f"numbers must list an atomic number for each atom, but is {given!r}")
    if positions.shape != (len(given), 3):
        raise InputError(f"positions has the shape {positions.shape}; expected {(len(given), 3)}")
    if cell.shape != (3, 3):
        raise InputError(f"cell has the shape {cell.shape}; expected (3, 3), with a vector in each row")
    if pbc.shape not in ((), (3,)):
        raise InputError(f"pbc has the shape {pbc.shape}; expected one truth value or three")

    return np.ascontiguousarray(given, dtype=np.int32), positions, cell, np.broadcast_to(pbc, 3)
