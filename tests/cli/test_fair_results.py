"""Energy references are physical, and reported errors do not flatter."""

import json
import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from ase import Atoms
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from program import ROOT, logged, refusal, run, summary
from safetensors import safe_open

MODEL = "training_module.model"
TINY = ("--size", "small", f"{MODEL}.num_layers=1", f"{MODEL}.l_max=1", f"{MODEL}.num_features=[8,8]")
SHIFTS = "model.func.per_type_energy_scale_shift.shifts"
OLD_RUN = ROOT / "tests/fixtures/formats/chosen-v1"


def labelled(atoms, offset=0.0):
    atoms.calc = EMT()
    energy, forces = atoms.get_potential_energy(), atoms.get_forces()
    atoms.calc = SinglePointCalculator(atoms, energy=energy + offset * len(atoms), forces=forces)
    return atoms


def copper(seeds, offset=0.0, guest="Cu"):
    frames = []
    for seed in seeds:
        atoms = bulk("Cu", a=3.55 + 0.01 * (seed % 13), cubic=True)
        atoms.symbols[0] = guest
        atoms.rattle(0.08, seed=seed)
        frames.append(labelled(atoms, offset))
    return frames


def train(*arguments, out, steps=2, **options):
    """Overrides come after the files, and --threads 1 keeps it quick."""
    return run("train", *arguments, f"trainer.max_steps={steps}", "--out", out, "--threads", 1, **options)


def shifts_of(folder):
    with safe_open(Path(folder, "model.safetensors"), "np") as file:
        return file.get_tensor(SHIFTS).ravel()


def errors_of(folder):
    metrics = summary(Path(folder))["metrics"]
    return [metrics[f"test0_epoch/{name}_mae"] for name in ("per_atom_energy", "forces")]


def predicted_energies(model, frames):
    ase.io.write("asked.xyz", frames)
    run("predict", model, "asked.xyz", "-o", "answered.xyz", "--threads", 1)
    return [atoms.get_potential_energy() / len(atoms) for atoms in ase.io.read("answered.xyz", ":")]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """The folder of a trained run, with its data beside it as copper.xyz."""
    folder = tmp_path_factory.mktemp("parent")
    ase.io.write(folder / "copper.xyz", copper(range(120)))
    (folder / "log").write_text(train(folder / "copper.xyz", *TINY, out=folder / "run", steps=300).stdout)
    return folder / "run"


@pytest.fixture(autouse=True)
def _in_scratch_folder(parent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(parent.parent / "copper.xyz", tmp_path)


def test_a_free_atom_lies_a_cohesive_energy_above_data_that_have_none(parent):
    atom, crystal = predicted_energies(parent, [Atoms("Cu"), bulk("Cu", a=3.6)])
    assert atom - crystal == pytest.approx(3.51, abs=0.1)  # EMT's own
    assert "estimated from tabulated cohesive energies" in (parent.parent / "log").read_text()
    assert summary(parent)["shift_origins"] == {"Cu": "cohesive_energies"}


def test_tiny_forces_are_learned_beside_the_whole_binding_energy():
    rng, frames = np.random.default_rng(1), []
    for _ in range(100):
        frames.append(bulk("Cu", a=3.59 * (1 + 0.001 * rng.normal()), cubic=True) * (2, 1, 1))
        frames[-1].positions += 0.001 * rng.normal(size=(8, 3))
    ase.io.write("cold.xyz", [labelled(atoms) for atoms in frames])
    train("cold.xyz", "--size", "small", out="a", steps=250)
    assert errors_of("a")[1] < 0.5 * np.abs([atoms.get_forces() for atoms in frames]).mean()


def test_each_element_gets_the_best_reference_that_there_is():
    guests = copper(range(8), guest="Ag") + copper(range(8), guest="Au")
    ase.io.write("alloys.xyz", [*copper(range(8)), *guests, labelled(Atoms("Ag"))])
    result = train("alloys.xyz", *TINY, "--e0", "Au=3.75,U=-1", out="a")
    assert "Au 3.75 eV, as --e0 gives them" in result.stdout
    origins = {"Cu": "cohesive_energies", "Ag": "isolated_atoms", "Au": "e0"}
    assert summary(Path("a"))["shift_origins"] == origins
    assert shifts_of("a").tolist() == [pytest.approx(3.51, abs=0.3), pytest.approx(2.96), 3.75]
    run("train", "a/config.yaml", "--out", "b")
    assert Path("b/model.safetensors").read_bytes() == Path("a/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--e0", "Cu"], "expected an element and its energy"),
        (["--e0", "Cu=1,Xx=2"], "--e0 has 'Xx=2'"),
        (["--e0", "Cu=1,Cu=2"], "names Cu twice"),
        (["--e0", "Cu=-1640.4"], "bound by 1644 eV less than such matter is"),
        (["--energy-unit", "epsilon"], "cannot be estimated in the unit 'epsilon'"),
    ],
)
def test_references_that_cannot_be_right_are_refused(words, message):
    assert message in refusal("train", "copper.xyz", *words)


