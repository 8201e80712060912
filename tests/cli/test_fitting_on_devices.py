"""`train`, `test` and `predict` write the CPU's bytes on a device."""

import os
import re
import subprocess

import ase.io
import pytest
from ase.build import molecule
from devices import SHARED_KERNELS, TEST_DEVICE, TOOLS, compile_with_nvrtc
from program import CASES, MODEL, ROOT, TIMEOUT, run, summary

TINY = ["config.yaml", *SHARED_KERNELS, "trainer.max_epochs=2"]
IN_FLOAT64 = [ROOT / "tests/fixtures/epochs/config.yaml", *SHARED_KERNELS]
EVERY_TERM = [*IN_FLOAT64, f"{MODEL}.model_dtype=float32"]
MUON = [
    "~training_module.optimizer",
    "+training_module.optimizer={_target_:nequip.train.MuonWithAuxAdam,param_groups:"
    "{_target_:nequip.model.MuonParamGroups,muon:{lr:0.01},adam:{lr:0.01}}}",
]
WRITER = (
    "trainer.callbacks=[{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,"
    "out_file:'${hydra:runtime.output_dir}/test'}]"
)
ALLEGRO = [
    f"~{MODEL}",
    f"+{MODEL}={{_target_:allegro.model.AllegroModel,seed:2,model_dtype:float32,type_names:[Cu,Al,Ni],r_max:4.0,"
    "l_max:1,num_layers:2,num_scalar_features:8,num_tensor_features:4,avg_num_neighbors:20,"
    "radial_chemical_embed:{_target_:allegro.nn.TwoBodyBesselScalarEmbed},"
    "scalar_embed_mlp_hidden_layers_width:8,allegro_mlp_hidden_layers_width:8,readout_mlp_hidden_layers_width:8}",
]


def train(folder, device, *words, env=None):
    """The files that are the run's result."""
    run("train", *words, "--threads", 2, "--device", device, "--out", folder, env=env)
    files = [folder / "model.safetensors", folder / "metrics.csv", *folder.glob("*.xyz")]
    return {file.name: file.read_bytes() for file in files} | {"metrics": repr(summary(folder)["metrics"])}


def launches(profile, kernel):
    rows = [line.split("\t") for line in profile.read_text().splitlines()]
    return sum(int(row[2]) for row in rows if row[1] == kernel)


def needs(*words):
    """The megabytes that a dry run lists, by the first words of each line."""
    output = run("train", *words, "--dry-run", "--threads", 1).stdout
    return {what: float(size) for size, what in re.findall(r"([\d.]+) MB for the (\w+ ?\w*)", output)}


@pytest.mark.device
@pytest.mark.parametrize(
    "words",
    [
        [*EVERY_TERM, *MUON],
        [*EVERY_TERM, *ALLEGRO, "+trainer.accumulate_grad_batches=2", "data.train_dataloader.batch_size=1"],
        IN_FLOAT64,
    ],
    ids=["nequip with muon", "allegro with accumulation", "float64"],
)
def test_every_kind_of_term_trains_as_on_the_cpu(words, tmp_path):
    profile = tmp_path / "profile"
    found = train(tmp_path / "device", TEST_DEVICE, *words, env={"LS_DEVICE_PROFILE": str(profile)})
    assert found == train(tmp_path / "cpu", "cpu", *words)

    # The waves that nothing tallies are the report's.
    assert launches(profile, "join_records") > launches(profile, "tally_slices") > 0


@pytest.mark.device
def test_waves_and_staging_change_no_byte(work):
    words = [*TINY, WRITER, "data.train_dataloader.batch_size=13"]
    expected = train(work / "cpu", "cpu", *words)
    assert len(expected) == 4

    # Under twice the least wave, no frame is stored.
    least = needs(*words)["largest frame"]
    waves = []
    for cap in ("", 1.1 * least, 2.1 * least):
        profile = work / f"profile{cap}"
        env = {"LS_DEVICE_MEMORY_MB": str(cap), "LS_DEVICE_PROFILE": str(profile)}
        assert train(work / f"device{cap}", TEST_DEVICE, *words, env=env) == expected
        waves.append(launches(profile, "loss_slopes"))
    assert waves[0] == 2
    assert waves[1] >= 6
    assert waves[2] >= 4


