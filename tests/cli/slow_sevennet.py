"""sevenn's released checkpoints, and the forms of its later models at full size: `make test-foundation`."""

import json

import ase.io
import md
import pytest
from devices import TEST_DEVICE
from exchange import FRAMES, assert_agrees, imported, in_nequip, in_precision, predicted_by, with_calculator
from in_lammps import assert_lammps_agrees
from program import ROOT, run

from lockstep.ase import LockstepCalculator

PACKAGES = ROOT / ".tools/sevenn"
RELEASED = ["SevenNet_0__11Jul2024", "SevenNet_0__22May2024", "SevenNet_l3i5", "SevenNet_MF_0"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(md, "TYPES", ["Cu", "Ni", "Al"])


def released(name):
    assert PACKAGES.is_dir(), "run scripts/setup.sh foundation"
    (checkpoint,) = (PACKAGES / "sevenn/pretrained_potentials" / name).glob("*.pth")
    return checkpoint


def recorded_by_sevenn(case, name, folder):
    in_nequip("make_sevennet.py", folder, case, env={"PYTHONPATH": str(PACKAGES)})
    return json.loads((folder / f"{name}.json").read_text())


def assert_matches(checkpoint, recorded, folder):
    for mode, expected in recorded.items():
        assert_agrees(with_calculator(LockstepCalculator(checkpoint, head=mode or None)), expected, "float32")
        assert_lammps_agrees(checkpoint, mode, ase.io.read(FRAMES, 0), expected[0], "float32")

        model = imported(checkpoint, folder / f"{mode}32.safetensors", *(["--head", mode] if mode else []))
        exact = in_precision(model, "float64", folder / f"{mode}64.safetensors")
        assert_agrees(predicted_by(exact, folder), expected, "float64")


@pytest.mark.parametrize("name", RELEASED)
def test_released_weights(name, tmp_path):
    assert_matches(released(name), recorded_by_sevenn(released(name), name, tmp_path), tmp_path)


@pytest.mark.parametrize("name", ["defaults", "few_degrees", "mf_ompa", "omat", "omni_i12"])
def test_forms_with_random_weights(name, tmp_path):
    assert_matches(tmp_path / f"{name}.pth", recorded_by_sevenn(name, name, tmp_path), tmp_path)


@pytest.mark.device
@pytest.mark.parametrize("name", RELEASED[:2])
def test_a_device_gives_the_bytes_of_the_cpu(name, tmp_path):
    outputs = [tmp_path / "cpu.xyz", tmp_path / "device.xyz"]
    for device, output in zip(["cpu", TEST_DEVICE], outputs, strict=True):
        run("predict", released(name), FRAMES, "-o", output, "--device", device, timeout=1200)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
