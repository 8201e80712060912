"""Trained potentials, and their predictions as NumPy arrays."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lockstep._inference import Evaluation, Floats, Model, Workspace
from lockstep._threads import available_threads, threads_within
from lockstep.errors import LockstepError

_Result = TypeVar("_Result")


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


def _spreads_of(results: list[Evaluation]) -> dict[str, Floats]:
    return {
        "energy_std": np.array([result.energy_std for result in results]),
        "forces_std": np.concatenate([np.empty(0), *(result.forces_std for result in results)]),
        "max_forces_std": np.array([result.forces_std.max(initial=0) for result in results]),
    }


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
        self, structures: StructureLike | Iterable[StructureLike], *, threads: int | None = None
    ) -> Predictions:
        """Evaluates one structure or many. Threads and other frames never change a bit of a result."""
        results = self._apply(Workspace.evaluate, structures, available_threads(threads))
        return Predictions(
            energy=np.array([result.energy for result in results]),
            atom_energies=np.concatenate([np.empty(0), *(result.atom_energies for result in results)]),
            forces=np.concatenate([np.empty((0, 3)), *(result.forces for result in results)]),
            stress=np.array([result.stress for result in results]).reshape(-1, 3, 3),
            virial=np.array([result.virial for result in results]).reshape(-1, 3, 3),
            offsets=np.cumsum([0, *(len(result.forces) for result in results)], dtype=np.int64),
            **(_spreads_of(results) if self.members > 1 else {}),
        )

    def features(
        self, structures: StructureLike | Iterable[StructureLike], *, threads: int | None = None
    ) -> Floats:
        """[atoms, features]: what the network's last weights multiply, for the atoms of all frames in turn.

        Turning, moving or renumbering a structure does not change them. A committee gives its first member's.
        """
        results = self._apply(Workspace.features, structures, available_threads(threads))
        return np.concatenate([np.empty((0, self._model.feature_count)), *results])

    def _apply(
        self, method: Callable[[Workspace, Any], _Result], structures: Any, threads: int
    ) -> list[_Result]:
        """Threads take whole frames. Those left over work within a frame."""
        frames: list[Any] = [structures] if hasattr(structures, "positions") else list(structures)
        workers = max(1, min(threads, len(frames)))
        own = threading.local()

        def evaluate(index: int) -> _Result:
            frame = frames[index]
            if not hasattr(own, "workspace"):
                within = threads_within(np.size(getattr(frame, "numbers", ())), threads // workers)
                own.workspace = Workspace(self._model, within, skin=0)
            workspace: Workspace = own.workspace
            try:
                return method(workspace, frame)
            except (LockstepError, TypeError) as error:
                raise type(error)(f"structures[{index}]: {error}") from None

        if workers == 1:
            return [evaluate(index) for index in range(len(frames))]
        # On a failure or Ctrl-C, map() cancels the frames that have not begun.
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(evaluate, range(len(frames))))

    def __repr__(self) -> str:
        head = "" if self.head is None else f", head={self.head!r}"
        return f"Potential({str(self.path)!r}{head})"

    def __getstate__(self) -> dict[str, Any]:
        return {"version": 1, "path": str(self.path), "head": self.head, "contents": self._contents}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.path, self._contents = Path(state["path"]), state["contents"]
        self.head = state.get("head")
        with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
            file.write(self._contents)
            file.flush()
            self._model = Model(file.name, self.head)

    def __deepcopy__(self, memo: object) -> "Potential":
        return self
