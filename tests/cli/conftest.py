import shutil
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from program import run


def write_molecules(path, count, seed):
    """Of unequal sizes, and some without carbon or oxygen, so that ranks get unlike work."""
    names = ["H2O", "CH3CH2OH", "CH4", "HCOOH", "C6H6"]
    random = np.random.default_rng(seed)
    for index in range(count):
        atoms = molecule(names[index % len(names)])
        atoms.positions += random.normal(scale=0.05, size=atoms.positions.shape)
        atoms.calc = EMT()
        atoms.calc = SinglePointCalculator(
            atoms, energy=atoms.get_potential_energy(), forces=atoms.get_forces()
        )
        ase.io.write(path, atoms, append=True)


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """A folder with config.yaml, train.xyz and test.xyz, which no test may change."""
    folder = tmp_path_factory.mktemp("pristine")
    shutil.copy(Path(__file__).with_name("config.yaml"), folder)
    write_molecules(folder / "train.xyz", 16, seed=1)
    write_molecules(folder / "test.xyz", 4, seed=2)
    return folder


@pytest.fixture
def work(pristine, tmp_path, monkeypatch):
    """A copy of that folder, as the working directory."""
    shutil.copytree(pristine, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def trained(pristine, tmp_path_factory):
    """The folder of a finished run of that config, on one rank and one thread."""
    folder = tmp_path_factory.mktemp("trained")
    run("train", pristine / "config.yaml", "--out", folder, "--threads", 1)
    return folder
