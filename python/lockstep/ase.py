"""A Lockstep potential as an ASE calculator."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from lockstep._extras import needs_extra
from lockstep._inference import Evaluation, Floats, Workspace
from lockstep._threads import available_threads, threads_within
from lockstep.errors import ArgumentError
from lockstep.potential import _SPREADS, Potential, _open

with needs_extra("ase"):
    from ase import Atoms
    from ase.calculators.calculator import Calculator, PropertyNotImplementedError, all_changes
    from ase.stress import full_3x3_to_voigt_6_stress

__all__ = ["HeatFlux", "LockstepCalculator"]

_DECISIVE = ("positions", "numbers", "cell", "pbc")

_Source = str | os.PathLike[str] | Potential


class HeatFlux(NamedTuple):
    """Three vectors in eV times ASE's unit of velocity, not divided by the volume. See docs/heat-flux.md."""

    total: Floats
    convective: Floats
    potential: Floats


def _scaled(found: Evaluation, factor: float) -> Evaluation:
    scaled: list[Any] = [None if value is None else value * factor for value in found]
    return Evaluation(*scaled)


def _consensus(found: Sequence[Evaluation]) -> Evaluation:
    """The mean of several models' results, with their spread as a committee has it before its calibration."""
    if len(found) == 1:
        return found[0]
    means: list[Any] = [
        None if values[0] is None else np.mean(values, axis=0) for values in zip(*found, strict=True)
    ]
    return Evaluation(*means)._replace(
        forces_std=np.sqrt(np.var([one.forces for one in found], axis=0, ddof=1).sum(axis=1)),
        energy_std=float(np.std([one.energy for one in found], ddof=1)),
    )


class LockstepCalculator(Calculator):
    """Energies, forces and stress in eV and Å, from a Potential or from any path that one takes.

    A committee also gives energy_std, forces_std and max_forces_std. So does a list of models, whose results
    are averaged, but whose spread has not been calibrated.

    head: one of a MACE file's heads or a SevenNet file's modes.
    device: auto, cpu, cuda[:N] or opencl[:N]. By default LS_DEVICE, or else the CPU.
    threads: the most that an evaluation uses. By default OMP_NUM_THREADS, SLURM_CPUS_PER_TASK or all cores.
    skin: the neighbour list reaches this many Å past the cutoff, and is kept until an atom has moved half as
        far. Like the device and the threads, it changes the speed and never a bit of a result.
    energy_units_to_eV: overrules the unit that the model records.

    set() changes the last four. Threads that share a calculator take turns.
    """

    implemented_properties: tuple[str, ...] = (
        "energy",
        "free_energy",
        "energies",
        "forces",
        "stress",
        "stresses",
    )

    def __init__(
        self,
        path: _Source | Sequence[_Source],
        *,
        head: str | None = None,
        device: str | None = None,
        threads: int | None = None,
        skin: float = 0.6,
        energy_units_to_eV: float | None = None,
    ) -> None:
        sources = [path] if isinstance(path, str | os.PathLike | Potential) else list(path)
        if not sources:
            raise ArgumentError("the list of models is empty")
        self.potentials = tuple(_open(source, head) for source in sources)
        self.potential = self.potentials[0]
        if sum(potential.members for potential in self.potentials) > 1:
            self.implemented_properties += _SPREADS
        self._prepare_for_threads()
        super().__init__(device=device, threads=threads, skin=skin, energy_units_to_eV=energy_units_to_eV)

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

    def _configure(
        self, *, threads: int | None, skin: float, energy_units_to_eV: float | None, device: str | None = None
    ) -> None:
        available_threads(threads)  # which checks them
        factors = [one._factor_to_ev(energy_units_to_eV) for one in self.potentials]
        self._workspaces = [Workspace(one._model, 1, skin, device) for one in self.potentials]
        self._to_ev = factors

    @property
    def runs_on(self) -> str:
        """Where it computes: "cpu", or a device with its name, such as "cuda:0 NVIDIA H100"."""
        with self._lock:
            return (self._workspaces or self._workspaces_for(0))[0].device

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
        each = [
            workspace.evaluate(self.atoms, with_atom_virials="stresses" in wanted)
            for workspace in self._workspaces_for(len(self.atoms))
        ]
        found = _consensus([_scaled(one, factor) for one, factor in zip(each, self._to_ev, strict=True)])

        self.results = {
            "energy": found.energy,
            "free_energy": found.energy,
            "energies": found.atom_energies,
            "forces": found.forces,
        }
        if "forces_std" in self.implemented_properties:
            spreads = (found.energy_std, found.forces_std, float(found.forces_std.max(initial=0)))
            self.results.update(zip(_SPREADS, spreads, strict=True))
        if np.isnan(found.stress[0, 0]):
            return
        self.results["stress"] = full_3x3_to_voigt_6_stress(found.stress)
        if found.atom_virials is not None:
            scale = -1 / self.atoms.cell.volume
            self.results["stresses"] = full_3x3_to_voigt_6_stress(found.atom_virials * scale)

    def get_property(self, name: str, atoms: Atoms | None = None, allow_calculation: bool = True) -> Any:
        try:
            with self._turn(atoms):
                return super().get_property(name, atoms, allow_calculation)
        except PropertyNotImplementedError:
            if name in _SPREADS:
                raise PropertyNotImplementedError(f"{name} needs a committee, or a list of models") from None
            if name not in ("stress", "stresses"):
                raise
            raise PropertyNotImplementedError(
                "stress needs a cell with a volume: give these atoms one, as with atoms.center(vacuum=5)"
            ) from None

    def get_heat_flux(self, atoms: Atoms) -> HeatFlux:
        """At the atoms' present velocities. It is not one of ASE's properties, which are kept while only the
        velocities change."""
        velocities = atoms.get_velocities()
        with self._lock:
            each = [workspace.heat_flux(atoms, velocities) for workspace in self._workspaces_for(len(atoms))]
            in_ev = [[part * factor for part in one] for one, factor in zip(each, self._to_ev, strict=True)]
        potential, energies = (np.mean(parts, axis=0) for parts in zip(*in_ev, strict=True))

        kinetic = 0.5 * atoms.get_masses() * (velocities**2).sum(axis=1)
        convective = ((energies + kinetic)[:, None] * velocities).sum(axis=0)
        return HeatFlux(convective + potential, convective, potential)

    def _workspaces_for(self, atom_count: int) -> list[Workspace]:
        threads = threads_within(atom_count, available_threads(self.parameters["threads"]))
        if self._workspaces and (
            self._workspaces[0].threads == threads or self._workspaces[0].device != "cpu"
        ):
            return self._workspaces

        # Where "auto" has found no GPU, it need not look again.
        device = "cpu" if self._workspaces else self.parameters.get("device")
        self._workspaces = [
            Workspace(one._model, threads, self.parameters["skin"], device) for one in self.potentials
        ]
        return self._workspaces

    def _get_name(self) -> str:
        return "lockstep"

    def todict(self, skip_default: bool = True) -> dict[str, Any]:
        """What trajectories and databases record."""
        head = {} if self.potential.head is None else {"head": self.potential.head}
        paths = [str(potential.path) for potential in self.potentials]
        return {"path": paths if len(paths) > 1 else paths[0], **head, **self.parameters}

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a workspace and a lock of its own."""
        with self._lock:
            state: dict[str, Any] = self.__dict__ | {"_workspaces": [], "parameters": self.parameters.copy()}
        return {name: state[name] for name in state if name not in ("_lock", "_subject", "_caller")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._prepare_for_threads()