def test_isolated_atoms_from_another_code_are_refused():
    ase.io.write("atom.xyz", labelled(Atoms("Cu"), offset=-1640))
    message = train("copper.xyz", "atom.xyz", *TINY, out="refused", status=2).stderr
    assert (
        "by the energies of the isolated atoms, an atom of the other frames is bound by 1640 eV less"
        in message
    )
    run("train", "copper.xyz", "atom.xyz", "--trust-labels", "--dry-run")


def test_fine_tuning_does_not_depend_on_the_zero_of_the_energies(parent):
    for offset in (0, 3.7, 620):
        ase.io.write(f"{offset}.xyz", copper(range(200, 280), offset))
        result = train(f"{offset}.xyz", "--init", parent, out=f"run-{offset}", steps=10)
        assert "refitted" in result.stdout
        assert "leak" not in result.stderr
        assert shifts_of(f"run-{offset}") == pytest.approx(shifts_of(parent) + offset, abs=0.02)
        assert errors_of(f"run-{offset}") == pytest.approx(errors_of("run-0"), rel=1e-3)


def test_fine_tuning_in_another_unit_is_refused(parent):
    message = refusal("train", "copper.xyz", "--init", parent, "--energy-unit", "kcal/mol")
    assert "has energies in eV, and cannot go on in kcal/mol" in message
    message = refusal("train", parent / "config.yaml", "--init", parent, "++lockstep.energy_unit=Hartree")
    assert "has energies in eV, and cannot go on in Hartree" in message


