"""What the tests of MACE's files share."""

import json
from pathlib import Path

import exchange
import numpy as np
from exchange import ENERGY_TOLERANCE, FORCE_TOLERANCE, assert_agrees, predicted_by
from program import ROOT, run

FILES = ROOT / "tests/fixtures/mace"
FRAMES = FILES / "frames.xyz"


def stored(path):
    """By head, what mace-torch predicts with that file for each frame."""
    return json.loads(path.with_suffix(".json").read_text())


def inspected(model, *options):
    return json.loads(run("inspect", model, "--json", *options).stdout)


def assert_results(frames, expected, dtype):
    """In float32 all frames make one array, as in the parity tests. The second one's forces all but cancel,
    and mace-torch's own float32 is off by 2e-4 of them."""
    if dtype == "float64":
        assert_agrees(frames, expected, dtype)
        return

    errors, sizes = {"forces": [], "stress": []}, {"forces": [], "stress": []}
    for atoms, wanted in zip(frames, expected, strict=True):
        assert abs(atoms.get_potential_energy() - wanted["energy"]) < ENERGY_TOLERANCE[dtype]
        for name in wanted.keys() - {"energy"}:
            found = atoms.get_forces() if name == "forces" else atoms.get_stress(voigt=False)
            errors[name].append(np.abs(found - wanted[name]).max())
            sizes[name].append(np.abs(wanted[name]).max())
    for name in errors:
        assert np.max(errors[name]) <= FORCE_TOLERANCE[dtype] * max(sizes[name]), name


def assert_predicts(model, expected, dtype, *options):
    assert_results(predicted_by(model, Path(), *options, frames=FRAMES), expected, dtype)


def with_calculator(calculator):
    return exchange.with_calculator(calculator, FRAMES)
