"""A Lockstep potential as a model of TorchSim's."""

import os
from typing import Any

import numpy as np

from lockstep._batch import Batch
from lockstep._extras import needs_extra
from lockstep._inference import Workspace
from lockstep._threads import available_threads, threads_within
from lockstep.errors import ArgumentError, InputError
from lockstep.potential import Potential, _open

with needs_extra("torch_sim", package="torch-sim-atomistic"):
    from torch_sim.models.interface import ModelInterface
    from torch_sim.state import SimState

import torch

__all__ = ["LockstepModel"]


def _batch_of(state: SimState) -> Batch:
    def on_host(tensor: torch.Tensor, dtype: type, *shape: int) -> Any:
        return np.ascontiguousarray(tensor.detach().cpu().numpy(), dtype).reshape(shape)

    atoms, systems = state.n_atoms, state.n_systems
    numbers = on_host(state.atomic_numbers, np.int64, atoms)
    owners = on_host(state.system_idx, np.int64, atoms)
    if (np.diff(owners) < 0).any():
        raise InputError("the state's atoms must be in the order of their systems")

    # A bare cast could turn a wrong number into an element's.
    return Batch(
        numbers.clip(-1, np.iinfo(np.int32).max).astype(np.int32),
        on_host(state.positions, np.float64, atoms, 3),
        on_host(state.row_vector_cell, np.float64, systems, 3, 3),
        on_host(state.pbc, np.bool_, systems, 3),
        np.searchsorted(owners, np.arange(systems + 1)),
    )


class LockstepModel(ModelInterface):
    """Energies, forces and stress in eV and Å, from a Potential or from any path that one takes.

    A committee also gives forces_std, for each atom.

    device: where Lockstep computes: auto, cpu, cuda[:N] or opencl[:N]. By default LS_DEVICE, or else auto.
        TorchSim's tensors lie on the same GPU if it is one of CUDA's that torch can use, and else on the CPU.
    dtype: that of TorchSim's tensors. The network's own precision is the model's.
    head, threads, skin, energy_units_to_eV: as for the ASE calculator.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Potential,
        *,
        device: str | torch.device | None = None,
        dtype: torch.dtype = torch.float64,
        head: str | None = None,
        threads: int | None = None,
        skin: float = 0.6,
        energy_units_to_eV: float | None = None,
    ) -> None:
        super().__init__()
        if dtype not in (torch.float32, torch.float64):
            raise ArgumentError(f"dtype must be torch.float32 or torch.float64, not {dtype}")
        self.potential = _open(path, head)
        self._to_ev = self.potential._factor_to_ev(energy_units_to_eV)
        self._threads, self._skin = available_threads(threads), skin
        self._wish = str(device or os.environ.get("LS_DEVICE") or "auto")
        self._workspace: Workspace | None = None

        place = self.runs_on.partition(" ")[0]
        self._device = torch.device(
            place if place.startswith("cuda") and torch.cuda.is_available() else "cpu"
        )
        self._dtype = dtype
        self._compute_forces = self._compute_stress = True  # one pass gives both

    @property
    def runs_on(self) -> str:
        """Where Lockstep computes: "cpu", or a device with its name, such as "cuda:0 NVIDIA H100"."""
        return self._own_workspace().device

    def _own_workspace(self) -> Workspace:
        threads = threads_within(None, self._threads)
        if self._workspace is None or self._workspace.threads != threads:
            self._workspace = Workspace(self.potential._model, threads, self._skin, self._wish)
        return self._workspace

    def forward(self, state: SimState, **kwargs: Any) -> dict[str, torch.Tensor]:
        """A system's results do not depend on the others in the batch. With no volume, its stress is 0."""
        found = _batch_of(state).evaluate(self._own_workspace())
        found["stress"] = np.where(np.isnan(found["stress"]), 0, found["stress"])

        names = ["energy", "forces", "stress", *["forces_std"] * (self.potential.members > 1)]
        return {
            name: torch.from_numpy(found[name] * self._to_ev).to(self.device, self.dtype) for name in names
        }

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a workspace of its own."""
        state: dict[str, Any] = super().__getstate__() | {"_workspace": None}
        return state
