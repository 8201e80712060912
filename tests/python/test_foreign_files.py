"""Other programs' files through the C API, which a host program calls in its own locale."""

import locale
import subprocess

import ase.io
import numpy as np
import pytest
from exchange import FILES, FRAMES, KINDS, imported

import lockstep


@pytest.fixture
def _decimal_commas(tmp_path, monkeypatch):
    """A bare system has no such locale, so this compiles one. localedef complains of its gaps."""
    (tmp_path / "characters").write_text("<escape_char> /\nCHARMAP\n<U002C> /x2c\nEND CHARMAP\n")
    numbers = 'decimal_point "<U002C>"\nthousands_sep ""\ngrouping -1'
    (tmp_path / "source").write_text(f"LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n")
    command = ["localedef", "-c", "-f", "characters", "-i", "source", "./commas"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    locale.setlocale(locale.LC_NUMERIC, "commas")
    yield
    locale.setlocale(locale.LC_NUMERIC, "C")


@pytest.mark.usefixtures("_decimal_commas")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["nequip_full", "allegro_spline", "tuned_from_package"])
def test_nequips_file_gives_what_its_import_does(name, kind, tmp_path):
    path, frames = FILES / f"{name}{kind}", ase.io.read(FRAMES, ":")
    ours = imported(path, tmp_path / "model.safetensors")
    forces = [lockstep.Potential(each).predict(frames).forces for each in (path, ours)]
    np.testing.assert_array_equal(*forces)
