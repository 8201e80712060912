"""`--init` with a parent of other elements than the data, `--replay`, and the parent's errors."""

import json
import re
import shlex
import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from ase import Atoms, units
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from exchange import description
from program import MODEL, ROOT, logged, run, summary
from safetensors.numpy import load_file

TINY = ("--size", "small", "--cutoff", 3.5, "--threads", 1)
SHAPE = (f"{MODEL}.num_layers=2", f"{MODEL}.l_max=1", f"{MODEL}.num_features=[8,8]")
EMBEDDING = "model.func.type_embed.embed_module.weight"
KCAL = units.mol / units.kcal


def crystals(symbols, seeds, factor=1.0, offset=0.0):
    """With EMT's labels times `factor`, which stands for another level of theory or another unit."""
    frames = []
    for seed in seeds:
        atoms = bulk(symbols[seed % len(symbols)], cubic=True)
        atoms.rattle(0.1, seed=seed)
        atoms.calc = EMT()
        energy, forces = atoms.get_potential_energy(), atoms.get_forces()
        atoms.calc = SinglePointCalculator(atoms, energy=factor * energy + offset * 4, forces=factor * forces)
        frames.append(atoms)
    return frames


def tune(data, *words, out, steps=30, parent="parent", threads=1):
    return run(
        "train",
        data,
        f"trainer.max_steps={steps}",
        *words,
        "--init",
        parent,
        "--out",
        out,
        "--threads",
        threads,
    )


def refused(*words):
    return run(*words, status=2).stderr


def model_of(folder):
    return Path(folder, "model.safetensors")


