"""Other launchers, compilers and devices, and the examples."""

import shutil

import pytest
from torch_launch import HERE, assert_same_bits, finish, free_port, run, saved, start, torchrun

SCRIPT = HERE / "other_scenarios.py"
EXAMPLES = HERE.parents[1] / "examples/lightning"


def assert_as_on_one_rank(folder, name):
    assert_same_bits(saved(folder, name, 2)[0]["weights"], saved(folder, name, 1)[0]["weights"])


@pytest.mark.long
def test_slurms_tasks_give_the_bits_of_one_rank(tmp_path):
    """The variables are those that srun sets. The scenarios include torch.compile and the older package."""
    names = "standard", "compiled", "old_name"
    run([SCRIPT, 1, *names], tmp_path)
    job = {
        "SLURM_NTASKS": "2",
        "SLURM_NTASKS_PER_NODE": "2",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_NODEID": "0",
    }
    job.update(SLURM_JOB_NAME="test", SLURM_JOB_ID="1", MASTER_PORT=free_port())
    tasks = [start([SCRIPT, 2, *names], tmp_path, **job, SLURM_PROCID=r, SLURM_LOCALID=r) for r in "01"]
    for status, output in [finish(task) for task in tasks]:
        assert status == 0, output
    for name in names:
        assert_as_on_one_rank(tmp_path, name)


@pytest.mark.long
def test_the_examples_print_the_same_weights_on_one_rank_and_two(tmp_path):
    trainer, loop = EXAMPLES / "trainer.py", EXAMPLES / "plain_loop.py"
    for launches in ([trainer, 1], [trainer, 2], [trainer, 2, "spawn"]), ([loop], [*torchrun(2), loop]):
        outputs = [run(launch, tmp_path, OMP_NUM_THREADS="1") for launch in launches]
        lines = [line for output in outputs for line in output.splitlines() if line.startswith("weights ")]
        assert lines == [lines[0]] * len(launches)


def gpus():
    if not shutil.which("nvidia-smi"):  # which saves importing torch
        return 0
    return pytest.importorskip("torch").cuda.device_count()


@pytest.mark.parametrize("ranks", [1, 2])
def test_on_cuda_the_sums_are_the_engines_and_ranks_change_no_bit(tmp_path, ranks):
    if gpus() < ranks:
        pytest.skip(f"it needs a GPU for each of {ranks} ranks")
    for count in range(1, ranks + 1):
        run([SCRIPT, count, "cuda", "cuda_reducers"], tmp_path, CUBLAS_WORKSPACE_CONFIG=":4096:8")
    sums = saved(tmp_path, "cuda_reducers", ranks)[0]
    for on_device, expected in zip(sums["device"], sums["engine"], strict=True):
        if on_device or expected:
            assert_same_bits(on_device, expected)
    if ranks == 2:
        assert_as_on_one_rank(tmp_path, "cuda")
