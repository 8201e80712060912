"""`lockstep convert DATA...`, and the dumps of LAMMPS."""

import gzip
import json
from pathlib import Path

import ase.io
import numpy as np
import pytest
from program import ROOT, refusal, run

FIXTURES = ROOT / "tests/fixtures"
DUMPS = FIXTURES / "dumps"
SUMS = ("frames", "atoms", "sum_energy", "sum_abs_force", "sum_stress_trace", "sum_stress_xy", "config_types")
KEPT = """2
Properties=species:S:1:pos:R:3:REF_forces:R:3:fixed:L:1 REF_energy=-1 energy=5 energy_unit=hartree note="a b"
H 0 0 0 1 0 0 T
H 1 0 0 -1 0 0 F
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(*words):
    Path("out.xyz").unlink(missing_ok=True)
    run("convert", *words, "-o", "out.xyz")
    return ase.io.read("out.xyz", ":")


def sums(path):
    facts = json.loads(run("inspect", path, "--json").stdout)
    return [facts[name] for name in SUMS]


@pytest.mark.parametrize(
    "name",
    [
        "inputs/ref_keys.xyz",
        "inputs/nep_lowercase.xyz",
        "inputs/sgdml.npz",
        "dft/vasp/OUTCAR",
        "dft/deepmd/npy",
    ],
)
def test_converted_data_read_back_exactly(name):
    frames = converted(FIXTURES / name)
    assert sums("out.xyz") == sums(FIXTURES / name)
    assert sum(atoms.get_potential_energy() for atoms in frames) == pytest.approx(sums("out.xyz")[2])


def test_other_keys_stay_but_none_passes_for_a_label():
    Path("in.xyz").write_text(KEPT)
    assert "more than one set of labels" in run("convert", "in.xyz", "-o", "out.xyz", status=2).stderr
    assert not Path("out.xyz").exists()

    (atoms,) = converted("in.xyz", "--keys", "energy=REF_energy", "--negate-forces")
    assert atoms.get_potential_energy() == pytest.approx(-27.211386)
    assert atoms.info == {"previous_energy": 5, "previous_energy_unit": "hartree", "note": "a b"}
    assert atoms.arrays["fixed"].tolist() == [True, False]
    assert atoms.get_forces()[0, 0] < 0


def test_it_replaces_nothing_and_makes_no_labels_of_predictions(trained, pristine):
    run("predict", trained, pristine / "test.xyz", "-o", "predicted.xyz")
    assert "these are predictions" in refusal("convert", "predicted.xyz", "-o", "out.xyz")
    assert "is there already" in refusal("convert", pristine / "test.xyz", "-o", "predicted.xyz")
    assert "usage: lockstep convert DATA... -o" in refusal("convert", "predicted.xyz")


@pytest.mark.parametrize(
    "words", [("element",), ("mass",), ("atom", "--elements", "H,C,O"), ("unnamed", "--elements", "H,C,O")]
)
def test_each_style_of_dump_gives_the_frames_that_ase_reads(words):
    ours = converted(DUMPS / f"{words[0]}.lammpstrj", *words[1:])
    theirs = ase.io.read(DUMPS / "element.lammpstrj", ":", format="lammps-dump-text")
    assert [atoms.info["timestep"] for atoms in ours] == [0, 10, 20]
    for a, b in zip(ours, theirs, strict=True):
        assert (a.calc, list(a.symbols), a.pbc.tolist()) == (None, list(b.symbols), [True, True, False])
        np.testing.assert_allclose(a.cell, b.cell, atol=1e-12)
        cells = np.linalg.solve(a.cell.T, (a.positions - b.positions + [-1.5, 0.5, -2]).T).T
        np.testing.assert_allclose(cells, cells.round() * [1, 1, 0], atol=1e-5)  # of six digits


def test_a_general_triclinic_box_has_its_vectors_in_rows():
    Path("dump").write_text(
        "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS abc origin pp pp pp\n"
        "0 2 2 1\n2 0 2 2\n2 2 0 3\nITEM: ATOMS id type x y z\n2 Ag 2 3 4\n1 Cu 1 2 3\n"
    )
    (atoms,) = converted("dump")
    assert (list(atoms.symbols), atoms.positions.tolist()) == (["Cu", "Ag"], [[0, 0, 0], [1, 1, 1]])
    assert atoms.cell.tolist() == [[0, 2, 2], [2, 0, 2], [2, 2, 0]]


def test_a_dump_reads_alike_in_other_forms_and_gives_its_whole_frames_when_cut():
    text = (DUMPS / "element.lammpstrj").read_text()
    expected = converted(DUMPS / "element.lammpstrj")
    for data in (gzip.compress(text.encode()), text.replace("\n", "\r\n").encode("utf-16")):
        Path("dump").write_bytes(data)
        assert converted("dump") == expected
    for cut in (3, 60, 250):
        Path("dump").write_text(text[:-cut])
        assert converted("dump") == expected[:2]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("atom", "", "", "does not say what the elements are"),
        ("unnamed", "", "", "every type has the element C"),
        ("element", "metal", "lj", "the units are lj"),
        ("element", "x y z", "a b c", "no positions"),
        ("element", "\n2 H", "\n1 H", "two atoms have the id 1"),
        ("element", "ATOMS\n4", "ATOMS\n99999999999", "the atom count is 1e+11"),
    ],
)
def test_a_dump_that_is_unclear_or_damaged_is_refused(name, old, new, cause):
    Path("dump").write_text((DUMPS / f"{name}.lammpstrj").read_text().replace(old, new))
    assert cause in refusal("convert", "dump", "-o", "out.xyz")
