"""What `lockstep inspect` makes of files as people have them."""

import csv
import gzip
import json

import ase.io
import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.neighborlist import neighbor_list
from program import ROOT, refusal, run

INPUTS = ROOT / "tests/fixtures/inputs"
with (INPUTS / "expected.tsv").open() as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))


def inspect(path, *more):
    return json.loads(run("inspect", path, "--json", "--cutoff", 4, *more).stdout)


def test_every_input_reads_as_the_table_says():
    for row in ROWS:
        if row["frames"] == "refuse":
            assert row["file"] in refusal("inspect", INPUTS / row["file"])
            continue
        found = inspect(INPUTS / row["file"])
        found["pairs_4A"] = found["pairs"]
        for column in list(row)[1:-1]:
            expected = None if row[column] == "-" else pytest.approx(float(row[column]), abs=1e-6)
            assert found[column] == expected, (row["file"], column)


def test_the_summary_names_keys_and_counts_labels():
    text = run("inspect", INPUTS / "stress_on_some_frames.xyz").stdout
    assert "from stress, in 2 of 3 frames" in text
    assert inspect(INPUTS / "ref_and_predicted.xyz")["label_keys"]["forces"] == "REF_force"
    assert inspect(INPUTS / "isolated_atoms.xyz")["config_types"]["IsolatedAtom"] == 2
    assert "--cutoff" in refusal("inspect", INPUTS / "plain.xyz", "--cutoff", "near")


@pytest.fixture(scope="module")
def crystals():
    """Model-labelled, as arrays under nequip's field names."""
    random = np.random.default_rng(0)
    frames = []
    for _ in range(12):
        atoms = bulk("Cu", cubic=True)
        atoms.symbols[0] = "Ni"
        atoms.set_cell(atoms.cell @ (np.eye(3) + random.normal(scale=0.02, size=(3, 3))), scale_atoms=True)
        atoms.positions += random.normal(scale=0.05, size=(4, 3))
        atoms.calc = EMT()
        frames.append(atoms)
    return {
        "pos": np.array([a.positions for a in frames]),
        "atomic_numbers": frames[0].numbers,
        "cell": np.array([a.cell[:] for a in frames]),
        "pbc": np.array([a.pbc for a in frames]),
        "total_energy": np.array([[a.get_potential_energy()] for a in frames]),
        "forces": np.array([a.get_forces() for a in frames]),
        "stress": np.array([a.get_stress(voigt=False) for a in frames]),
    }


@pytest.fixture
def save(crystals, tmp_path):
    def save(**changes):
        arrays = {name: array for name, array in (crystals | changes).items() if array is not None}
        np.savez_compressed(tmp_path / "frames.npz", **arrays)
        return tmp_path / "frames.npz"

    return save


def as_atoms(crystals):
    for k, positions in enumerate(crystals["pos"]):
        atoms = ase.Atoms(crystals["atomic_numbers"], positions, cell=crystals["cell"][k], pbc=True)
        energy, forces, stress = (crystals[name][k] for name in ("total_energy", "forces", "stress"))
        atoms.calc = SinglePointCalculator(atoms, energy=energy[0], forces=forces, stress=stress)
        yield atoms


def test_periodic_npz_reads_the_same_in_every_form(crystals, save):
    plain = inspect(save())
    assert plain["pairs"] == sum(len(neighbor_list("i", atoms, 4.0)) for atoms in as_atoms(crystals))
    assert plain["sum_stress_xy"] == pytest.approx(crystals["stress"][:, 0, 1].sum())
    stress, volumes = crystals["stress"], np.linalg.det(crystals["cell"])
    forms = [
        {"pbc": None},
        {"pbc": np.True_, "cell": crystals["cell"].reshape(-1, 9), "notes": np.array([{}], dtype=object)},
        {"atomic_numbers": np.tile(crystals["atomic_numbers"], (12, 1)).astype(">i2")},
        {"pos": None, "R": np.asfortranarray(crystals["pos"].astype(">f8"))},
        {"forces": crystals["forces"].reshape(12, -1), "total_energy": crystals["total_energy"][:, 0]},
        {"stress": stress[:, [0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]]},
        {"stress": None, "virial": -stress * volumes[:, None, None]},
        {"cell": None, "lattice": crystals["cell"].transpose(0, 2, 1), "md5": "as sGDML writes"},
    ]
    for form in forms:
        found = inspect(save(**form))
        for name in ("atoms", "pairs", "sum_energy", "sum_abs_force", "sum_stress_trace", "sum_stress_xy"):
            assert found[name] == pytest.approx(plain[name], rel=1e-12), (list(form), name)


def test_bad_npz_is_refused_with_the_cause(crystals, save):
    cases = {
        "array pos: it holds pickled": {"pos": np.array([[1.0], [1.0, 2.0]], dtype=object)},
        "no array for Z among pos, cell": {"atomic_numbers": None},
        "array forces: its shape is (12, 3, 4)": {"forces": crystals["forces"].transpose(0, 2, 1)},
        "array total_energy: its shape is (11)": {"total_energy": np.zeros(11)},
        "both total_energy and E": {"E": np.zeros(12)},
        "frame 1: pbc is true but there is no cell": {"cell": None},
        "frame 1: atom 2: -1 is not an atomic number": {"atomic_numbers": np.array([1, -1, 1, 1], "i1")},
        "frame 1: pos is not finite": {"pos": crystals["pos"] * np.nan},
        "its type is f2": {"forces": crystals["forces"].astype("f2")},
    }
    for cause, change in cases.items():
        assert cause in refusal("inspect", save(**change))
    assert inspect(save(E=np.ones(12)), "--keys", "energy=E")["sum_energy"] == 12


def test_damage_to_an_npz_shows(crystals, tmp_path):
    path = tmp_path / "frames.npz"
    np.savez(path, **crystals)
    good = path.read_bytes()
    at = good.index(crystals["forces"].tobytes())
    for bad in (good[: len(good) // 2], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
        path.write_bytes(bad)
        assert "cut off or damaged" in refusal("inspect", path)


def test_files_that_expand_without_bound_are_refused(tmp_path):
    np.savez_compressed(tmp_path / "zeros.npz", R=np.zeros((1000000, 3, 3)), z=np.ones(3))
    (tmp_path / "blanks.xyz.gz").write_bytes(gzip.compress(b"1\n" + b" " * 2**20 + b"\nH 0 0 0\n") * 100)
    for name in ("zeros.npz", "blanks.xyz.gz"):
        assert "500 times its size" in refusal("inspect", tmp_path / name)


def test_labels_that_look_wrong_get_a_warning_and_others_none(crystals, save):
    def warnings(**changes):
        return run("inspect", save(**changes)).stderr

    def changed(name, index, value):
        array = crystals[name].copy()
        array[index] = value
        return {name: array}

    stress, in_kcal = (
        crystals["stress"],
        {k: crystals[k] * 23.06 for k in ("total_energy", "forces", "stress")},
    )
    assert warnings() == warnings(**in_kcal) == ""
    assert "wrong sign" in warnings(stress=-stress)
    assert "unit" not in warnings(stress=-stress)
    assert "another unit" in warnings(stress=stress * 160.2)
    assert "sign" not in warnings(stress=stress * 160.2)
    assert "energy per atom is a wild outlier in 1 of the frames: frame 4" in warnings(
        **changed("total_energy", 3, 900)
    )
    assert "largest force is a wild outlier" in warnings(**changed("forces", (5, 0, 0), -900))
    assert "in frame 3, atoms 1 and 2 are 0.173 apart" in warnings(
        **changed("pos", (2, 1), crystals["pos"][2, 0] + 0.1)
    )