def forces_of(model, path):
    run("predict", model, path, "-o", f"{model}.xyz", "--threads", 1)
    return np.concatenate([atoms.get_forces() for atoms in ase.io.read(f"{model}.xyz", ":")])


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A parent of three elements, copper at another level of theory, and unlabelled frames of the others."""
    folder = tmp_path_factory.mktemp("parents")
    ase.io.write(folder / "three.xyz", crystals(["Al", "Cu", "Au"], range(60)))
    ase.io.write(folder / "copper.xyz", crystals(["Cu"], range(100, 160), factor=1.4, offset=-50))
    ase.io.write(folder / "others.xyz", [atoms.copy() for atoms in crystals(["Al", "Au"], range(200, 230))])
    run("train", "three.xyz", *SHAPE, "trainer.max_steps=200", *TINY, "--out", "parent", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def _in_scratch_folder(shared, tmp_path, monkeypatch):
    shutil.copytree(shared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_only_the_elements_of_the_data_train_and_the_others_are_kept():
    output = tune("copper.xyz", out="run").stdout
    assert "for Cu:" in output
    assert "keeps 2 types more" in output
    for name in ("metrics.csv", "summary.json", "report.html"):
        assert not re.search(r"Au(?![a-z])", Path("run", name).read_text())

    assert description(model_of("run"))["type_names"] == ["Al", "Cu", "Au"]
    before, after = (load_file(model_of(folder))[EMBEDDING] for folder in ("parent", "run"))
    assert (before == after).all(axis=1).tolist() == [True, False, True]

    run("train", "run/config.yaml", "--out", "again", "--threads", 2)
    assert model_of("again").read_bytes() == model_of("run").read_bytes()
    run("train", "run/config.yaml", "--init", "run", "--out", "further", "--threads", 1)
    assert (load_file(model_of("further"))[EMBEDDING] == after).all(axis=1).tolist() == [True, False, True]


def test_the_parents_errors_stand_beside_the_new_ones():
    output = tune("copper.xyz", out="run").stdout
    tune("copper.xyz", out="still", steps=0)
    tuned, parent = summary(Path("run")), summary(Path("still"))["metrics"]
    for name in ("val0_epoch/forces_mae", "test0_epoch/forces_mae", "test0_epoch/per_atom_energy_mae"):
        assert tuned["parent"]["metrics"][name] == parent[name] > tuned["metrics"][name]

    error = parent["test0_epoch/forces_mae"]
    assert "parent MAE" in output
    assert f"{error:.3g}" in output
    shown = re.findall(r'Parent.s MAE</dt><dd><data value="(.*?)"', Path("run/report.html").read_text())
    assert float(shown[1]) == pytest.approx(error, rel=1e-6)


def test_an_element_that_the_parent_lacks_is_added():
    ase.io.write("silver.xyz", crystals(["Ag"], range(60)))
    assert "Ag, which starts as Au" in tune("silver.xyz", out="run", steps=100).stdout
    assert description(model_of("run"))["type_names"] == ["Al", "Cu", "Au", "Ag"]
    errors = json.loads(run("test", "run", "silver.xyz", "--json", "--threads", 1).stdout)
    size = np.mean([np.abs(atoms.get_forces()).mean() for atoms in ase.io.read("silver.xyz", ":")])
    assert errors["test0_epoch/forces_mae"] < 0.2 * size


def test_replay_holds_the_other_elements_whatever_the_zero_of_the_energies():
    ase.io.write("unseen.xyz", crystals(["Al", "Au"], range(300, 310)))
    tune("copper.xyz", out="plain", steps=100)
    output = tune("copper.xyz", "--replay", "others.xyz", out="held", steps=100).stdout
    assert "30 frames of" in output
    assert "_mae_Al" not in Path("held/metrics.csv").read_text()

    parent, plain, held = (forces_of(folder, "unseen.xyz") for folder in ("parent", "plain", "held"))
    assert np.abs(held - parent).mean() < np.abs(plain - parent).mean() / 3
    result = summary(Path("held"))
    assert (
        result["metrics"]["test0_epoch/forces_mae"]
        < result["parent"]["metrics"]["test0_epoch/forces_mae"] / 2
    )


def test_replay_is_in_no_statistic_and_its_own_labels_do_not_count():
    still = ("training_module.lr_scheduler.scheduler.max_lr=[1e-30,1e-30]",)
    ase.io.write("wrong.xyz", crystals(["Al", "Au"], range(200, 230), factor=-1000))
    tune("copper.xyz", *still, out="plain", steps=8)
    tune("copper.xyz", *still, "--replay", "wrong.xyz", out="held", steps=8)
    name = "train_loss_step/weighted_sum"
    assert logged(Path("held"), name) == logged(Path("plain"), name) != []


def test_replay_has_the_same_bits_on_any_launch_and_after_a_stop():
    shutil.move("others.xyz", "it's ${odd}, too.xyz")
    tune("copper.xyz", "--replay", "it's ${odd}, too.xyz", out="run", steps=12)
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    del config["lockstep"]["replay"]
    Path("bare.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    run(
        "train",
        "bare.yaml",
        "--replay",
        "it's ${odd}, too.xyz",
        "--ranks",
        3,
        "--threads",
        1,
        "--out",
        "ranks",
    )
    run("train", "run/config.yaml", "trainer.max_steps=5", "--threads", 2, "--out", "stopped")
    assert "resume" in run("train", "run/config.yaml", "--threads", 1, "--out", "stopped").stdout
    for folder in ("ranks", "stopped"):
        assert model_of(folder).read_bytes() == model_of("run").read_bytes()

    changed = run("train", "bare.yaml", "--replay", "three.xyz", "--out", "stopped", status=2)
    assert "--replay: was 30 frames" in changed.stderr


def test_replay_that_cannot_be_labelled():
    assert "needs --init" in refused("train", "copper.xyz", "--replay", "others.xyz")
    assert "nothing to replay" in refused("train", "copper.xyz", "--init", "parent", "--replay", "copper.xyz")
    ase.io.write("mixed.xyz", crystals(["Al", "Pt"], range(10)))
    result = run("train", "copper.xyz", "--init", "parent", "--replay", "mixed.xyz", "--dry-run")
    assert "leaving out 5 of 10 frames, with elements such as Pt" in result.stderr


def advice_of(message):
    return message.strip().partition(", add ")[2].split()


def test_labels_in_another_unit_than_the_models_are_refused_with_advice_that_works():
    ase.io.write("kcal.xyz", crystals(["Cu"], range(100, 160), factor=KCAL))
    ase.io.write("ev.xyz", crystals(["Cu"], range(100, 160)))
    words = advice_of(refused("test", "parent", "kcal.xyz"))
    converted, plain = (
        json.loads(run("test", "parent", *w, "--json").stdout) for w in (["kcal.xyz", *words], ["ev.xyz"])
    )
    assert converted["test0_epoch/forces_mae"] == pytest.approx(plain["test0_epoch/forces_mae"], rel=1e-4)

    run(
        "train",
        "kcal.xyz",
        *SHAPE,
        "trainer.max_steps=20",
        *TINY,
        "--energy-unit",
        "kcal/mol",
        "--out",
        "in-kcal",
    )
    words = advice_of(refused("train", "ev.xyz", "--init", "in-kcal"))
    assert words == advice_of(refused("test", "in-kcal", "ev.xyz"))
    tune("ev.xyz", *words, parent="in-kcal", out="run", steps=1)
    tune("kcal.xyz", parent="in-kcal", out="direct", steps=1)
    errors = [summary(Path(folder))["parent"]["metrics"] for folder in ("run", "direct")]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3, nan_ok=True)
    assert description(model_of("run"))["energy_unit"] == "kcal/mol"


def test_a_config_cannot_tune_an_imported_parent_in_another_unit():
    run("export", "parent", "-o", "parent.ckpt")
    ase.io.write("kcal.xyz", crystals(["Cu"], range(100, 160), factor=KCAL))
    tune("copper.xyz", parent="parent.ckpt", out="run", steps=1)
    other = ("run/config.yaml", "data.split_dataset.0.file_path=kcal.xyz", "--out", "other")
    assert "are in different units" in refused("train", *other)
    assert "are in different units" in refused("train", *other, "lockstep.energy_unit=kcal/mol")


@pytest.mark.parametrize(
    ("parent", "head"), [("mace/tiny_two_heads.model", "pt_head"), ("sevennet/two_modes.pth", "PBE")]
)
def test_a_foundation_model_is_tuned_from_the_head_that_is_chosen(parent, head):
    parent, chosen = ROOT / "tests/fixtures" / parent, ("--head", head)
    tune("copper.xyz", *chosen, "--trust-labels", parent=parent, out="still", steps=0)
    run("import", parent, *chosen, "-o", "imported.safetensors")
    before = forces_of("imported.safetensors", "copper.xyz")
    np.testing.assert_allclose(forces_of("still", "copper.xyz"), before, atol=1e-5 * np.abs(before).max())

    ase.io.write("aluminium.xyz", crystals(["Al"], range(8)))
    tune("copper.xyz", *chosen, "--replay", "aluminium.xyz", parent=parent, out="run", steps=20)
    result, saved = summary(Path("run")), description(model_of("run"))
    assert result["metrics"]["test0_epoch/forces_mae"] < result["parent"]["metrics"]["test0_epoch/forces_mae"]
    assert saved["type_names"] == description("imported.safetensors")["type_names"]
    assert saved["model_dtype"] == "float32"


def energies_of(model, frames):
    ase.io.write("asked.xyz", frames)
    run("predict", model, "asked.xyz", "-o", f"{model}.xyz", "--threads", 1)
    return np.array([atoms.get_potential_energy() for atoms in ase.io.read(f"{model}.xyz", ":")])


def write_labelled(path, frames, energies):
    for atoms, energy in zip(frames, energies, strict=True):
        atoms.calc = SinglePointCalculator(atoms, energy=energy)
    ase.io.write(path, frames)


@pytest.mark.parametrize("source", ["data", "e0", "another code"])
def test_free_atoms_give_each_element_of_one_composition_its_own_zero(source):
    """The labels are the parent's own, at another zero. This parent gives a free atom more than its shift."""
    parent, zeros = "imported.safetensors", {"Al": -50.0, "Cu": -900.0}
    run("import", ROOT / "tests/fixtures/sevennet/oldest.pth", "-o", parent)
    alloys = [Atoms("AlCu3", a.positions, cell=a.cell, pbc=True) for a in crystals(["Cu"], range(12))]
    frames = [Atoms("Al"), Atoms("Cu"), *alloys]
    own = energies_of(parent, frames)
    moved = own + [sum(zeros[symbol] for symbol in atoms.symbols) for atoms in frames]

    if source == "e0":
        write_labelled("alloys.xyz", alloys, moved[2:])
    else:
        write_labelled("alloys.xyz", frames, moved if source == "data" else [*moved[:2], *own[2:]])
    given = ("--e0", f"Al={moved[0]},Cu={moved[1]}") if source == "e0" else ()
    tune("alloys.xyz", *given, parent=parent, out="run", steps=0)
    expected = own if source == "another code" else moved
    np.testing.assert_allclose(energies_of("run", frames), expected, rtol=0, atol=1e-4)