@pytest.mark.device
def test_a_finished_model_tests_and_predicts_as_on_the_cpu(work):
    run("train", *TINY, "--threads", 1, "--out", "run")
    ase.io.write("many.xyz", ase.io.read("train.xyz", ":") * 70)  # more than a wave may have
    outputs = []
    for device in ("cpu", TEST_DEVICE):
        launch = ["--threads", 2, "--device", device]
        env = {"LS_DEVICE_PROFILE": str(work / "profile")}
        run("predict", "run", "many.xyz", "-o", f"{len(outputs)}.xyz", *launch, env=env)
        errors = run("test", "run", "train.xyz", "test.xyz", "--json", *launch, env=env).stdout
        outputs.append((errors, (work / f"{len(outputs)}.xyz").read_bytes()))

    assert outputs[0] == outputs[1]
    assert launches(work / "profile", "tally_slices") == 2
    assert launches(work / "profile", "join_records") > 2


@pytest.mark.device
def test_a_loss_that_is_not_finite_is_blamed_on_the_same_frame(work):
    frames = ase.io.read("train.xyz", ":")
    for atoms in frames[5:]:
        atoms.calc.results["energy"] = 1e25
    ase.io.write("train.xyz", frames)
    words = [*TINY, f"{MODEL}.per_type_energy_shifts=0", "--trust-labels", "--threads", 1]

    ends = [run("train", *words, "--device", d, "--out", d[:3], status=None) for d in ("cpu", TEST_DEVICE)]
    assert re.search(r"train.xyz: frame \d+, line \d+: the loss \w+ is not finite", ends[0].stderr)
    assert (ends[1].returncode, ends[1].stderr) == (ends[0].returncode, ends[0].stderr)


@pytest.mark.device
def test_a_skipped_step_leaves_nothing_behind(work):
    frames = ase.io.read("train.xyz", ":")
    for atoms in frames[4:8]:  # validation has only three
        atoms.calc.results["energy"] = 1e25
    ase.io.write("train.xyz", frames)
    words = [*TINY, f"{MODEL}.per_type_energy_shifts=0", "--trust-labels", "lockstep.on_non_finite=skip"]

    assert train(work / "device", TEST_DEVICE, *words) == train(work / "cpu", "cpu", *words)
    assert 0 < summary(work / "device")["skipped_steps"] < 8


@pytest.mark.device
def test_too_little_memory_is_refused_before_the_first_step(work):
    command = ["train", *TINY, "--threads", 1, "--device", TEST_DEVICE, "--out", "run"]
    message = run(*command, env={"LS_DEVICE_MEMORY_MB": "0.1"}, status=1).stderr
    assert re.search(r"xyz: frame \d+, line \d+: its 12 atoms need .* raise LS_DEVICE_MEMORY_MB", message)
    message = run(*command, env={"LS_DEVICE_MEMORY_MB": "lots"}, status=2).stderr
    assert "LS_DEVICE_MEMORY_MB is 'lots'" in message
    assert not (work / "run").exists()


def test_a_dry_run_lists_the_memory_of_a_device_with_none_at_hand():
    config = CASES / "l1_parity_zbl/config.yaml"
    four, one = (needs(config, f"data.train_dataloader.batch_size={n}", "--device", "cpu") for n in (4, 1))
    assert len(four) == 5
    assert one["largest batch"] == one["largest frame"] == four["largest frame"]
    assert 3.5 < four["largest batch"] / one["largest batch"] < 4.1  # its four frames are alike


@pytest.mark.device
def test_nvrtc_keeps_the_kernels_of_the_loss_in_registers(tmp_path):
    subprocess.run(
        [TOOLS / "unit/fit/test_fit_comparer", "briefly_*"],
        env=os.environ | {"LS_KERNEL_DUMP": str(tmp_path)},
        capture_output=True,
        timeout=TIMEOUT,
        check=True,
    )
    kernels = compile_with_nvrtc(tmp_path)
    assert {kernel.name for kernel in kernels} == {"loss_slopes", "tally_slices", "merge_slices"}
    assert all(kernel.spilled_bytes == kernel.stack_bytes == 0 for kernel in kernels), kernels


@pytest.mark.device
def test_replay_and_the_parents_errors(work):
    train(work / "parent", "cpu", *TINY)
    ase.io.write("others.xyz", [molecule(name) for name in ("CO2", "C2H4", "H2O2")])
    words = [*TINY, "lockstep.replay_batch=2", "--init", "parent", "--replay", "others.xyz"]
    assert train(work / "device", TEST_DEVICE, *words) == train(work / "cpu", "cpu", *words)
    assert summary(work / "device")["parent"] == summary(work / "cpu")["parent"]
