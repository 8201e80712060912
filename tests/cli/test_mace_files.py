"""Small .model files that mace-torch made, taken as they are. slow_mace.py has the published forms."""

import os
import pickle
import struct
from pathlib import Path

import pytest
import yaml
from exchange import imported, members_of, with_replaced, write_zip
from mace_files import FILES, FRAMES, assert_predicts, assert_results, inspected, stored, with_calculator
from program import refusal, run

import lockstep
from lockstep.ase import LockstepCalculator

TWO_HEADS, NONLINEAR, OLD = (FILES / f"tiny_{name}.model" for name in ("two_heads", "nonlinear", "old"))
HEADS = [(path, head) for path in (TWO_HEADS, NONLINEAR, OLD) for head in stored(path)]
DTYPES = {TWO_HEADS: "float64", NONLINEAR: "float64", OLD: "float32"}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("path", "head"), HEADS, ids=lambda value: getattr(value, "stem", value))
def test_predicts_what_mace_does(path, head):
    assert_predicts(path, stored(path)[head], DTYPES[path], "--head", head)
    calculator = LockstepCalculator(path, head=head)
    assert_results(with_calculator(calculator), stored(path)[head], DTYPES[path])


def test_content_says_what_a_file_is_and_the_default_head_is_maces():
    Path("weights.ckpt").write_bytes(TWO_HEADS.read_bytes())
    assert_predicts("weights.ckpt", stored(TWO_HEADS)["Default"], "float64")


def test_head_must_be_chosen_and_must_exist():
    assert "choose omat_pbe, omol or oc20" in refusal("predict", NONLINEAR, FRAMES, "-o", "out.xyz")
    assert "no head 'pbe': it has pt_head and Default" in refusal("test", TWO_HEADS, FRAMES, "--head", "pbe")
    ours = imported(TWO_HEADS, "ours.safetensors")
    assert "no heads to choose from" in refusal("test", ours, FRAMES, "--head", "pt_head")
    with pytest.raises(lockstep.InputError, match="choose omat_pbe, omol or oc20"):
        lockstep.Potential(NONLINEAR)
    with pytest.raises(lockstep.ArgumentError, match="has its head already"):
        LockstepCalculator(lockstep.Potential(TWO_HEADS), head="pt_head")


def test_pickled_calculator_keeps_its_head():
    calculator = pickle.loads(pickle.dumps(LockstepCalculator(TWO_HEADS, head="pt_head")))
    assert calculator.todict()["head"] == "pt_head"
    assert_results(with_calculator(calculator), stored(TWO_HEADS)["pt_head"], "float64")


def test_inspect():
    found = inspected(NONLINEAR)
    assert found["model"]["interaction"] == "residual_nonlinear"
    wanted = {
        "architecture": "mace",
        "elements": ["H", "O", "Al", "Cu"],
        "cutoff": 4.2,
        "energy_unit": "eV",
        "heads": ["omat_pbe", "omol", "oc20"],
        "default_head": None,
        "format": "a model file of mace-torch",
    }
    assert {key: found[key] for key in wanted} == wanted
    shown = run("inspect", TWO_HEADS).stdout
    for line in ("MACE in float64, with 2 layers", "4: H O Al Cu", "4.2 Å", "pt_head, Default (the default)"):
        assert line in shown


def test_imported_file_has_one_head_and_remembers_which():
    ours = imported(NONLINEAR, "ours.safetensors", "--head", "omol")
    assert_predicts(ours, stored(NONLINEAR)["omol"], "float64")
    assert inspected(ours)["heads"] == []
    assert "began as a model file of mace-torch, with the head omol" in run("inspect", ours).stdout


def test_import_in_another_precision():
    single = imported(TWO_HEADS, "single.safetensors", "--precision", "float32")
    assert inspected(single)["precision"] == "float32"
    assert_predicts(single, stored(TWO_HEADS)["Default"], "float32")
    assert (
        inspected(imported(single, "double.safetensors", "--precision", "float64"))["precision"] == "float64"
    )
    assert "expected float32 or float64" in refusal("import", OLD, "-o", "half", "--precision", "half")


def test_fine_tuning_from_a_chosen_head(pristine):
    options = {"init": NONLINEAR, "head": "oc20", "threads": 1, "quiet": True}
    tuned = lockstep.train(pristine / "train.xyz", {"trainer.max_steps": 1}, out="run", **options)
    assert inspected(tuned.model)["origin"] == "a model file of mace-torch, with the head oc20"


def test_config_names_a_head():
    def config(**head):
        whole = yaml.safe_load(Path(__file__).with_name("config.yaml").read_text())
        whole |= {"types": f"${{type_names_from_package:{NONLINEAR}}}", "cutoff": 4.2, "run": ["train"]}
        whole["data"]["split_dataset"] = {"file_path": str(FRAMES), "train": 2, "val": 1}
        del whole["data"]["test_file_path"], whole["data"]["stats_manager"]
        model = {"_target_": "nequip.model.ModelFromPackage", "package_path": str(NONLINEAR)}
        whole["training_module"]["model"] = model | head
        Path("config.yaml").write_text(yaml.safe_dump(whole))
        return "config.yaml"

    assert "choose omat_pbe, omol or oc20" in refusal("train", config())
    still = ["training_module.optimizer.lr=0", "+lockstep.energy_shifts=model", "--trust-labels"]
    run("train", config(head="omol"), *still, "--out", "run")
    assert_predicts("run", stored(NONLINEAR)["omol"], "float64")
    assert inspected("run")["origin"] == "a model file of mace-torch, with the head omol"


