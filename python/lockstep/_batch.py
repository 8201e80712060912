"""Many structures in flat arrays, and their results: the arguments of ls_workspace_evaluate_batch()."""

from collections.abc import Iterator, Sequence
from ctypes import sizeof
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lockstep._inference import Atoms, Floats, Results, Workspace, arrays_of
from lockstep.errors import InputError


@dataclass(frozen=True, eq=False)
class Batch:
    """The atoms of all structures follow each other. C reads the arrays through bare pointers, so each is
    contiguous and of the type and shape given here."""

    numbers: NDArray[np.int32]  # [atoms]
    positions: Floats  # [atoms, 3]
    cells: Floats  # [structures, 3, 3]
    pbc: NDArray[np.bool_]  # [structures, 3]
    offsets: NDArray[np.int64]  # [structures + 1]

    @classmethod
    def of(cls, structures: Sequence[Any]) -> "Batch":
        each = []
        for index, structure in enumerate(structures):
            try:
                each.append(arrays_of(structure))
            except (InputError, TypeError) as error:
                raise type(error)(f"structures[{index}]: {error}") from None

        return cls(
            np.concatenate([np.empty(0, np.int32), *(arrays[0] for arrays in each)]),
            np.concatenate([np.empty((0, 3)), *(arrays[1] for arrays in each)]),
            np.array([arrays[2] for arrays in each]).reshape(-1, 3, 3),
            np.array([arrays[3] for arrays in each], dtype=bool).reshape(-1, 3),
            np.cumsum([0, *(len(arrays[0]) for arrays in each)], dtype=np.int64),
        )

    def evaluate(self, workspace: Workspace, atoms_a_call: int | None = None) -> dict[str, Floats]:
        """The fields of ls_results, by their names. Ctrl-C is heard between calls."""
        count = len(self.numbers)
        by_atom = {
            "atom_energies": np.empty(count),
            "forces": np.empty((count, 3)),
            "forces_std": np.empty(count),
        }
        results = self._structs(Results, by_atom)

        atoms = self._structs(Atoms, {"atomic_numbers": self.numbers, "positions": self.positions})
        atoms["atom_count"] = np.diff(self.offsets)
        atoms["cell"] = self.cells.reshape(-1, 9)
        atoms["periodic"] = self.pbc

        for part in self._parts(atoms_a_call or count + 1):
            workspace.evaluate_batch(atoms[part], results[part], first_index=part.start)

        numbers = {name: results[name].copy() for name in ("energy", "energy_std", "max_forces_std")}
        tensors = {name: results[name].copy().reshape(-1, 3, 3) for name in ("virial", "stress")}
        return by_atom | numbers | tensors

    def _structs(self, struct: Any, by_atom: dict[str, NDArray[Any]]) -> NDArray[np.void]:
        """A C struct for each structure, whose pointers name its rows of the arrays."""
        structs: NDArray[np.void] = np.zeros(len(self.cells), dtype=np.dtype(struct))
        structs["size"] = sizeof(struct)
        for name, array in by_atom.items():
            structs[name] = array.ctypes.data + self.offsets[:-1] * array[:1].nbytes
        return structs

    def _parts(self, atoms: int) -> Iterator[slice]:
        """Runs of structures, each of which ends once it has so many atoms."""
        first = 0
        while first < len(self.cells):
            end = int(np.searchsorted(self.offsets, self.offsets[first] + atoms))
            yield slice(first, end)
            first = end
