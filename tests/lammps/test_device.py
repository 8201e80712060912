"""pair_style lockstep device. slow_dynamics.py has the other networks and decompositions."""

import pytest
from devices import SHARED_KERNELS
from md import crystal, lammps, pair_style, system, write_model
from on_devices import SPREADS, assert_same_on_a_device, slab
from program import MODEL, ROOT, run


@pytest.mark.device
def test_a_committee_on_four_ranks_of_which_one_is_empty(monkeypatch, tmp_path):
    aspirin = ROOT / "examples/aspirin"
    tiny = [f"{MODEL}.num_features=8", "++lockstep.committee=2", "++trainer.max_steps=1", "run=[train]"]
    tiny += [*SHARED_KERNELS, "--threads", 1, "--out", tmp_path / "run"]
    run("train", "config.yaml", *tiny, cwd=aspirin)

    monkeypatch.setenv("LS_DEVICE_PROFILE", "profile.tsv")
    atoms = assert_same_on_a_device(slab(4), "run", 4, monkeypatch, settings=SPREADS)
    assert set(atoms.get_tags()) == {0, 1, 2}
    profiles = (tmp_path / "profile.tsv").read_text().split("#")[1:]
    assert sum("convolve_adjoint" in profile for profile in profiles) >= 3  # the devices did the work


def test_a_device_that_is_not_there_is_refused():
    write_model("nequip")
    script = system(crystal((2, 2, 2))) + pair_style(options="device gpu") + "run 0\n"
    assert "auto, cpu, cuda, cuda:N, opencl or opencl:N, not 'gpu'" in lammps(script, fails=True)
