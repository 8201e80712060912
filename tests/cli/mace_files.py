"""What the tests of MACE's files share."""

import json

import ase.io
import numpy as np
from exchange import ENERGY_TOLERANCE, FORCE_TOLERANCE
from program import ROOT, run

FILES = ROOT / "tests/fixtures/mace"
FRAMES = FILES / "frames.xyz"


def stored(path):
    """By head, what mace-torch predicts with that file for each frame."""
    return json.loads(path.with_suffix(".json").read_text())


def inspected(model, *options):
    return json.loads(run("inspect", model, "--json", *options).stdout)


def assert_results(frames, expected, dtype):
    for atoms, wanted in zip(frames, expected, strict=True):
        assert abs(atoms.get_potential_energy() - wanted["energy"]) < ENERGY_TOLERANCE[dtype]
        found = {"forces": atoms.get_forces()} | (
            {"stress": atoms.get_stress(voigt=False)} if atoms.pbc.all() else {}
        )
        for name, values in found.items():
            bound = FORCE_TOLERANCE[dtype] * np.abs(wanted[name]).max()
            np.testing.assert_allclose(values, wanted[name], rtol=0, atol=bound, err_msg=name)


def assert_predicts(model, expected, dtype, *options):
    run("predict", model, FRAMES, "-o", "predicted.xyz", *options)
    assert_results(ase.io.read("predicted.xyz", ":"), expected, dtype)


def with_calculator(calculator):
    for atoms in ase.io.read(FRAMES, ":"):
        atoms.calc = calculator
        yield atoms