@pytest.mark.parametrize("names_parent", [True, False])
def test_a_config_refits_the_shifts_or_is_refused(parent, names_parent):
    ase.io.write("other.xyz", copper(range(200, 280), 3.7))
    config = yaml.safe_load((parent / "config.yaml").read_text())
    del config["lockstep"]["energy_shifts"]
    config["data"]["split_dataset"][0]["file_path"] = "other.xyz"
    if names_parent:
        path = str(parent / "model.safetensors")
        config["training_module"]["model"] = {
            "_target_": "nequip.model.ModelFromPackage",
            "package_path": path,
        }
    Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    command = ("config.yaml", *(() if names_parent else ("--init", parent)))

    assert "are 3.7 eV an atom from those of" in train(*command, out="refused", status=2).stderr
    assert not Path("refused").exists()
    train(*command, "lockstep.energy_shifts=model", out="kept")
    assert shifts_of("kept") == shifts_of(parent)

    refit = (*command, "lockstep.energy_shifts=least_squares")
    train(*refit, out="whole", steps=4)
    assert shifts_of("whole") == pytest.approx(shifts_of(parent) + 3.7, abs=0.02)
    train(*refit, out="resumed", steps=2)
    train(*refit, "--ranks", 2, out="resumed", steps=4)
    assert Path("resumed/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()


def test_an_element_that_would_only_be_held_out_goes_to_training():
    """The hash gives this one frame with gold to the test."""
    ase.io.write("rare.xyz", [*copper(range(60)), *copper([25], guest="Au")])
    train("rare.xyz", *TINY, out="fair")
    train("rare.xyz", *TINY, "lockstep.hold_out=any", out="any")
    tested = [summary(Path(name))["held_out"]["test0"]["frames"] for name in ("fair", "any")]
    assert tested[0] == tested[1] - 1

    ase.io.write("gold.xyz", copper([0], guest="Au"))
    run("test", "fair", "gold.xyz")
    for command in (("test",), ("predict", "-o", "out.xyz")):
        message = refusal(*command, "any", "gold.xyz")
        assert "gold.xyz: frame 1, line 3: atom 1 is Au, which the model has never trained on" in message

    assert "never trained on Au" in run("export", "any", "-o", "any.ckpt").stderr

    train("rare.xyz", "--init", "any", out="tuned")
    run("test", "tuned", "gold.xyz")


def test_frames_that_a_line_of_models_has_seen_stay_in_training(parent):
    other_split = ("data.seed=5", "lockstep.hold_out=any")
    result = train("copper.xyz", *other_split, "--init", parent, out="leaky")
    leaked = summary(Path("leaky"))["held_out"]["test0"]
    assert leaked["trained_on"] > 0
    assert f"has trained on {leaked['trained_on']} of the {leaked['frames']} `test` frames" in result.stderr

    ase.io.write("more.xyz", copper(range(200)))
    ase.io.write("unrelated.xyz", copper(range(300, 310)))
    train("unrelated.xyz", "--init", "leaky", out="child")
    checkpoint = max(Path("child/checkpoints").glob("step-*.ckpt"))
    result = train("more.xyz", "--init", checkpoint, out="fair")
    assert "leak" not in result.stderr
    assert [counts["trained_on"] for counts in summary(Path("fair"))["held_out"].values()] == [0, 0]
    train("more.xyz", "lockstep.hold_out=any", "--init", checkpoint, out="counted")
    assert sum(counts["trained_on"] for counts in summary(Path("counted"))["held_out"].values()) > 0


def test_frames_on_both_sides_of_a_split_are_counted_beside_the_errors(work):
    frames = ase.io.read("train.xyz", ":")
    ase.io.write("test.xyz", frames + ase.io.read("test.xyz", ":"))
    best = "{_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:val0_epoch/weighted_sum}"
    result = run("train", "config.yaml", f"trainer.callbacks=[{best}]", "--out", "a", "--threads", 1)
    assert "The model has trained on 13 of these frames" in result.stdout
    assert "The best weights were chosen on 3 of these frames" in result.stdout
    assert summary(work / "a")["held_out"]["test0"] == {"frames": 20, "trained_on": 13, "validated_on": 3}
    assert "has trained on 13 of the 20 frames" in Path("a/report.html").read_text().replace("&nbsp;", " ")
    assert "has trained on 13 of these frames" in run("test", "a", "test.xyz").stdout
    assert json.loads(run("test", "a", "test.xyz", "--json").stdout)["test0_epoch/trained_on"] == 13


@pytest.mark.usefixtures("work")
@pytest.mark.parametrize("epochs", [2, 25], ids=["it blows up", "and then it dies"])
def test_a_run_that_diverges_fails_and_offers_no_model(epochs):
    words = ("training_module.optimizer.lr=1", "~training_module.lr_scheduler", "~trainer.callbacks")
    words += (f"trainer.max_epochs={epochs}",)
    for _ in range(2):  # the same command does not then pass it off as finished
        result = run("train", "config.yaml", *words, "--out", "a", status=1)
        assert "training has diverged" in result.stderr
        assert "model.safetensors" not in result.stdout
        assert not Path("a/model.safetensors").exists()
        assert not Path("a/summary.json").exists()
    assert "training has diverged" in Path("a/report.html").read_text()


@pytest.mark.parametrize(("second", "monitor"), [("atom.xyz", "val0_epoch"), ("more.xyz", "val_epoch")])
def test_the_best_weights_of_several_files_are_those_of_the_pooled_error(second, monitor):
    ase.io.write("atom.xyz", labelled(Atoms("Cu")))
    ase.io.write("more.xyz", copper(range(200, 260)))
    cycle = "training_module.lr_scheduler.scheduler"  # the rate rises so far that the error does too
    words = (f"{cycle}.pct_start=1", f"{cycle}.max_lr=[3,0.3]", "trainer.val_check_interval=5")
    train("copper.xyz", second, *TINY, *words, out="a", steps=100)
    *in_training, saved = logged(Path("a"), f"{monitor}/weighted_sum")
    assert saved == min(in_training) < in_training[-1]

    result = summary(Path("a"))
    sets = [name for name in result["held_out"] if name.startswith("val")]
    errors = [result["metrics"][f"{name}_epoch/forces_mae"] for name in sets]
    pooled = np.average(errors, weights=[result["held_out"][name]["frames"] for name in sets])
    assert result["metrics"][f"{monitor}/forces_mae"] == pytest.approx(pooled, rel=1e-12)


@pytest.mark.parametrize("names_folder", [True, False])
def test_a_run_that_release_0_1_began_goes_on_with_its_choices(names_folder):
    shutil.copy(OLD_RUN / "frames.xyz", ".")
    folder = Path(shutil.copytree(OLD_RUN / "frames-50952142", "runs/frames-50952142"))
    words = (OLD_RUN / "command.txt").read_text().split()
    command = ("train", *words, *(("--out", folder) if names_folder else ()))
    assert "after step 3" in run(*command).stdout
    assert list(Path("runs").iterdir()) == [folder]
    assert summary(folder)["shift_origins"] == {"Cu": "least_squares"}
    assert "nothing was changed" in run(*command).stdout
    assert "estimated from tabulated" in run(*command, "--fresh").stdout
