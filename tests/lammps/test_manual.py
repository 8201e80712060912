"""Runs the manual's LAMMPS blocks, each on a few atoms and with a model of the species that it names."""

import re
from pathlib import Path

import numpy as np
import pytest
from manual import PAGES, blocks_of
from md import crystal, lammps, measured, measuring, system, write_committee, write_model

BLOCKS = [b for page in PAGES for b in blocks_of(page) if b.language == "lammps" and b.mark != "not run"]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.place)
def test_a_block_gives_forces(block):
    path, names = re.search(r"(\S+\.safetensors) +([\w ]+)", block.code).groups()
    types = names.split()
    species = [name for name in types if name != "NULL"]
    species += ["He", "Ne"][: 3 - len(species)]  # the stored model has three
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    elements = {name: name for name in species}
    (write_committee if "committee" in path else write_model)(
        "nequip", path, type_names=species, chemical_species_to_atom_type_map=elements, pair_potential=None
    )

    atoms = crystal((3, 3, 3))
    atoms = atoms[[atom.symbol in "OHC"[: len(types)] for atom in atoms]]
    _, *reading = system(atoms).splitlines(keepends=True)[: 3 + len(types)]
    data = Path("atoms.data")
    data.write_text(data.read_text().replace("3 atom types", f"{len(types)} atom types"))
    before, pair_style, after = block.code.partition("pair_style")
    lammps("units metal\n" + before + "".join(reading) + pair_style + after + measuring())
    assert np.abs(measured()[0].forces).max() > 0