def test_the_advice_to_start_from_a_runs_weights_leaves_out_the_parents_head():
    parent, head = ROOT / "tests/fixtures/mace/tiny_two_heads.model", ("--head", "pt_head")
    tune("copper.xyz", *head, "--trust-labels", parent=parent, out="run", steps=1)
    other = (
        "train",
        "copper.xyz",
        "trainer.max_steps=1",
        "training_module.ema_decay=0.9",
        "--trust-labels",
        "--threads",
        1,
    )
    advice = refused(*other, "--init", parent, *head, "--out", "run").split("from its weights:\n")[1]
    run(*shlex.split(advice.splitlines()[0])[1:])
    assert model_of("run-2").exists()


def test_another_seed_on_the_parents_own_frames_is_refused_with_the_cause():
    message = refused("train", "three.xyz", "data.seed=2", "--init", "parent", "--out", "again")
    assert "Those that the parent has trained on are never held out" in message


def test_a_tuned_run_finds_its_data_when_the_parent_is_gone():
    shutil.copy(model_of("parent"), "mine.safetensors")
    tune("copper.xyz", parent="mine.safetensors", out="tuned")
    words = ("select", "tuned", "copper.xyz", "-n", 3, "-o")

    def outcome(name):
        said = run(*words, f"{name}.xyz").stderr + run("report", "tuned", "-o", f"{name}.html").stderr
        return said, Path(f"{name}.xyz").read_text(), Path(f"{name}.html").read_text().count("<svg")

    before = outcome("before")
    Path("mine.safetensors").unlink()
    assert outcome("after") == before


