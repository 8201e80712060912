"""`lockstep select`."""

import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.build import molecule
from program import ROOT, refusal, run

ODD = {100: 0.62, 700: 1.5, 1100: 1.9}  # frames of the pool, and the factor on the length of one bond


def water(seed, factor=1.0):
    """With a factor of 1, it is near the first frame of train.xyz."""
    atoms = molecule("H2O")
    atoms.positions += np.random.default_rng(1).normal(scale=0.05, size=(3, 3))
    atoms.set_distance(0, 1, factor * atoms.get_distance(0, 1), fix=0)
    atoms.rattle(0.002, seed=seed)
    return atoms


def picks(*words, out="picked.xyz"):
    Path(out).unlink(missing_ok=True)
    run("select", *words, "-o", out)
    return [atoms.info["source_frame"] - 1 for atoms in ase.io.iread(out)]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Several batches of frames near the training data, and three odd kinds, each in 20 frames in a row."""
    factors = np.ones(1200)
    for first, factor in ODD.items():
        factors[first : first + 20] = factor
    path = tmp_path_factory.mktemp("pool") / "pool.xyz"
    ase.io.write(path, [water(seed, factor) for seed, factor in enumerate(factors)])
    return path


def kinds(indices):
    return sorted(index // 100 * 100 for index in indices)


def test_it_picks_one_frame_of_each_odd_kind_on_any_number_of_threads(work, trained, pool):
    assert kinds(picks(trained, pool, "-n", 3)) == sorted(ODD)
    picks(trained, pool, "-n", 40, "--threads", 1, out="one.xyz")
    assert len(set(picks(trained, pool, "-n", 40, "--threads", 3, out="three.xyz"))) == 40
    assert Path("one.xyz").read_bytes() == Path("three.xyz").read_bytes()


def test_a_kind_that_has_labels_is_not_picked_again(work, trained, pool):
    ase.io.write("new.xyz", [water(5000 + seed, ODD[700]) for seed in range(5)])
    assert kinds(picks(trained, pool, "-n", 2, "--train", "train.xyz", "--train", "new.xyz")) == [100, 1100]


def test_a_model_outside_its_run_does_without_training_data(work, trained, pool):
    shutil.copy(trained / "model.safetensors", ".")
    assert "--train names them" in run("select", "model.safetensors", pool, "-n", 3, "-o", "a.xyz").stderr
    assert set(ODD) <= set(kinds(picks("model.safetensors", pool, "-n", 4)))


def test_a_committee_picks_frames_that_it_is_unsure_of(work, pool):
    committee = ROOT / "tests/fixtures/formats/committee-v2.safetensors"
    run("predict", committee, pool, "-o", "predicted.xyz")
    spreads = np.array([atoms.info["max_forces_std"] for atoms in ase.io.iread("predicted.xyz")])
    chosen = picks(committee, pool, "-n", 5, "--train", "train.xyz")
    assert [atoms.info["max_forces_std"] for atoms in ase.io.iread("picked.xyz")] == spreads[chosen].tolist()
    assert spreads[chosen].mean() > spreads.mean()


def test_copies_training_frames_and_collapsed_ones_are_left_out(work, trained):
    ase.io.write("more.xyz", [water(1), water(1), water(2, 0.3)])
    result = run("select", trained, "train.xyz", "more.xyz", "-n", 10, "-o", "picked.xyz")
    assert "leaving out 13 of 19 frames, which are in the training data" in result.stderr
    assert "leaving out 1 of 19 frames, in which atoms have collapsed" in result.stderr
    assert "only 4 distinct frames" in result.stderr

    # What the pool had for labels may be a model's.
    for atoms in ase.io.iread("picked.xyz"):
        source = ase.io.read(atoms.info["source_file"], atoms.info["source_frame"] - 1)
        assert atoms.calc is None
        np.testing.assert_array_equal(atoms.positions, source.positions)
        assert atoms.info.get("previous_energy") == (source.calc and source.get_potential_energy())
    assert "no energy or forces" in refusal("inspect", "picked.xyz")


def test_a_dump_is_a_pool_even_through_a_pipe(work, trained):
    dump = ROOT / "tests/fixtures/dumps/atom.lammpstrj"
    words = ("-n", 2, "--elements", "H,C,O")
    expected = picks(trained, dump, *words)
    run(
        "select",
        trained,
        "/dev/stdin",
        *words,
        "-o",
        "piped.xyz",
        launcher=["sh", "-c", 'cat "$0" | "$@"', dump],
    )
    assert [atoms.info["timestep"] for atoms in ase.io.iread("piped.xyz")] == [10 * k for k in expected]


def test_bad_requests_are_refused_and_write_nothing(work, trained, pool):
    ase.io.write("foreign.xyz", [water(1), molecule("NH3")])
    before = set(Path().iterdir())
    assert "foreign.xyz: frame 2, line 8: the model has no type for the element N" in refusal(
        "select", trained, "foreign.xyz", "-n", 1, "-o", "out.xyz"
    )
    assert "say how many" in refusal("select", trained, pool, "-o", "out.xyz")
    assert "from 1 to 20000" in refusal("select", trained, pool, "-n", 0, "-o", "out.xyz")
    assert "is there already" in refusal("select", trained, pool, "-n", 1, "-o", "train.xyz")
    assert set(Path().iterdir()) == before
