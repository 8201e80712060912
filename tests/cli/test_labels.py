"""Energies, forces and stress check each other before a run starts."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import ase.io
import numpy as np
import pytest
import spoiling
import yaml
from ase import units
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from program import MODEL, refusal, run, summary
from spoiling import (
    FAULTS_OF_ANY,
    FAULTS_OF_STRESS,
    alloy,
    aspirin,
    ethanol,
    metal,
    noisy,
    phase,
    relaxation,
    with_all_electrons,
)

SMALL = ("--size", "small", "--threads", 1)
FAULTS = FAULTS_OF_ANY | FAULTS_OF_STRESS
SUMS = ("sum_energy", "sum_abs_force", "sum_stress_trace", "sum_stress_xy", "pairs")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dry_run(*words):
    return run("train", *words, *SMALL, "--dry-run")


def refused(*words, **options):
    return run("train", *words, "--dry-run", status=2, **options).stderr.splitlines()[-1]


def words_of(message):
    """Those that a refusal ends with."""
    return shlex.split(message.rsplit(" add ", 1)[1])


def sums(path, *words):
    facts = json.loads(run("inspect", path, *words, "--json", "--cutoff", 3).stdout)
    return [facts[name] or 0 for name in SUMS]


def assert_words_mend(good, bad):
    """After them the run is accepted, and has the good labels or records the unit of its own."""
    words = words_of(refused(bad.save("bad.npz")))
    dry_run("bad.npz", *words)
    if words[0] == "--energy-unit":
        size = {"Hartree": units.Hartree, "kcal/mol": spoiling.KCAL}[words[1]]
        assert bad.energy * size == pytest.approx(good.energy)
    else:
        assert sums("bad.npz", *words) == pytest.approx(sums(good.save("good.npz")), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("fault", FAULTS)
def test_spoilt_labels_are_refused_with_words_that_mend_them(fault):
    random = np.random.default_rng(list(FAULTS).index(fault))
    kinds = [metal(), metal("Al"), alloy()] + ([aspirin(), ethanol()] if fault in FAULTS_OF_ANY else [])
    for index in random.choice(len(kinds), 2, replace=False):
        frames = kinds[index].some(random.integers(30, len(kinds[index]) + 1), random)
        good = noisy(frames, random, random.choice([0, 0.003, 0.02]))
        assert_words_mend(good, FAULTS[fault](good))


def test_labels_off_by_a_factor_of_no_unit_are_refused_all_the_same():
    random = np.random.default_rng(0)
    for label in ("energy", "forces", "stress") * 3:
        factor = random.choice([-1, 1]) * (15 * 300 ** random.uniform()) ** random.choice([-1, 1])
        assert "--trust-labels" in refused(alloy().times(**{label: factor}).save("bad.npz")), factor


@pytest.mark.parametrize("fault", ["pressure", "GPa", "all of VASP"])
def test_the_stress_of_perfect_crystals_is_held_against_their_energies(fault):
    crystals = metal(count=20, rattle=0)
    assert_words_mend(crystals, FAULTS[fault](crystals))


@pytest.mark.parametrize("fault", ["gradients", "energies in Hartree", "all in Hartree"])
def test_five_frames_are_enough_where_the_atoms_themselves_testify(fault):
    assert_words_mend(with_all_electrons(aspirin()[:5]), FAULTS[fault](with_all_electrons(aspirin()[:5])))


def test_one_label_alone_can_be_refused():
    forces = aspirin()[:40].times(forces=-1).without("energy").save("forces.npz")
    assert words_of(refused(forces, "--keys", "energy=")) == ["--negate-forces"]
    energies = (
        FAULTS["all in Hartree"](with_all_electrons(aspirin()[:40])).without("forces").save("energies.npz")
    )
    assert words_of(refused(energies)) == ["--energy-unit", "Hartree"]


GOOD = {
    "perfect crystals": lambda: metal(count=20, rattle=0),
    "perfect crystals with noise for forces": lambda: replace(
        metal(count=20, rattle=0), forces=np.random.default_rng(0).normal(scale=1e-3, size=(20, 4, 3))
    ),
    "an equation of state": lambda: metal(count=20, strain=0, rattle=0, swelling=(-0.05, 0.05)),
    "barely shaken": lambda: metal(count=20, strain=0, rattle=1e-3, swelling=(-0.002, 0.004)),
    "stretched until unstable": lambda: metal(count=20, swelling=(0.13, 0.15)),
    "squeezed": lambda: metal(count=20, swelling=(-0.16, -0.14)),
    "a relaxation": lambda: relaxation(False),
    "a relaxation of the cell": lambda: relaxation(True),
    "only energies": lambda: alloy().without("forces", "stress"),
    "energies with few digits": lambda: replace(relaxation(False), energy=relaxation(False).energy.round(3)),
    "copies": lambda: metal()[np.arange(40) % 2],
    "alloys": alloy,
    "molecules": ethanol,
    "dynamics": aspirin,
}


@pytest.mark.parametrize("kind", GOOD)
def test_good_labels_are_never_refused(kind):
    random, frames = np.random.default_rng(list(GOOD).index(kind)), GOOD[kind]()
    for count, noise in ((len(frames), 0), (5, 0), (5, 0.1), (12, 0.3), (len(frames), 1)):
        dry_run(noisy(frames.some(min(count, len(frames)), random), random, noise).save("good.npz"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("gradients", "bad.npz: the forces are reversed"),
        ("energies in Hartree", "energies and forces disagree by a factor of 27.2"),
        ("all in kcal/mol", "the labels are not in eV, but probably in kcal/mol"),
        ("lengths in Bohr", "the lengths are in Bohr"),
        ("kbar", "it is in another unit, kbar"),
        ("pressure", "the stress has the wrong sign"),
        ("order of VASP", "in another order, vasp"),
    ],
)
def test_a_refusal_names_the_cause_and_can_be_overruled(fault, message):
    assert message in refused(FAULTS[fault](alloy()).save("bad.npz"))
    dry_run("bad.npz", "--trust-labels")


@pytest.mark.parametrize(
    "words", ["--energy-unit=kcal/mol", "lockstep.energy_unit=kcal/mol", "--energy-unit=eV"]
)
def test_a_unit_that_is_stated_stands(words):
    dry_run(FAULTS["all in kcal/mol"](ethanol()).save("kcal.npz"), words)


def test_energies_that_nothing_mends_can_be_left_unread():
    message = refused(alloy().times(energy=-1).save("bad.npz"))
    assert "the energies have the wrong sign" in message
    dry_run("bad.npz", *words_of(message))


def test_an_option_that_spoils_good_labels_is_to_be_removed():
    alloy().save("good.npz")
    for words in (
        "--negate-forces",
        "--convert-energy Hartree",
        "--convert-stress GPa",
        "--stress-order vasp",
    ):
        assert refused("good.npz", *words.split()).endswith(f"remove {words}")


def test_the_verdict_is_the_same_on_any_launch():
    bad = FAULTS["all of VASP"](alloy()).times(energy=1000).save("bad.npz")
    alone = refused(bad, "--threads", 1, env={"LS_ISA": "generic"})
    assert refused(bad, "--ranks", 2, "--threads", 2) == alone


def test_each_file_is_judged_and_short_ones_together():
    good, bad = alloy()[:30].save("good.npz"), alloy()[30:].times(stress=-1).save("bad.npz")
    assert "bad.npz: the stress has the wrong sign" in refused(good, bad)
    short = [metal()[k : k + 2].times(energy=1000).save(f"{k}.npz") for k in range(0, 24, 2)]
    assert words_of(refused(*short)) == ["--convert-energy", "meV"]


def test_files_that_each_have_their_own_unit_are_refused():
    in_kcal = FAULTS["all in kcal/mol"](alloy()).save("kcal.npz")
    message = refused(metal().save("ev.npz"), in_kcal, "--energy-unit", "kcal/mol")
    assert "kcal.npz and ev.npz are in different units" in message


@pytest.fixture
def config(pristine):
    """The words for the usual config, on train.npz."""
    shutil.copy(pristine / "config.yaml", ".")
    data = [
        "data.split_dataset={file_path:train.npz,train:0.8,val:0.2}",
        "~data.test_file_path",
        "run=[train]",
    ]
    return ["config.yaml", *data, f"~{MODEL}.pair_potential", "trainer.max_epochs=1", "--threads", 1]


def test_a_config_records_a_unit_that_cannot_be_ev_as_unknown_also_when_it_resumes(config):
    FAULTS["all in kcal/mol"](aspirin()[:10]).save("train.npz")
    assert "records its unit as unknown" in run("train", *config, "--out", "a").stderr
    assert summary(Path("a"))["energy_unit"] == "unknown"
    run("train", *config, "trainer.max_epochs=2", "--out", "a")
    assert (summary(Path("a"))["epochs"], summary(Path("a"))["energy_unit"]) == (2, "unknown")
    run("import", "a/model.safetensors", "--energy-unit", "kcal/mol", "-o", "named.safetensors")
    assert "kcal/mol" in run("test", "named.safetensors", "train.npz").stdout
    run("train", *config, "lockstep.energy_unit=kcal/mol", "--out", "b")
    assert summary(Path("b"))["energy_unit"] == "kcal/mol"


def test_a_config_is_refused_but_a_run_that_has_begun_goes_on(config):
    aspirin()[:20].times(forces=-1).save("train.npz")
    assert "the forces are reversed" in refusal("train", *config, "--out", "a")
    assert not Path("a").exists()
    run("train", *config, "lockstep.trust_labels=true", "--out", "a")
    run("train", *config, "trainer.max_epochs=2", "--out", "a")
    assert summary(Path("a"))["epochs"] == 2
    assert "the forces are reversed" in refused(*config, "--out", "a", "--fresh")


def test_a_label_that_a_config_does_not_use_is_not_judged(config):
    FAULTS["GPa"](alloy()).save("train.npz")
    run("train", *config, "types=[Ni,Pt]", "--dry-run")


def test_a_model_is_not_tested_against_reversed_forces(trained):
    good, bad = ethanol().save("good.npz"), ethanol().times(forces=-1).save("bad.npz")
    words = words_of(refusal("test", trained, bad))
    assert run("test", trained, bad, *words, "--json").stdout == run("test", trained, good, "--json").stdout
    run("test", trained, bad, "--trust-labels")


def trained_on(*words):
    """The chosen config of a brief run, and its errors on good frames of the alloy."""
    shutil.rmtree("run", ignore_errors=True)
    run("train", *words, *SMALL, "trainer.max_steps=3", "--out", "run")
    errors = json.loads(run("test", "run", alloy()[:6].save("six.npz"), "--json").stdout)
    model = yaml.safe_load(Path("run/config.yaml").read_text())["training_module"]["model"]
    return model, [errors[f"test0_epoch/{name}_mae"] for name in ("per_atom_energy", "forces", "stress")]


def test_a_wild_label_is_as_good_as_an_absent_one():
    random = np.random.default_rng(0)
    for label in ("energy", "forces", "stress"):
        wild, absent, frame = alloy()[np.arange(30)], alloy()[np.arange(30)], random.integers(30)
        getattr(wild, label).reshape(30, -1)[frame, 0] = random.choice([-1, 1]) * 10 ** random.uniform(3, 9)
        getattr(absent, label)[frame] = np.nan
        assert trained_on(wild.save("wild.npz")) == trained_on(absent.save("absent.npz"))


def test_forces_that_are_all_zero_count_only_where_symmetry_makes_them_so():
    zeros, absent = alloy()[np.arange(30)], alloy()[np.arange(30)]
    zeros.forces[::3], absent.forces[::3] = 0, np.nan
    assert "forces of 10 of 30 frames, first of frame 1" in dry_run(zeros.save("zeros.npz")).stderr
    assert trained_on("zeros.npz") == trained_on(absent.save("absent.npz"))

    crystals = [bulk("Cu", a=3.5 + 0.01 * k, cubic=True) for k in range(20)]
    for atoms in crystals:
        atoms.calc = EMT()
        atoms.calc = SinglePointCalculator(
            atoms, energy=atoms.get_potential_energy(), forces=np.zeros((4, 3))
        )
    ase.io.write("crystals.xyz", crystals)
    assert "leaving out" not in dry_run("crystals.xyz").stderr


def test_the_words_of_a_refusal_suit_the_model_that_is_fine_tuned():
    frames = with_all_electrons(ethanol())
    run("train", frames.save("ev.npz"), *SMALL, "trainer.max_steps=1", "--out", "parent")
    factor = units.mol / units.kcal
    replace(frames, energy=frames.energy * factor, forces=frames.forces * factor).save("kcal.npz")
    words = words_of(refused("kcal.npz", "--init", "parent"))
    assert words == ["--convert-energy", "kcal/mol", "--convert-forces", "kcal/mol/Angstrom"]
    run("train", "kcal.npz", "--init", "parent", "--dry-run", *words)


def test_the_forces_of_a_collision_are_kept_but_do_not_set_the_scale():
    frames = metal()[np.arange(60)]
    frames.pos[7, 1] = frames.pos[7, 0] + [0.5, 0, 0]
    frames.forces[7, :2, 0] = -5000, 5000
    assert "leaving out" not in dry_run(frames.save("collision.npz")).stderr
    run("train", "collision.npz", *SMALL, "trainer.max_steps=1", "--out", "run")
    model = yaml.safe_load(Path("run/config.yaml").read_text())["training_module"]["model"]
    assert metal().forces.std() < model["per_type_energy_scales"] < 2 * metal().forces.std()


def raised(frames, offsets):
    return replace(
        frames,
        energy=frames.energy + sum(offset * (z == frames.Z).sum(axis=1) for z, offset in offsets.items()),
    )


@pytest.mark.parametrize("kind", [metal, alloy, aspirin])
def test_files_with_other_zeros_of_energy_are_refused_or_shifted(kind):
    random, frames = np.random.default_rng(1), kind()[:60]
    first, later = frames[:35].save("first.npz"), frames[35:]
    dry_run(first, later.save("later.npz"))
    for offset in (0.3, -(10 ** random.uniform(-1, 3))):
        message = refused(first, raised(later, dict.fromkeys(np.unique(later.Z), offset)).save("later.npz"))
        size, side = re.search(r"later.npz: the energies are (\S+) eV an atom (\w+)", message).groups()
        assert float(size) * {"above": 1, "below": -1}[side] == pytest.approx(offset, abs=0.015)
    dry_run(first, "later.npz", *words_of(message))


def test_shifted_files_train_as_files_of_one_zero_do():
    first, later = alloy()[:30].save("first.npz"), alloy()[30:]
    model, errors = trained_on(first, later.save("later.npz"))
    shifted = trained_on(first, raised(later, {28: -120, 78: 0.7}).save("later.npz"), "--shift-files")
    assert shifted[0]["per_type_energy_shifts"] == pytest.approx(model["per_type_energy_shifts"], abs=0.005)
    assert shifted[1] == pytest.approx(errors, rel=0.05)


def test_files_of_other_phases_or_temperatures_are_not_taken_for_other_codes():
    files = [phase(lattice, 0) for lattice in ("fcc", "bcc", "sc")] + [
        metal(count=20, rattle=0.2),
        metal("Al"),
    ]
    dry_run(*(frames.save(f"{k}.npz") for k, frames in enumerate(files)))
    dry_run(*(frames.without("forces", "stress").save(f"{k}.npz") for k, frames in enumerate(files)))