CONTACTS = "lockstep.close_contacts=true"


def test_close_contacts_hold_the_parents_forces_where_the_data_end():
    pressed = [atoms.copy() for atoms in crystals(["Cu"], range(400, 410))]
    for atoms in pressed:
        atoms.pbc = False
        atoms.set_distance(0, 1, 1.8)
    ase.io.write("pressed.xyz", pressed)

    tune("copper.xyz", out="plain", steps=100)
    assert "300 close contacts" in tune("copper.xyz", CONTACTS, out="held", steps=100).stdout
    parent, plain, held = (forces_of(folder, "pressed.xyz") for folder in ("parent", "plain", "held"))
    assert np.abs(held - parent).mean() < 0.7 * np.abs(plain - parent).mean()

    errors = [summary(Path(folder))["metrics"]["test0_epoch/forces_mae"] for folder in ("plain", "held")]
    assert errors[1] < 1.2 * errors[0]


def test_close_contacts_join_a_replay_and_have_the_same_bits_on_any_launch():
    words = ("copper.xyz", CONTACTS, "--replay", "others.xyz")
    assert "and 3 close contacts" in tune(*words, out="one", steps=6).stdout
    tune(*words, "--ranks", 2, out="two", steps=6, threads=2)
    assert model_of("one").read_bytes() == model_of("two").read_bytes()


def test_close_contacts_need_a_parent_that_knows_their_elements():
    assert "a parent labels these frames" in refused("train", "copper.xyz", CONTACTS)
    ase.io.write("silver.xyz", crystals(["Ag"], range(20)))
    assert "close contact" not in tune("silver.xyz", CONTACTS, out="run", steps=2).stdout


@pytest.mark.parametrize(("network", "radial"), [("nequip", "edge_mlp"), ("mace", "conv_tp_weights")])
def test_a_parent_of_many_elements_gets_close_contacts_and_keeps_its_radial_mlps_on_few_data(network, radial):
    symbols = ["Cu", "Al", "Ag", "Au", "Ni", "Pd", "Pt", "C", "N", "O"]
    alloys = crystals(["Cu"], range(20))
    for index, atoms in enumerate(alloys):
        atoms.symbols[0] = symbols[index % len(symbols)]
        atoms.calc = EMT()
        atoms.get_forces()
    ase.io.write("alloys.xyz", alloys)
    run("train", "alloys.xyz", "trainer.max_steps=2", "--model", network, *TINY, "--out", "wide")
    ase.io.write("many.xyz", crystals(["Cu"], range(900)))

    def moved(folder):
        before, after = load_file(model_of("wide")), load_file(model_of(folder))
        return {bool((before[name] != after[name]).any()) for name in before if radial in name}

    assert "300 close contacts" in tune("copper.xyz", parent="wide", out="few", steps=3).stdout
    assert moved("few") == {False}
    assert "300 close contacts" in tune("many.xyz", parent="wide", out="many", steps=3).stdout
    assert True in moved("many")
    tune("copper.xyz", "--replay", "others.xyz", parent="wide", out="held", steps=3)
    assert True in moved("held")
    assert "close contact" not in tune("copper.xyz", out="narrow", steps=1).stdout
