"""Trained potentials, and their predictions as NumPy arrays."""

import math
import os
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lockstep._batch import Batch
from lockstep._inference import Floats, Model, Workspace, device_wish
from lockstep._threads import available_threads, threads_within
from lockstep.errors import ArgumentError, InputError, LockstepError

_SPREADS = ("energy_std", "forces_std", "max_forces_std")

# The atoms of one call into C, which Ctrl-C cannot interrupt.
_ATOMS_FOR_A_THREAD = 4096
_ATOMS_FOR_A_DEVICE = 1 << 20


class StructureLike(Protocol):
    """What is read of a structure. ase.Atoms has it."""

    @property
    def numbers(self) -> Any: ...
    @property
    def positions(self) -> Any: ...
    @property
    def cell(self) -> Any: ...
    @property
    def pbc(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class Structure:
    """Atoms as plain arrays, for use without ASE."""

    numbers: ArrayLike
    """[atoms]: atomic numbers."""
    positions: ArrayLike
    """[atoms, 3], in Å."""
    cell: ArrayLike | None = None
    """[3, 3], with a vector in each row."""
    pbc: ArrayLike | None = None
    """One truth value or three. By default, periodic if there is a cell."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """Results in the model's energy unit and Å. The atoms of all frames follow each other."""

    energy: Floats
    """[frames]"""
    atom_energies: Floats
    """[atoms]"""
    forces: Floats
    """[atoms, 3]"""
    stress: Floats
    """[frames, 3, 3], with ASE's sign. NaN where the cell has no volume."""
    virial: Floats
    """[frames, 3, 3]: -stress × volume, which a molecule has too."""
    offsets: NDArray[np.int64]
    """[frames + 1]: frame i has the atoms from offsets[i] up to offsets[i + 1]."""
    energy_std: Floats | None = None
    """[frames]: the RMS error that a committee expects. Like the next two, it is None for a single model."""
    forces_std: Floats | None = None
    """[atoms]: the expected length of the error of each atom's force."""
    max_forces_std: Floats | None = None
    """[frames]: the largest of those."""


def _listed(structures: Any) -> list[Any]:
    return [structures] if hasattr(structures, "positions") else list(structures)


class Potential:
    """A model, from its model.safetensors, its run folder, or a file of nequip, SevenNet or MACE.

    head: one of a MACE file's heads or a SevenNet file's modes. By default, the file's own default.

    It never changes, so threads may share it. A pickle carries the model itself, not its path.
    """

    def __init__(self, path: str | os.PathLike[str], *, head: str | None = None) -> None:
        given = Path(path)
        self.path = given / "model.safetensors" if given.is_dir() else given
        self.head = head
        self._model = Model(str(self.path), head)
        self._contents = self.path.read_bytes()  # further training may replace the file
        self._on_devices: dict[str, Workspace] = {}

    @property
    def species(self) -> tuple[str, ...]:
        """The config's type_names."""
        return self._model.species

    @property
    def members(self) -> int:
        """1, or the number of models in a committee."""
        return self._model.members

    @property
    def cutoff(self) -> float:
        """In Å."""
        return self._model.cutoff

    @property
    def energy_unit(self) -> str:
        """The unit of the training labels, such as "eV" or "kcal/mol"."""
        return self._model.energy_unit

    @property
    def precision(self) -> str:
        """Of the network's arithmetic: "float32" or "float64". Results are float64 either way."""
        return self._model.precision

    def predict(
        self,
        structures: StructureLike | Iterable[StructureLike],
        *,
        threads: int | None = None,
        device: str | None = None,
    ) -> Predictions:
        """Evaluates one structure or many. Threads, the device and other frames change no bit of a result.

        device: auto, cpu, cuda[:N] or opencl[:N]. By default LS_DEVICE, or else the CPU.
        """
        batch = Batch.of(_listed(structures))
        threads = threads_within(len(batch.numbers), available_threads(threads))
        workspace = self._workspace(threads, device)
        on_cpu = workspace.device == "cpu"
        found = batch.evaluate(workspace, _ATOMS_FOR_A_THREAD * threads if on_cpu else _ATOMS_FOR_A_DEVICE)

        wanted = {name: found[name] for name in found if self.members > 1 or name not in _SPREADS}
        return Predictions(offsets=batch.offsets, **wanted)

    def features(
        self,
        structures: StructureLike | Iterable[StructureLike],
        *,
        threads: int | None = None,
        device: str | None = None,
    ) -> Floats:
        """[atoms, features]: what the network's last weights multiply, for the atoms of all frames in turn.

        Turning, moving or renumbering a structure does not change them. A committee gives its first member's.
        """
        frames, threads = _listed(structures), available_threads(threads)
        shared = self._workspace(1, device)
        workers = max(1, min(threads, len(frames))) if shared.device == "cpu" else 1
        own = threading.local()

        def describe(index: int) -> Floats:
            """On the CPU, threads take whole frames. Those left over work within a frame."""
            if not hasattr(own, "workspace"):
                within = threads_within(np.size(getattr(frames[index], "numbers", ())), threads // workers)
                own.workspace = self._workspace(within, "cpu") if shared.device == "cpu" else shared
            workspace: Workspace = own.workspace
            try:
                return workspace.features(frames[index])
            except (LockstepError, TypeError) as error:
                raise type(error)(f"structures[{index}]: {error}") from None

        # On a failure or Ctrl-C, map() cancels the frames that have not begun.
        with ThreadPoolExecutor(workers) as pool:
            found = (pool.map if workers > 1 else map)(describe, range(len(frames)))
            return np.concatenate([np.empty((0, self._model.feature_count)), *found])

    def _workspace(self, threads: int, device: str | None) -> Workspace:
        """A device takes long to open, so its workspace is kept, and callers take turns in it."""
        wish = device_wish(device)
        workspace = self._on_devices.get(wish) or Workspace(self._model, threads, 0, wish)
        return workspace if workspace.device == "cpu" else self._on_devices.setdefault(wish, workspace)

    def _factor_to_ev(self, energy_units_to_eV: float | None) -> float:
        """The given factor, or else that of the unit that the model records."""
        if energy_units_to_eV is None:
            try:
                return self._model.energy_unit_in_ev()
            except InputError as error:
                raise InputError(f"{error}; give energy_units_to_eV") from None
        if not 0 < energy_units_to_eV < math.inf:
            raise ArgumentError(f"energy_units_to_eV must be positive and finite, not {energy_units_to_eV}")
        return float(energy_units_to_eV)

    def __repr__(self) -> str:
        head = "" if self.head is None else f", head={self.head!r}"
        return f"Potential({str(self.path)!r}{head})"

    def __getstate__(self) -> dict[str, Any]:
        return {"version": 1, "path": str(self.path), "head": self.head, "contents": self._contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.path, self._contents = Path(state["path"]), state["contents"]
        self.head = state.get("head")
        self._on_devices = {}
        with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
            file.write(self._contents)
            file.flush()
            self._model = Model(file.name, self.head)

    def __deepcopy__(self, memo: object) -> "Potential":
        return self


def _open(source: str | os.PathLike[str] | Potential, head: str | None) -> Potential:
    if not isinstance(source, Potential):
        return Potential(source, head=head)
    if head not in (None, source.head):
        raise ArgumentError("a Potential has its head already: give `head` to the Potential")
    return source
