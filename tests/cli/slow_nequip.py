"""More of the real nequip than CI has time for: `make test-nequip`."""

import json

import ase.io
import md
import pytest
import yaml
from exchange import (
    FILES,
    FRAMES,
    KINDS,
    assert_agrees,
    assert_predicts,
    assert_same_tensors,
    description,
    imported,
    in_nequip,
    members_of,
    with_calculator,
)
from in_lammps import assert_lammps_agrees
from program import CASES, MODEL, ROOT, refusal, run

from lockstep.ase import LockstepCalculator

RELEASES = [line.split()[:2] for line in (ROOT / "scripts/older-nequip.txt").read_text().splitlines()]
VERSION_FILES = ("/package_metadata.txt", "/versions.txt")
SHAPES = {path.parent.name: (path.parent.name, []) for path in sorted(CASES.glob("*/config.yaml"))} | {
    "one_layer": ("l2_parity_mixed_pbc", ["num_layers=1"]),
    "scalars_only": ("l1_minimal", ["l_max=0", "radial_mlp_depth=0"]),
    "tanh": ("l1_minimal", ["readout_mlp_hidden_layers_depth=2", "readout_mlp_nonlinearity=tanh"]),
    "allegro_one_layer": ("allegro_l2_parity_triclinic", ["num_layers=1"]),
    "real_units": ("allegro_l1_zbl", ["pair_potential.units=real", "pair_potential.polynomial_cutoff_p=4"]),
}


def assert_imports(folder, name):
    models = [imported(folder / f"{name}{kind}", folder / f"{name}{kind}.safetensors") for kind in KINDS]
    assert_same_tensors(*models)
    for model in models:
        assert_predicts(model, folder / f"{name}.json", description(model)["model_dtype"], folder)


@pytest.mark.parametrize("shape", SHAPES)
def test_export_of_each_architecture(shape, tmp_path):
    case, keys = SHAPES[shape]
    overrides = [f"++{MODEL}.{key}" for key in keys]
    start = [] if keys else ["--init", CASES / case / "weights.safetensors"]
    run("train", CASES / case / "config.yaml", *overrides, *start, "--out", tmp_path / "run")
    model, frames = tmp_path / "run/model.safetensors", CASES / case / "frames.xyz"
    run("export", model, "-o", tmp_path / "out.ckpt")
    in_nequip("use_export.py", frames, "out.ckpt", cwd=tmp_path)
    again = imported(tmp_path / "out.nequip.zip", tmp_path / "again.safetensors")
    assert_same_tensors(again, model)
    for each in (model, again):
        assert_predicts(each, tmp_path / "out.json", "float64", tmp_path, frames)


@pytest.mark.parametrize("name", ["nequip_full", "allegro_bessel"])
def test_nequip_compile(name, tmp_path):
    model = imported(FILES / f"{name}.ckpt", tmp_path / "model.safetensors")
    run("export", model, "-o", tmp_path / "out.ckpt")
    in_nequip("use_export.py", "--compile", FRAMES, "out.ckpt", cwd=tmp_path)
    assert_predicts(model, tmp_path / "out.json", "float32", tmp_path)
    assert "compiled AOTInductor model" in refusal(
        "import", tmp_path / "out.nequip.pt2", "-o", tmp_path / "no"
    )


@pytest.mark.parametrize("name", ["compiled", "conflict_free", "modified_when_new", "uneven_layers"])
def test_other_ways_to_train(name, tmp_path):
    in_nequip("make_exchange.py", tmp_path, name)
    assert_imports(tmp_path, name)


def test_nequip_fine_tunes_an_export(tmp_path):
    run("export", FILES / "nequip_full.ckpt", "-o", tmp_path / "exported.ckpt")
    in_nequip("make_exchange.py", tmp_path, "from_export")
    assert_imports(tmp_path, "from_export")


def make_with(release, folder, names):
    packages = ROOT / ".tools/nequip" / release
    assert packages.is_dir(), "run scripts/setup.sh nequip"
    in_nequip("make_exchange.py", folder, *names, env={"PYTHONPATH": str(packages)})


@pytest.mark.parametrize(("nequip", "allegro"), RELEASES)
def test_release(nequip, allegro, tmp_path):
    names = ["older_allegro", "allegro_spline"]
    if int(nequip.split(".")[1]) >= 16:
        names += ["nequip_full", "older_nequip", "tuned_from_package"]
    else:
        names += ["early_even", "early_parity", "tuned_from_early_package", "tuned_from_early_checkpoint"]
    make_with(nequip, tmp_path, names)
    for name in names:
        assert_imports(tmp_path, name)

    members = members_of(tmp_path / "older_allegro.nequip.zip")
    made_by = yaml.safe_load(next(text for name, text in members.items() if name.endswith(VERSION_FILES)))
    made_by = made_by.get("versions", made_by)
    assert made_by["nequip"] == nequip
    assert made_by.get("allegro", allegro) == allegro  # the early ones do not say


def test_todays_nequip_fine_tunes_an_early_package(tmp_path):
    make_with("0.14.0", tmp_path, ["early_even"])
    in_nequip("make_exchange.py", tmp_path, "tuned_from_early_package")
    assert_imports(tmp_path, "tuned_from_early_package")


@pytest.mark.parametrize("name", ["oam_s", "oam_m", "oam_l", "oam_xl", "allegro_oam"])
def test_shapes_of_the_published_models(name, tmp_path, monkeypatch):
    make_with("0.14.0", tmp_path, [name])
    assert_imports(tmp_path, name)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(md, "TYPES", ["Cu", "Ni", "Al"])
    package, expected = f"{name}.nequip.zip", json.loads((tmp_path / f"{name}.json").read_text())
    calculator = LockstepCalculator(package)
    dtype = calculator.potential.precision
    assert_agrees(with_calculator(calculator), expected, dtype)
    assert_lammps_agrees(package, None, ase.io.read(FRAMES, 0), expected[0], dtype)


@pytest.mark.parametrize("name", ["early_even", "earliest_parity"])
def test_todays_nequip_takes_the_export_of_an_early_model(name, tmp_path):
    run("export", FILES / f"{name}.ckpt", "-o", tmp_path / "out.ckpt")
    in_nequip("use_export.py", FRAMES, "out.ckpt", cwd=tmp_path)
    assert_predicts(FILES / f"{name}.ckpt", tmp_path / "out.json", "float64", tmp_path)
