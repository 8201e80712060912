"""Folders and globs as one data set, and the options that say where a file goes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import ase.io
import numpy as np
import pytest
import yaml
from program import ROOT, refusal, run, summary
from spoiling import aspirin

from lockstep.ase import LockstepCalculator

VASP = ROOT / "tests/fixtures/dft/vasp"
TINY = ("--size", "small", "--threads", 1, "trainer.max_steps=1", "training_module.model.num_layers=1")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dimer(index, energy="{:.8f}"):
    """A frame of H2 on a spring, which differs with the index."""
    length = 0.7 + 0.1 * (index * 0.6180339887 % 1)
    force, energy = -30 * (length - 0.74), energy.format(15 * (length - 0.74) ** 2 - 6)
    return (
        f"2\nProperties=species:S:1:pos:R:3:forces:R:3 energy={energy}\n"
        f"H 0 {index} 0 {-force:.8f} 0 0\nH {length:.8f} {index} 0 {force:.8f} 0 0\n"
    )


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_dimers(pattern, indices):
    for index in indices:
        write(pattern.format(index), dimer(index))


def inspected(path, **options):
    return json.loads(run("inspect", path, "--json", **options).stdout)


def sources(*words):
    Path("all.xyz").unlink(missing_ok=True)
    run("convert", *words, "-o", "all.xyz")
    return [atoms.info["source_file"] for atoms in ase.io.iread("all.xyz")]


def save(frames, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frames.save(path)


def test_a_folder_is_read_in_the_order_of_its_names_whatever_else_it_holds():
    names = ["pool/B.xyz", "pool/a/2.xyz", "pool/a/10.xyz", "pool/a/deep/1.xyz", "pool/b.xyz"]
    for index in (3, 0, 4, 2, 1):
        write(names[index], dimer(index))
    write("pool/INCAR", "ENCUT = 500\n")
    write("pool/notes.txt", "3\nthings to do\n")
    write("pool/.hidden/x.xyz", dimer(9))
    shutil.copy(ROOT / "tests/fixtures/dumps/mass.lammpstrj", "pool")
    write("pool/start.xyz", "1\nProperties=species:S:1:pos:R:3:previous_forces:R:3\nH 0 0 0 1 1 1\n")
    Path("pool/a/loop").symlink_to("..")

    assert sources("pool") == sources("pool/") == sources("pool/*") == names
    assert sources("pool/**/1*.xyz") == ["pool/a/10.xyz", "pool/a/deep/1.xyz"]
    said = run("inspect", "pool").stderr
    assert "passing over 2 that are not data, such as pool/INCAR" in said
    assert "passing over 1 of the files for having no labels, such as pool/start.xyz" in said
    assert "in mass.lammpstrj: passing over a dump" in said
    assert inspected("pool") == json.loads(run("inspect", *Path("pool").glob("[!.]*"), "--json").stdout)
    assert "no file matches pool/*.npz" in refusal("inspect", "pool/*.npz")


def test_a_damaged_file_is_named_and_so_is_a_bad_frame():
    write_dimers("pool/{}.xyz", range(6))
    write("pool/3.xyz", dimer(3) + dimer(7, energy="inf"))
    assert "pool/3.xyz: frame 2, line 6: the energy is not finite" in refusal("inspect", "pool")

    write("pool/3.xyz", dimer(3)[:-30])
    write("pool/5.xyz", "\0\0\0")
    message = refusal("inspect", "pool")
    assert "pool/3.xyz: frame 1" in message
    assert "These cannot be read either: pool/5.xyz" in message


def test_a_calculation_that_is_saved_twice_counts_once():
    shutil.copytree(VASP, "calcs/a")
    alone = inspected(VASP / "vasprun.xml")
    assert inspected("calcs")["frames"] == alone["frames"]
    assert len(sources("calcs/a/OUTCAR", "calcs/a/vasprun.xml")) == alone["frames"]

    # Another program's copy has the atoms in another order, and in other cells.
    run("convert", VASP / "vasprun.xml", "-o", "frames.xyz")
    for atoms in ase.io.iread("frames.xyz"):
        copy = atoms[::-1]
        copy.positions[0] += copy.cell[1]
        copy.info["energy"] = atoms.get_potential_energy()
        copy.arrays["forces"] = atoms.get_forces()[::-1]
        ase.io.write("calcs/copy.xyz", copy, append=True)
    assert inspected("calcs")["frames"] == alone["frames"]


def test_frames_that_differ_in_a_label_or_lie_in_one_file_all_count():
    write("pool/a.xyz", dimer(1) * 2)
    write("pool/b.xyz", dimer(1).replace(" 0 0\n", " 0.001 0\n"))
    assert inspected("pool")["frames"] == 3


def test_a_few_hundred_files_train_as_the_one_file_that_joins_them():
    write_dimers("pool/{}.xyz", range(300))
    write("joined.xyz", "".join(map(dimer, range(300))))
    run("train", "joined.xyz", *TINY, "-o", "joined")
    expected = Path("joined/model.safetensors").read_bytes()
    files = sorted(map(str, Path("pool").iterdir()))

    for name, words in {"folder": ["pool"], "glob": ["pool/*.xyz"], "shell": files}.items():
        result = run("train", *words, *TINY, "-o", name)
        assert len((result.stdout + result.stderr).splitlines()) < 60
        assert Path(name, "model.safetensors").read_bytes() == expected
        assert summary(Path(name))["metrics"] == summary(Path("joined"))["metrics"]

        # From another folder, the config finds them again.
        run("report", ".", "-o", "again.html", cwd=name)
        page = Path(name, "again.html").read_text()
        assert '<th class="text">File</th>' in page
        assert "not measured" not in page
    assert len(run("test", "joined", *files).stdout.splitlines()) < 20


def test_a_config_finds_a_glob_beside_it(work):
    for index, atoms in enumerate(ase.io.iread("train.xyz")):
        Path("odd [1]/frames").mkdir(parents=True, exist_ok=True)
        ase.io.write(f"odd [1]/frames/{index}.xyz", atoms)
    shutil.copy("config.yaml", "odd [1]")
    short = ("trainer.max_epochs=1", "--threads", 1)
    run("train", "config.yaml", *short, "-o", "file")
    run("train", "odd [1]/config.yaml", "data.split_dataset.file_path='frames/*.xyz'", *short, "-o", "glob")
    run("train", "glob/config.yaml", "-o", "again", "--threads", 1)
    models = {Path(name, "model.safetensors").read_bytes() for name in ("file", "glob", "again")}
    assert len(models) == 1


def test_a_large_pool_is_stored_until_one_of_its_files_changes():
    write_dimers("pool/{}.xyz", range(3))
    write("pool/big.xyz", dimer(3).replace(" energy", f" note={'x' * (9 << 20)} energy"))
    env = {"LS_STORE_DIR": "stores"}
    first = inspected("pool", env=env)
    (store,) = Path("stores").iterdir()
    made = store.stat().st_ino
    assert inspected(Path("pool").resolve(), env=env) == first
    assert store.stat().st_ino == made

    write("pool/1.xyz", dimer(1, energy="inf"))
    assert "pool/1.xyz: frame 1" in refusal("inspect", "pool", env=env)


def test_the_labels_of_each_file_and_folder_are_judged():
    frames = aspirin()
    save(frames[:60], "pool/a.npz")
    save(frames[60:75].times(forces=-1), "pool/b.npz")
    assert "pool/b.npz: " in run("train", "pool", "--dry-run", status=2).stderr.splitlines()[-1]

    shutil.rmtree("pool")
    for index in range(80):
        frame = frames[index : index + 1]
        code = "first" if index < 50 else "second"
        save(replace(frame, energy=frame.energy + 500 * (index >= 50)), f"pool/{code}/{index}/frame.npz")
    message = run("train", "pool", "--dry-run", status=2).stderr.splitlines()[-1]
    assert "pool/second/50/frame.npz and 29 more: the energies are 23.8" in message

    run("train", "pool", "--shift-files", *TINY, "-o", "shifted")
    run("train", frames[:80].save("clean.npz"), *TINY, "-o", "clean")
    shifted, clean = (
        summary(Path(name))["metrics"]["val0_epoch/per_atom_energy_mae"] for name in ("shifted", "clean")
    )
    assert shifted == pytest.approx(clean, abs=0.01)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda frame: frame.times(forces=-1), "--negate-forces"),
        (lambda frame: replace(frame, energy=frame.energy + 20), "in a folder of their own"),
    ],
)
def test_a_fault_in_the_later_files_of_one_folder_shows(spoil, cause):
    for index in range(120):
        frame = aspirin()[index : index + 1]
        save(spoil(frame) if index >= 80 else frame, f"pool/{index}.npz")
    assert cause in run("train", "pool", "--shift-files", "--dry-run", status=2).stderr


def test_predictions_name_their_source_and_replace_no_file_of_their_pool(trained):
    write_dimers("pool/{}.xyz", range(3))
    shutil.copy("pool/0.xyz", "pool/0_again.xyz")
    run("predict", trained, "pool/2.xyz", "pool/0.xyz", "-o", "two.xyz")
    assert [atoms.info["source_file"] for atoms in ase.io.iread("two.xyz")] == ["pool/2.xyz", "pool/0.xyz"]

    run("predict", trained, "pool", "-o", "pool/out.xyz")
    energies = [atoms.info["original_dataset_energy"] for atoms in ase.io.iread("pool/out.xyz")]
    np.testing.assert_array_equal(
        energies, [ase.io.read(f"pool/{k}.xyz").get_potential_energy() for k in range(3)]
    )
    assert (
        "would overwrite the input" in run("predict", trained, "pool", "-o", "pool/out.xyz", status=2).stderr
    )


def test_options_say_where_a_file_goes():
    write_dimers("pool/cold/{}.xyz", range(200))
    write_dimers("pool/hot/{}.xyz", range(200, 210))
    write_dimers("extra/{}.xyz", range(300, 360))
    write("val.xyz", "".join(map(dimer, range(400, 407))))
    words = ("pool", "--train-only", "extra", "--val", "val.xyz", "--test", "pool/hot/*.xyz")
    assert "260 frames of" in run("train", *words, *TINY, "-o", "run").stdout

    held_out = summary(Path("run"))["held_out"]
    assert {name: (entry["frames"], entry["trained_on"]) for name, entry in held_out.items()} == {
        "val0": (7, 0),
        "test0": (10, 0),
    }
    assert yaml.safe_load(Path("run/config.yaml").read_text())["data"]["train_file_path"] == [
        str(Path("extra").resolve())
    ]
    run("train", "run/config.yaml", "-o", "again", "--threads", 1)
    assert Path("again/model.safetensors").read_bytes() == Path("run/model.safetensors").read_bytes()

    run("train", "pool", "--test", "val.xyz", *TINY, "-o", "tested")
    held_out = summary(Path("tested"))["held_out"]
    assert sorted(held_out) == ["test0", "val0"]
    assert held_out["test0"]["frames"] == 7


def test_no_copy_of_a_test_frame_trains_though_its_digits_differ():
    write_dimers("pool/{}.xyz", range(40))
    # The two lie on either side of a step in the hash of a geometry.
    for name, height in {"short": "50.00050", "exact": "50.0004999"}.items():
        write(f"pool/x/{name}.xyz", dimer(50).replace(" 50 ", f" {height} "))
    for name in ("short", "exact"):
        words = ("pool", "--val", "pool/0.xyz", "--test", f"pool/x/{name}.xyz")
        assert "train   39 frames" in run("train", *words, *TINY, "--dry-run").stdout


def test_an_option_that_the_shell_has_expanded_is_refused(work):
    shutil.copy("test.xyz", "test2.xyz")
    for words in (("train.xyz", "--test"), ("train.xyz", "--replay"), ("--train-only", "train.xyz", "--val")):
        assert "it is not clear where test2.xyz goes" in refusal("train", *words, "test.xyz", "test2.xyz")
    assert "only once" in refusal("train", "train.xyz", "--replay", "test.xyz", "--replay", "test2.xyz")
    assert "named twice" in refusal("train", "train.xyz", "--val", "train.xyz")
    assert "use data.val_file_path" in refusal("train", "config.yaml", "--val", "test.xyz")


def test_a_models_own_output_in_the_folder_is_no_label():
    write_dimers("{}.xyz", range(12))
    run("train", ".", *TINY, "--out", "runs/a")
    run("predict", "runs/a", "0.xyz", "-o", "runs/a/predicted.xyz")
    moved = ase.io.read("0.xyz")
    simulations = ["md.db", "md.traj"]
    for name in simulations:
        moved.positions[1, 0] += 0.01
        moved.calc = LockstepCalculator("runs/a", threads=1)
        moved.get_forces()
        moved.write(name)
        assert "these are predictions" in refusal("test", "runs/a", name)

    assert "passing over a model's predictions" in run("train", ".", *TINY, "--out", "runs/a").stderr
    assert inspected(".")["frames"] == 12
    assert "has only a model's predictions" in refusal("test", "runs/a", "md.*")
    assert json.loads(run("inspect", ".", "--keys", "energy=energy", "--json").stdout)["frames"] == 15
    run("select", "runs/a", *simulations, "-n", 2, "-o", "next.xyz")
    assert sorted(atoms.info["source_file"] for atoms in ase.io.iread("next.xyz")) == simulations


def test_what_a_folder_gains_after_a_run_is_not_its_training_data():
    write_dimers("pool/{}.xyz", range(12))
    run("train", "pool", *TINY, "--out", "a")
    write("pool/md.xyz", "".join(dimer(index) for index in range(12, 18)))
    assert "Wrote 6 of 6 frames" in run("select", "a", "pool/md.xyz", "-n", 6, "-o", "next.xyz").stdout

    shutil.rmtree("pool")
    write_dimers("pool/{}.xyz", range(100, 160))
    assert "now hold other frames" in refusal("check", "a")


def test_a_test_set_that_was_named_may_differ_from_the_rest():
    write_dimers("cold/{}.xyz", range(20))
    write("far.xyz", dimer(30).replace("energy=-5.", "energy=-500."))
    result = run("train", "cold", "--test", "far.xyz", "--keys", "forces=", *TINY, "--out", "a")
    assert "Test errors on 1 frame of far.xyz" in result.stdout
    assert "too small to hold" not in result.stdout
