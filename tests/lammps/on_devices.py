"""Runs a script on the CPU and on a device, and compares every digit that it writes."""

from pathlib import Path

from devices import TEST_DRIVER, TWO_POCL_DEVICES
from md import crystal, lammps, measured, measuring, pair_style, system

# The list is kept for some steps and then made anew.
WARM = """
velocity all create 3000 1
fix move all nve
timestep 0.0005
neighbor 0.3 bin
neigh_modify every 4 delay 0 check no
"""
SPREADS = """
compute std all lockstep/std
dump std all custom 3 std.dump id c_std
dump_modify std sort id format float %.17g
"""


def slab(ranks):
    """Commands that make one. It leaves the last rank empty, unless that is the only one."""
    atoms = crystal((2, 2, 5), tilt=0.2)  # so thin that atoms see their own images
    atoms.cell[2, 2] *= 2.1 if ranks == 2 else 1.4
    atoms.positions[:, 2] += 0.2
    atoms.pbc[2] = False
    return f"processors 1 1 {ranks}\n" + system(atoms)


def assert_same_on_a_device(start, path, ranks, monkeypatch, *, head=None, settings="", steps=6):
    """Gives the atoms as they ended."""
    for name, value in TWO_POCL_DEVICES.items():
        monkeypatch.setenv(name, value)

    written = []
    for device in ("cpu", TEST_DRIVER):
        style = pair_style(path, f"device {device}" + f" head {head}" * bool(head))
        output = lammps(start + style + WARM + settings + measuring(steps), ranks)
        assert f" on {device}" in output
        files = [Path("totals.txt"), *sorted(Path().glob("*.dump"))]
        written.append({file.name: file.read_text() for file in files})
        results, atoms = measured()
        for file in files:
            file.unlink()

    assert " on cpu" not in output
    assert written[1] == written[0]
    assert abs(results.forces).max() > 0
    return atoms
