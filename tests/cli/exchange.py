"""What the tests of nequip's files share."""

import json
import os
import subprocess
import sys
import zipfile

import ase.io
import numpy as np
from program import ROOT, run
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FILES = ROOT / "tests/fixtures/exchange"
FRAMES = FILES / "frames.xyz"
NAMES = sorted(path.stem for path in FILES.glob("*.ckpt"))
KINDS = [".ckpt", ".nequip.zip"]

# From tests/fixtures/README.md.
ENERGY_TOLERANCE = {"float64": 1e-9, "float32": 1e-4}
FORCE_TOLERANCE = {"float64": 1e-10, "float32": 2e-5}


def imported(source, out, *options):
    run("import", source, "-o", out, *options)
    return out


def description(model):
    with safe_open(model, "numpy") as file:
        return json.loads(file.metadata()["model"])


def assert_same_tensors(model, other):
    tensors, others = load_file(model), load_file(other)
    assert tensors.keys() == others.keys()
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(tensor, others[name], err_msg=name, strict=True)


def assert_agrees(predicted, expected, dtype):
    """Frames with their results, and what another package recorded for them."""
    for atoms, wanted in zip(predicted, expected, strict=True):
        assert abs(atoms.get_potential_energy() - wanted["energy"]) < ENERGY_TOLERANCE[dtype]
        for name in wanted.keys() - {"energy"}:
            found = atoms.get_forces() if name == "forces" else atoms.get_stress(voigt=False)
            assert np.abs(found - wanted[name]).max() <= FORCE_TOLERANCE[dtype] * np.abs(wanted[name]).max()


def with_calculator(calculator, frames=FRAMES):
    for atoms in ase.io.read(frames, ":"):
        atoms.calc = calculator
        yield atoms


def predicted_by(model, folder, *options, frames=FRAMES):
    run("predict", model, frames, "-o", folder / "predicted.xyz", *options)
    return ase.io.read(folder / "predicted.xyz", ":")


def assert_predicts(model, expected, dtype, folder, frames=FRAMES):
    """`expected` is a file of nequip's predictions."""
    assert_agrees(predicted_by(model, folder, frames=frames), json.loads(expected.read_text()), dtype)


def in_precision(model, dtype, out):
    """A copy of a model file. Scales, shifts and Bessel roots are float64 in both."""
    with safe_open(model, "numpy") as file:
        metadata = file.metadata() | {"model": json.dumps(description(model) | {"model_dtype": dtype})}
    tensors = load_file(model)
    save_file({k: t.astype(dtype) if t.dtype == np.float32 else t for k, t in tensors.items()}, out, metadata)
    return out


def in_nequip(script, *arguments, cwd=None, env=None):
    """Runs a script of tests/fixtures, which needs the real nequip."""
    command = [sys.executable, FILES.parent / script, *map(str, arguments)]
    result = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=3000,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def with_replaced(source, out, member, old, new):
    """A copy of an archive, with the first `old` replaced in the member whose name ends so."""
    members = members_of(source)
    name = next(name for name in members if name.endswith(member))
    assert old in members[name]
    return write_zip(out, members | {name: members[name].replace(old, new, 1)})


def with_changed_checkpoint(source, out, change):
    """A copy of a checkpoint, saved by torch after `change` has had its way with the dict."""
    import torch  # it takes seconds, and most tests do without

    checkpoint = torch.load(source, weights_only=True)
    change(checkpoint)
    torch.save(checkpoint, out)
    return out
