"""Which devices a job takes. Its GPUs are a mock's."""

import glob

import pytest
from devices import mock_cuda
from program import PROGRAM, refusal, run, summary, under_mpiexec

TRAIN = ("train", "config.yaml", "+trainer.max_steps=1", "--threads", 1, "--out", "run")
NO_GPU = {"LS_DEVICE": "", "CUDA_VISIBLE_DEVICES": ""}


def test_without_a_gpu_the_default_loads_no_driver(work):
    """PoCL is installed. Where the machine has a GPU, it is hidden."""
    has_gpu = any(glob.glob(f"/dev/{name}") for name in ("nvidiactl", "kfd", "dxg", "dri/renderD*"))
    env = (NO_GPU if has_gpu else {"LS_DEVICE": ""}) | {"LD_DEBUG": "files"}
    result = run(*TRAIN, "+trainer.accelerator=gpu", env=env)
    assert "liblockstep_base" in result.stderr
    assert "libOpenCL" not in result.stderr
    assert "notice: trainer.accelerator: no GPU was found, so the run uses the CPU" in result.stderr
    assert "\n  device  cpu\n" in result.stdout
    assert (summary(work / "run")["device"], summary(work / "run")["devices"]) == ("cpu", [[]])


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (mock_cuda(1, "inexact"), "cuda:0 Mock GPU 0 failed its self-test"),
        (mock_cuda(1, "broken"), "starting CUDA ended with"),
    ],
)
def test_a_gpu_that_is_no_use_gets_one_notice(env, cause, work):
    (notice,) = run(*TRAIN, "--ranks", 2, env=env).stderr.splitlines()
    assert notice.startswith("notice: using ")
    assert cause in notice


def test_a_slurm_job_leaves_alone_the_gpus_that_it_was_not_granted(work):
    env = mock_cuda(1) | {"SLURM_JOB_ID": "7"}
    result = run(*TRAIN, env=env, launcher=["env", "-u", "CUDA_VISIBLE_DEVICES"])
    assert "using the CPU: this Slurm job was granted no GPU" in result.stderr
    assert summary(work / "run")["device"] == "cpu"


def test_a_device_that_is_named_but_no_use_is_refused(work, trained):
    assert "the device must be auto, cpu, cuda" in refusal(*TRAIN, "--device", "gpu")
    assert "LS_DEVICE must be auto, cpu, cuda" in refusal(*TRAIN, env={"LS_DEVICE": "gpu"})
    assert "there is no cuda:2; the last device is cuda:1" in refusal(
        *TRAIN, "--device=cuda:2", env=mock_cuda(2)
    )
    inexact = mock_cuda(1, "inexact") | {"LS_DEVICE": "cuda"}
    assert "failed its self-test" in refusal("test", trained, "test.xyz", env=inexact)
    assert "failed its self-test" in refusal("predict", trained, "test.xyz", "-o", "out.xyz", env=inexact)
    assert not (work / "run").exists()
    assert not (work / "out.xyz").exists()


def test_the_flag_overrides_the_variable_which_overrides_the_config(work):
    """A GPU that fails its self-test shows whether it was tried."""
    env = mock_cuda(1, "inexact")
    on_cpu = (*TRAIN, "--dry-run", "+trainer.accelerator=cpu")
    assert run(*on_cpu, env=env).stderr == ""
    assert "self-test" in refusal(*on_cpu, env=env | {"LS_DEVICE": "cuda"})
    assert run(*on_cpu, "--device", "cpu", env=env | {"LS_DEVICE": "cuda"}).stderr == ""


def test_a_lost_device_ends_the_job_as_a_failed_rank_does(work):
    result = run(*TRAIN, "--device", "cuda", "--restarts", 1, env=mock_cuda(1, "lost:0"), status=1)
    assert result.stderr.count("CUDA_ERROR_ILLEGAL_ADDRESS") == 2
    assert "restart 1 of 1" in result.stderr


ONCE = (*TRAIN, "+trainer.enable_checkpointing=false")


def devices_taken(work, *arguments, env, launcher=()):
    """A run that finished on the CPU is the same run on any device, so each device only tests itself."""
    run(*ONCE, *arguments, "--device", "cpu")
    result = run(*ONCE, *arguments, env=env | {"LS_DEVICE_PROFILE": str(work / "profile")}, launcher=launcher)
    assert "This run has finished" in result.stdout
    return sorted(line.split()[0] for line in (work / "profile").read_text().splitlines() if line[0] != "#")


@pytest.mark.parametrize(
    ("argument", "numbers"),
    [
        ("--ranks=3", [0, 0, 1]),
        ("--strategy=ddp2", [0, 1]),
        ("+trainer.devices=4", [0, 1]),
        ("+trainer.devices=[1]", [1]),
    ],
)
def test_ranks_take_the_nodes_gpus(argument, numbers, work):
    assert devices_taken(work, argument, env=mock_cuda(2)) == [f"cuda:{number}" for number in numbers]


def test_a_rank_on_the_cpu_takes_no_turn(work):
    launch = under_mpiexec(1)
    rank = ["-n", "1", PROGRAM, *map(str, ONCE)]
    launcher = [launch["launcher"][0], *rank, ":", *rank, "--device", "cpu", ":", "-n", "1"]
    assert devices_taken(work, env=launch["env"] | mock_cuda(2), launcher=launcher) == ["cuda:0", "cuda:1"]
