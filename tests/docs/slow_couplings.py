"""Runs docs/couplings.md with the real packages, and checks what its examples compute."""

import os
import shutil

import ase.io
import numpy as np
import pytest
from ase import units
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.filters import FrechetCellFilter
from ase.optimize import LBFGS
from ase.phonons import Phonons
from crystals import train_copper
from dftd3.interface import DispersionModel, RationalDampingParam
from manual import COUPLINGS, blocks
from program import ROOT, run
from reader import Reader

from lockstep.ase import LockstepCalculator


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """After the whole page. i-PI's socket gets a name that no other process has."""
    folder = tmp_path_factory.mktemp("home")
    aspirin = shutil.copytree(ROOT / "examples/aspirin", folder / "examples/aspirin")
    run("train", aspirin / "config.yaml", "trainer.max_epochs=3", "--out", folder / "runs/demo", cwd=aspirin)
    train_copper(folder / "runs/copper", 1000)

    text = COUPLINGS.read_text().replace("lockstep_aspirin", f"lockstep_test_{os.urandom(8).hex()}")
    reader = Reader(folder)
    for block in blocks(text, COUPLINGS.name):
        reader.follow(block)
    return folder


def test_the_sum_has_the_models_forces_and_those_of_d3(home):
    dimer = ase.io.read(home / "dimer.traj")
    model = LockstepCalculator(home / "runs/demo")
    d3 = DispersionModel(dimer.numbers, dimer.positions / units.Bohr).get_dispersion(
        RationalDampingParam(s8=0.7875, a1=0.4289, a2=4.4407, s9=0), grad=True
    )
    added = dimer.get_potential_energy() - model.get_potential_energy(dimer)
    assert added < -1
    assert added == pytest.approx(d3["energy"] * units.Hartree, abs=1e-6)
    pull = -d3["gradient"] * units.Hartree / units.Bohr
    assert dimer.get_forces() - model.get_forces(dimer) == pytest.approx(pull, abs=1e-6)


def frequencies_by_ase(calculator, folder):
    """At X and L, in THz."""
    crystal = bulk("Cu")
    crystal.calc = calculator
    LBFGS(FrechetCellFilter(crystal), logfile=None).run(fmax=1e-4)
    phonons = Phonons(crystal, calculator, supercell=(4, 4, 4), delta=0.007, name=folder)
    phonons.run()
    phonons.read(acoustic=False)
    energies = phonons.band_structure(np.array([[0.5, 0, 0.5], [0.5, 0.5, 0.5]]))
    return energies * units._e / units._hplanck / 1e12


def test_the_phonons_are_those_of_ase_and_near_those_of_the_labels(home):
    found = np.loadtxt(home / "frequencies.txt")
    assert found[0] == pytest.approx(0, abs=0.05)
    assert found[1:] == pytest.approx(
        frequencies_by_ase(LockstepCalculator(home / "runs/copper"), home / "model"), rel=0.005
    )
    assert found[1:] == pytest.approx(frequencies_by_ase(EMT(), home / "emt"), rel=0.05)


def test_ipi_gets_the_models_energies_and_conserves_its_own(home):
    step, conserved, potential, kinetic = np.loadtxt(home / "pimd.out").T
    assert step[-1] == 100

    model = LockstepCalculator(home / "runs/demo")
    beads = [ase.io.read(path) for path in sorted(home.glob("pimd.beads_*"))]
    assert len(beads) == 8
    for bead in beads:
        bead.pbc = False
    assert potential[-1] == pytest.approx(np.mean([model.get_potential_energy(b) for b in beads]), abs=1e-3)

    assert np.ptp(conserved) < 0.05 * np.ptp(potential)
    assert kinetic[-1] > 1.5 * (1.5 * len(beads[0]) * units.kB * 300)  # zero-point motion
