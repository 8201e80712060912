"""A Lockstep potential as an ASE calculator."""

import math
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lockstep._extras import needs_extra
from lockstep._inference import Workspace
from lockstep._threads import available_threads, threads_within
from lockstep.errors import ArgumentError, InputError
from lockstep.potential import Potential

with needs_extra("ase"):
    from ase import Atoms
    from ase.calculators.calculator import Calculator, PropertyNotImplementedError, all_changes
    from ase.stress import full_3x3_to_voigt_6_stress

__all__ = ["LockstepCalculator"]

_DECISIVE = ("positions", "numbers", "cell", "pbc")


class LockstepCalculator(Calculator):
    """Energies, forces and stress in eV and Å, from a Potential or from any path that one takes.

    head: one of a MACE file's heads or a SevenNet file's modes.
    threads: the most that an evaluation uses. By default OMP_NUM_THREADS, SLURM_CPUS_PER_TASK or all cores.
    skin: the neighbour list reaches this many Å past the cutoff, and is kept until an atom has moved half as
        far. Like the threads, it changes the speed and never a bit of a result.
    energy_units_to_eV: overrules the unit that the model records.

    set() changes the last three. Threads that share a calculator take turns.
    """

    implemented_properties = ("energy", "free_energy", "energies", "forces", "stress", "stresses")

    def __init__(
        self,
        path: str | os.PathLike[str] | Potential,
        *,
        head: str | None = None,
        threads: int | None = None,
        skin: float = 0.6,
        energy_units_to_eV: float | None = None,
    ) -> None:
        if isinstance(path, Potential) and head not in (None, path.head):
            raise ArgumentError("a Potential has its head already: give `head` to the Potential")
        self.potential = path if isinstance(path, Potential) else Potential(path, head=head)
        self._prepare_for_threads()
        super().__init__(threads=threads, skin=skin, energy_units_to_eV=energy_units_to_eV)

    def _prepare_for_threads(self) -> None:
        self._lock = threading.RLock()
        self._subject: weakref.ref[Atoms] | None = None  # the atoms that were last asked about
        self._caller = threading.local()  # its `subject` is the same, for one thread

    @contextmanager
    def _turn(self, atoms: Atoms | None) -> Iterator[None]:
        """ASE keeps one request's atoms and results in the calculator, so requests must not overlap."""
        with self._lock:
            if atoms is None:
                self._check_subject()
            else:
                self._caller.subject = self._subject = weakref.ref(atoms)
            yield

    def _check_subject(self) -> None:
        if getattr(self._caller, "subject", self._subject) is not self._subject:
            raise ArgumentError(
                "another thread has since used this calculator for other atoms: ask the atoms, as in "
                "atoms.get_forces(), or give each thread its own calculator"
            )

    @property
    def results(self) -> dict[str, Any]:
        with self._turn(None):
            results: dict[str, Any] = self.__dict__["results"]
            return results

    @results.setter
    def results(self, results: dict[str, Any]) -> None:
        with self._lock:
            self.__dict__["results"] = results

    def set(self, **changes: Any) -> dict[str, Any]:
        with self._lock:
            self._configure(**{**self.parameters, **changes})
            changed: dict[str, Any] = super().set(**changes)
            if "energy_units_to_eV" in changed:
                self.results = {}
            return changed

    def reset(self) -> None:
        with self._lock:
            super().reset()

    def _configure(self, *, threads: int | None, skin: float, energy_units_to_eV: float | None) -> None:
        available_threads(threads)  # which checks them
        factor = self._recorded_unit() if energy_units_to_eV is None else energy_units_to_eV
        if not 0 < factor < math.inf:
            raise ArgumentError(f"energy_units_to_eV must be positive and finite, not {factor}")
        self._workspace: Workspace | None = Workspace(self.potential._model, 1, skin)
        self._to_ev = float(factor)

    def _recorded_unit(self) -> float:
        try:
            return self.potential._model.energy_unit_in_ev()
        except InputError as error:
            raise InputError(f"{error}; give the calculator energy_units_to_eV") from None

    def check_state(self, atoms: Atoms, tol: float = 0) -> list[str]:
        """Any change counts, in what the potential reads. ASE's own comparison is slow beside an MD step."""
        if self.atoms is None:
            return list(all_changes)
        return [
            name for name in _DECISIVE if not np.array_equal(getattr(self.atoms, name), getattr(atoms, name))
        ]

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] | None = ("energy",),
        system_changes: Sequence[str] = tuple(all_changes),
    ) -> None:
        with self._turn(atoms):
            self.results = {}
            super().calculate(atoms, properties, system_changes)
            self._evaluate(properties or ())

    def calculate_properties(self, atoms: Atoms, properties: Sequence[str]) -> Any:
        with self._turn(atoms):
            return super().calculate_properties(atoms, properties)

    def calculation_required(self, atoms: Atoms, properties: Sequence[str]) -> bool:
        with self._lock:
            return bool(self.check_state(atoms)) or not self.__dict__["results"].keys() >= set(properties)

    def _evaluate(self, wanted: Sequence[str]) -> None:
        if self.atoms is None:
            raise ArgumentError("the calculator has no atoms: pass them, or set atoms.calc and ask the atoms")
        found = self._workspace_for(len(self.atoms)).evaluate(
            self.atoms, with_atom_virials="stresses" in wanted
        )
        self.results = {
            "energy": found.energy * self._to_ev,
            "free_energy": found.energy * self._to_ev,
            "energies": found.atom_energies * self._to_ev,
            "forces": found.forces * self._to_ev,
        }
        if np.isnan(found.stress[0, 0]):
            return
        self.results["stress"] = full_3x3_to_voigt_6_stress(found.stress * self._to_ev)
        if found.atom_virials is not None:
            scale = -self._to_ev / self.atoms.cell.volume
            self.results["stresses"] = full_3x3_to_voigt_6_stress(found.atom_virials * scale)

    def get_property(self, name: str, atoms: Atoms | None = None, allow_calculation: bool = True) -> Any:
        try:
            with self._turn(atoms):
                return super().get_property(name, atoms, allow_calculation)
        except PropertyNotImplementedError:
            if name not in ("stress", "stresses"):
                raise
            raise PropertyNotImplementedError(
                "stress needs a cell with a volume: give these atoms one, as with atoms.center(vacuum=5)"
            ) from None

    def _workspace_for(self, atom_count: int) -> Workspace:
        threads = threads_within(atom_count, available_threads(self.parameters["threads"]))
        if self._workspace is None or self._workspace.threads != threads:
            self._workspace = Workspace(self.potential._model, threads, self.parameters["skin"])
        return self._workspace

    def _get_name(self) -> str:
        return "lockstep"

    def todict(self, skip_default: bool = True) -> dict[str, Any]:
        """What trajectories and databases record."""
        head = {} if self.potential.head is None else {"head": self.potential.head}
        return {"path": str(self.potential.path), **head, **self.parameters}

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a workspace and a lock of its own."""
        with self._lock:
            state = self.__dict__ | {"_workspace": None, "parameters": self.parameters.copy()}
        return {name: state[name] for name in state if name not in ("_lock", "_subject", "_caller")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._prepare_for_threads()