def text(word):
    return b"X" + struct.pack("<I", len(word)) + word.encode()


def number(value):
    return b"G" + struct.pack(">d", value)


def refused(path):
    message = refusal(
        "import", path, "-o", "model.safetensors", "--head", "omol" if "nonlinear" in path else "Default"
    )
    assert f"{path}: " in message
    assert not Path("model.safetensors").exists()
    return message


EDITS = {
    "is mace.modules.models.AtomicDipolesMACE": (TWO_HEADS, b"\nScaleShiftMACE\n", b"\nAtomicDipolesMACE\n"),
    "bessel_fn is mace.modules.radial.GaussianBasis": (TWO_HEADS, b"\nBesselBasis\n", b"\nGaussianBasis\n"),
    "names cuequivariance_torch.Linear": (TWO_HEADS, b"ce3nn.o3._linear\n", b"ccuequivariance_torch\n"),
    "names os.system": (TWO_HEADS, b"ctorch.nn.functional\nsilu\n", b"cos\nsystem\n"),
    "is 'torch.nn.functional.gelu'": (TWO_HEADS, b"\nsilu\n", b"\ngelu\n"),
    "another gain": (TWO_HEADS, number(1.6791767923989418), number(1.7)),
    "the module joint_embedding is": (TWO_HEADS, text("scale_shift"), text("joint_embedding")),
    "setting `use_so3`": (OLD, text("pair_repulsion"), text("use_so3")),
    "setting `long_range`": (OLD, text("pair_repulsion"), text("long_range")),
    "setting `normalization`": (TWO_HEADS, text("component"), text("integral")),
    "setting `eps`": (NONLINEAR, number(1e-5), number(1e-3)),
    "setting `_act_gate`": (NONLINEAR, b"\nsigmoid\n", b"\ntanh\n"),
    "conv_tp has other instructions": (TWO_HEADS, text("uvu"), text("uvv")),
    "avg_num_neighbors must be one positive number": (OLD, number(12.5), number(13.5)),
    "no tensor radial_embedding.bessel_fn.bessel_weights": (OLD, text("bessel_weights"), text("roots")),
}


@pytest.mark.parametrize("message", EDITS)
def test_what_we_do_not_know_is_refused_by_name(message):
    source, old, new = EDITS[message]
    assert message in refused(with_replaced(source, source.name, "data.pkl", old, new))


@pytest.mark.parametrize(
    ("usual", "value", "message"),
    [
        (1.0805, 1.2, "distance_transform.a has 1.2 in the place of 1.0805"),
        (0.5099, 0.6, "pair_repulsion_fn.c has 0.6"),
        (1.32, 1.4, "covalent_radii has 1.4"),
        (1.3, float("nan"), "expected a finite number"),
    ],
)
def test_other_constants_are_refused(usual, value, message):
    old, new = struct.pack("<d", usual), struct.pack("<d", value)
    members = {name: content.replace(old, new) for name, content in members_of(TWO_HEADS).items()}
    assert message in refused(write_zip("changed.model", members))


def test_cut_off():
    content = TWO_HEADS.read_bytes()
    for size in (4, 100, len(content) // 2, len(content) - 30):
        Path("cut.model").write_bytes(content[:size])
        assert "cut off or damaged" in refused("cut.model")
        assert "cut off or damaged" in refusal("inspect", "cut.model")

    members = members_of(TWO_HEADS)
    for name, message in (("data.pkl", "the pickle is cut off"), ("data/3", "past the end of its storage")):
        member = f"tiny_two_heads/{name}"
        assert message in refused(write_zip("cut.model", members | {member: members[member][:-9]}))


def test_modules_that_contain_themselves_or_double_at_each_level():
    def module(name, children):
        return b"c" + name + b"\n)\x81}" + text("_modules") + b"}(" + children + b"usb"

    def model(lists):
        root = module(b"mace.modules.models\nMACE", text("readouts") + lists)
        return write_zip("made.model", {"archive/data.pkl": b"\x80\x02" + root + b"."})

    start = b"ctorch.nn\nModuleList\n)\x81q"
    endless = start + b"\0}" + text("_modules") + b"}(" + text("acts") + b"h\0usb"
    assert "nested more than 32" in refused(model(endless))

    doubling = module(b"torch.nn\nModuleList", b"") + b"q\0"
    for level in range(20):
        twice = text("acts") + doubling + text("products") + b"h" + bytes([level])
        doubling = module(b"torch.nn\nModuleList", twice) + b"q" + bytes([level + 1])
    assert "limit of 500000 modules" in refused(model(doubling))


def test_export_says_what_it_needs():
    Path("python").write_text("#!/bin/sh\necho Traceback >&2\necho No module named mace >&2\nexit 1\n")
    Path("python").chmod(0o755)
    for python, message in (
        ("./python", "failed in ./python: No module named mace."),
        ("./no", "cannot be run"),
    ):
        assert message in refusal("export", OLD, "-o", "out.model", env={"LS_PYTHON": python})
    assert os.listdir() == ["python"]
