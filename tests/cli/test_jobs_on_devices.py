"""However a job is spread over devices, stopped or hurt, it ends with the bytes of one CPU core."""

import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from devices import SHARED_KERNELS, TEST_DEVICE, TEST_DRIVER, TWO_POCL_DEVICES, compile_with_nvrtc, mock_cuda
from folders import newest, results
from jobs import ENDLESS, Job, saved_step, the_error
from program import MODEL, PROGRAM, ROOT, run, summary, under_mpiexec

TINY = (*SHARED_KERNELS, f"{MODEL}.num_features=4", "trainer.max_epochs=2", "--threads=1")
TRAIN = ("train", "config.yaml", *TINY)
PROFILE = {"LS_DEVICE_PROFILE": "profile"}


def outcome(folder):
    return [*results(folder), summary(Path(folder))["metrics"]]


@pytest.fixture(scope="module")
def expected(pristine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpu")
    run(*TRAIN, "--device=cpu", "--out", folder, cwd=pristine)
    return outcome(folder)


def last_saved_step():
    return int(newest("run").stem[5:])


def launches(profile):
    """(device, kernel, count) for each device of each rank."""
    rows = [line.split("\t") for line in Path(profile).read_text().splitlines() if line[0] != "#"]
    return [(device, kernel, int(count)) for device, kernel, count, *_ in rows]


def devices_that_trained():
    """How many ranks found gradients on each."""
    return Counter(device for device, kernel, _ in launches("profile") if kernel == "convolve_second")


# Several devices


@pytest.fixture(scope="module")
def two_devices():
    """The environment for them. PoCL gives any number, but a machine may have only one real GPU."""
    listing = run("devices", env=TWO_POCL_DEVICES).stdout.splitlines()
    kinds = ["pthread" in line for line in listing if line.startswith(f"{TEST_DRIVER}:")]
    if kinds.count(False) == 1:
        pytest.skip("it needs a GPU more")
    return TWO_POCL_DEVICES | {"LS_DEVICE": TEST_DRIVER}


@pytest.mark.device
@pytest.mark.parametrize("strategy", ["simple_ddp", "ddp", "ddp_sharded"])
def test_two_ranks_on_two_devices(strategy, two_devices, work, expected):
    run(*TRAIN, "--ranks=2", f"--strategy={strategy}", "--out=run", env=two_devices)
    assert outcome("run") == expected
    [first], [second] = summary(work / "run")["devices"]
    assert first != second
    assert summary(work / "run")["strategy"] == strategy


@pytest.mark.device
def test_one_rank_on_all_devices(two_devices, work, expected):
    run(*TRAIN, "--strategy=ddp2", "--out=run", env=two_devices | PROFILE)
    assert outcome("run") == expected
    assert summary(work / "run")["ranks"] == 1
    assert len(devices_that_trained()) >= 2


@pytest.mark.device
def test_three_ranks_share_the_devices(two_devices, work, expected):
    run(*TRAIN, "--ranks=3", "--out=run", env=two_devices | PROFILE)
    assert outcome("run") == expected
    assert sorted(devices_that_trained().values()) in ([1, 2], [1, 1, 1])


@pytest.mark.device
@pytest.mark.parametrize(
    ("first", "second", "strategy"), [(TEST_DEVICE, "cpu", "ddp"), ("cpu", TEST_DEVICE, "ddp_sharded")]
)
def test_a_rank_on_a_device_beside_one_on_the_cpu(first, second, strategy, work, expected):
    words, launch = [*TRAIN, f"--strategy={strategy}", "--out=run"], under_mpiexec(1)
    launcher = [launch["launcher"][0], "-n", "1", PROGRAM, *words, f"--device={first}", ":", "-n", "1"]
    run(*words, f"--device={second}", launcher=launcher, env=launch["env"] | PROFILE)
    assert outcome("run") == expected
    assert summary(work / "run")["ranks"] == 2
    assert devices_that_trained() == {TEST_DEVICE: 1}


@pytest.mark.device
def test_a_run_with_no_config(work):
    words = ["train", "train.xyz", "--size=small", "trainer.max_steps=6", *SHARED_KERNELS, "--threads=1"]
    words.append(f"{MODEL}.num_features=[8,4]")
    run(*words, "--device=cpu", "--out=cpu")
    run(*words, f"--device={TEST_DEVICE}", "--out=run", env=PROFILE)
    assert outcome("run") == outcome("cpu")
    assert devices_that_trained() == {TEST_DEVICE: 1}


# Stopping and going on


@pytest.mark.device
@pytest.mark.parametrize(("begun", "resumed"), [(TEST_DEVICE, "cpu"), ("cpu", TEST_DEVICE)])
def test_a_run_resumes_on_the_other_kind_of_device(begun, resumed, work, expected):
    run(*TRAIN, "trainer.max_epochs=1", f"--device={begun}", "--out=run")
    assert "\n  resume " in run(*TRAIN, f"--device={resumed}", "--out=run").stdout
    assert outcome("run") == expected
    assert summary(work / "run")["device"].startswith(resumed)


@pytest.mark.device
@pytest.mark.parametrize(("number", "ranks"), [(signal.SIGINT, 1), (signal.SIGUSR1, 1), (signal.SIGUSR1, 2)])
def test_a_signal_stops_a_run_on_a_device_with_a_checkpoint(number, ranks, work):
    words = [*TRAIN, *ENDLESS]
    with Job(*words, f"--device={TEST_DEVICE}", f"--ranks={ranks}", "--out=run") as job:
        job.await_epoch()
        (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)  # a terminal tells the group
        steps = saved_step(job.end(75)[1])
    assert last_saved_step() == steps

    words.append(f"+trainer.max_steps={steps + 2}")
    run(*words, f"--device={TEST_DEVICE}", "--out=run")
    run(*words, "--device=cpu", "--out=calm")
    assert outcome("run") == outcome("calm")


# CUDA, and its faults


@pytest.fixture(scope="module")
def cuda_run(pristine, tmp_path_factory):
    """The folder of a run on the mock's GPU, which the default takes."""
    folder = tmp_path_factory.mktemp("cuda")
    env = {"LS_KERNEL_DUMP": str(folder / "kernels")}
    run(*TRAIN, "--out", folder / "run", env=mock_cuda(1) | env, cwd=pristine)
    return folder


def test_a_whole_run_under_cuda(cuda_run, expected):
    assert outcome(cuda_run / "run") == expected
    assert summary(cuda_run / "run")["device"] == "cuda:0 Mock GPU 0"


@pytest.fixture(scope="module")
def past_half_way(pristine, tmp_path_factory):
    """A number of launches that a run reaches in its second epoch, and that a resumed one then does not."""
    folder = tmp_path_factory.mktemp("counted")
    env = mock_cuda(1) | {"LS_DEVICE_PROFILE": str(folder / "profile")}
    run(*TRAIN, "--out", folder / "run", env=env, cwd=pristine)
    return sum(count for *_, count in launches(folder / "profile")) * 2 // 3


FAULTS = {"lost": "CUDA_ERROR_ILLEGAL_ADDRESS", "crowded": "CUDA_ERROR_OUT_OF_MEMORY", "hung": "for 3 s"}


def train_with_fault(fault, launch, ranks, *words, status):
    """The messages of a job whose GPUs all fail at that launch of theirs."""
    words += ("--timeout=3",) * (fault == "hung")
    words += ("--device=cuda", f"--ranks={ranks}", "lockstep.checkpoint_interval=0", "--out=run")
    return run(*TRAIN, *words, env=mock_cuda(ranks, f"{fault}:{launch}"), status=status).stderr


@pytest.mark.parametrize(("fault", "ranks"), [("lost", 1), ("lost", 2), ("crowded", 1), ("hung", 1)])
def test_a_device_that_fails_ends_the_job_and_the_last_checkpoint_stands(
    fault, ranks, past_half_way, work, expected
):
    error = the_error(train_with_fault(fault, past_half_way, ranks, status=1))
    assert "Mock GPU" in error
    assert FAULTS[fault] in error
    assert 4 <= last_saved_step() < 8
    assert not Path("run/model.safetensors").exists()

    assert "\n  resume " in run(*TRAIN, "--device=cpu", "--out=run").stdout
    assert outcome("run") == expected


@pytest.mark.parametrize(("fault", "ranks"), [("lost", 2), ("crowded", 1), ("hung", 1)])
def test_a_restart_carries_on_after_a_device_has_failed(fault, ranks, past_half_way, work, expected):
    messages = train_with_fault(fault, past_half_way, ranks, "--restarts=1", status=0)
    assert FAULTS[fault] in the_error(messages)
    assert "restart 1 of 1" in messages
    assert outcome("run") == expected


# NVIDIA's compiler


def test_every_kernel_of_a_run_compiles_under_nvrtc_and_spills_nothing(cuda_run):
    kernels = compile_with_nvrtc(cuda_run / "kernels")
    assert {"convolve_second", "product", "loss_slopes", "descend"} <= {kernel.name for kernel in kernels}
    assert not [kernel for kernel in kernels if kernel.spilled_bytes]


def test_so_do_the_convolutions_of_a_lean_wave(cuda_run, work):
    env = mock_cuda(1) | {"LS_KERNEL_DUMP": "kernels", "LS_LARGE_FRAME_MB": "0"}
    run("predict", cuda_run / "run/model.safetensors", "train.xyz", "--device=cuda", "--out=out.xyz", env=env)
    for file in Path("kernels").iterdir():
        if "#define BY_BLOCKS" not in file.read_text():
            file.unlink()

    kernels = {kernel.name: kernel.spilled_bytes for kernel in compile_with_nvrtc(work / "kernels")}
    assert kernels == {"blocks": 0, "convolve_value": 0, "convolve_adjoint": 0}


@pytest.mark.parametrize(("workload", "dtype"), [("medium", "float32"), ("small", "float64")])
def test_other_models_spill_nothing_in_convolutions_and_products(workload, dtype, work, cuda_run):
    """The device is lost after its self-test, so PoCL makes no code, as it would at a first launch."""
    words = [ROOT / f"bench/workloads/{workload}.yaml", f"{MODEL}.model_dtype={dtype}", "types=[H,C,O]"]
    words.append(f"data.split_dataset.file_path={work / 'train.xyz'}")
    env = mock_cuda(1, "lost:1") | {"LS_KERNEL_DUMP": "kernels"}
    assert FAULTS["lost"] in run("train", *words, "--device=cuda", "--out=run", env=env, status=1).stderr

    for known in (cuda_run / "kernels").iterdir():
        Path("kernels", known.name).unlink(missing_ok=True)
    kernels = compile_with_nvrtc(work / "kernels")
    assert sum(kernel.name.startswith("convolve_") for kernel in kernels) == 4
    spilling = [kernel.name for kernel in kernels if kernel.spilled_bytes]
    assert not [name for name in spilling if name.startswith("convolve_") or name.endswith("product")]
