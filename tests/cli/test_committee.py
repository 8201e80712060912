"""Several models in one run: independent, calibrated, and with the same bytes from any launch."""

import json
import re
from pathlib import Path

import ase.io
import numpy as np
import pytest
from devices import SHARED_KERNELS, TEST_DEVICE, mock_cuda
from folders import newest, results
from program import MODEL, ROOT, refusal, run, summary
from safetensors import safe_open
from safetensors.numpy import load_file
from scipy.stats import spearmanr

PLAIN = ("train", "config.yaml", *SHARED_KERNELS, f"{MODEL}.num_features=4", "trainer.max_epochs=2")
TRAIN = (*PLAIN, "--committee=3")
ALONE = ("--threads=1", "--device=cpu")


def metadata(folder):
    with safe_open(Path(folder) / "model.safetensors", "numpy") as file:
        return file.metadata()


def outcome(folder):
    return [*results(folder), summary(Path(folder))["metrics"]]


def predicted(model, data, *options):
    run("predict", model, data, "-o", "predicted.xyz", *(options or ALONE))
    return ase.io.read("predicted.xyz", ":")


@pytest.fixture(scope="module")
def committee(pristine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("committee")
    run(*TRAIN, *ALONE, "--out", folder, cwd=pristine)
    return folder


def test_the_first_member_trains_as_it_would_alone_and_the_others_differ(work):
    uncoupled = ("~trainer.gradient_clip_val", "~training_module.lr_scheduler", *ALONE)
    run(*PLAIN, *uncoupled, "--out=plain")
    run(*TRAIN, *uncoupled, "--out=committee")
    plain, members = (load_file(f"{name}/model.safetensors") for name in ("plain", "committee"))

    assert len(members) == 3 * len(plain)
    for name, values in plain.items():
        assert members[name].tobytes() == values.tobytes()
        if "mlp" in name:
            assert len({members[prefix + name].tobytes() for prefix in ("", "member2.", "member3.")}) == 3
    assert [metadata(name)["format_version"] for name in ("plain", "committee")] == ["1", "2"]


@pytest.mark.parametrize("launch", [("--threads=3",), ("--ranks=5", "--threads=1", "--strategy=ddp_sharded")])
def test_any_launch_resumes_to_the_same_bytes(launch, committee, work):
    run(*TRAIN, "trainer.max_epochs=1", *ALONE, "--out=run")
    resumed = run(*TRAIN, *launch, "--out=run")
    assert "resume  after step 4" in resumed.stdout
    assert "work for only" not in resumed.stderr  # four frames give three members twelve units
    assert outcome("run") == outcome(committee)


@pytest.mark.device
def test_a_device_gives_the_same_bytes(committee, work):
    run(*TRAIN, "--threads=1", f"--device={TEST_DEVICE}", "--out=run")
    assert outcome("run") == outcome(committee)


@pytest.mark.device
def test_members_run_side_by_side_under_cuda(committee, work):
    run(*TRAIN, "--threads=1", "--out=run", env=mock_cuda(1) | {"MOCK_CUDA_LOG": "log"})
    assert outcome("run") == outcome(committee)
    assert Path("log").read_text().count("aside") == 8 * 3 * 3  # steps, members, and the graphs of each


@pytest.mark.device
def test_members_take_turns_on_a_gpu_that_needs_several_waves_for_each(work):
    one_step = (*TRAIN, "trainer.max_epochs=1", "data.train_dataloader.batch_size=13")
    run(*one_step, *ALONE, "--out=cpu")
    run(
        *one_step,
        "--threads=1",
        "--out=run",
        env=mock_cuda(1) | {"MOCK_CUDA_LOG": "log", "LS_DEVICE_MEMORY_MB": "9"},
    )
    assert outcome("run") == outcome("cpu")
    assert Path("log").read_text().count("aside") > 3 * 3


def test_the_spread_has_the_size_of_the_validation_error_and_the_report_shows_it(work):
    validating = ("~data.split_dataset", "+data.train_file_path=train.xyz", "+data.val_file_path=test.xyz")
    run(*TRAIN, *validating, *ALONE, "--out=run")
    frames = predicted("run", "test.xyz")

    errors = np.concatenate([f.get_forces() - f.arrays["original_dataset_forces"] for f in frames])
    lengths, spreads = (
        np.linalg.norm(errors, axis=1),
        np.concatenate([f.arrays["forces_std"] for f in frames]),
    )
    assert spreads.mean() == pytest.approx(lengths.mean())
    assert np.linalg.norm([f.info["energy_std"] / len(f) for f in frames]) == pytest.approx(
        np.linalg.norm(
            [(f.get_potential_energy() - f.info["original_dataset_energy"]) / len(f) for f in frames]
        )
    )
    assert all(f.info["max_forces_std"] == f.arrays["forces_std"].max() for f in frames)
    assert np.abs(errors).mean() == pytest.approx(summary(work / "run")["metrics"]["test0_epoch/forces_mae"])

    page = Path("run/report.html").read_text()
    assert page.count("True errors against expected ones") == 9  # three for each set
    assert f"rank correlation is {spearmanr(spreads, lengths).statistic:.2f}." in page


def test_the_spread_of_one_model_never_passes_for_that_of_another(committee, trained, work):
    predicted(committee, "test.xyz")
    Path("predicted.xyz").rename("first.xyz")
    frame = predicted(trained, "first.xyz")[0]
    assert {"previous_energy_std", "previous_max_forces_std"} <= frame.info.keys()
    assert not {"energy_std", "max_forces_std", "forces_std"} & {*frame.info, *frame.arrays}


def test_a_checkpoint_says_that_its_spread_is_not_calibrated(committee, work):
    assert (
        "not been calibrated" in run("predict", newest(committee), "test.xyz", "-o", "out.xyz", *ALONE).stderr
    )


def test_exported_members_average_to_the_committee(committee, work):
    assert "--member 1 to --member 3" in refusal("export", committee, "-o", "all.ckpt")
    assert "has only 3" in refusal("export", committee, "--member=4", "-o", "4.ckpt")
    energies = []
    for member in (1, 2, 3):
        run("export", committee, f"--member={member}", "-o", f"{member}.ckpt")
        energies.append(predicted(f"{member}.ckpt", "test.xyz")[0].get_potential_energy())

    mean = predicted(committee, "test.xyz")[0]
    factor = json.loads(metadata(committee)["calibration"])["energy"]
    assert mean.get_potential_energy() == pytest.approx(np.mean(energies), rel=1e-12)
    assert mean.info["energy_std"] == pytest.approx(factor * np.std(energies, ddof=1), rel=1e-9)


def test_init_goes_on_with_every_member_and_freezes_them_alike(committee, work):
    run(*PLAIN, "--init", committee, "lockstep.freeze=[layer0_convnet]", *ALONE, "--out=run")
    before, after = (load_file(Path(folder) / "model.safetensors") for folder in (committee, "run"))
    assert after.keys() == before.keys()
    for name in (name for name in after if "edge_mlp" in name):
        assert np.array_equal(after[name], before[name]) == ("layer0" in name)
    assert metadata("run")["calibration"] != metadata(committee)["calibration"]


@pytest.mark.device
def test_members_that_start_from_one_model_part_and_resume_on_a_device(committee, work):
    run("export", committee, "--member=2", "-o", "one.ckpt")
    tuning = (*TRAIN, "--init=one.ckpt")
    run(*tuning, *ALONE, "--out=whole")
    run(*tuning, "trainer.max_epochs=1", *ALONE, "--out=run")
    run(*tuning, "--threads=1", f"--device={TEST_DEVICE}", "--out=run")

    assert outcome("run") == outcome("whole")
    assert min(frame.arrays["forces_std"].min() for frame in predicted("run", "test.xyz")) > 0


def test_a_committee_that_could_not_know_its_errors_is_refused(committee, work):
    assert "a committee of 3, not of 2" in refusal(*PLAIN, "--committee=2", "--init", committee)
    assert "32" in refusal(*PLAIN, "--committee=33")
    assert "calibrated on validation frames" in refusal(*TRAIN, "+trainer.limit_val_batches=0")


def test_few_frames_with_no_config_give_a_committee_enough_to_validate_on(work):
    def validated(*options):
        plan = run("train", "few.xyz", *options, "--dry-run", *ALONE).stdout
        return sum(map(int, re.findall(r"^  val +(\d+) frame", plan, re.MULTILINE)))

    ase.io.write("few.xyz", ase.io.read(ROOT / "examples/aspirin/train.xyz", ":40"))
    assert validated() < 5 <= validated("--committee=2") < 10
