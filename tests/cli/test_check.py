"""`lockstep check`, and its quick form at the end of a run."""

import json
import shutil
from xml.etree import ElementTree

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk, fcc111, molecule
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.eos import EquationOfState
from ase.filters import UnitCellFilter
from ase.optimize import BFGS
from ase.stress import voigt_6_to_full_3x3_strain
from crystals import labelled, shaken, train
from program import MODEL, refusal, run, summary

from lockstep.ase import LockstepCalculator

TINY = [f"{MODEL}.num_layers=2", f"{MODEL}.l_max=1", f"{MODEL}.num_features=8"]
FAILED = 3


def hexagonal():
    """Layers of copper and gold, which shift under strain."""
    atoms = bulk("Cu", "hcp", a=2.73, c=4.3)
    atoms.symbols[0] = "Au"
    return atoms.repeat((2, 1, 1))


@pytest.fixture(scope="module")
def frames():
    return [labelled(atoms, EMT()) for atoms in shaken(hexagonal(), 40, rattles=(0.02, 0.15))]


@pytest.fixture(scope="module")
def alloy(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alloy") / "run"
    assert "passed a quick check" in train(folder, frames, 300, *TINY).stdout
    return folder


def check(model, atoms, folder, *options, status=0):
    ase.io.write(folder / "structure.xyz", atoms)
    return json.loads(run("check", model, folder / "structure.xyz", "--json", *options, status=status).stdout)


def kinds(flaws):
    return {flaw["kind"] for flaw in flaws}


@pytest.fixture(scope="module")
def found(alloy):
    return check(alloy, hexagonal(), alloy.parent, "--threads", 1)


@pytest.fixture(scope="module")
def relaxed(alloy):
    """By ASE."""
    atoms = hexagonal()
    atoms.calc = LockstepCalculator(alloy, threads=1)
    assert BFGS(UnitCellFilter(atoms), logfile=None).run(fmax=1e-4, steps=200)
    return atoms


def strained(atoms, deformation):
    copy = atoms.copy()
    copy.calc = atoms.calc
    copy.set_cell(atoms.cell @ deformation, scale_atoms=True)
    return copy


def test_the_relaxed_crystal_and_its_cohesion_are_those_of_ase(found, relaxed):
    assert (found["passed"], found["kind"], found["formula"]) == (True, "crystal", "Au2Cu2")
    # A stress of 0.001 eV an atom is left, which strains such a metal by up to 0.0003.
    assert found["relaxed"]["cell"] == pytest.approx(relaxed.cell[:], abs=2e-3)
    energy = relaxed.get_potential_energy() / len(relaxed)
    assert found["relaxed"]["energy"] == pytest.approx(energy, abs=1e-5)
    free = [relaxed.calc.get_potential_energy(Atoms(symbol)) for symbol in relaxed.symbols]
    assert found["cohesive_energy"] == pytest.approx(np.mean(free) - energy, abs=1e-5)


def test_the_equation_of_state_is_that_of_ase(found, relaxed):
    cells = [strained(relaxed, np.eye(3) * share ** (1 / 3)) for share in np.linspace(0.94, 1.06, 7)]
    points = [(cell.get_volume() / 4, cell.get_potential_energy() / 4) for cell in cells]
    equation = EquationOfState(*zip(*points, strict=True), eos="birchmurnaghan")
    volume, energy, modulus = equation.fit()

    eos = found["equation_of_state"]
    assert eos["volume"] == pytest.approx(volume, rel=1e-4)
    assert eos["energy"] + found["relaxed"]["energy"] == pytest.approx(energy, abs=1e-5)
    assert eos["bulk_modulus"] == pytest.approx(modulus / units.GPa, rel=2e-3)
    assert eos["bulk_modulus_slope"] == pytest.approx(equation.eos_parameters[2], abs=0.05)


def stress_under(atoms, strain, relaxes):
    copy = strained(atoms, voigt_6_to_full_3x3_strain(strain))
    assert not relaxes or BFGS(copy, logfile=None).run(fmax=1e-4, steps=100)
    return copy.get_stress() / units.GPa


def constants_of(atoms, relaxes):
    strains = 0.005 * np.eye(6)
    return (
        np.array([stress_under(atoms, s, relaxes) - stress_under(atoms, -s, relaxes) for s in strains]) / 0.01
    )


def test_the_elastic_constants_are_those_found_through_ase(found, relaxed):
    expected = constants_of(relaxed, relaxes=True)
    assert found["elastic"]["constants"] == pytest.approx(expected, abs=0.5)
    assert np.abs(expected - constants_of(relaxed, relaxes=False)).max() > 3

    # Hill's means, from the invariants of the tensor of rank four and of its inverse.
    weights = np.sqrt([1, 1, 1, 2, 2, 2])
    stiffness, uniform = expected * np.outer(weights, weights), np.array([1, 1, 1, 0, 0, 0]) / np.sqrt(3)
    compliance = np.linalg.inv(stiffness)
    c, s = uniform @ stiffness @ uniform, uniform @ compliance @ uniform
    shear = ((np.trace(stiffness) - c) / 5 + 5 / (np.trace(compliance) - s)) / 4
    assert found["elastic"]["bulk_modulus"] == pytest.approx((c + 1 / s) / 6, abs=0.3)
    assert found["elastic"]["shear_modulus"] == pytest.approx(shear, abs=0.3)


def test_the_hot_run_has_its_temperature_and_keeps_its_energy(found):
    hot = found["hot_run"]
    assert (hot["completed"], hot["steps"], hot["lost_atoms"]) == (True, 2000, 0)
    assert hot["atoms"] >= 32
    assert hot["mean_temperature"] == pytest.approx(found["temperature"], rel=0.15)
    assert np.ptp(hot["total_energies"]) < 0.02 * np.ptp(hot["potential_energies"])
    slope = np.polyfit(hot["times"], hot["total_energies"], 1)[0]
    assert hot["drift"] == pytest.approx(slope, abs=1e-5)
    assert {approach["pair"] for approach in found["approaches"]} >= {"Cu-Cu", "Cu-Au"}


def test_threads_change_nothing(alloy, found):
    assert check(alloy, hexagonal(), alloy.parent, "--threads", 2) == found


def test_another_unit_is_converted(alloy, found, tmp_path):
    run("import", alloy / "model.safetensors", "--energy-unit", "Rydberg", "-o", tmp_path / "ry.safetensors")
    result = check(tmp_path / "ry.safetensors", hexagonal(), tmp_path, status=None)
    assert result["cohesive_energy"] == pytest.approx(found["cohesive_energy"] * units.Ry, rel=1e-4)
    moduli = [one["equation_of_state"]["bulk_modulus"] for one in (result, found)]
    assert moduli[0] == pytest.approx(moduli[1] * units.Ry, rel=2e-3)
    assert "overbound" in kinds(result["doubts"]) - kinds(found["doubts"])


def test_a_vacuum_is_recognised_and_kept(alloy, tmp_path):
    slab = fcc111("Cu", (1, 1, 3), a=3.7, vacuum=6, periodic=True)
    slab.info.clear()
    slab.rotate(40, (1, 2, 3), rotate_cell=True)
    result = check(alloy, slab, tmp_path, status=None)
    cell = np.array(result["relaxed"]["cell"])
    assert (result["kind"], result["equation_of_state"], result["elastic"]) == ("slab", None, None)
    assert cell[2] == pytest.approx(slab.cell[2], abs=1e-6)
    area = np.linalg.norm(np.cross(*cell[:2]))
    assert area / slab.cell.area(2) - 1 == pytest.approx(result["relaxed"]["volume_change"], abs=1e-6)
    assert abs(result["relaxed"]["volume_change"]) > 0.01

    across_the_edge = Atoms("Cu2", [[0, 0, 1], [0, 0, 18.6]], cell=[20, 20, 20], pbc=True)
    result = check(alloy, across_the_edge, tmp_path, status=None)
    assert (result["kind"], result["hot_run"]["atoms"]) == ("molecule", 2)
    assert result["relaxed"]["cell"] == across_the_edge.cell.tolist()


def test_a_cell_that_runs_away_is_kept(alloy, tmp_path):
    swollen = strained(hexagonal(), 1.28 * np.eye(3))
    result = check(alloy, swollen, tmp_path, "--temperature", 10, status=None)
    assert "no_minimum" in kinds(result["doubts"])
    assert result["relaxed"]["cell"] == pytest.approx(swollen.cell[:])
    assert result["relaxed"]["pressure"] < 0


def test_a_run_is_checked_on_its_lowest_training_frame(alloy, frames):
    quick = summary(alloy)["check"]
    by_energy = np.argsort([frame.get_potential_energy() for frame in frames])
    assert quick["frame"] - 1 in by_energy[:6]

    printed = run("check", alloy).stdout
    assert f"Au2Cu2, a crystal: frame {quick['frame']} of" in printed
    assert f"B = {quick['equation_of_state']['bulk_modulus']:.1f} GPa" in printed
    assert printed.endswith("The model has passed the check.\n")


def test_the_quick_check_is_the_same_on_another_launch_and_tiny_runs_have_none(alloy, frames, tmp_path):
    train(tmp_path / "run", frames, 300, *TINY, "--ranks", 2)
    assert summary(tmp_path / "run")["check"] | {"path": ""} == summary(alloy)["check"] | {"path": ""}
    assert "quick check" not in train(tmp_path / "tiny", frames, 20, *TINY).stdout
    assert summary(tmp_path / "tiny")["check"] is None


def report_of(folder):
    text = (folder / "report.html").read_text()
    return ElementTree.fromstring(text[text.index("<main>") : text.index("</body>")])


def test_an_unbound_model_fails_and_its_report_says_so_first(alloy, frames, tmp_path):
    folder = tmp_path / "<b>&" / "run"
    printed = train(folder, frames, 150, *TINY, "lockstep.energy_shifts=least_squares").stdout
    assert "failed a quick check" in printed
    assert "Failure: The crystal is unbound" in printed
    assert "Failure: The crystal is unbound" in run("check", folder, status=FAILED).stdout

    main = report_of(folder)
    assert "Failed a check of physics. The crystal is unbound" in "".join(main[1].itertext())
    physics = main.find("section[@id='physics']")
    assert "Equation of state" in [title.text for title in physics.iter("h3")]
    (folder / "report.html").unlink()
    run("report", folder)
    assert ElementTree.tostring(report_of(folder).find("section[@id='physics']")) == ElementTree.tostring(
        physics
    )
    assert "Failed a check" not in (alloy / "report.html").read_text()


def carbon_dimer(distance):
    """Morse's potential, with a hole behind a wall of 0.2 eV."""
    decay, hole = np.exp(1.4 - distance), 12 * np.exp(-((distance / 0.88) ** 6))
    slope = 8 * (1 - decay) * decay + hole * 6 * distance**5 / 0.88**6
    atoms = Atoms("C2", [[0, 0, 0], [0, 0, distance]])
    forces = [[0, 0, slope], [0, 0, -slope]]
    atoms.calc = SinglePointCalculator(atoms, energy=4 * (1 - decay) ** 2 - 4 - hole, forces=forces)
    return atoms


def test_a_hole_is_found_and_a_hot_run_falls_into_it(tmp_path):
    dimers = [carbon_dimer(distance) for distance in np.linspace(0.62, 2.5, 100)]
    train(tmp_path / "run", dimers, 600, *TINY, "--e0", "C=0", "--trust-labels")
    result = check(tmp_path / "run", carbon_dimer(1.5), tmp_path, status=FAILED)
    assert (result["passed"], kinds(result["failures"])) == (False, {"hole"})

    (approach,) = result["approaches"]
    labels = np.array(
        [carbon_dimer(distance).get_potential_energy() + 4 for distance in approach["distances"]]
    )
    first = np.argmax(labels < -0.5)
    assert approach["hole"] == approach["distances"][first]
    assert approach["wall"] == pytest.approx(labels[:first].max(), abs=0.1)

    gas = Atoms("C16", [[20 * (atom // 2), 0, 1.5 * (atom % 2)] for atom in range(16)])
    hotter = check(tmp_path / "run", gas, tmp_path, "--temperature", 3000, status=FAILED)
    assert kinds(hotter["failures"]) == {"hole", "collapse"}
    assert not hotter["hot_run"]["completed"]


def test_a_training_frame_that_falls_far_has_collapsed_though_no_atoms_meet(tmp_path):
    """The parent has a well of 12 eV an atom at a usual bond length. The data lie far up its side."""
    dimers = [Atoms("C2", [[0, 0, 0], [0, 0, distance]]) for distance in np.linspace(1.2, 2.2, 60)]
    for atoms in dimers:
        decay = np.exp(2 * (1.4 - atoms.positions[1, 2]))
        slope = 96 * (1 - decay) * decay
        forces = [[0, 0, slope], [0, 0, -slope]]
        atoms.calc = SinglePointCalculator(atoms, energy=24 * (1 - decay) ** 2 - 24, forces=forces)
    train(tmp_path / "parent", dimers, 300, *TINY, "--e0", "C=0", "--trust-labels")
    train(tmp_path / "run", dimers[-15:], 1, "--init", tmp_path / "parent", "--trust-labels")

    assert "its energy fell by" in run("check", tmp_path / "run", status=FAILED).stdout
    assert "its energy fell by" not in run("check", tmp_path / "parent", status=None).stdout


def test_atoms_that_leave_are_counted(tmp_path):
    """These two repel each other at every distance."""
    dimers = [Atoms("C2", [[0, 0, 0], [0, 0, distance]]) for distance in np.linspace(1.2, 4, 40)]
    for atoms in dimers:
        energy = 8 * np.exp(-atoms.positions[1, 2])
        atoms.calc = SinglePointCalculator(atoms, energy=energy, forces=[[0, 0, -energy], [0, 0, energy]])
    train(tmp_path / "run", dimers, 200, *TINY, "--e0", "C=0", "--trust-labels")

    result = check(tmp_path / "run", dimers[2], tmp_path, status=FAILED)
    assert kinds(result["failures"]) >= {"unbound", "lost_atom"}
    assert result["hot_run"]["lost_atoms"] == 2


def test_what_cannot_be_checked_is_refused(alloy, tmp_path):
    def refused(atoms, *options):
        ase.io.write(tmp_path / "structure.xyz", atoms)
        return refusal("check", alloy, tmp_path / "structure.xyz", *options)

    assert "structure.xyz: frame 1" in refused(molecule("H2O"))
    assert "no frame with two atoms" in refused(Atoms("Cu"))
    assert "only 0.25 Å apart" in refused(Atoms("Cu2", [[0, 0, 0], [0, 0, 0.25]]))
    assert "--temperature takes kelvins" in refused(hexagonal(), "--temperature", "hot")
    assert "name a structure" in refusal("check", shutil.copy(alloy / "model.safetensors", tmp_path))
