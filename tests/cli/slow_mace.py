"""Each form of MACE, made by the real mace-torch: `make test-foundation`."""

import os
import sys
import zlib
from pathlib import Path

import ase.io
import md
import pytest
import yaml
from exchange import (
    assert_same_tensors,
    imported,
    in_nequip,
)
from in_lammps import assert_lammps_agrees
from mace_files import FILES, FRAMES, assert_predicts, assert_results, inspected, stored, with_calculator
from program import ROOT, refusal, run

from lockstep.ase import LockstepCalculator

NEWEST = "0.3.16"
MADE = {
    NEWEST: [
        *(
            "mp0_small",
            "mp0_medium",
            "mp0_large",
            "mp0b",
            "mp0b2_large",
            "mpa0",
            "mpa0_float32",
            "mpa0_two_heads",
        ),
        *("off23_small", "off23_medium", "mh1", "mh1_float32", "mpa0_whole"),
        *("unscaled", "one_layer", "three_layers", "late_cutoff"),
        *("trained", "trained_scale_shift", "tuned", "tuned_with_replay"),
    ],
    "0.3.14": ["nonlinear_wide"],
    "0.3.6": ["mp0_medium", "mp0b", "off23_small", "unscaled", "trained", "trained_scale_shift"],
}
REFUSED = {
    "gaussian": "GaussianBasis",
    "soft": "SoftTransform",
    "attention": "RealAgnosticAttResidualInteractionBlock",
    "tanh": "is 'tanh'",
    "so3": "`use_so3`",
    "last_readout": "`use_last_readout_only`",
    "uneven_mlp": "radial_MLP",
    "correlation_4": "correlation must be 1 to 3",
}


def packages(release):
    folders = [ROOT / ".tools/mace" / name for name in (release, NEWEST)]
    assert all(folder.is_dir() for folder in folders), "run scripts/setup.sh foundation"
    return {"PYTHONPATH": os.pathsep.join(map(str, folders)), "OMP_NUM_THREADS": "1"}


def made(name, release=NEWEST):
    """A release's files take minutes, so build/ keeps them until their script changes."""
    script = zlib.crc32((FILES.parent / "make_mace.py").read_bytes() + FRAMES.read_bytes())
    folder = ROOT / f"build/foundation/mace-{release}-{script:08x}"
    folder.mkdir(parents=True, exist_ok=True)

    def is_made(each):
        return (folder / each).with_suffix(".model" if each in REFUSED else ".json").exists()

    if not is_made(name):
        names = [*MADE[release], *(REFUSED if release == NEWEST else ())]
        missing = [each for each in names if not is_made(each)]
        in_nequip("make_mace.py", folder, *missing, env=packages(release))
    return folder / f"{name}.model"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


FORMS = [(release, name) for release in MADE for name in MADE[release]]
each_form = pytest.mark.parametrize(("release", "name"), FORMS)


@each_form
def test_command_and_ase(release, name):
    path = made(name, release)
    dtype = "float32" if "float32" in name else "float64"
    assert inspected(path)["precision"] == dtype
    for head, expected in stored(path).items():
        assert_predicts(path, expected, dtype, "--head", head)
        assert_results(with_calculator(LockstepCalculator(path, head=head)), expected, dtype)


@pytest.mark.parametrize(("release", "name"), [form for form in FORMS if "float32" not in form[1]])
def test_imported_in_float32(release, name):
    head, expected = next(iter(stored(made(name, release)).items()))
    single = imported(made(name, release), "single.safetensors", "--head", head, "--precision", "float32")
    assert_predicts(single, expected, "float32")


@each_form
def test_lammps_on_two_ranks(release, name, monkeypatch):
    path, dtype = made(name, release), "float32" if "float32" in name else "float64"
    head, (wanted, *_) = next(iter(stored(path).items()))
    monkeypatch.setattr(md, "TYPES", ["Cu", "H", "Al"])
    assert_lammps_agrees(path, head, ase.io.read(FRAMES, 0), wanted, dtype)


@pytest.mark.parametrize("name", REFUSED)
def test_other_forms_are_refused_by_name(name):
    assert REFUSED[name] in refusal("import", made(name), "-o", "model.safetensors")


def export(model, out, *options):
    """Returns what mace-torch predicts with the exported file."""
    run("export", model, "-o", out, *options, env=packages(NEWEST) | {"LS_PYTHON": sys.executable})
    in_nequip("make_mace.py", Path.cwd(), out, env=packages(NEWEST))
    return stored(Path(out))["Default"]


@pytest.mark.parametrize("name", ["mp0_large", "mpa0_two_heads", "mpa0_float32", "mh1"])
def test_export_and_import_again(name):
    head = next(iter(stored(made(name))))
    ours = imported(made(name), "ours.safetensors", "--head", head)
    dtype = inspected(ours)["precision"]
    assert_predicts(ours, export(ours, "out.model"), dtype)
    if dtype == "float64":  # else mace-torch rounds the shifts
        assert_same_tensors(imported("out.model", "again.safetensors"), ours)


def assert_mace_agrees_with_export(model):
    expected = export(model, "out.model")
    assert_predicts(model, expected, inspected(model)["precision"])


def test_export_of_a_fine_tuned_model(pristine):
    """The data lack two of the parent's elements, and add one."""
    run("train", pristine / "train.xyz", "--init", made("mp0b"), "trainer.max_epochs=1", "--out", "run")
    assert inspected("run")["elements"] == ["H", "C", "O", "Al", "Cu"]
    assert_mace_agrees_with_export("run")


def test_export_of_a_model_from_scratch_in_a_reduced_basis():
    config = yaml.safe_load(Path(__file__).with_name("config.yaml").read_text())
    config |= {"types": ["Cu", "H", "O", "Al"], "run": ["train"]}
    config["data"]["split_dataset"] = {"file_path": str(FRAMES), "train": 2, "val": 1}
    del config["data"]["test_file_path"]
    config["training_module"]["model"] = {
        "_target_": "lockstep.model.MACEModel",
        "seed": 1,
        "model_dtype": "float64",
        "type_names": "${types}",
        "r_max": "${cutoff}",
        "num_features": 4,
        "reduced_basis": True,
        "bessel_trainable": True,
        "avg_num_neighbors": 2.0,
        "per_type_energy_scales": 1.5,
        "per_type_energy_shifts": {"H": -1.0, "O": -2.0, "Al": -3.0, "Cu": -4.0},
    }
    Path("config.yaml").write_text(yaml.safe_dump(config))
    run("train", "config.yaml", "--trust-labels", "--out", "run")
    assert_mace_agrees_with_export("run")
