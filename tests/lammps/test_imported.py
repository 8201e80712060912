"""Files of sevenn and of early nequip, as they are, on two ranks."""

import md
import pytest
from exchange import description, imported
from md import assert_agree, by_library, crystal, lammps, measured, measuring, pair_style, system
from program import ROOT


@pytest.mark.parametrize(
    ("file", "head"),
    [
        ("sevennet/oldest.pth", None),
        ("sevennet/two_modes.pth", "PBE"),
        ("sevennet/both_parities.pth", "omat24"),
        ("sevennet/rare.pth", "high"),
        ("exchange/early_even.nequip.zip", None),
        ("exchange/earliest_parity.ckpt", None),
    ],
)
def test_two_ranks_give_what_the_library_does(file, head, monkeypatch):
    monkeypatch.setattr(md, "TYPES", ["Cu", "Ni", "Al"])
    path = ROOT / "tests/fixtures" / file
    atoms = crystal((6, 4, 4), tilt=0.3)
    lammps(system(atoms) + pair_style(path, f"head {head}" if head else "") + measuring(), ranks=2)
    got, ended = measured()
    assert len(set(ended.get_tags())) == 2

    model = imported(path, "model.safetensors", *(["--head", head] if head else []))
    assert_agree(got, by_library(atoms), 1e-11 if description(model)["model_dtype"] == "float64" else 2e-5)
