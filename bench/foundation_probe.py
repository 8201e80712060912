"""The peers' side of foundation.py. It keeps one package's model loaded, and sleeps between requests.

Usage: foundation_probe.py PEER MODEL FRAMES
The first line that it prints is the model's file: sevenn names its own, and mace writes MODEL.
Each line that it then reads is `forces` or `step`, and is answered by a line of JSON.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ase
import ase.io
import numpy as np
import torch

WARM_UPS, REPEATS = 3, 3  # TorchScript optimises a function during its first calls
MPA_ELEMENTS = [*range(1, 84), *range(89, 95)]


@dataclass
class Peer:
    file: str
    calculator: Any
    start_training: Callable[[], Callable[[], None]] | None = None  # gives what takes a step


def adam_step(model: torch.nn.Module, loss: Callable[[], torch.Tensor]) -> Callable[[], None]:
    optimizer = torch.optim.Adam([p for p in model.train().parameters() if p.requires_grad], lr=1e-4)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def start_sevenn(_: str, frames: list[ase.Atoms]) -> Peer:
    from sevenn import util
    from sevenn.atom_graph_data import AtomGraphData
    from sevenn.calculator import SevenNetCalculator
    from sevenn.train.dataload import atoms_to_graph
    from torch_geometric.data import Batch

    file = os.path.join(
        os.path.dirname(util.__file__),
        "pretrained_potentials/SevenNet_0__11Jul2024/checkpoint_sevennet_0.pth",
    )

    def start_training() -> Callable[[], None]:
        model, config = util.model_from_checkpoint(file)
        model.set_is_batch_data(True)
        graphs = [atoms_to_graph(a, config["cutoff"], transfer_info=False, y_from_calc=True) for a in frames]
        batch = Batch.from_data_list([AtomGraphData.from_numpy_dict(graph) for graph in graphs])
        labels = {
            "inferred_total_energy": "total_energy",
            "inferred_force": "force_of_atoms",
            "inferred_stress": "stress",
        }

        def loss() -> torch.Tensor:
            out = model(batch.clone())
            return torch.stack(
                [(out[a].flatten() - out[b].flatten()).square().mean() for a, b in labels.items()]
            ).sum()

        return adam_step(model, loss)

    return Peer(file, SevenNetCalculator(file, device="cpu"), start_training)


def save_mpa_shape(file: str) -> None:
    """A model with the 9,063,204 parameters of MACE-MPA-0, and random weights."""
    from e3nn import o3
    from mace import modules

    torch.manual_seed(1)
    model = modules.ScaleShiftMACE(
        r_max=6.0,
        num_bessel=10,
        num_polynomial_cutoff=5,
        max_ell=3,
        interaction_cls_first=modules.RealAgnosticDensityInteractionBlock,
        interaction_cls=modules.RealAgnosticDensityResidualInteractionBlock,
        num_interactions=2,
        num_elements=len(MPA_ELEMENTS),
        hidden_irreps=o3.Irreps("128x0e+128x1o"),
        MLP_irreps=o3.Irreps("16x0e"),
        atomic_energies=np.zeros(len(MPA_ELEMENTS)),
        avg_num_neighbors=62.0,
        atomic_numbers=MPA_ELEMENTS,
        correlation=3,
        gate=torch.nn.functional.silu,
        pair_repulsion=True,
        distance_transform="Agnesi",
        use_reduced_cg=False,
        atomic_inter_scale=1.0,
        atomic_inter_shift=0.0,
    )
    torch.save(model, file)


def start_mace(file: str, frames: list[ase.Atoms]) -> Peer:
    from mace import data, modules
    from mace.calculators import MACECalculator
    from mace.tools import AtomicNumberTable, torch_geometric

    save_mpa_shape(file)

    def start_training() -> Callable[[], None]:
        model = torch.load(file, weights_only=False)
        graphs = []
        for atoms in frames:
            labelled = atoms.copy()
            labelled.info |= {"energy": atoms.get_potential_energy(), "stress": atoms.get_stress()}
            labelled.arrays["forces"] = atoms.get_forces()
            keys = data.KeySpecification({"energy": "energy", "stress": "stress"}, {"forces": "forces"})
            config = data.config_from_atoms(labelled, keys)
            graphs.append(
                data.AtomicData.from_config(config, AtomicNumberTable(MPA_ELEMENTS), float(model.r_max))
            )

        batch = torch_geometric.Batch.from_data_list(graphs)
        compare = modules.WeightedEnergyForcesStressLoss()
        return adam_step(
            model, lambda: compare(batch, model(batch.clone().to_dict(), training=True, compute_stress=True))
        )

    return Peer(file, MACECalculator(model_paths=file, device="cpu", default_dtype="float32"), start_training)


def start_symmetrix(file: str, frames: list[ase.Atoms]) -> Peer:
    from symmetrix import Symmetrix

    species = sorted(set(frames[0].numbers.tolist()))  # converting all 89 takes minutes
    return Peer(file, Symmetrix(file, species=species, dtype="float32", execution_profile="speed"))


def median_seconds(work: Callable[[], None], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main(name: str, file: str, frames_file: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the packages print
    frames = ase.io.read(frames_file, ":")
    peer = {"sevenn": start_sevenn, "mace": start_mace, "symmetrix": start_symmetrix}[name](file, frames)

    def evaluate() -> None:
        peer.calculator.calculate(frames[0], ["energy", "forces"], ["positions"])

    median_seconds(evaluate, WARM_UPS)
    step = None
    print(json.dumps({"file": peer.file}), file=replies)

    for request in sys.stdin:
        if request.strip() == "forces":
            reply = {
                "seconds": median_seconds(evaluate, REPEATS),
                "energy": float(peer.calculator.results["energy"]),
            }
            print(
                json.dumps(reply | {"forces": peer.calculator.results["forces"].ravel().tolist()}),
                file=replies,
            )
            continue

        if not step:
            assert peer.start_training
            step = peer.start_training()
            median_seconds(step, WARM_UPS)
        print(json.dumps({"train_frames_per_second": len(frames) / median_seconds(step, 1)}), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
