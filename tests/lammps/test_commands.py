"""Mistakes in an input script, and the example."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from md import crystal, lammps, pair_style, system, write_model
from program import ROOT, run

HEADS = ROOT / "tests/fixtures/mace/tiny_nonlinear.model"
STYLE = "pair_style lockstep\npair_coeff * * model.safetensors "


@pytest.mark.parametrize(
    ("before", "units", "commands", "message"),
    [
        ("newton off\n", "metal", pair_style(), 'it needs "newton on"'),
        ("", "lj", pair_style(), "units lj is not supported"),
        ("", "metal", pair_style("absent"), "absent"),
        ("", "metal", pair_style("atoms.data"), "atoms.data"),
        ("", "metal", pair_style("odd"), 'energy unit is "furlongs"'),
        ("", "metal", STYLE + "O H N\n", 'no species "N"; it has H C O'),
        ("", "metal", STYLE + "O H\n", "each of the 3 atom types"),
        ("", "metal", STYLE + "NULL NULL NULL\n", "every atom type is NULL"),
        ("", "metal", pair_style(HEADS), "choose omat_pbe, omol or oc20"),
        ("", "metal", pair_style(options="head omol"), "no heads to choose from"),
        ("", "metal", pair_style() + "pair_style lockstep head omol\n", "no pair_coeff has named a model"),
        ("", "metal", pair_style(options="model.safetensors"), "the model goes in pair_coeff"),
    ],
)
def test_a_mistake_stops_all_ranks_with_one_message(before, units, commands, message):
    write_model("nequip")
    write_model("nequip", "odd", energy_unit="furlongs")
    output = lammps(before + system(crystal((3, 3, 3)), units) + commands + "run 0\n", ranks=2, fails=True)
    (error,) = {line for line in output.splitlines() if line.startswith("ERROR")}
    assert error.startswith("ERROR: Pair style lockstep: ")
    assert message in error


def test_a_species_that_the_model_never_trained_on_ends_the_job():
    write_model("nequip", history={"untrained_types": ["O"], "complete": True, "frames": ""})
    output = lammps(system(crystal((3, 3, 3))) + pair_style() + "run 0\n", fails=True)
    assert "is O, which the model has never trained on" in output


def test_a_runs_folder_stands_for_its_model(tmp_path):
    (tmp_path / "mine").mkdir()
    write_model("nequip", "mine/model.safetensors")
    assert "Loop time" in lammps(system(crystal((3, 3, 3))) + pair_style("mine") + "run 0\n")


def test_a_file_that_one_rank_lacks():
    write_model("nequip", "model0")
    script = system(crystal((3, 3, 3))) + "variable rank getenv OMPI_COMM_WORLD_RANK\n"
    output = lammps(script + pair_style("model${rank}"), ranks=2, fails=True)
    assert "ERROR: Pair style lockstep: on rank 1: " in output


def report_version(monkeypatch, expression):
    """Has LAMMPS report another version, which is a C expression of the `real` one."""
    Path("version.c").write_text(f"""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        int lammps_version(void *lammps) {{
            int (*next)(void *) = dlsym(RTLD_NEXT, "lammps_version");
            int real = next(lammps);
            return {expression};
        }}
    """)
    subprocess.run(["cc", "-shared", "-fPIC", "version.c", "-o", "version.so", "-ldl"], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(Path("version.so").resolve()))


def test_the_plug_in_loads_in_the_develop_branch(monkeypatch):
    report_version(monkeypatch, "real + 1")
    assert "cannot be used" not in lammps("pair_style lockstep\n")


def test_the_plug_in_adds_no_style_to_another_release(monkeypatch):
    report_version(monkeypatch, "20990101")
    output = lammps("pair_style lockstep\n", fails=True)
    assert "cannot be used in LAMMPS 20990101" in output
    assert "Unrecognized pair style 'lockstep'" in output


def test_atoms_on_one_spot_end_the_job_and_are_named():
    write_model("nequip")
    atoms = crystal((8, 3, 3))
    atoms.positions[22] = atoms.positions[19]
    output = lammps(system(atoms) + pair_style() + "run 0\n", ranks=2, fails=True)
    assert "same spot" in output
    assert "atom IDs 20 and 23" in output or "atom IDs 23 and 20" in output


def test_a_null_type_may_not_change_under_a_standing_list():
    """Left alone, the model would go on without the atom that has become its own."""
    write_model("nequip")
    script = """
pair_style hybrid/overlay lj/cut 4.5 lockstep
pair_coeff * * lj/cut 0.01 1.2
pair_coeff * * lockstep model.safetensors O NULL C
group hidden type 2
fix swap hidden atom/swap 1 1 1 300 types 1 2 semi-grand yes mu 0 0
run 2
"""
    output = lammps(system(crystal((3, 3, 3))) + script, fails=True)
    refused_by_lammps = "atom types 1 and 2 are not compatible" in output  # as later releases do
    assert "to or from a NULL type" in output or refused_by_lammps


def test_masses_that_contradict_their_elements_draw_one_warning_each():
    write_model("allegro")
    output = lammps(system(crystal((3, 3, 3)), masses=[12, 1, 14]) + pair_style() + "run 0\nrun 0\n", ranks=2)
    first, second = (line for line in output.splitlines() if "WARNING: Pair style" in line)
    assert "atom type 1 is O, whose mass is 15.999, but has the mass 12, which fits C." in first
    assert "atom type 3 is C, whose mass is 12.011, but has the mass 14." in second


def test_the_example_runs_with_the_demos_model(tmp_path):
    config = ROOT / "examples/aspirin/config.yaml"
    started = run(
        "train", config, "trainer.max_epochs=1", "run=[train]", "--out", "runs/demo", "--threads", 1
    )
    assert "  units   eV and Å" in started.stdout
    shutil.copytree(ROOT / "examples/lammps", tmp_path / "examples/lammps")
    script = "include examples/lammps/in.aspirin\n"
    output = lammps(script, arguments=["-var", "steps", "200"])
    assert "WARNING" not in output
    table = output.split("Step")[-1].split("Loop time")[0].splitlines()[1:]
    assert np.ptp(np.loadtxt(table)[:, 3]) < 0.01
    assert (tmp_path / "aspirin.lammpstrj").exists()
