import pytest
from ase import Atoms
from ase.build import bulk
from ase.calculators.singlepoint import SinglePointCalculator
from ase.io import write

import lockstep
from lockstep.ase import LockstepCalculator


def test_the_calculator_has_the_given_free_atom_and_refuses_an_untrained_element(tmp_path):
    crystal, gold = bulk("Cu", cubic=True), Atoms("Au")
    crystal.calc = SinglePointCalculator(crystal, energy=-14)
    gold.calc = SinglePointCalculator(gold, energy=-0.2)
    write(tmp_path / "frames.xyz", [crystal, gold])
    run = lockstep.train(
        tmp_path / "frames.xyz",
        {"trainer.max_steps": 1},
        size="small",
        e0={"Cu": -0.25},
        out=tmp_path / "run",
        threads=1,
        quiet=True,
    )

    calculator = LockstepCalculator(run.model)
    assert calculator.get_potential_energy(Atoms("Cu")) == -0.25
    crystal.symbols[1] = "Au"
    with pytest.raises(lockstep.InputError, match="atom 2 is Au, which the model has never trained on"):
        calculator.get_potential_energy(crystal)
