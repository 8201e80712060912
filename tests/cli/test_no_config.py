"""lockstep train DATA"""

import csv
import gzip
import json
import signal
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from ase import Atoms
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from jobs import Job, saved_step
from program import ROOT, refusal, run, summary

ASPIRIN = ROOT / "examples/aspirin"
BRIEF = ("--size", "small", "trainer.max_steps=6")


def labelled(atoms, labels=("energy", "forces", "stress")):
    atoms.calc = EMT()
    atoms.calc = SinglePointCalculator(
        atoms, **{name: atoms.calc.get_property(name, atoms) for name in labels}
    )
    return atoms


def alloys(count, labels=("energy", "forces", "stress")):
    frames = []
    for seed in range(count):
        atoms = bulk("Cu", a=3.6 + 0.002 * seed, cubic=True)
        atoms.symbols[: seed % 3] = "Au"
        atoms.rattle(0.08, seed=seed)
        frames.append(labelled(atoms, labels))
    return frames


@pytest.fixture(scope="module")
def frames():
    return alloys(80)


@pytest.fixture
def data(frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ase.io.write("alloys.xyz", frames)
    return "alloys.xyz"


def config_of(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())


def model_of(folder):
    return Path(folder, "model.safetensors").read_bytes()


def chosen(*arguments):
    """The config, from a run of one step."""
    run("train", *arguments, "trainer.max_steps=1", "--size", "small", "--out", "chosen", "--fresh")
    return config_of("chosen")


def terms(config):
    return [term["name"].removesuffix("_huber") for term in config["training_module"]["loss"]["metrics"]]


def test_it_learns_from_data_alone(data):
    run("train", data, "--size", "small", "trainer.max_steps=150", "--out", "a", "--threads", 1)
    spread = np.abs([atoms.get_forces() for atoms in ase.io.read(data, ":")]).mean()
    assert summary(Path("a"))["metrics"]["test0_epoch/forces_mae"] < spread / 5
    config = config_of("a")
    assert config["training_module"]["model"]["type_names"] == ["Cu", "Au"]
    assert terms(config) == ["per_atom_energy", "forces", "stress"]


def test_the_commented_config_repeats_the_run_from_anywhere_on_other_ranks(data):
    run("train", data, *BRIEF, "training_module.model.num_layers=1", "--out", "a")
    text = Path("a/config.yaml").read_text()
    assert "  # The energy of each element is that of its free atom: given, in the data, or" in text
    assert "The shape of --size" not in text  # since it was overridden
    result = run("train", "config.yaml", "--out", "../b", "--ranks", 2, cwd="a")
    assert "warning" not in result.stderr
    assert "takes its place" not in result.stderr
    assert model_of("b") == model_of("a")
    edits = ("trainer.max_steps=7", "training_module.model.per_type_energy_shifts.Cu=1")
    messages = run("train", "a/config.yaml", *edits, "--dry-run", "--out", "c").stderr
    assert "raise total_steps too" in messages
    assert "per_type_energy_shifts: lockstep.energy_shifts takes its place" in messages


@pytest.mark.usefixtures("data")
def test_the_saved_weights_are_those_that_validated_best():
    ase.io.write("more.xyz", alloys(200))
    # The rate rises to the end, and so far that the error does too.
    cycle = "training_module.lr_scheduler.scheduler"
    words = (f"{cycle}.pct_start=1", f"{cycle}.max_lr=[3,0.3]", "trainer.val_check_interval=5")
    result = run("train", "more.xyz", "--size", "small", "trainer.max_steps=60", *words, "--out", "a")
    with Path("a/metrics.csv").open() as log:
        cells = [row["val0_epoch/weighted_sum"] for row in csv.DictReader(log)]
    *in_training, saved = [float(cell) for cell in cells if cell]
    assert saved == min(in_training) < in_training[-1]
    assert "Validation errors on" in result.stdout


def test_held_out_sets_that_disagree_are_doubted(data, frames):
    assert "too small to hold each kind" not in run("train", data, *BRIEF, "--out", "alike").stdout
    tested = held_out(data)
    odd = [atoms.copy() for atoms in frames]
    for atoms, original in zip(odd, frames, strict=True):
        factor = 12 if round(atoms.cell[0, 0], 4) in tested else 1
        atoms.calc = SinglePointCalculator(atoms, forces=factor * original.get_forces())
    ase.io.write("odd.xyz", odd)
    output = run("train", "odd.xyz", *BRIEF, "--keys", "energy=", "--out", "a").stdout
    assert "too small to hold each kind" in output


def interrupted(*command):
    """The step that was saved."""
    with Job(*command) as job:
        job.await_epoch()
        job.process.send_signal(signal.SIGINT)
        return saved_step(job.end(75)[1])


def test_a_time_becomes_steps_that_the_same_command_keeps(data):
    command = ("train", data, "--size", "small", "--time", "0.5 min")
    first = interrupted(*command, "--threads", 1)
    (folder,) = Path("runs").iterdir()
    planned = config_of(folder)
    assert interrupted(*command, "--threads", 2) > first
    assert list(Path("runs").iterdir()) == [folder]
    assert config_of(folder) == planned
    assert "total_steps: was" in run("train", data, *BRIEF, "--out", folder, status=2).stderr


@pytest.mark.parametrize("overrides", [(), ("~training_module.lr_scheduler",)])
def test_a_timed_run_ends_and_stays_ended(data, overrides):
    command = ("train", data, *overrides, "--size", "small", "--time", "3s", "--threads", 1, "--out", "a")
    while "--time ran out" in run(*command).stdout:
        pass
    assert config_of("a")["trainer"]["max_steps"] == summary(Path("a"))["steps"]
    assert "nothing was changed" in run(*command).stdout


def test_a_run_that_the_time_cuts_short_goes_on_and_is_repeated_too(data):
    command = ("train", data, "--size", "small", "--time", "1s", "trainer.max_steps=1000000", "--out", "a")
    assert "the same command goes on with it" in run(*command).stdout
    assert "before the learning rate had fallen" in Path("a/report.html").read_text()
    first = summary(Path("a"))["steps"]
    assert f"after step {first}," in run(*command).stdout
    assert summary(Path("a"))["steps"] > first
    assert summary(Path("a"))["stop_reason"] == "max_time"
    assert "max_time" not in config_of("a")["trainer"]
    run("train", "a/config.yaml", "--out", "b")
    assert model_of("b") == model_of("a")


def test_overrides_of_the_devices_and_the_schedule_count_once(data):
    length = "training_module.lr_scheduler.scheduler.total_steps=3"
    result = run("train", data, "--size", "small", "+trainer.devices=2", length, "--dry-run")
    assert "16 frames, for 3 steps" in result.stdout


def held_out(path):
    """The lattice constants of the test frames, which tell them apart."""
    writer = "{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:held/out}"
    run("train", path, *BRIEF, f"++trainer.callbacks=[{writer}]", "--out", "held", "--fresh")
    return {round(atoms.cell[0, 0], 4) for atoms in ase.io.read("held/out_dataset0.xyz", ":")}


def test_no_frame_changes_its_set_when_the_file_changes(data, frames):
    before = held_out(data)
    assert before == {3.696, 3.726}  # a later release must hold out these same frames
    relabelled = [labelled(atoms[::-1], ("energy", "forces")) for atoms in reversed(frames)]
    ase.io.write("more.xyz", alloys(140, ("energy", "forces"))[80:] + relabelled)
    after = held_out("more.xyz")
    assert {constant for constant in after if constant < 3.7599} == before < after


def test_more_data_are_another_run_and_can_start_from_the_last(data):
    run("train", data, *BRIEF)
    (first,) = Path("runs").iterdir()
    assert first.name.startswith("alloys-")
    ase.io.write(data, alloys(100))
    run("train", data, *BRIEF)
    assert len(list(Path("runs").iterdir())) == 2
    result = run(
        "train", data, "trainer.max_steps=2", "--init", first / "model.safetensors", "--out", "tuned"
    )
    assert "leak" not in result.stderr
    run("train", "tuned/config.yaml", "--out", "again")
    assert model_of("again") == model_of("tuned")
    assert summary(Path("tuned"))["parameters"] == summary(first)["parameters"]


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("labels", [("energy",), ("forces",), ("energy", "stress")])
def test_the_loss_has_the_labels_that_there_are(labels):
    ase.io.write("some.xyz", alloys(40, labels))
    config = chosen("some.xyz", *(() if "energy" in labels else ("--keys", "energy=")))
    assert [name.removeprefix("per_atom_") for name in terms(config)] == list(labels)


def test_the_cutoff_follows_the_density(data):
    def model(*arguments):
        return chosen(*arguments)["training_module"]["model"]

    caesium = bulk("Cs", cubic=True)
    caesium.calc = SinglePointCalculator(caesium, energy=-1, forces=np.zeros((2, 3)))
    ase.io.write("caesium.xyz", caesium)
    assert 9 < model("caesium.xyz")["r_max"] < 11  # its fourth shell, of neighbours 27 to 50, is at 10.03 Å
    metal, molecule = model(data), model(ASPIRIN / "test.xyz")
    assert 4.3 < metal["r_max"] < 4.8  # the third shell, of neighbours 19 to 42, is at 4.5 Å
    assert molecule["r_max"] == 5
    assert "pair_potential" in metal
    assert "pair_potential" not in molecule
    assert model(data, "--cutoff", 3.25)["r_max"] == 3.25


@pytest.mark.usefixtures("data")
def test_forces_that_are_only_noise_do_not_set_the_scale():
    crystals = [bulk("Cu", a=a, cubic=True) for a in np.linspace(3.4, 3.9, 12)]
    for atoms in crystals:
        atoms.rattle(1e-6)
    ase.io.write("crystals.xyz", [labelled(atoms) for atoms in crystals])
    model = chosen("crystals.xyz")["training_module"]["model"]
    assert model["per_type_energy_scales"] == 0.35  # a tenth of copper's cohesive energy
    assert "pair_potential" not in model


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("labels", [("energy",), ("energy", "forces")])
def test_the_elements_own_energies_do_not_change_the_scale(labels):
    def scale(gold):
        frames = alloys(12, labels)
        for atoms in frames:
            atoms.calc.results["energy"] += gold * atoms.symbols.count("Au")
        ase.io.write("shifted.xyz", frames)
        return chosen("shifted.xyz")["training_module"]["model"]["per_type_energy_scales"]

    assert scale(-5e5) == scale(0)


def test_isolated_atoms_stay_in_training_and_give_the_shifts(data):
    atoms = [Atoms(symbol) for symbol in ("Cu", "Au")]
    ase.io.write("atoms.xyz", [labelled(atom, ("energy", "forces")) for atom in atoms])
    config = chosen(data, "atoms.xyz")
    shifts = config["training_module"]["model"]["per_type_energy_shifts"]
    assert shifts == {atom.symbols[0]: atom.get_potential_energy() for atom in atoms}
    assert config["data"]["split_dataset"][1] == {"file_path": str(Path("atoms.xyz").resolve()), "train": 1}


def test_an_atom_that_meets_its_own_image_is_not_isolated(data):
    atoms = [Atoms(symbol, cell=[8.5] * 3, pbc=True) for symbol in ("Cu", "Au")]
    ase.io.write("atoms.xyz", [labelled(atom) for atom in atoms])
    for cutoff, shifts in ((8, "isolated_atoms"), (9, "free_atoms")):
        assert chosen(data, "atoms.xyz", "--cutoff", cutoff)["lockstep"]["energy_shifts"] == shifts


@pytest.mark.parametrize(
    ("words", "has_repulsion"),
    [("--energy-unit=ev", True), ("--energy-unit=Ha", False), ("lockstep.energy_unit=kcal/mol", False)],
)
def test_repulsion_is_only_for_electronvolts(data, words, has_repulsion):
    assert ("pair_potential" in chosen(data, words)["training_module"]["model"]) == has_repulsion


def test_other_formats_are_known_for_data(data, frames):
    ase.io.write("alloys.traj", frames)
    assert chosen("alloys.traj")["training_module"]["model"]["type_names"] == ["Cu", "Au"]
    run("train", data, *BRIEF, "--out", "a")
    run("predict", "a", data, "-o", "predicted.xyz.zst")
    config = chosen("predicted.xyz.zst", "--trust-labels")
    assert config["training_module"]["model"]["type_names"] == ["Cu", "Au"]


def test_the_timing_of_a_launch_that_left_nothing_is_forgotten(data):
    run("train", data, *BRIEF, "--out", "other")
    heading, rest = Path("other/config.yaml").read_text().split("\n", 1)
    note = "# --time 3s left 2.0 s for training, and the planned steps were 6."
    Path("a").mkdir()
    Path("a/config.yaml").write_text(f"{heading}\n{note}\n{rest}")
    run("train", data, "--size", "small", "--time", "3s", "--threads", 1, "--out", "a")
    assert note not in Path("a/config.yaml").read_text()


def test_names_and_keys_stay_text(data):
    odd = "it's ${a}: #1\\.dat"
    text = Path(data).read_text().replace("energy=", "no=").replace(":forces:", ":REF_F:")
    Path(odd).write_bytes(gzip.compress(text.encode()))
    keys = "energy=no,forces=REF_F,stress="
    result = run("train", odd, *BRIEF, "--keys", keys, "--energy-unit", "Ha", "--out", "a")
    assert f"--keys {keys} -o a/predicted.xyz" in result.stdout
    assert terms(config_of("a")) == ["per_atom_energy", "forces"]
    run("train", "a/config.yaml", "--out", "b")
    assert model_of("b") == model_of("a")
    assert json.loads(Path("b/summary.json").read_text())["energy_unit"] == "Ha"


def test_a_runs_folder_stands_for_its_model(data):
    run("train", data, *BRIEF, "--out", "a")
    assert run("test", "a", data).stdout == run("test", "a/model.safetensors", data).stdout
    for name, model in [("folder", "a/"), ("file", "a/model.safetensors")]:
        run("predict", model, data, "-o", f"{name}.xyz")
        run("export", model, "-o", f"{name}.ckpt")
        run("train", data, "trainer.max_steps=2", "--init", model, "--out", name)
    assert Path("folder.xyz").read_text() == Path("file.xyz").read_text()
    assert Path("folder.ckpt").stat().st_size == Path("file.ckpt").stat().st_size
    assert model_of("folder") == model_of("file") != model_of("a")
    assert "would overwrite the input" in refusal("predict", "a", data, "-o", "a/model.safetensors")
    assert "the folder a/checkpoints has no model.safetensors" in refusal("test", "a/checkpoints", data)


@pytest.mark.usefixtures("data")
def test_a_few_frames_train_with_a_warning():
    ase.io.write("few.xyz", alloys(3))
    assert "with so few frames, 0 are held out" in run("train", "few.xyz", *BRIEF, "--out", "a").stderr
    assert config_of("a")["run"] == ["train"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["alloys.xyz", "--size", "huge"], "expected small, medium or large"),
        (["alloys.xyz", "--time", "30"], "expected a time with its unit"),
        (["alloys.xyz", "--time", "1e3s"], "expected a time with its unit"),
        (["alloys.xyz", "--time", "0.01m"], "between a second and a year"),
        (["alloys.xyz", "--cutoff", "-1"], "--cutoff takes a positive number"),
        (["alloys.xyz", "--cutoff", "0.5"], "no neighbours within the cutoff of 0.5 Å"),
        (["alloys.xyz", "./alloys.xyz"], "is named twice"),
        (["alloys.xyz", "config.yaml"], "config.yaml is a config"),
        (["alloys.xyz", "trainer.max_step=3"], "did you mean 'max_steps'"),
        (["absent.xyz"], "absent.xyz"),
        (["bare.xyz"], "no energy or forces in the file"),
        ([ASPIRIN / "config.yaml", "--time", "1m"], "--time is for training from data alone"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(data, arguments, message):
    ase.io.write("bare.xyz", bulk("Cu"))
    assert message in refusal("train", *arguments)
    assert {path.name for path in Path().iterdir()} == {data, "bare.xyz"}
