"""What the tests of MACE's files share."""

import json
from pathlib import Path

import ase.io
from exchange import assert_agrees, predicted_by
from program import ROOT, run

FILES = ROOT / "tests/fixtures/mace"
FRAMES = FILES / "frames.xyz"


def stored(path):
    """By head, what mace-torch predicts with that file for each frame."""
    return json.loads(path.with_suffix(".json").read_text())


def inspected(model, *options):
    return json.loads(run("inspect", model, "--json", *options).stdout)


def assert_predicts(model, expected, dtype, *options):
    assert_agrees(predicted_by(model, Path(), *options, frames=FRAMES), expected, dtype)


def with_calculator(calculator):
    for atoms in ase.io.read(FRAMES, ":"):
        atoms.calc = calculator
        yield atoms
