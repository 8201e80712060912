"""--ranks, other launchers, and the terminal."""

import os
from pathlib import Path

import pytest
from jobs import ENDLESS, Job, environment_of
from program import refusal, run, summary, under_mpiexec


def test_two_jobs_share_no_file_and_are_bound_to_no_core(work):
    cores = os.sched_getaffinity(0)
    command = ["train", "config.yaml", *ENDLESS, "--ranks=2"]
    crowded = Job(*command, "--out=a", f"--threads={len(cores)}")
    with crowded, Job(*command, "--out=b", env={"OMP_WAIT_POLICY": "active"}) as other:
        for job, policy in [(crowded, "passive"), (other, "active")]:
            for pid in job.await_epoch().values():
                assert os.sched_getaffinity(pid) == cores
                assert environment_of(pid)["OMP_WAIT_POLICY"] == policy
        assert crowded.files.isdisjoint(other.files)
        crowded.process.kill()
        crowded.end(None)
        other.process.terminate()
        other.end(75)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--timeout=0", "seconds above 0"),
        ("--timeout=nan", "seconds above 0"),
        ("--restarts=-1", "from 0 to"),
        ("--launcher=mpirun", "needs --ranks"),
    ],
)
def test_bad_options_of_the_launch_are_refused(option, expected, work):
    assert expected in refusal("train", "config.yaml", option)


def test_restarts_are_refused_under_another_launcher(work):
    job = run("train", "config.yaml", "--restarts=1", **under_mpiexec(2))
    assert job.stdout.count("rank ended with 2") == 2
    assert job.stderr.count("--ranks 2 --launcher mpirun") == 1


def test_a_launcher_that_fails_is_named(work):
    job = run("train", "config.yaml", "--ranks=2", "--launcher=false", status=1)
    assert "false ended with status 1" in job.stderr


def test_arguments_reach_the_ranks_as_typed(work):
    folder = "a b;$HOME'\"*"
    run("train", "config.yaml", "--ranks", 2, "--out", folder)
    assert summary(work / folder)["ranks"] == 2


def test_under_mpiexec_the_command_joins_the_job_and_keeps_its_batch(work, trained):
    job = run("train", "config.yaml", "--out", "run", **under_mpiexec(3))
    assert job.stdout.count("rank ended with 0") == 3
    assert job.stdout.count("Training stopped") == 1
    assert "a batch is 4 frames, as the config says; nequip on these 3 ranks would take 12" in job.stderr
    assert summary(work / "run")["ranks"] == 3
    assert Path("run/model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


@pytest.mark.openmpi5
def test_the_ranks_of_prterun_make_one_job(work, trained):
    assert "Open MPI v5." in run("--version").stdout
    options = under_mpiexec(2)
    options["launcher"][:1] = [Path(os.environ["LS_MPIEXEC"]).with_name("prterun"), "--allow-run-as-root"]
    job = run("train", "config.yaml", "--out", "run", **options)
    assert job.stdout.count("rank ended with 0") == 2
    assert summary(work / "run")["ranks"] == 2
    assert Path("run/model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


def test_a_command_in_an_interactive_slurm_job_is_one_process(work):
    shell = {"SLURM_JOB_NAME": "bash", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    run("train", "config.yaml", "--out", "run", "--threads", 1, env=shell)
    assert summary(work / "run")["ranks"] == 1
