"""Builds a ScaleShiftMACE from the settings and tensors on standard input, and saves it to descriptor 3.

`lockstep export` runs this with `python -c`. export.c writes the input.
"""

import io
import os
import sys

if "" in sys.path:
    sys.path.remove("")  # nothing is to be imported from the working folder
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # e3nn 0.4.4 loads a pickle of its own

from itertools import permutations
from typing import Any

import torch
from e3nn import o3
from mace import modules

RESULT = 3  # standard output is no use, since mace-torch prints there

BLOCKS = {
    "plain": "",
    "residual": "Residual",
    "density": "Density",
    "density_residual": "DensityResidual",
    "residual_nonlinear": "ResidualNonLinear",
}


def irreps(channels: int, l_max: int) -> o3.Irreps:
    return o3.Irreps([(channels, (degree, (-1) ** degree)) for degree in range(l_max + 1)])


def edge_options(spec: dict[str, Any]) -> dict[str, Any]:
    first, later, channels = spec["first_edge_features"], spec["edge_features"], spec["num_features"]
    if first == later == channels:
        return {}
    if first not in (later, channels):
        raise ValueError("first_edge_features must equal edge_features or num_features")
    return {"edge_irreps": irreps(later, spec["feature_l_max"]), "use_edge_irreps_first": first == later}


def build(request: dict[str, Any]) -> torch.nn.Module:
    spec = request["model"]
    first, later = (
        f"RealAgnostic{BLOCKS[spec[key]]}InteractionBlock" for key in ("first_interaction", "interaction")
    )
    return modules.ScaleShiftMACE(
        r_max=spec["r_max"],
        num_bessel=spec["num_bessels"],
        num_polynomial_cutoff=int(spec["polynomial_cutoff_p"]),
        distance_transform="Agnesi" if spec["agnesi"] else "None",
        apply_cutoff=spec["apply_cutoff"],
        radial_MLP=[spec["radial_mlp_width"]] * spec["radial_mlp_depth"],
        pair_repulsion=bool(spec["pair_potential"]),
        max_ell=spec["l_max"],
        num_interactions=spec["num_layers"],
        interaction_cls_first=modules.interaction_classes[first],
        interaction_cls=modules.interaction_classes[later],
        hidden_irreps=irreps(spec["num_features"], spec["feature_l_max"]),
        avg_num_neighbors=request["avg_num_neighbors"],
        correlation=spec["correlation"],
        use_reduced_cg=False,
        use_agnostic_product=spec["agnostic_product"],
        MLP_irreps=irreps(spec["readout_width"], 0),
        gate=torch.nn.functional.silu,
        num_elements=len(request["atomic_numbers"]),
        atomic_numbers=request["atomic_numbers"],
        atomic_energies=request["shifts"],
        atomic_inter_scale=request["scale"],
        atomic_inter_shift=0.0,
        **edge_options(spec),
    )


def set_constants(model: torch.nn.Module, spec: dict[str, Any]) -> None:
    if spec["pair_potential"]:
        model.pair_repulsion_fn.p.fill_(spec["pair_potential"]["polynomial_cutoff_p"])
    for name, constant in model.named_buffers():
        if spec["float32_constants"] and ("pair_repulsion_fn." in name or "distance_transform." in name):
            constant.copy_(constant.float())


def symmetrised(u: torch.Tensor, order: int) -> torch.Tensor:
    """[terms, paths], from [m, a, b, c, paths], where the factors a, b and c commute."""
    u = u.double().reshape(-1, *u.shape[-1 - order :])
    orderings = [u.permute(0, *axes, order + 1) for axes in permutations(range(1, order + 1))]
    return torch.stack(orderings).mean(0).flatten(0, -2)


def rebase(tensors: dict[str, torch.Tensor], name: str, contraction: torch.nn.Module) -> None:
    """mace-torch's tools take its own U for granted. Where ours differs, the weights make up for that."""
    for order in range(1, contraction.correlation + 1):
        ours = symmetrised(tensors.pop(f"{name}.U_matrix_{order}"), order)
        theirs = symmetrised(contraction.U_tensors(order), order)
        if ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=0, atol=1e-6):
            continue
        place = contraction.correlation - order
        key = f"{name}.weights.{place - 1}" if place else f"{name}.weights_max"
        weights = tensors[key].double().reshape(-1, ours.shape[1], contraction.num_features)
        tensors[key] = torch.linalg.pinv(theirs, rtol=1e-5) @ ours @ weights


def set_weights(model: torch.nn.Module, tensors: dict[str, torch.Tensor]) -> None:
    for name, module in model.named_modules():
        if type(module).__name__ == "Contraction":
            rebase(tensors, name, module)

    basis = "radial_embedding.bessel_fn.bessel_weights"
    for name, tensor in [*model.named_parameters(), (basis, model.get_buffer(basis))]:
        tensor.data.copy_(tensors[name].reshape(tensor.shape))


def main() -> None:
    request = torch.load(io.BytesIO(sys.stdin.buffer.read()), weights_only=True)
    torch.set_default_dtype(getattr(torch, request["model"]["model_dtype"]))
    model = build(request)
    set_constants(model, request["model"])
    set_weights(model, request["state_dict"])
    with os.fdopen(RESULT, "wb") as result:
        torch.save(model, result)


main()
